"""Each imperfection does what its setting says, in size and sign, and has a true gradient."""

from functools import cache

import jax
import numpy as np
import pytest
from benches import at_camera, uncalibrated
from helpers import Beamlet, K, error, gaussian, moments
from pytest import approx

import counterlight as cl
from counterlight import Axis, Field, Grid, Plan, Train
from counterlight.optics.element import trace

GEOMETRY = {
    "laser.wavelength": 780e-9,
    "laser.drive": 30e-6,
    "optics.imaging_focal_length": 0.2,
    "optics.fan_focal_length": 0.88,
    "optics.fan_magnification": 0.2,
    "optics.relay_focal_length": 0.1,
    "optics.relay_aperture": 2.6e-3,
    "dmd.pupil": 1.5e-3,
    "iris1.width": 1e-3,
    "iris2.width": 1e-3,
    "slit.width": 60e-6,
    "hologram.row_spacing": 90,
    "sampling.precision": "complex128",
}
CLEAN = cl.load_settings("clean").with_values(GEOMETRY)
GRID, WAIST = Grid(Axis(31, 90e-6), Axis(35, 80e-6)), 350e-6
BEAM = Field(gaussian(GRID, Beamlet(WAIST), Beamlet(WAIST)) + 0j, GRID, 780e-9)
VIEW = Grid(Axis(101, 40e-6), Axis(111, 36e-6))
HEIGHT, INPUTS_WIDE, OUTPUTS_WIDE = 619 * 7.56e-6, 384 * 7.56e-6, 256 * 7.56e-6

RNG = np.random.default_rng(5)
WEIGHTS = RNG.uniform(-1, 1, (5, 3)), RNG.uniform(-1, 1, (2, 5))
INPUTS, ERRORS = RNG.uniform(0, 1, (4, 3)), RNG.uniform(-1, 1, (4, 2))
SILENCE = uncalibrated(cl.load_settings("clean")).bench().silence(4)


def whole(changes):
    settings = CLEAN.with_values(changes)
    return cl.network_of(settings).train


def stages(changes, *names):
    """The assemblies of the bench that hold these planes."""
    elements = whole(changes).elements
    return Train(next(e for e in elements if name in Train([e]).planes) for name in names)


def run_of(changes, plane, before, after):
    """The assembly that holds a plane, with so many of those `before` and `after` it."""
    elements = whole(changes).elements
    place = next(n for n, element in enumerate(elements) if plane in Train([element]).planes)
    return Train(elements[place - before : place + after + 1])


def send(train, beam=BEAM, output=VIEW):
    return Plan(train, beam.grid, 780e-9, output=output).forward(train, beam)


@cache
def clean():
    return cl.Setup(CLEAN)


def measure(changes, noise=SILENCE):
    bench = clean().bench(CLEAN.with_values(changes) if changes else None)
    return bench.measure(WEIGHTS, INPUTS, ERRORS, noise)


def test_the_dmds_image_is_shifted_and_magnified():
    changes = {"dmd.shift_x": 200e-6, "dmd.shift_y": -120e-6, "dmd.magnification": 1.1}
    centres, radii = moments(send(run_of(changes, "pupil", 1, 2)))
    assert centres == approx([-120e-6, 200e-6], abs=1e-7)
    assert radii == approx(1.1 * WAIST, rel=1e-3)


def test_the_probe_is_shifted_and_tilted_on_the_second_slm():
    changes = {"probe.shift_x": 2e-4, "probe.shift_y": -1e-4, "probe.tilt_x": 1e-4}
    train = run_of(changes | {"probe.tilt_y": 2e-4}, "iris2", 2, 11)
    arriving = Plan(train, VIEW, 780e-9, output=GRID).bind(train, complex).backward(BEAM.values)
    field = arriving.leaving
    assert moments(Field(field, VIEW, 780e-9))[0] == approx([-1e-4, 2e-4], abs=1e-6)
    steps = np.angle([np.vdot(field[:-1], field[1:]), np.vdot(field[:, :-1], field[:, 1:])])
    assert steps / (K * np.array([40e-6, 36e-6])) == approx([2e-4, 1e-4], rel=1e-2)


def test_the_illumination_is_gaussian_and_dimmed_by_fill_and_blaze():
    def lit(changes):
        return send(stages(changes, "dmd1"), output=GRID).values

    shaded = 0.9 * BEAM.values * np.exp(-(np.hypot(*GRID.coordinates) ** 2) / 1e-3**2)
    assert error(lit({"dmd.beam_radius": 1e-3, "dmd.fill": 0.9}), shaded) < 1e-3
    # In the Littrow arrangement, order (3, 3) takes all the light.
    littrow = np.arcsin(3 * 780e-9 / (np.sqrt(2) * 7.56e-6))
    assert error(lit({"dmd.tilt": littrow, "dmd.incidence": littrow}), BEAM.values) < 1e-4
    assert error(lit({"dmd.tilt": 0.9 * littrow, "dmd.incidence": littrow}), BEAM.values) > 0.1


def test_off_mirrors_leak_by_the_contrast():
    source = clean().bench(CLEAN.with_values({"dmd.contrast": 400.0})).source
    assert source.field(np.zeros(3)) ** 2 == approx(1 / 400)
    assert source.field(np.ones(3)) == approx(1)


@pytest.mark.parametrize("slm", ["slm1", "slm2"])
def test_each_slm_gets_its_own_panel_and_backplane(slm):
    panel = {"grey_levels": 64, "fill": 0.9, "fringing": 0.7, "stroke": 0.8}
    panel |= {"nonlinearity": 0.1, "reflection": 0.02}
    changes = {f"{slm}.{name}": value for name, value in (panel | {"curvature": 0.5}).items()}
    assert whole(changes)[slm].panel == cl.LiquidCrystal(**panel, falls=True)
    assert whole(changes)["slm2" if slm == "slm1" else "slm1"].panel == cl.LiquidCrystal(falls=True)
    for direction in "yx":  # A mirror of radius 2 m has a focal length of 1 m.
        assert trace(stages(changes, slm).parts(), direction).c == approx(-1)


@pytest.mark.parametrize(("lens", "scale"), [("lens1", 0.2), ("lens2", 5), ("lens3", 0.2)])
def test_a_fan_lens_is_decentred_tilted_and_defocused(lens, scale):
    changes = {f"{lens}.decentre": 150e-6, f"{lens}.tilt": 0.2, f"{lens}.defocus": 0.05}
    out = send(stages(changes, lens))
    power = (np.sqrt(1.5**2 - np.sin(0.2) ** 2) - np.cos(0.2)) / (0.5 * np.cos(0.2) ** 2 * 0.88)
    summed = Beamlet(WAIST).travel(0.93).lens(1 / power, 150e-6).travel(0.83)
    axes = summed, lambda position: Beamlet(WAIST)(position / scale) / (1j * scale**0.5)
    assert error(out.values, gaussian(VIEW, *axes[:: 1 if lens == "lens3" else -1])) < 1e-3


@pytest.mark.parametrize(("lens", "turn"), [("lens1", 0), ("lens2", 0), ("lens3", np.pi / 2)])
def test_a_fan_lens_is_rotated_from_x_towards_y(lens, turn):
    elements = stages({f"{lens}.rotation": 0.1}, lens).elements[0].elements
    y, x = GRID.coordinates
    across = x * np.cos(0.1 + turn) + y * np.sin(0.1 + turn)
    expected = BEAM.values * np.exp(-0.5j * K * across**2 / 0.88)
    assert error(send(Train([elements[3]]), output=GRID).values, expected) < 1e-3


@pytest.mark.parametrize("relay", ["relay1", "relay2"])
def test_the_relay_lens_nearest_the_cell_is_misaligned(relay):
    mount = {"decentre_x": 100e-6, "decentre_y": -60e-6, "tilt": 0.1, "defocus": 4e-3}
    changes = {f"{relay}.{name}": value for name, value in mount.items()}
    out = send(run_of(changes, relay, *((1, 3) if relay == "relay1" else (3, 1))))
    sagittal = (np.sqrt(1.5**2 - np.sin(0.1) ** 2) - np.cos(0.1)) / 0.05

    def axis(power, centre):
        beam = Beamlet(WAIST)
        lenses = [(0.1, 0.1, 0.0), (0.104, 1 / power, centre)][:: 1 if relay == "relay1" else -1]
        for before, focal_length, offset in lenses:
            beam.travel(before).lens(focal_length, offset).travel(0.2 - before)
        return beam

    expected = gaussian(VIEW, axis(sagittal, -60e-6), axis(sagittal / np.cos(0.1) ** 2, 100e-6))
    assert error(out.values, expected) < 1e-3


@pytest.mark.parametrize("slit", ["slit", "slit2"])
def test_a_slit_is_decentred_foreshortened_and_defocused(slit):
    grid, point = Grid(Axis(31, 90e-6), Axis(61, 6e-6)), Grid.square(1, 1e-6)
    beam = Field(gaussian(grid, Beamlet(WAIST), Beamlet(30e-6, 15e-6, 3e-3)), grid, 780e-9)
    changes = {f"{slit}.decentre": 20e-6, f"{slit}.tilt": 0.4, f"{slit}.defocus": 3e-3}
    on_axis = send(Train([stages(changes, slit), cl.FreeSpace(0.05)]), beam, point).values.item()
    x = 20e-6 + np.linspace(-30e-6, 30e-6, 2001) * np.cos(0.4)
    onwards = np.exp(0.5j * K * x**2 / 0.047) / np.sqrt(1j * 780e-9 * 0.047)
    across = np.trapezoid(Beamlet(30e-6, 15e-6, 3e-3).travel(3e-3)(x) * onwards, x)
    assert on_axis == approx(np.sqrt(1e-3) * Beamlet(WAIST).travel(0.05)(0.0) * across, rel=1e-3)


LIT = {
    "dmd": (HEIGHT, INPUTS_WIDE),
    "slm1": (HEIGHT, INPUTS_WIDE),
    "slm2": (HEIGHT, OUTPUTS_WIDE),
    # A fan's middle lens stands 0.2 f₁ behind a lens of f₁, so the imaged axis has shrunk to 0.8.
    "lens1": (0.8 * HEIGHT, INPUTS_WIDE),
    "lens2": (0.8 * HEIGHT, OUTPUTS_WIDE),
    "lens3": (HEIGHT, 0.8 * OUTPUTS_WIDE),
    **dict.fromkeys(("iris1", "iris2"), (1e-3, 1e-3)),
    **dict.fromkeys(("relay1", "relay2"), (2.6e-3, 2.6e-3)),
    **dict.fromkeys(("slit", "slit2", "cell"), (0.2 * HEIGHT, 60e-6)),
}


def test_the_lit_area_at_a_fan_lens_is_where_the_rays_go():
    parts = stages({}, "lens1").parts()
    before = parts[: [part.name for part in parts].index("lens1")]
    assert trace(before, "y").a * HEIGHT == approx(LIT["lens1"][0])


@pytest.mark.parametrize("section", LIT)
def test_an_aberration_has_its_rms_over_the_lit_area(section):
    y, x = (Axis(400, size / 400).coordinates for size in LIT[section])
    for mode in ("defocus", "oblique_astigmatism", "coma_x", "noll_11"):
        parts = whole({f"{section}.aberration.{mode}": 39e-9}).parts()
        (plate,) = (part for part in parts if isinstance(part, cl.ZernikePlate))
        assert plate.phase(y[:, None], x, 780e-9).std() == approx(0.1 * np.pi, rel=1e-3)


def test_power_noise_scales_the_light_and_its_reference_together():
    noise = SILENCE._replace(power=np.tile([1.0, -1.0, 2.0, 0.0], (3, 1)))
    bench = clean().bench(CLEAN.with_values({"laser.power_noise": 0.05}), cell=False)
    quiet, noisy = (bench.measure(WEIGHTS, INPUTS, ERRORS, n)[0] for n in (SILENCE, noise))
    dark = bench.detector("a1").offset * bench.detector("a1").gain
    assert ((noisy + dark) / (quiet + dark)) ** 2 == approx(np.outer([1.05, 0.95, 1.1, 1], [1] * 5))


def test_phase_drift_turns_the_reference():
    noise = SILENCE._replace(drift=SILENCE.drift | {"a1": np.array(1.0)})
    quiet, drifted = measure({}), measure({"camera.phase_drift": np.pi}, noise)
    assert error(drifted[0], -quiet[0]) < 0.02
    assert error(drifted[1], quiet[1]) < 1e-9


def test_flicker_is_a_change_of_stroke():
    noise = SILENCE._replace(flicker={"slm1": -1.0, "slm2": 2.0})
    flickering = measure({"slm1.flicker": 0.009, "slm2.flicker": 0.004}, noise)
    stretched = measure({"slm1.stroke": 0.991, "slm2.stroke": 1.008})
    assert (
        max(map(error, flickering, stretched, strict=True))
        < 1e-9
        < 1e-3
        < error(stretched[0], measure({})[0])
    )


def test_camera_noise_has_the_variance_of_the_electrons_in_the_bin():
    changes = {"camera.shot_noise": True, "camera.read_noise": 300.0}
    noisy = measure(changes, SILENCE._replace(cameras=SILENCE.cameras | {"a1": np.ones((4, 5))}))[0]
    detector, camera = clean().bench().detector("a1"), CLEAN.camera
    mean, one_sigma = (
        (a1 / detector.gain + detector.offset) ** 2 for a1 in (measure({})[0], noisy)
    )
    assert (one_sigma - mean) ** 2 == approx(mean + 300**2, rel=1e-6)
    watts = abs(detector.reference) ** 2 * (124.8e-6 * 60e-6)
    photons = watts * camera.exposure * 780e-9 / (6.62607e-34 * 299792458)
    assert detector.offset**2 == approx(camera.efficiency * photons, rel=1e-5)


def test_the_well_and_converter_reach_the_readings():
    detector = clean().bench().detector("a1")
    well = detector.offset.mean() ** 2 * 1.02
    a1 = measure({"camera.full_well": well, "camera.bits": 6})[0]
    counts = (a1 / detector.gain + detector.offset) ** 2 / well * 63
    assert counts == approx(counts.round())
    assert counts.max() == approx(63)


def test_the_cell_gets_its_memory_and_unabsorbed_share():
    cell = whole({"cell.memory": 100e-9, "probe.unabsorbed": 0.2})["cell"]
    assert cell.transport == approx(183.3 * 100e-9, rel=1e-3)  # √(kT/m) at 70 °C.
    assert cell.unabsorbed == 0.2


def test_fluorescence_is_the_absorbed_light_in_the_cameras_solid_angle():
    changes = {"cell.fluorescence": 0.5, "cell.model": "thin", "sampling.tolerance": 5e-4}
    setup = cl.Setup(CLEAN.with_values(changes | {"laser.drive": 1e-12, "camera.binning": 6}))
    bench = setup.bench().showing(WEIGHTS, SILENCE)
    forward = bench.forward(INPUTS, SILENCE)
    # A dim beam is absorbed evenly, so the light that leaves says how much was taken.
    leaving = abs(at_camera(bench, "a1", forward.light)) ** 2 * bench.detector("a1").areas
    absorbed = leaving.sum(axis=-1) / CLEAN.camera.reflectance * np.expm1(CLEAN.cell.optical_depth)
    share = 0.5 * CLEAN.camera.reflectance * (2.6e-3 / 0.1) ** 2 / (4 * np.pi)
    assert (
        error(bench.optics.glows["delta1"](bench.optics.train, forward.light), share * absorbed)
        < 0.1
    )


CONTINUOUS = {
    "laser.power_noise": 0.02,
    "dmd.fill": 0.9,
    "dmd.tilt": 0.2,
    "dmd.incidence": 0.4,
    "dmd.contrast": 500.0,
    "dmd.beam_radius": 8e-3,
    "dmd.shift_x": 2e-5,
    "dmd.shift_y": 3e-5,
    "dmd.magnification": 1.01,
    "slm1.fill": 0.9,
    "slm1.fringing": 0.9,
    "slm1.stroke": 0.95,
    "slm1.nonlinearity": 0.05,
    "slm2.curvature": 0.01,
    "slm2.flicker": 0.01,
    "slm2.reflection": 0.01,
    "lens1.decentre": 1e-5,
    "lens2.tilt": 0.03,
    "lens3.defocus": 3e-3,
    "lens1.rotation": 2e-3,
    "slit.decentre": 4e-6,
    "slit.tilt": 0.1,
    "slit2.defocus": 5e-4,
    "slit.width": 60e-6,
    "relay1.decentre_x": 5e-6,
    "relay2.decentre_y": 1e-5,
    "relay1.tilt": 0.02,
    "relay2.defocus": 5e-4,
    "slm2.aberration.coma_x": 2e-8,
    "iris1.aberration.astigmatism": 2e-8,
    "cell.optical_depth": 2.0,
    "cell.length": 5e-3,
    "cell.memory": 3e-8,
    "cell.fluorescence": 0.9,
    "probe.power": 0.02,
    "probe.unabsorbed": 0.1,
    "probe.shift_x": 5e-5,
    "probe.shift_y": 3e-5,
    "probe.tilt_x": 2e-5,
    "probe.tilt_y": 2e-5,
    "camera.phase_drift": 0.05,
    "camera.read_noise": 300.0,
}


@pytest.mark.slow
def test_gradients_through_the_bench_agree_with_finite_differences(double):
    small = {"network.layers": (2, 2, 2), "sampling.tolerance": 0.05, "probe.iterations": 1}
    settings = CLEAN.with_values(CONTINUOUS | small)
    setup = cl.Setup(settings)
    noise = setup.bench().noise(np.random.default_rng(0).standard_normal, 2)
    weights, inputs = [w[:2, :2] for w in WEIGHTS], np.array([[0.3, 0.9], [0.0, 0.0]])

    def reading(factors):
        values = dict(zip(CONTINUOUS, factors * np.array([*CONTINUOUS.values()]), strict=True))
        bench = setup.bench(settings.with_values(values))
        a1, z2, delta1 = bench.measure(weights, inputs, ERRORS[:2], noise)
        return ((a1 + 2 * z2 - 3 * delta1) * np.array([1.0, -0.6])).sum()

    ones = np.ones(len(CONTINUOUS))
    quickly = {"xla_backend_optimization_level": 0}
    slopes = np.asarray(jax.jit(jax.grad(reading), compiler_options=quickly)(ones))
    assert [
        key for key, slope in zip(CONTINUOUS, slopes, strict=True) if not abs(slope) > 1e-8
    ] == []
    # Steps are sized so that every setting changes the reading by as much as any other.
    change = min(1e-8, 1e-3 * abs(slopes).min())
    for shares in np.random.default_rng(0).uniform(0.5, 1, (3, len(ones))):
        step = change * shares / slopes
        difference = (reading(ones + step) - reading(ones - step)) / (2 * change)
        assert difference == approx(shares.sum(), abs=0.01)


def test_with_all_mirrors_off_every_gradient_is_finite():
    bench = clean().bench(CLEAN.with_values({"sampling.precision": "complex64"}))

    def total(bench, weights, inputs, errors):
        return sum(part.sum() for part in bench.measure(weights, inputs, errors, SILENCE))

    dark = np.zeros((4, 3), np.float32), np.zeros((4, 2), np.float32)
    slopes = jax.jit(jax.grad(total, (1, 2, 3)))(bench, WEIGHTS, *dark)
    assert [np.isfinite(leaf).all() for leaf in jax.tree.leaves(slopes)] == [True] * 4
