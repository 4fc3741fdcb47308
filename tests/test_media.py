"""Saturable cells against closed forms, read at the centre of a wide beam."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from helpers import WAVELENGTH, Beamlet, K, error, gaussian
from pytest import approx
from scipy.integrate import quad, solve_bvp, solve_ivp
from scipy.optimize import brentq

import counterlight as cl
from counterlight import Axis, Field, Grid, Plan, Train
from counterlight.optics.element import Sampling

SATURATION = 16.69
WIDE = Grid(Axis(25, 0.4e-3), Axis(29, 0.35e-3))
MODE = np.exp(-(np.hypot(*WIDE.coordinates) ** 2) / 2e-3**2) * np.sqrt(SATURATION) + 0j
CENTRE = 12, 14
HOMOGENEOUS = cl.Homogeneous()


class Centre:
    """Amplitudes on the axis, in units of √Iₛ, where the beam is as good as a plane wave."""

    def __init__(self, cell, slices=48):
        self.cell = crossing(cell, WIDE, slices if isinstance(cell, cl.SlicedCell) else 1)

    def forward(self, z):
        return self.cell.cross(z * MODE)[0][CENTRE] / np.sqrt(SATURATION)

    def probe(self, z):
        return self.cell.probe(MODE, self.cell.cross(z * MODE)[1])[CENTRE] / np.sqrt(SATURATION)


def crossing(cell, grid, slices):
    return cell.bind(Sampling(grid, slices), WAVELENGTH)


def test_a_thin_cell_is_eq_5_and_its_probe_lacks_the_factor_of_eq_6():
    cell = Centre(cl.ThinCell(7.3, saturation_irradiance=SATURATION))
    assert cell.forward(1.0) == approx(0.1612, abs=1e-4)
    assert cell.forward(-1j) == approx(-0.1612j, abs=1e-4)
    assert cell.probe(1.0) == approx(0.1612, abs=2e-4)
    assert cell.probe(0.0) == approx(np.exp(-7.3 / 2), rel=1e-3)
    assert jax.jit(jax.grad(lambda z: cell.forward(z).real))(1.0) == approx(0.4554, abs=3e-4)


@pytest.mark.parametrize(("saturation", "transmission"), [(1, 0.001833), (10, 0.3695)])
def test_a_sliced_homogeneous_cell_is_depleted(saturation, transmission):
    root = brentq(lambda t: np.log(t) + saturation * (t - 1) + 7.3, 1e-9, 1)
    assert root == approx(transmission, rel=3e-4)
    cell = Centre(cl.SlicedCell(7.3, 1e-3, line=HOMOGENEOUS, saturation_irradiance=SATURATION))
    assert abs(cell.forward(saturation**0.5)) ** 2 / saturation == approx(root, rel=2e-3)
    assert abs(cell.probe(saturation**0.5)) ** 2 == approx(root, rel=5e-3)


@pytest.mark.parametrize("tolerance", [5e-3, 5e-4])
def test_the_planned_slices_hold_a_doppler_cell_to_its_tolerance(tolerance):
    train = Train([cl.SlicedCell(8.6, 1e-3, saturation_irradiance=SATURATION)])
    plan = Plan(train, WIDE, WAVELENGTH, output=WIDE, tolerance=tolerance)
    cell = Centre(train.elements[0], plan.samplings[0].slices)
    drives = np.array([0.1, 1, 2, 3, 5, 10])
    exact = solve_ivp(lambda _, z: -4.3 * z / np.sqrt(1 + z**2), (0, 1), drives, rtol=1e-10)
    assert error([cell.forward(z) for z in drives], exact.y[:, -1]) < tolerance


def test_a_weak_beam_diffracts_in_the_cell_as_in_free_space():
    grid = Grid(Axis(24, 16e-6), Axis(31, 12e-6))
    train = Train([cl.SlicedCell(2.0, 10e-3)])
    beam = Field(gaussian(grid, Beamlet(50e-6), Beamlet(40e-6, 0, 2e-3), 1e-15), grid, WAVELENGTH)
    out = Plan(train, grid, WAVELENGTH).forward(train, beam)
    along = Beamlet(50e-6).travel(10e-3), Beamlet(40e-6, 0, 2e-3).travel(10e-3)
    assert error(out.values, np.exp(-1) * gaussian(out.grid, *along, 1e-15)) < 1e-4


def test_the_split_step_is_at_least_second_order():
    grid = Grid(Axis(48, 10e-6), Axis(56, 8e-6))
    cell = cl.SlicedCell(8.6, 10e-3, saturation_irradiance=SATURATION)

    def through(slices):
        half = cell.length / slices / 2
        beam = gaussian(grid, Beamlet(50e-6).travel(half), Beamlet(40e-6).travel(half), 3e-6)
        detector = gaussian(grid, Beamlet(60e-6).travel(half), Beamlet(45e-6).travel(half))
        return (crossing(cell, grid, slices).cross(beam)[0] * detector).sum()

    changes = abs(np.diff([through(slices) for slices in (128, 256, 512, 1024)]))
    assert np.log2(changes[:-1] / changes[1:]).min() > 1.85


def test_two_strong_beams_settle_on_the_two_point_solution():
    def slopes(_, beams):
        return np.array([[-3.0], [3.0]]) * beams / np.sqrt(1 + beams.sum(axis=0))

    depths = np.linspace(0, 1, 50)
    exact = solve_bvp(
        slopes, lambda a, b: [a[0] - 6, b[1] - 2], depths, np.ones((2, 50)), tol=1e-8
    ).y
    cell = crossing(cl.SlicedCell(3.0, 1e-3, saturation_irradiance=SATURATION), WIDE, 24)
    left_by_probe = None
    for _ in range(6):
        pump, left_by_pump = cell.cross(6**0.5 * MODE, left_by_probe)
        probe, left_by_probe = cell.cross(2**0.5 * MODE, left_by_pump, reverse=True)
    found = abs(np.array([pump[CENTRE], probe[CENTRE]])) ** 2 / SATURATION
    assert found == approx([exact[0, -1], exact[1, 0]], rel=2e-3)


@pytest.mark.parametrize(("detuning", "sign"), [(500e6, 1), (-500e6, -1)])
def test_a_detuned_cell_focuses_on_the_blue_side_and_defocuses_on_the_red(detuning, sign):
    line = cl.VelocityResolved.of_rubidium("85Rb F=3", detuning, 343.15, 1.0)
    cell = Centre(cl.SlicedCell(1.0, 1e-3, line=line, saturation_irradiance=SATURATION))
    dim, bright = cell.forward(1e-3) / 1e-3, cell.forward(100.0) / 100
    assert dim == approx(np.exp(-line.absorption(0.0, 0.0) / 2), rel=1e-3)
    # Below resonance the index is above one. More phase on the axis makes a converging lens.
    assert sign * np.angle(dim) < -0.1
    assert sign * np.angle(bright / dim) > 0.02


def test_moving_atoms_spread_the_saturation():
    grid, waist, transport = Grid(Axis(81, 6e-6), Axis(91, 5e-6)), 30e-6, 12e-6
    y, x = grid.coordinates
    pump = np.sqrt(SATURATION) * np.exp(-(y**2 + x**2) / waist**2) + 0j
    cell = crossing(
        cl.ThinCell(2.0, transport=transport, saturation_irradiance=SATURATION), grid, 1
    )
    transmission = cell.probe(np.ones(grid.shape, complex), cell.cross(pump)[1])
    saturation = -1 / np.log(transmission.real) - 1

    def along_one_axis(position):
        def flown(time):
            variance = waist**2 / 4 + (transport * time) ** 2
            return np.exp(-time - position**2 / (2 * variance)) * waist / 2 / np.sqrt(variance)

        return quad(flown, 0, 40)[0]

    expected = [along_one_axis(position) for position in x[0]]
    assert saturation.sum(axis=0) * 6e-6 / (waist * np.sqrt(np.pi / 2)) == approx(
        expected, abs=2e-3
    )


@pytest.mark.parametrize("kind", [cl.ThinCell, lambda *a, **k: cl.SlicedCell(*a, 1e-3, **k)])
def test_the_unabsorbed_share_of_the_probe_ignores_the_pump(kind):
    plain, leaky = Centre(kind(4.0)), Centre(kind(4.0, unabsorbed=0.2))
    for z in (0.0, 2.0):
        assert leaky.probe(z) == approx(0.2 + 0.8 * plain.probe(z), rel=1e-3)
    assert leaky.forward(2.0) == approx(plain.forward(2.0), rel=1e-3)


def test_a_dark_cell_has_finite_gradients():
    line = cl.VelocityResolved.of_rubidium("85Rb F=3", 50e6, 343.15, 0.7217)
    train = Train([cl.ThinCell(1.0), cl.SlicedCell(1.0, 1e-3, line=line, transport=1e-5)])
    plan = Plan(train, WIDE, WAVELENGTH, output=WIDE, tolerance=0.05)

    def centre(z):
        return plan.forward(train, Field(z * jnp.asarray(MODE), WIDE, WAVELENGTH)).values[CENTRE]

    weak = np.exp(-(1 + line.absorption(0.0, 0.0)) / 2 - 2j * 1e-3 / (K * 2e-3**2))
    slope = jax.jit(jax.grad(lambda z: centre(z).real))(0.0)
    assert slope == approx(weak.real * np.sqrt(SATURATION), rel=1e-3)
