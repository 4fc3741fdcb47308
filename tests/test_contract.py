"""Trains that sampled models commonly get wrong, each against its closed form.

The answer must be within the tolerance of the continuous physics, or be refused with a fix.
"""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from helpers import WAVELENGTH, Beamlet, K, error, gaussian, random_complex
from pytest import approx
from scipy.signal import fftconvolve
from scipy.special import fresnel, j0, jv, roots_legendre

import counterlight as cl
from counterlight import Axis, Field, FreeSpace, Grid, Lens, Plan, Train

GRID = Grid.square(64, 100e-6)
BEAM = Field(gaussian(GRID, Beamlet(1e-3), Beamlet(1e-3), 1.0), GRID, WAVELENGTH)


def send(elements, field, **options):
    train = Train(elements)
    return Plan(train, field.grid, field.wavelength, **options).forward(train, field)


def plane_wave(grid, wavelength):
    return Field(np.ones(grid.shape), grid, wavelength)


class LensPlate(cl.PhasePlate):
    def phase(self, y, x, wavelength):
        return -np.pi / wavelength * (y**2 + x**2) / 0.1


class WrappedLensPlate(LensPlate):
    def phase(self, y, x, wavelength):
        return super().phase(y, x, wavelength) % (2 * np.pi)


class Grating(cl.PhasePlate):
    depth: float

    def phase(self, y, x, wavelength):
        return self.depth * np.sin(2 * np.pi * x / 50e-6)


@pytest.mark.parametrize("plate", [LensPlate(), WrappedLensPlate()])
def test_a_plate_bends_light_as_a_lens_does(plate):
    out = send([plate, FreeSpace(0.1)], BEAM, output=Grid.square(64, 2.5e-6))
    axis = Beamlet(1e-3).lens(0.1).travel(0.1)
    assert out.power == approx(1, abs=1e-3)
    assert error(out.values, gaussian(out.grid, axis, axis, 1.0)) < 1e-3


@pytest.mark.parametrize("depth", [3.0, 0.01])
def test_a_gratings_orders_are_not_folded_back(depth):
    output = Grid(Axis(32, 15e-6), Axis(2944, 15e-6))
    out = send([Grating(depth), cl.fourier_lens(0.2)], BEAM, output=output)
    waist, apart = WAVELENGTH * 0.2 / (np.pi * 1e-3), WAVELENGTH * 0.2 / 50e-6
    orders = (
        jv(m, depth) * gaussian(output, Beamlet(waist), Beamlet(waist, m * apart), 1.0)
        for m in range(-8, 9)
    )
    assert out.power == approx(1, abs=1e-3)
    assert error(out.values, -1j * sum(orders)) < 1e-3


def test_two_tilts_add_past_the_grids_band():
    grid = Grid.square(128, 8e-6)
    beam = cl.gaussian_beam(grid, WAVELENGTH, 150e-6, tilt=(0, 0.03))
    ramp = cl.PhaseMask(K * 0.03 * grid.x.coordinates * np.ones(grid.shape), grid)
    out = send([ramp, FreeSpace(0.02)], beam)
    assert cl.centroid(out) == approx([0, 1.2e-3], abs=1e-6)
    assert out.power == approx(1e-3, rel=1e-3)


TERAHERTZ, PIXEL = 0.75e-3, 400e-6


@pytest.mark.parametrize("fill", [None, 1.0])
def test_flat_pixels_read_on_the_sources_grid_keep_their_power(fill):
    phases = np.random.default_rng(0).uniform(0, 2 * np.pi, (200, 200))
    grid, mask = Grid.square(200, PIXEL, fill), cl.PhaseMask(phases, Grid.square(200, PIXEL, 1.0))
    field = Field(random_complex(grid.shape), grid, TERAHERTZ)
    out = send([mask], field, output=grid)
    assert error(out.values, field.values * np.exp(1j * phases)) < 1e-9


def rayleigh_sommerfeld(values, source, target, distance):
    """From Gauss points in each pixel, given as offsets and weights, to such points in the next."""
    size = values.shape[-1]
    lags, k = PIXEL * np.arange(1 - size, size), 2 * np.pi / TERAHERTZ
    result = np.zeros((len(target), len(target), size, size), complex)
    for i, j, a, b in np.ndindex(*result.shape[:2], *values.shape[:2]):
        y, x = lags[:, None] + target[i] - source[0][a], lags + target[j] - source[0][b]
        r = np.sqrt(y**2 + x**2 + distance**2)
        kernel = distance * (1 - 1j * k * r) * np.exp(1j * k * (r - distance)) / (2 * np.pi * r**3)
        result[i, j] += source[1][a] * source[1][b] * fftconvolve(kernel, values[a, b], "valid")
    return result


@pytest.mark.parametrize("windowed", [True, False])
def test_a_stack_of_pixel_masks_follows_rayleigh_and_sommerfeld(windowed, double):
    size, distance, rng = 24, 4e-3, np.random.default_rng(1)
    grid, pixels = Grid.square(size, PIXEL), Grid.square(size, PIXEL, 1.0)
    phases, image = rng.uniform(0, 2 * np.pi, (3, size, size)), rng.uniform(0, 1, pixels.shape)
    points, weights = (PIXEL / 2 * each for each in roots_legendre(5))

    def drawn(phases):
        values = np.broadcast_to(image, (5, 5, size, size))
        for mask in phases:
            values = rayleigh_sommerfeld(values, (points, weights), points, distance)
            values = values * np.exp(1j * mask)
        return rayleigh_sommerfeld(values, (points, weights), [0.0], distance)[0, 0]

    def stack(phases):
        gap = cl.AngularSpectrum(distance, grid if windowed else None)
        return Train(
            [gap, *(part for mask in phases for part in (cl.PhaseMask(mask, pixels), gap))]
        )

    plan, field = (
        Plan(stack(phases), pixels, TERAHERTZ, output=grid),
        Field(image, pixels, TERAHERTZ),
    )
    reference = drawn(phases)
    assert error(plan.forward(stack(phases), field).values, reference) < 1e-3
    way = rng.normal(size=phases.shape)
    slope = jax.jit(jax.grad(lambda t: plan.forward(stack(phases + t * way), field).power))(0.0)
    change = (np.abs(drawn(phases + 1e-6 * way)) ** 2 - np.abs(reference) ** 2).sum() * PIXEL**2
    assert slope == approx(change / 1e-6, rel=2e-3)


@pytest.mark.parametrize("distance", [0.005, 0.03, 1.0, -1.0, 30.0])
def test_a_kept_window_holds_the_beam_at_any_distance(distance):
    grid = Grid.square(128, 8e-6)
    beam = Field(gaussian(grid, Beamlet(100e-6), Beamlet(100e-6)), grid, WAVELENGTH)
    axis = Beamlet(100e-6).travel(distance)
    out = send([cl.AngularSpectrum(distance, grid)], beam)
    assert error(out.values, gaussian(grid, axis, axis)) < 1e-4


def test_round_edges_at_a_high_fresnel_number():
    grid = Grid.square(256, 1.5 / 256)
    out = send(
        [cl.Iris(1.0), FreeSpace(5e3)], plane_wave(grid, 2.2e-6), output=Grid.square(1, 1e-3)
    )
    assert 4 * np.sin(np.pi * 0.25 / (2 * 2.2e-6 * 5e3)) ** 2 == approx(3.310, abs=1e-3)
    assert out.irradiance[0, 0] == approx(3.310, abs=3e-3)


@pytest.mark.parametrize(("size", "pitch"), [(1, 125e-6), (1, 5e-6), (3, 125e-6)])
def test_an_output_point_does_not_depend_on_its_pitch(size, pitch):
    wave = plane_wave(Grid.square(1, 30e-3, 1.0), 500e-9)
    out = send([cl.Iris(25e-3), Lens(0.7), FreeSpace(1.4)], wave, output=Grid.square(size, pitch))
    assert out.irradiance[size // 2, size // 2] == approx(3.564, abs=3e-3)


def test_a_stop_cuts_through_a_flat_pixel():
    output, area = Grid(Axis(41, 20e-6), Axis(50, 17e-6)), 0.8e-6 * 1.3
    pixel = Field(np.outer([0, 1, 0], [0, 1, 0]), Grid.square(3, 12e-3, 1.0), 0.8e-6)
    out = send([cl.RectangularStop(7.5e-3, 10e-3), cl.fourier_lens(1.3)], pixel, output=output)
    y, x = output.coordinates
    sincs = 75e-6 / (1j * area) * np.sinc(7.5e-3 * y / area) * np.sinc(10e-3 * x / area)
    assert error(out.values, sincs) < 1e-4


@pytest.mark.parametrize("dtype", [np.float64, np.float32, np.uint8, np.int64, bool])
def test_real_and_whole_number_fields_are_as_complex_ones(dtype):
    image = (250 * BEAM.values.real / BEAM.values.real.max()).astype(dtype)
    field, expected = Field(image, GRID, WAVELENGTH), Field(image.astype(complex), GRID, WAVELENGTH)
    assert field.power == approx(expected.power, rel=1e-5)
    found, wanted = (send([Lens(0.5), FreeSpace(0.2)], each).values for each in (field, expected))
    assert error(found, wanted) < 1e-5


def test_an_angle_is_an_angle_under_the_exact_method():
    grid, output = Grid.square(160, 0.8e-6), Grid(Axis(40, 3e-6), Axis(60, 3e-6, 0.15e-3))
    for tilt, elements in (((0, 0.3), []), ((0, 0), [cl.Tilt(x=0.3)])):
        beam = cl.gaussian_beam(grid, WAVELENGTH, 15e-6, tilt=tilt)
        out = send([*elements, cl.AngularSpectrum(0.5e-3)], beam, output=output)
        assert cl.centroid(out)[1] == approx(0.5e-3 * np.tan(0.3), rel=5e-4)


@pytest.mark.parametrize(("fill", "lattice"), [(None, False), (1.0, False), (None, True)])
def test_nan_in_a_mask_is_harmless_in_the_dark_and_refused_in_the_light(fill, lattice):
    grid, output = Grid.square(48, 150e-6, fill), Grid.square(24, 20e-6)
    y, x = grid.coordinates
    phases, beam = 300 * (x + y), cl.gaussian_beam(GRID, WAVELENGTH, 0.7e-3)

    def train(phases):
        return Train([cl.PhaseMask(phases, grid, lattice=lattice), cl.fourier_lens(0.2)])

    def power(phases):
        return plan.forward(train(phases), beam).power

    outside, inside = (np.where(np.hypot(y, x) > r, np.nan, phases) for r in (3e-3, 1e-3))
    plan = Plan(train(outside), GRID, WAVELENGTH, output=output)
    whole = float(power(phases))
    assert power(outside) == approx(whole, rel=1e-5)
    value, slopes = jax.jit(jax.value_and_grad(power))(outside)
    assert value == approx(whole, rel=1e-4) and np.isfinite(slopes).all()
    with pytest.raises(cl.SamplingError, match=r"Light falls on .* NaN"):
        power(inside)
    with pytest.raises(Exception, match="Light falls on"):
        jax.jit(power)(inside).block_until_ready()


def test_an_iris_hides_the_nan_outside_it():
    pixels = Grid.square(20, 200e-6, 1.0)
    values = np.where(np.hypot(*pixels.coordinates) > 1.7e-3, np.nan, 1.0)
    lens, output = cl.fourier_lens(0.2), Grid.square(16, 15e-6)
    found = send([cl.Mask(values, pixels), cl.Iris(3e-3), lens], BEAM, output=output)
    assert error(found.values, send([cl.Iris(3e-3), lens], BEAM, output=output).values) < 1e-3


def test_the_memory_limit_counts_the_batch():
    train = Train([cl.fourier_lens(0.2)])
    plan = Plan(train, GRID, WAVELENGTH, output=Grid.square(1024, 1e-6))
    batch = Field(np.broadcast_to(BEAM.values, (500, 64, 64)), GRID, WAVELENGTH)
    with pytest.raises(cl.SamplingError, match=r"batch of 500 .* at most 256 at a time"):
        plan.forward(train, batch)


def test_points_too_coarse_to_sum_a_focus_are_refused_and_pixels_work():
    with pytest.raises(cl.SamplingError, match=r"More power leaves than enters.*a fill"):
        send([cl.fourier_lens(0.2)], BEAM, output=Grid.square(9, 200e-6))
    assert 0.3 < send([cl.fourier_lens(0.2)], BEAM, output=Grid.square(9, 200e-6, 1.0)).power < 1


def test_a_rough_sampled_mask_adds_no_power_and_a_lattice_multiplies_samples():
    phases = np.random.default_rng(0).uniform(0, 2 * np.pi, GRID.shape)
    assert send([cl.PhaseMask(phases, GRID), FreeSpace(0.02)], BEAM).power < 1
    out = send([cl.PhaseMask(phases, GRID, lattice=True)], BEAM)
    assert error(out.values, BEAM.values * np.exp(1j * phases)) < 1e-12


def test_flat_pixels_are_imaged_exactly_to_points():
    pixels, values = Grid(Axis(3, 1e-3, fill=0.8), Axis(4, 1e-3, fill=0.8)), random_complex((3, 4))
    output = Grid(Axis(15, 0.1e-3), Axis(20, 0.1e-3))
    out = send(
        [cl.relay(0.2, 0.1)],
        Field(values, pixels, WAVELENGTH),
        output=Grid(*(Axis(a.size, a.pitch, 2e-5) for a in (output.y, output.x))),
    )
    lit = np.array([1, 1, 1, 1, 0])
    assert error(out.values, -2 * np.kron(values[::-1, ::-1], np.outer(lit, lit))) < 1e-9


@pytest.mark.parametrize("distance", [2e-3, 2e-2])
def test_the_near_field_of_a_slit_keeps_all_its_edge_waves(distance):
    wave = plane_wave(Grid(Axis(1, 1e-3, fill=1.0), Axis(1, 2e-3, fill=1.0)), WAVELENGTH)
    out = send(
        [cl.Slit(0.3e-3), FreeSpace(distance)], wave, output=Grid(Axis(1, 1e-3), Axis(31, 13e-6))
    )

    def opening(width, positions):
        zone = np.sqrt(WAVELENGTH * distance / 2)
        (s1, c1), (s2, c2) = (fresnel((side * width / 2 - positions) / zone) for side in (-1, 1))
        return (c2 - c1 + 1j * (s2 - s1)) / (1 + 1j)

    assert error(out.values, opening(1e-3, 0.0) * opening(0.3e-3, out.grid.x.coordinates)) < 1e-3


def test_an_obstruction_makes_poissons_spot_and_an_annulus_a_ring():
    output, distance = Grid(Axis(1, 1e-6), Axis(9, 30e-6)), 0.3

    def hankel(inner, outer):
        points, weights = roots_legendre(400)
        r, weights = inner + (outer - inner) * (points + 1) / 2, weights * (outer - inner) / 2
        x = output.x.coordinates[:, None]
        waves = np.exp(0.5j * K * (r**2 + x**2) / distance) * j0(K * r * x / distance)
        return (
            -1j
            * K
            / distance
            * (np.sqrt(2 / np.pi) / 1e-3 * np.exp(-((r / 1e-3) ** 2)) * waves)
            @ (r * weights)
        )

    for stop, radii in (
        (cl.Obstruction(1e-3), (0.5e-3, 5e-3)),
        (cl.Annulus(1e-3, 2.4e-3), (0.5e-3, 1.2e-3)),
    ):
        assert (
            error(send([stop, FreeSpace(distance)], BEAM, output=output).values, hankel(*radii))
            < 1e-3
        )


def test_crossing_rims_pass_the_area_that_they_share_and_its_gradient(double):
    wave, output = plane_wave(Grid.square(2, 2e-3, 1.0), WAVELENGTH), Grid.square(1, 1e-6)

    def train(apart):
        return Train(
            [cl.Iris(2e-3), cl.Iris(2e-3, centre=(0.6 * apart, 0.8 * apart)), cl.fourier_lens(1.0)]
        )

    plan = Plan(train(0.7e-3), wave.grid, WAVELENGTH, output=output)
    area, slope = jax.value_and_grad(
        lambda d: jnp.abs(plan.forward(train(d), wave).values[0, 0]) * WAVELENGTH
    )(0.7e-3)
    chord = np.sqrt(4e-6 - 0.7e-3**2)
    assert area == approx(2e-6 * np.arccos(0.35) - 0.35e-3 * chord, rel=1e-4)
    assert slope == approx(-chord, rel=2e-3)


@pytest.mark.parametrize("screen", ["iris", "plate"])
def test_a_tighter_tolerance_delivers(screen):
    grid, output = Grid.square(48, 200e-6), Grid(Axis(1, 1e-6), Axis(31, 40e-6))
    beam = Field(gaussian(grid, Beamlet(1e-3), Beamlet(1e-3), 1.0), grid, WAVELENGTH)
    plate = cl.ZernikePlate({"spherical": 30e-9}, 2e-3)
    train = Train([FreeSpace(0.1), cl.Iris(2e-3) if screen == "iris" else plate, FreeSpace(0.4)])
    points, weights = roots_legendre(3000)
    outer = 1e-3 if screen == "iris" else 5e-3
    r, weights, x = outer * (points + 1) / 2, weights * outer / 2, output.x.coordinates[:, None]
    spherical = (
        30e-9 * np.sqrt(5) * (6 * (r / 2e-3) ** 4 - 6 * (r / 2e-3) ** 2 + 1) * (screen == "plate")
    )
    arriving = Beamlet(1e-3).travel(0.1)
    waves = np.exp(1j * K * (spherical + (r**2 + x**2) / 0.8)) * j0(K * r * x / 0.4)
    exact = -1j * K / 0.4 * (arriving(r) * arriving(0) * waves) @ (r * weights)
    errors = []
    for tolerance in (1e-1, 1e-3, 1e-5, 1e-7):
        plan = Plan(train, grid, WAVELENGTH, output=output, tolerance=tolerance, field=beam)
        errors.append(error(plan.forward(train, beam).values, exact))
        assert errors[-1] < tolerance
    assert errors[-1] < 1e-2 * errors[0]


@pytest.mark.slow
def test_the_gradient_with_respect_to_the_wavelength():
    grid, output = Grid.square(64, 15e-6), Grid.square(96, 25e-6)
    for space in (FreeSpace, cl.AngularSpectrum):
        train = Train([space(0.1)])
        plan = Plan(train, grid, WAVELENGTH, output=output)

        def radius(wavelength, plan=plan, train=train):
            plan = plan or Plan(train, grid, wavelength, output=output)
            return cl.radii(plan.forward(train, cl.gaussian_beam(grid, wavelength, 100e-6)))[1]

        assert jax.jit(jax.grad(radius))(WAVELENGTH) == approx(295.3, rel=1e-3)
        assert jax.grad(radius)(WAVELENGTH, None) == approx(295.3, rel=1e-3)
    with pytest.raises(cl.SamplingError, match="new plan for another wavelength"):
        radius(800e-9)


@pytest.mark.parametrize("pitch", [35e-6, 37.5e-6, 75e-6, 150e-6])
def test_light_from_one_grid_of_samples_reaches_another_without_ripples(pitch):
    """At half the source's pitch, the edge of the second band would be folded on to the beam."""
    grid, other = Grid.square(64, 75e-6), Grid.square(round(15e-3 / pitch), pitch)
    beam = cl.gaussian_beam(grid, 2e-6, 0.55e-3)
    clear = cl.Mask(np.ones(other.shape), other, lattice=True)
    found, expected = (
        Plan(train, grid, 2e-6, output=other).forward(train, beam).values
        for train in (Train([FreeSpace(0.34), clear]), Train([FreeSpace(0.34)]))
    )
    assert error(found, expected) < 1e-4
