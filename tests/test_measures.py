"""The numbers that describe a field, the higher modes, and the pictures of both."""

import jax
import numpy as np
import pytest
from helpers import WAVELENGTH, Beamlet, K, error, gaussian
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx
from scipy.special import eval_genlaguerre, eval_hermite

import counterlight as cl
from counterlight import Axis, Field, FreeSpace, Grid, Plan, Train

GRID = Grid(Axis(90, 22e-6, 40e-6), Axis(101, 20e-6))
W = 150e-6


def test_centroid_and_radii_of_a_batch():
    beams = [(Beamlet(W, 1e-4), Beamlet(200e-6, -2e-4)), (Beamlet(100e-6), Beamlet(W, 0, 1e-3))]
    batch = Field(np.array([gaussian(GRID, *each) for each in beams]), GRID, WAVELENGTH)
    assert cl.centroid(batch) == approx(np.array([[1e-4, -2e-4], [0, 0]]), abs=1e-10)
    assert cl.radii(batch) == approx(np.array([[W, 200e-6], [100e-6, W]]), rel=1e-6)
    flat = cl.flat_beam(Grid(Axis(1, 1e-3, fill=1.0), Axis(3, 1e-3, fill=1.0)), WAVELENGTH)
    assert cl.radii(flat) == approx(np.array([1e-3, 3e-3]) / np.sqrt(3), rel=1e-6)


def test_overlap_keeps_its_phase():
    first, moved = (
        Field(gaussian(GRID, Beamlet(W), Beamlet(W, x)), GRID, WAVELENGTH) for x in (0, 1e-4)
    )
    turned = Field(3j * moved.values, GRID, WAVELENGTH)
    assert cl.overlap(first, turned) == approx(1j * np.exp(-((1e-4 / W) ** 2) / 2))
    with pytest.raises(cl.SamplingError, match="one grid"):
        cl.overlap(first, cl.flat_beam(Grid.square(4, 1e-3), WAVELENGTH))


def test_encircled_power_and_its_gradient():
    beam, radii = (
        cl.gaussian_beam(GRID, WAVELENGTH, 250e-6, centre=(5e-5, 7e-5)),
        np.array([1e-4, 2.5e-4, 5e-4]),
    )
    assert cl.encircled_power(beam, radii) == approx(
        1e-3 * (1 - np.exp(-2 * (radii / 250e-6) ** 2)), rel=6e-3
    )
    slope = jax.jit(jax.grad(lambda radius: cl.encircled_power(beam, radius)))(250e-6)
    assert slope == approx(4e-3 / 250e-6 * np.exp(-2), rel=2e-2)


@given(st.floats(1e-5, 7e-4), st.floats(-2e-4, 2e-4), st.floats(-2e-4, 2e-4))
def test_a_circle_on_flat_pixels_holds_exactly_its_area(radius, y, x):
    flat = Field(
        np.ones((5, 4)), Grid(Axis(5, 4e-4, fill=1.0), Axis(4, 5e-4, fill=1.0)), WAVELENGTH
    )
    assert cl.encircled_power(flat, radius, (y, x)) == approx(np.pi * radius**2, rel=1e-9, abs=0)


def test_the_strehl_ratio_from_the_pupil_and_from_the_focus():
    wave = Field(np.ones((1, 1)), Grid.square(1, 3e-3, 1.0), WAVELENGTH)

    def at(plane, defocus, grid):
        train = Train(
            [
                cl.ZernikePlate({"defocus": defocus}, 1e-3),
                cl.Iris(2e-3, name="pupil"),
                cl.fourier_lens(0.2, "focus"),
            ]
        )
        return Plan(train, wave.grid, WAVELENGTH, output=Grid.square(3, 1e-6)).forward(
            train, wave, plane, grid
        )

    assert cl.strehl_ratio(at("pupil", 39e-9, Grid.square(300, 7e-6))) == approx(0.9051, abs=5e-4)
    foci = (at("focus", defocus, Grid.square(21, 10e-6)) for defocus in (39e-9, 0.0))
    assert cl.strehl_ratio(*foci) == approx(0.9051, abs=1e-4)


def test_the_modes_are_their_closed_forms_and_orthonormal():
    y, x = (np.sqrt(2) * each / W for each in GRID.coordinates)
    squared = y**2 + x**2
    modes = {
        (2, 3): eval_hermite(2, y) * eval_hermite(3, x),
        (1, -2): eval_genlaguerre(1, 2, squared) * (x - 1j * y) ** 2,
        (2, 0): eval_genlaguerre(2, 0, squared),
    }
    beams = (
        cl.hermite_gauss_beam(GRID, WAVELENGTH, W, (2, 3)),
        *(cl.laguerre_gauss_beam(GRID, WAVELENGTH, W, *n) for n in [(1, -2), (2, 0)]),
    )
    for beam, shape in zip(beams, modes.values(), strict=True):
        assert beam.power == approx(1e-3, rel=1e-5)
        assert cl.overlap(Field(shape * np.exp(-squared / 2), GRID, WAVELENGTH), beam) == approx(
            1, abs=1e-5
        )
    with pytest.raises(cl.SamplingError, match="would alias"):
        cl.hermite_gauss_beam(GRID, WAVELENGTH, 50e-6, (0, 12))
    with pytest.raises(cl.SamplingError, match="whole numbers"):
        cl.laguerre_gauss_beam(GRID, WAVELENGTH, W, -1, 0)


def test_a_mode_is_its_own_fourier_transform_but_for_its_gouy_phase():
    beam, train = (
        cl.laguerre_gauss_beam(GRID, WAVELENGTH, W, 1, 1),
        Train([cl.fourier_lens(K * W**2 / 2)]),
    )
    out = Plan(train, GRID, WAVELENGTH, output=GRID).forward(train, beam)
    assert error(out.values, (-1j) ** (2 * 1 + 1 + 1) * beam.values) < 1e-4


def test_a_side_view_follows_the_beam_through_a_lens_and_a_cell():
    beam = cl.gaussian_beam(GRID, WAVELENGTH, W, power=1e-15)
    cell = cl.SlicedCell(2.0, 0.04, line=cl.Homogeneous())
    view = cl.side_view(
        Train([FreeSpace(0.02), cl.Lens(0.05, name="lens"), cell]), beam, at=30e-6, planes=6
    )
    assert view.marks == ((approx(0.02), "lens"),)
    for z, values in zip(view.z, view.values, strict=True):
        inside = max(z - 0.02, 0)
        axis = Beamlet(W).travel(z - inside).lens(0.05 if inside else np.inf).travel(inside)
        expected = np.sqrt(1e-15) * np.exp(-inside / 0.04) * axis(30e-6) * axis(GRID.x.coordinates)
        assert error(values, expected) < 1e-2
    shown = cl.plot_side_view(view).axes[0].images[0]
    assert shown.get_array().shape == (101, 6) and shown.get_extent()[1] == approx(60)


def test_a_fields_picture_shows_its_amplitude_and_phase():
    beam = cl.laguerre_gauss_beam(GRID, WAVELENGTH, W, 0, 1)
    amplitude, phase = (axes.images[0].get_array() for axes in cl.plot_field(beam).axes[:2])
    assert error(amplitude, np.abs(beam.values)) < 1e-6
    assert phase.mask[0, 0] and phase[50, 50] == approx(np.pi / 2, abs=1e-5)
