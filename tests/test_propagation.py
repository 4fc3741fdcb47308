"""Propagation against closed forms, on complex fields and on grids that are not square."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from helpers import WAVELENGTH, Beamlet, K, error, gaussian, moments, random_complex
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx
from scipy.special import erf, j1, sici

import counterlight as cl
from counterlight import Axis, FreeSpace, Grid, Lens, Plan, Train

F = 0.2
WIDE = Grid(Axis(120, 60e-6), Axis(151, 50e-6))
NARROW = Grid(Axis(64, 14e-6), Axis(81, 10e-6))


def send(elements, field, **options):
    train = Train(elements)
    return Plan(train, field.grid, WAVELENGTH, **options).forward(train, field)


@pytest.mark.parametrize("space", [FreeSpace, cl.AngularSpectrum])
def test_a_tilted_beam_walks_off_its_window_without_wrapping(space):
    grid = Grid(Axis(48, 40e-6), Axis(256, 8e-6))
    out = send([space(0.1)], cl.gaussian_beam(grid, WAVELENGTH, 200e-6, tilt=(0, 0.02)))
    centres, radii = moments(out)
    assert centres == approx([0, 2e-3], abs=1e-6)
    assert radii == approx([235.4e-6] * 2, rel=1e-3)
    assert out.power == approx(1e-3, rel=1e-4)


def test_light_that_leaves_a_fixed_window_is_lost_and_does_not_wrap():
    grid = Grid(Axis(48, 40e-6), Axis(256, 8e-6))
    beam = cl.gaussian_beam(grid, WAVELENGTH, 200e-6, tilt=(0, 0.04))
    assert send([FreeSpace(0.1)], beam, output=grid).power < 1e-9
    assert send([cl.AngularSpectrum(0.1, grid)], beam).power < 1e-9


def test_a_tilt_that_would_alias_is_refused_at_a_source_and_exact_as_an_element():
    grid = Grid(Axis(64, 20e-6), Axis(128, 10.4e-6))
    with pytest.raises(cl.SamplingError, match="pitch under"):
        cl.gaussian_beam(grid, WAVELENGTH, 200e-6, tilt=(0, 0.05))
    beam = cl.gaussian_beam(grid, WAVELENGTH, 200e-6)
    out = send([cl.Tilt(x=0.05), FreeSpace(0.02)], beam)
    exact = gaussian(out.grid, Beamlet(200e-6).travel(0.02), Beamlet(200e-6, 0, 0.05).travel(0.02))
    assert error(out.values, exact) < 1e-3
    assert moments(out)[0][1] == approx(1e-3, abs=1e-7)
    exactly = send([cl.Tilt(x=0.05), cl.AngularSpectrum(0.02)], beam)
    assert moments(exactly)[0][1] == approx(0.02 * np.tan(0.05), abs=1e-7)


@pytest.mark.parametrize(("second", "scale"), [(F, -1), (F / 2, -2), (-F / 2, 2)])
def test_a_relay_images_with_the_right_sign(second, scale):
    beam = cl.gaussian_beam(NARROW, WAVELENGTH, 70e-6, centre=(90e-6, -50e-6), tilt=(1e-3, 2e-3))
    out = send([cl.relay(F, second)], beam)
    y, x = out.grid.coordinates
    image = Beamlet(70e-6, 90e-6, 1e-3)(scale * y) * Beamlet(70e-6, -50e-6, 2e-3)(scale * x)
    assert error(out.values, scale * np.sqrt(1e-3) * image) < 1e-4


@pytest.mark.parametrize("size", [255, 256, 257])
def test_a_focus_is_centred_and_holds_real_watts_at_any_sampling(size):
    grid = Grid(Axis(size, 30e-6), Axis(size + 2, 28e-6))
    output = Grid(Axis(size, 1.5e-6), Axis(21, 17e-6))
    out = send([cl.fourier_lens(F)], cl.gaussian_beam(grid, WAVELENGTH, 1e-3), output=output)
    focus = Beamlet(WAVELENGTH * F / (np.pi * 1e-3))
    assert error(out.values, -1j * gaussian(output, focus, focus)) < 1e-5
    assert moments(out)[1] == approx([49.66e-6] * 2, rel=1e-3)
    assert out.irradiance.max() == approx(2.582e5, rel=1e-3)


def test_tilts_focus_on_their_own_axes():
    beam = cl.gaussian_beam(WIDE, WAVELENGTH, 1e-3, tilt=(-2e-3, 1e-3))
    assert moments(send([cl.fourier_lens(F)], beam))[0] == approx([-400e-6, 200e-6], abs=1e-8)


def test_a_cylindrical_lens_leaves_the_other_axis_to_diffract():
    beam = cl.gaussian_beam(WIDE, WAVELENGTH, 1e-3)
    out = send([FreeSpace(F), cl.CylindricalLens(F, "x"), FreeSpace(F)], beam)
    assert moments(out)[1] == approx([1.0049e-3, 49.66e-6], rel=2e-4)


def test_a_rotated_cylindrical_lens_gives_the_rotated_line():
    angle, output = 0.05, Grid(Axis(41, 100e-6), Axis(61, 8e-6))
    lens = cl.CylindricalLens(F, "x", rotation=angle)
    beam = cl.gaussian_beam(WIDE, WAVELENGTH, 1e-3)
    out = send([FreeSpace(F), lens, FreeSpace(F)], beam, output=output)
    y, x = output.coordinates
    across = Beamlet(1e-3).travel(F).lens(F).travel(F)(x * np.cos(angle) + y * np.sin(angle))
    along = Beamlet(1e-3).travel(2 * F)(y * np.cos(angle) - x * np.sin(angle))
    assert error(out.values, np.sqrt(1e-3) * across * along) < 1e-3


def test_a_tilted_lens_follows_coddington():
    lens = Lens(F, tilt=0.1)
    sagittal = (1.5 * np.cos(np.arcsin(np.sin(0.1) / 1.5)) - np.cos(0.1)) / (0.5 * F)
    assert lens.power("y") == approx(sagittal)
    assert lens.power("x") == approx(sagittal / np.cos(0.1) ** 2)


def test_a_round_pupil_gives_the_airy_pattern():
    beam = cl.flat_beam(Grid(Axis(1, 3e-3, fill=1), Axis(1, 3e-3, fill=1)), WAVELENGTH)
    output = Grid(Axis(200, 1e-6), Axis(180, 1.1e-6))
    out = send([FreeSpace(0.0), cl.Iris(2e-3), cl.fourier_lens(F)], beam, output=output)
    radius = np.hypot(*output.coordinates)
    argument = K * 1e-3 * radius / F
    peak = beam.values[0, 0] * np.pi * 1e-6 / (1j * WAVELENGTH * F)
    assert error(out.values, peak * 2 * j1(argument) / argument) < 1e-3
    enclosed = (out.irradiance * (radius < 95.13e-6)).sum() * output.sample_area
    assert enclosed / (1e-3 * np.pi / 9) == approx(0.8378, abs=1e-3)


@pytest.mark.parametrize(("width", "share"), [(60e-6, 0.4674), (120e-6, 0.7737), (240e-6, 0.9028)])
def test_a_slit_in_the_focus_of_a_strip(width, share):
    grid = Grid(Axis(24, 200e-6), Axis(1, 1.3e-3, fill=1))
    values = np.sqrt(1e-3 / 1.3e-3) * Beamlet(700e-6)(grid.coordinates[0])
    strip = cl.Field(jnp.asarray(values, complex), grid, WAVELENGTH)
    lens = [FreeSpace(F), cl.CylindricalLens(F, "x"), FreeSpace(F)]
    out = send([*lens, cl.Slit(width)], strip)
    u = np.pi * width * 1.3e-3 / (WAVELENGTH * F)
    assert 2 / np.pi * (sici(u)[0] - 2 * np.sin(u / 2) ** 2 / u) == approx(share, abs=1e-4)
    assert out.power / 1e-3 == approx(share, abs=1e-3)


def test_a_slit_edge_has_the_right_gradient():
    beam = cl.gaussian_beam(Grid(Axis(20, 18e-6), Axis(31, 12e-6)), WAVELENGTH, 50e-6)
    plan = Plan(Train([cl.Slit(60e-6)]), beam.grid, WAVELENGTH)
    value, slope = jax.value_and_grad(
        lambda w: plan.forward(Train([cl.Slit(w)]), beam).power / 1e-3
    )(60e-6)
    assert erf(np.sqrt(2) * 0.6) == approx(0.7699, abs=1e-4)
    assert value == approx(0.7699, abs=1e-3)
    assert slope * 1e-6 == approx(0.007767, rel=2e-3)


def order_efficiency(phases, fill, order):
    """The power share in one order of a grating whose period is ten pixels."""
    grid = Grid.square(40, 10.4e-6, fill)
    beam = cl.flat_beam(Grid.square(1, 60 * 10.4e-6, 1), WAVELENGTH)
    centre = F * WAVELENGTH * order / 104e-6
    output = Grid(Axis(1, 1e-6, centre), Axis(1, 1e-6, centre))
    out = send(
        [cl.PhaseMask(phases, grid), cl.fourier_lens(F)], beam, output=output, tolerance=1e-4
    )
    return out.irradiance[0, 0] / (beam.irradiance[0, 0] * (416e-6**2 / (WAVELENGTH * F)) ** 2)


def test_flat_pixels_lose_light_to_other_orders():
    blaze = 2 * np.pi / 10 * np.add.outer(np.arange(40), np.arange(40))
    assert order_efficiency(blaze, 1.0, 1) == approx(0.9361, abs=1e-3)
    assert order_efficiency(0 * blaze, np.sqrt(0.92), 0) == approx(0.92**2, abs=1e-3)


@pytest.mark.parametrize("order", [0, 1, 2])
def test_a_blaze_of_partial_stroke(order):
    grid = Grid(Axis(1, 1e-3, fill=1), Axis(400, 2e-6, fill=1))
    phases = 2 * np.pi * 0.7 * ((np.arange(400) + 0.5) / 100 % 1)[None, :]
    beam = cl.flat_beam(Grid.square(1, 2e-3, 1), WAVELENGTH)
    output = Grid(Axis(1, 1e-6), Axis(1, 1e-6, F * WAVELENGTH * order / 200e-6))
    out = send(
        [cl.PhaseMask(phases, grid), cl.fourier_lens(F)], beam, output=output, tolerance=1e-4
    )
    mirror = beam.irradiance[0, 0] * (8e-7 / (WAVELENGTH * F)) ** 2
    assert out.irradiance[0, 0] / mirror == approx(np.sinc(0.7 - order) ** 2, abs=1e-3)


@pytest.mark.parametrize("space", [FreeSpace, cl.AngularSpectrum])
def test_the_gouy_phase_lags(space):
    grid = Grid(Axis(65, 14e-6), Axis(81, 12e-6))
    out = send([space(40.28e-3)], cl.gaussian_beam(grid, WAVELENGTH, 100e-6), output=grid)
    assert np.angle(out.values[32, 40]) == approx(-np.pi / 4, abs=1e-4)


@pytest.mark.parametrize("space", [FreeSpace, cl.AngularSpectrum])
def test_single_precision_holds_over_a_long_distance(space):
    grid = Grid(Axis(96, 40e-6), Axis(128, 32e-6))
    plan = Plan(Train([space(0.2)]), grid, WAVELENGTH, output=grid)
    beam = cl.gaussian_beam(grid, WAVELENGTH, 100e-6)
    single = jax.jit(plan.forward)(Train([space(0.2)]), beam).values
    with jax.enable_x64():
        beam = cl.gaussian_beam(grid, WAVELENGTH, 100e-6, dtype=np.complex128)
        reference = np.asarray(plan.forward(Train([space(0.2)]), beam).values)
    assert (single.dtype, reference.dtype) == (np.complex64, np.complex128)
    assert error(single * np.exp(1j * np.angle(np.vdot(single, reference))), reference) < 1e-5


def test_evanescent_waves_decay_with_a_finite_gradient():
    grid = Grid(Axis(65, WAVELENGTH), Axis(513, WAVELENGTH / 8))
    y, x = grid.coordinates
    values = np.cos(4 * np.pi * x / WAVELENGTH) * np.exp(-(x**2 + y**2) / (12 * WAVELENGTH) ** 2)
    field = cl.Field(jnp.asarray(values, complex), grid, WAVELENGTH)
    plan = Plan(Train([cl.AngularSpectrum(WAVELENGTH / 4, grid)]), grid, WAVELENGTH)

    def centre(distance):
        return jnp.abs(
            plan.forward(Train([cl.AngularSpectrum(distance, grid)]), field).values[32, 256]
        )

    value, slope = jax.value_and_grad(centre)(WAVELENGTH / 4)
    assert value == approx(0.06583, rel=2e-3)
    assert slope == approx(-0.06583 * K * np.sqrt(3), rel=2e-3)


def test_no_state_is_kept_between_distances_and_many_compile_once():
    beam = cl.gaussian_beam(NARROW, WAVELENGTH, 100e-6)
    output = Grid(Axis(60, 30e-6), Axis(70, 25e-6))
    ends = [Train([FreeSpace(0.0)]), Train([FreeSpace(0.1)])]
    plan = Plan(ends[0], NARROW, WAVELENGTH, output=output, covering=ends)
    traces = []

    def radius(distance):
        traces.append(distance)
        irradiance = plan.forward(Train([FreeSpace(distance)]), beam).irradiance
        return 2 * jnp.sqrt((irradiance * output.x.coordinates**2).sum() / irradiance.sum())

    distances, expected = [0.05, 0.1, 0.05], approx([159.4e-6, 267.7e-6, 159.4e-6], rel=3e-4)
    assert [radius(distance) for distance in distances] == expected
    assert np.asarray(jax.vmap(radius)(jnp.array(distances))) == expected
    compiled = jax.jit(radius)
    traces.clear()
    assert [compiled(distance) for distance in distances] == expected
    assert np.isfinite([compiled(float(distance)) for distance in np.linspace(0, 0.1, 50)]).all()
    assert len(traces) == 1


focal_lengths = st.floats(0.15, 1.0) | st.floats(-1.0, -0.4)
stages = st.tuples(st.floats(-0.1, 0.2), focal_lengths, st.floats(-2e-4, 2e-4), st.booleans())


@given(st.lists(stages, min_size=1, max_size=3), st.floats(0, 0.3))
def test_any_row_of_lenses_agrees_with_a_gaussian_beam(stages, last):
    grid = Grid(Axis(30, 70e-6), Axis(37, 60e-6))
    beam = cl.gaussian_beam(grid, WAVELENGTH, 250e-6, centre=(1e-4, 0), tilt=(0, 5e-4))
    along_y, along_x, elements = Beamlet(250e-6, 1e-4), Beamlet(250e-6, 0, 5e-4), []
    for distance, focal_length, offset, spherical in stages:
        kind = Lens if spherical else cl.CylindricalLens
        elements += [FreeSpace(distance), kind(focal_length, centre=(0.0, offset))]
        along_x.travel(distance).lens(focal_length, offset)
        along_y.travel(distance).lens(focal_length if spherical else np.inf)
    out = send([*elements, FreeSpace(last)], beam)
    exact = gaussian(out.grid, along_y.travel(last), along_x.travel(last))
    assert error(out.values, exact) < 1e-3


@given(st.floats(0.01, 0.4), st.floats(0.01, 0.4), st.floats(-0.5e-6, 0.5e-6))
def test_a_defocus_plate_anywhere_acts_as_a_lens(before, after, coefficient):
    grid = Grid(Axis(30, 70e-6), Axis(37, 60e-6))
    plate = cl.ZernikePlate({"defocus": coefficient}, radius=1e-3)
    out = send(
        [FreeSpace(before), plate, FreeSpace(after)], cl.gaussian_beam(grid, WAVELENGTH, 250e-6)
    )
    power = -4 * np.sqrt(3) * coefficient / 1e-6
    axis = (
        Beamlet(250e-6)
        .travel(before)
        .lens(1 / power if abs(power) > 1e-9 else np.inf)
        .travel(after)
    )
    piston = np.exp(-1j * K * np.sqrt(3) * coefficient)
    assert error(out.values, piston * gaussian(out.grid, axis, axis)) < 1e-3


@pytest.mark.parametrize(
    ("elements", "output", "operator"),
    [
        ([FreeSpace(4e-3)], Grid(Axis(300, 6e-6, 31e-6), Axis(257, 5e-6)), "Convolution"),
        (
            [FreeSpace(0.3), Lens(F), cl.Tilt(x=1e-4), FreeSpace(F)],
            Grid(Axis(63, 40e-6), Axis(70, 35e-6, 1e-4)),
            "FoldedTransform",
        ),
    ],
)
def test_long_axes_take_shortcuts_that_change_nothing(elements, output, operator, double):
    grid, train = Grid(Axis(271, 6e-6), Axis(320, 5e-6, -2e-5)), Train(elements)
    plan = Plan(train, grid, WAVELENGTH, output=output)
    assert [type(step).__name__ for step in plan.bind(train).links[0].steps] == [operator] * 2
    beam = cl.gaussian_beam(
        grid, WAVELENGTH, 150e-6, centre=(1e-4, 0), tilt=(0, 1e-3), dtype=complex
    )
    axes = Beamlet(150e-6, 1e-4), Beamlet(150e-6, 0, 1e-3)
    if operator == "Convolution":
        exact = gaussian(output, *(axis.travel(4e-3) for axis in axes))
    else:
        axes = [axis.travel(0.3).lens(F) for axis in axes]
        axes[1].b += 1j * K * 1e-4
        exact = gaussian(output, *(axis.travel(F) for axis in axes))
    assert error(plan.forward(train, beam).values, exact) < 1e-6
    a, b = (cl.Field(random_complex(g.shape), g, WAVELENGTH) for g in (grid, output))
    there = (b.values * plan.forward(train, a).values).sum() * output.sample_area
    back = (a.values * plan.backward(train, b).values).sum() * grid.sample_area
    assert there == approx(back, rel=1e-10, abs=0)
