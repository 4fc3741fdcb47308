"""Mask networks on real panels and cameras, and the frames that they export."""

import json

import jax
import numpy as np
import pytest
from helpers import error
from PIL import Image
from pytest import approx
from trains import INPUT, MASK, OUTPUT, listed, space

import counterlight as cl
from counterlight.settings.presets import PRESETS
from counterlight.studies.probe import probe_errors

FAULTS = {
    key: value
    for key, (value, _) in PRESETS["paper"].items()
    if key.startswith(("slm1.", "slm2.", "camera."))
}


def shown_pixel_by_pixel(result, folder):
    """The outputs for an export's examples, from its files alone, through plain pixel masks."""
    manifest, settings = json.loads((folder / "manifest.json").read_text()), cl.settings_of(result)
    network = cl.network_of(settings)
    train = network.train
    for name, entry in manifest["slms"].items():
        top, left, height, width = entry["weights"].values()
        grey = np.asarray(Image.open(folder / f"{name}.png"))[top:, left:][:height, :width]
        share, panel = 1 - grey / entry["top_level"], train[name].panel
        phases = (
            2 * np.pi * (panel.stroke * (share + panel.nonlinearity * share * (1 - share)) - 0.5)
        )
        nearest = np.lib.stride_tricks.sliding_window_view(np.pad(phases, 1, "edge"), (3, 3))
        grid = cl.Grid.square(height, settings.hologram.pitch, fill=1.0)
        train = train.replace(name, cl.Mask(panel.transmission(nearest, 0.0), grid))
    images = np.array([Image.open(folder / each["file"]) for each in manifest["examples"]])
    values = (
        images / manifest["input"]["top_level"] * (network.laser.drive / network.laser.area) ** 0.5
    )
    options = {"output": network.end, "tolerance": network.tolerance, "effort": 0}
    plan = cl.Plan(train, network.source.grid, network.laser.wavelength, **options)
    powers = abs(plan.bind(train).forward(values.astype(np.complex64)).leaving) ** 2
    powers = powers.reshape(len(powers), -1)[:, : network.output.count]
    return powers / powers.mean(axis=1, keepdims=True), manifest["examples"]


@pytest.mark.slow
def test_frames_trained_with_the_papers_faults_score_as_the_run_did(tmp_path):
    small = {"diffractive.masks": 2, "training.epochs": 2, "sampling.tolerance": 0.03}
    result = cl.train("diffractive", FAULTS | small | {"training.validation_points": 200})
    cl.export(result, tmp_path, examples=range(200))
    outputs, examples = shown_pixel_by_pixel(result, tmp_path)
    assert error(outputs, [each["outputs"] for each in examples]) < 0.01
    accuracy = np.mean(outputs.argmax(axis=1) == [each["label"] for each in examples])
    assert accuracy > 0.7 and accuracy == approx(float(result.accuracy[-1]), abs=0.0101)


def outputs(changes, noisy=False, **fields):
    tables = INPUT, space(60), MASK | {"device_pitch": "10 um"}, space(60), OUTPUT | fields
    settings = cl.load_settings(listed(*tables), changes | {"sampling.precision": "complex128"})
    bench, rng = cl.Setup(settings, effort=0).bench(), np.random.default_rng(0)
    noise = bench.noise(rng.standard_normal if noisy else np.zeros, 4000 if noisy else 1)
    bench = bench.showing([np.linspace(-0.9, 0.9, 25).reshape(5, 5)], noise)
    forward = bench.forward(np.ones((noise.power.shape[-1], 3)), noise)
    return forward.outputs, bench.field_at(bench.output, forward.light), bench.output


def test_a_panels_fill_dims_the_field_and_its_map_is_the_plate_that_it_describes(tmp_path):
    perfect = outputs({})[1]
    assert error(outputs({"mask1.fill": 0.8})[1], 0.8 * perfect) < 1e-9
    radii = cl.Axis(41, 20e-6).coordinates ** 2
    np.save(tmp_path / "map.npy", -0.5 * np.add.outer(radii, radii) * 1e9)
    mapped = {"map": str(tmp_path / "map.npy"), "map_kind": "error", "map_unit": "nm"}
    mapped = {f"mask1.{key}": value for key, value in (mapped | {"map_pitch": "20 um"}).items()}
    found, curved = (outputs(each)[0] for each in (mapped, {"mask1.curvature": "0.5 1/m"}))
    assert error(found, curved) < 0.1 * error(curved, outputs({})[0])


@pytest.mark.parametrize("kind", ["detectors", "homodyne_fibres"])
def test_shot_noise_follows_the_electrons(kind):
    read, field, detector = outputs({}, True, kind=kind, shot_noise=True, exposure="0.1 us")
    areas, per_watt = detector.areas, detector.electrons_per_watt
    if kind == "detectors":
        first, second = (abs(field[0]) ** 2 * areas).sum(axis=-1) * per_watt
        expected = 2 * np.sqrt(first * second / (first + second) ** 3)
    else:
        expected = detector.gain / (2 * np.sqrt(areas[0, 0] * per_watt))
    assert read[:, 0].std() == approx(expected, rel=0.05)


def test_multiplexed_gratings_on_a_fine_panel_are_near_the_ideal_ones_and_grey_levels_spoil_them():
    def readings(changes):
        small = {"convolutional.channels": 1, "training.dataset": "xor", "cell.optical_depth": 0}
        setup = cl.Setup(cl.load_settings("convolutional", small | changes), effort=0)
        return list(setup.bench().quiet_readings(*setup.trials(few=True)[0]).values())

    ideal, fine, coarse = (
        readings({"slm1.grey_levels": levels, "slm2.grey_levels": levels})
        for levels in ("none", 4096, 3)
    )
    assert max(map(error, fine, ideal, strict=True)) < 0.05 < error(coarse[0], ideal[0])


def overlap_bench(mask, **sensor):
    tables = INPUT, space(60), mask, space(60), OUTPUT | sensor
    setup = cl.Setup(cl.load_settings(listed(*tables), {"sampling.precision": "complex128"}))
    weights = [
        np.random.default_rng(0).uniform(-1, 1, each.shape) for each in setup.design.displays
    ]
    return setup, weights, np.array([[0.3, 0.9, 1.0]]), np.array([[0.7, -0.2]])


def noisy_gradients(setup, weights, inputs, errors, count):
    """With only the field cameras' noise."""
    bench = setup.bench()
    quiet = bench.silence(1)
    bench = bench.showing(weights, quiet)
    forward = bench.forward(inputs, quiet)

    def gradient(seed):
        noise = quiet._replace(cameras=quiet.cameras | {"mask1": seed})
        return bench.gradients(errors, forward, noise)[0]

    return gradient(0.0), jax.vmap(gradient)(np.linspace(1, 2, count))


@pytest.mark.parametrize(
    "sensor",
    [
        {"shot_noise": True, "exposure": "1 us"},
        {"read_noise": 300, "exposure": "1 us", "reference": 3},
        {"shot_noise": True, "full_well": 20_000, "bits": 8},
    ],
)
def test_a_gradient_has_the_noise_of_two_cameras_that_are_stepped_frame_by_frame(sensor, double):
    setup, weights, inputs, errors = overlap_bench(MASK, **sensor)
    exact, found = noisy_gradients(setup, weights, inputs, errors, 2000)
    bench, rng, area = setup.bench(), np.random.default_rng(1), 120e-6**2
    beams, own = cl.MaskBeams(setup, weights, inputs[0], errors[0]), bench.output

    def measured(backward):
        """Each bin's field, as if it were flat across the bin, 2000 times over."""
        fine = beams.field("mask1", cl.Grid.square(50, 12e-6), backward).irradiance
        field = np.sqrt(fine.reshape(5, 10, 5, 10).mean(axis=(1, 3))) * np.exp(0.4j)
        reference = sensor.get("reference", 2) * abs(field).max()
        per_irradiance = 0.1 * area * own.electrons_per_watt
        if well := sensor.get("full_well"):
            per_irradiance = min(per_irradiance, 0.9 * well / (reference + abs(field).max()) ** 2)
        frames = (
            1j**k * own.sensor.read(abs(field + reference * 1j**k) ** 2 * per_irradiance, normal)
            for k, normal in enumerate(rng.standard_normal((4, 2000, 5, 5)))
        )
        return sum(frames) / (4 * reference * per_irradiance)

    quiet = bench.silence(1)
    peak = bench.launched(errors, beams.bench.forward(inputs, quiet), quiet)[1].item()
    products = measured(False) * measured(True) * area * peak / bench.probe_amplitude
    assert found.std(axis=0) == approx(np.pi * products.std(axis=0) / 2**0.5, rel=0.1)
    assert (abs(found.mean(axis=0) - exact) < 0.1 * found.std(axis=0)).all()


def test_a_fainter_probe_is_noisier_by_the_root_of_its_power():
    def spoilt(power):
        noisy = {"camera.shot_noise": True, "probe.power": power, "sampling.tolerance": 0.1}
        small = {"training.dataset": "xor", "convolutional.channels": 1}
        settings = cl.load_settings("convolutional", noisy | small)
        return probe_errors(cl.Setup(settings, effort=0).bench(), settings)[0]

    assert spoilt(2e-4) == approx(10 * spoilt(0.02), rel=0.15)


def test_each_grating_takes_the_noise_of_its_own_block(double):
    mirrors = {"kind": "mirrors", "mirrors": 40, "lit_rows": 90, "power": "1 mW"}
    slm = {"kind": "grating_modulator", "name": "mask1", "input_spacing": 29, "neuron_spacing": 32}
    relay = {"kind": "relay", "focal_length": "200 mm", "stop": "1 mm"}
    tables = mirrors, relay, slm, relay, space(150), OUTPUT | {"shot_noise": True}
    setup = cl.Setup(
        cl.load_settings(listed(*tables), {"sampling.precision": "complex128"}), effort=0
    )
    shown = [np.full((2, 3), 0.5)], np.array([[0.1, 1.0, 0.5]]), np.array([[1.0, -1.0]])
    dim, bright, half = noisy_gradients(setup, *shown, 500)[1].std(axis=0).mean(axis=0)
    assert dim < 0.6 * half and half < 0.7 * bright
