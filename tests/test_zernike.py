"""Zernike modes: their shapes, names, signs and units."""

import numpy as np
import pytest
from helpers import WAVELENGTH, K, moments
from pytest import approx
from scipy.special import eval_jacobi

import counterlight as cl
from counterlight import Axis, Grid, Plan, Train
from counterlight.zernike import NAMES, zernike

_POINTS, _WEIGHTS = np.polynomial.legendre.leggauss(24)
RADIUS, ANGLE = np.sqrt((_POINTS[:, None] + 1) / 2), np.arange(64) * 2 * np.pi / 64
Y, X, AREA = RADIUS * np.sin(ANGLE), RADIUS * np.cos(ANGLE), _WEIGHTS[:, None] / 128
MODES = [(n, m) for n in range(21) for m in range(-n, n + 1, 2)]


def test_modes_are_orthonormal_on_the_disc():
    values = np.array([(zernike(mode, Y, X) * AREA**0.5).ravel() for mode in MODES])
    assert abs(values @ values.T - np.eye(len(MODES))).max() < 1e-8


def test_modes_are_jacobi_polynomials_with_cosines_for_positive_m():
    for n, m in MODES:
        radial = RADIUS ** abs(m) * eval_jacobi((n - abs(m)) // 2, 0, abs(m), 2 * RADIUS**2 - 1)
        angular = np.cos(m * ANGLE) if m >= 0 else np.sin(-m * ANGLE)
        expected = np.sqrt((n + 1) * (1 + (m != 0))) * radial * angular
        assert abs(zernike((n, m), Y, X) - expected).max() < 1e-7
    assert zernike((1, -1), 1.0, 0.0) == approx(2)


@pytest.mark.parametrize(
    ("scheme", "first", "modes"),
    [
        ("noll", 1, "0,0 1,1 1,-1 2,0 2,-2 2,2 3,-1 3,1 3,-3 3,3 4,0 4,2 4,-2 4,4 4,-4 5,1 5,-1"),
        ("ansi", 0, "0,0 1,-1 1,1 2,-2 2,0 2,2 3,-3 3,-1 3,1 3,3 4,-4 4,-2 4,0 4,2 4,4 5,-5"),
        ("fringe", 1, "0,0 1,1 1,-1 2,0 2,2 2,-2 3,1 3,-1 4,0 3,3 3,-3 4,2 4,-2 5,1 5,-1 6,0 4,4"),
        ("fringe", 36, "10,0 12,0"),
    ],
)
def test_indices_follow_the_published_tables(scheme, first, modes):
    for index, mode in enumerate(modes.split(), first):
        assert cl.zernike_mode(f"{scheme}_{index}") == tuple(map(int, mode.split(",")))


def test_names_and_orders():
    assert cl.zernike_mode("spherical") == cl.zernike_mode("n4_m0") == (4, 0)
    assert cl.zernike_mode("astigmatism") == (2, 2)
    assert cl.zernike_mode("n3_m-1") == (3, -1)
    for name in (name for name in NAMES if name.endswith("_x")):
        assert zernike(name, 0.0, 1.0) > 0 == approx(zernike(name[:-1] + "y", 0.0, 1.0))


@pytest.mark.parametrize("mode", ["comma", "11", "noll_0", "n3_m0", (2, 4), (-2, 0), "n22_m0"])
def test_a_mode_that_does_not_exist_is_refused(mode):
    with pytest.raises(cl.SettingsError, match="Zernike mode"):
        cl.zernike_mode(mode)


def test_a_converging_lens_is_negative_defocus():
    grid = Grid(Axis(40, 160e-6), Axis(45, 150e-6))
    beam = cl.gaussian_beam(grid, WAVELENGTH, 0.9e-3)

    def radius(element):
        train = Train([element, cl.FreeSpace(1.0)])
        return moments(Plan(train, grid, WAVELENGTH).forward(train, beam))[1]

    plate = cl.ZernikePlate({(2, 0): -57.735e-9}, 2e-3)
    assert radius(plate) == approx(radius(cl.Lens(10.0)), rel=1e-4)
    assert (radius(plate) < 0.95 * radius(cl.Plane())).all()


@pytest.mark.parametrize("size", ["39 nm", "0.05 waves", "0.31416 rad"])
def test_the_strehl_ratio_of_defocus_in_any_unit(size):
    key = "slm1.aberration.defocus"
    coefficient = cl.load_settings("clean", {"laser.wavelength": "780 nm", key: size})[key]
    assert K * coefficient == approx(0.31416, rel=1e-4)
    beam = cl.flat_beam(Grid.square(1, 3e-3, 1), WAVELENGTH)

    def peak(coefficient):
        plate = cl.ZernikePlate({"defocus": coefficient}, 1e-3)
        train = Train([cl.FreeSpace(0.0), cl.Iris(2e-3), plate, cl.fourier_lens(0.2)])
        plan = Plan(train, beam.grid, WAVELENGTH, output=Grid.square(1, 1e-6))
        return plan.forward(train, beam).irradiance[0, 0]

    assert peak(coefficient) / peak(0.0) == approx(0.9051, abs=2e-4)


@pytest.mark.parametrize("mode", ["defocus", "coma_x", "noll_22"])
def test_a_levelled_mode_keeps_its_disc_and_only_a_lens_grows_beyond(mode):
    plain, levelled = (cl.ZernikePlate({mode: 1e-7}, 1e-3, levelled=each) for each in (False, True))
    y, x = np.array([[0.2e-3]]), np.linspace(-0.97e-3, 0.97e-3, 21)[None]
    assert levelled.phase(y, x, 1e-6) == approx(plain.phase(y, x, 1e-6), abs=1e-3)
    ((near, far),) = levelled.phase(y, np.float32([[5e-3, 50]]), 1e-6)
    assert (far == approx(near, rel=1e-4)) == (mode != "defocus")
