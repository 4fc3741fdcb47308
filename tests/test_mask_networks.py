"""The diffractive and convolutional networks: their light, their gradients and their settings."""

from dataclasses import replace
from functools import cache

import jax
import numpy as np
import pytest
from helpers import error, random_complex
from pytest import approx
from scipy import fft
from scipy.signal import convolve2d
from scipy.special import sici
from test_probe import Frozen

import counterlight as cl
from counterlight import Axis, Grid, MaskBeams
from counterlight.designs.sources import picture
from counterlight.engine import fusion
from counterlight.learning.comparison import cosines
from counterlight.learning.trained import weights_of
from counterlight.optics.multiplexed import MultiplexedMask
from counterlight.settings.masks import picture_side
from counterlight.studies.masks import refinement_errors

KINDS = "diffractive", "convolutional"
PITCH = 104e-6
RNG = np.random.default_rng(5)
INPUTS = np.append(RNG.uniform(0, 1, (3, 64)), np.ones((3, 1)), axis=1)
ERRORS = RNG.uniform(-1, 1, (3, 10))
DOUBLE = {"sampling.precision": "complex128"}
COARSE = {"sampling.tolerance": 0.03}
EMPTY = ("cell.optical_depth", 0), ("cell.model", "thin")


@cache
def setup(kind, *overrides):
    return cl.set_up(cl.load_settings(kind, DOUBLE | dict(overrides)), effort=0)


def weights(setup):
    rng = np.random.default_rng(1)
    return tuple(rng.uniform(-1, 1, display.shape) for display in setup.design.displays)


def measure(setup, settings=None, inputs=INPUTS, **drawn):
    """The outputs, and then each gradient."""
    bench = setup.bench(settings)
    bench = bench.showing(weights(setup), noise := bench.silence(3)._replace(**drawn))
    forward = bench.forward(inputs, noise)
    return forward.outputs, *bench.gradients(ERRORS, forward, noise)


def beams(setup):
    return MaskBeams(setup, weights(setup), INPUTS[0], ERRORS[0])


def bordered(inputs):
    return np.pad(inputs[:64].reshape(8, 8), 1, constant_values=1)


def low_passed_maps(positions, pooling):
    """The four full convolutions side by side, as flat pixels behind an ideal low-pass filter."""
    kernels = weights(setup("convolutional", *EMPTY))[0]
    maps = [convolve2d(bordered(INPUTS[0]), kernel) for kernel in kernels]
    apart = positions[:, None] / PITCH - (np.arange(24) - 11.5)
    spread = sici(np.pi * (apart + 0.5) / pooling)[0] - sici(np.pi * (apart - 0.5) / pooling)[0]
    drive = cl.load_settings("convolutional").laser.drive
    return drive**0.5 / PITCH * spread @ np.block([maps[:2], maps[2:]]) @ spread.T / np.pi**2


def test_the_filter_convolves():
    grid = Grid.square(70, 40e-6)
    found = beams(setup("convolutional", *EMPTY)).field("cell", grid).values
    assert error(found, -low_passed_maps(-grid.x.coordinates, pooling=1)) < 1e-3


def test_the_stop_pools():
    grid = Grid.square(70, 40e-6)
    found = beams(setup("convolutional", *EMPTY)).field("hologram", grid).values
    assert error(found, low_passed_maps(grid.x.coordinates, pooling=2)) < 1e-3


def test_the_hologram_is_a_dense_layer_on_the_pooled_pixels():
    bare = setup("convolutional", *EMPTY)
    fine = low_passed_maps(Axis(96, PITCH / 4).coordinates, pooling=2)
    means = fine.reshape(2, 6, 8, 2, 6, 8).mean(axis=(2, 5)).swapaxes(1, 2).reshape(4, 6, 6)
    expected, found = np.tensordot(weights(bare)[1], means, 3), measure(bare)[0][0]
    gain = found @ expected / (expected @ expected)
    # A detector's width weights the rim a little less, and the orders leak into each other.
    assert gain > 0 and error(found, gain * expected) < 0.06


def test_only_the_cell_makes_the_convolutional_network_nonlinear():
    def departure(setup):
        whole, half = (measure(setup, inputs=share * INPUTS)[0] for share in (1, 0.5))
        return error(2 * half, whole)

    assert departure(setup("convolutional", *EMPTY)) < 1e-12
    assert departure(setup("convolutional")) > 0.3


def test_the_diffractive_train_agrees_with_plain_ffts():
    small = setup("diffractive", ("diffractive.masks", 2), ("diffractive.pixels", 10))
    s, fine, size = small.settings, 8, 768
    frequencies = fft.fftfreq(size, PITCH / fine)
    stop = np.clip((0.5 / PITCH - abs(frequencies)) / frequencies[1] + 0.5, 0, 1)

    def laid(pixels):
        return np.pad(np.kron(pixels, np.ones((fine, fine))), (size - 10 * fine) // 2)

    def travel(field, distance, passed=1.0):
        transfer = passed * np.exp(-1j * np.pi * s.laser.wavelength * distance * frequencies**2)
        return fft.ifft2(fft.fft2(field) * np.outer(transfer, transfer))

    first, second = (laid(np.exp(1j * np.pi * each)) for each in weights(small))
    field = travel(s.laser.drive**0.5 / PITCH * laid(bordered(INPUTS[0])), s.diffractive.distance)
    field = travel(field * first, s.diffractive.distance) * laid(np.ones((10, 10)))
    slices, length = 8, s.cell.length
    field = travel(field, -length / 2 - length / slices / 2, stop)

    def loss(field):
        saturation = abs(field) ** 2 / s.cell.saturation_irradiance
        return s.cell.optical_depth / slices / 2 / np.sqrt(1 + saturation)

    for _ in range(slices):
        field = travel(field, length / slices)
        field = field * np.exp(-loss(field * np.exp(-loss(field) / 2)))
    field = travel(field, length / slices / 2 - length / 2, stop)
    field = travel(field * second, s.diffractive.distance)
    rows, columns = (size // 2 + fine * np.array(n) for n in ([-2, 0, 2], [-3, -1, 1, 3]))
    expected = np.array(
        [[field[y - 4 : y + 4, x - 4 : x + 4].mean() for x in columns] for y in rows]
    )
    assert error(beams(small).pump.leaving[0], expected) < 0.015
    powers = abs(expected.ravel()[:10]) ** 2
    assert error(measure(small)[0][0], powers / powers.mean()) < 0.015


@pytest.mark.parametrize("kind", KINDS)
def test_the_probe_is_the_transpose_of_the_pump(kind):
    design, light = setup(kind).design, beams(setup(kind))
    sent = random_complex((1, *design.end.shape))
    back = light.bench.optics.train.backward(sent, light.pump).leaving
    there = (sent * light.pump.leaving).sum() * design.end.sample_area
    here = (light.pump.entering[0] * back).sum() * design.source.grid.sample_area
    assert here == approx(there, rel=1e-9, abs=0)


def frozen(train):
    for name in (name for name in train.planes if name in ("cell", "cell2")):
        train = train.replace(name, replace(train[name], line=Frozen()))
    return train


def autodiff(bench, weights):
    quiet = bench.silence(3)

    def total(weights):
        return (ERRORS * bench.showing(weights, quiet).forward(INPUTS, quiet).outputs).sum()

    return jax.jit(jax.grad(total))(weights)


@pytest.mark.parametrize("kind", KINDS)
def test_each_layer_is_frozen_medium_autodiff_in_single_precision(kind):
    settings = cl.load_settings(kind, {"cell.aberration.coma_x": "0.05 waves"})
    still = cl.set_up(settings, edit=frozen)
    quiet = still.bench().silence(3)
    bench = still.bench().showing(weights(still), quiet)
    forward = bench.forward(INPUTS, quiet)
    sent, _ = bench.launched(ERRORS, forward, quiet)
    _, probe = bench.both_beams(sent, forward, quiet)
    for place, link in enumerate(still.plan.main.links):
        rest = replace(
            bench.optics.train,
            links=bench.optics.train.links[place:],
            slabs=bench.optics.train.slabs[place:],
        )

        def coupled(values, rest=rest):
            return (sent * rest.forward(values).leaving).sum().real

        slope = jax.jit(jax.grad(coupled))(forward.light.entering[place] + 0j)
        found = bench.optics.train.links[place].backward(probe.entering[place])
        assert (
            error(found * link.start.sample_area / still.plan.main.output.sample_area, slope) < 1e-4
        )
    for found, expected in zip(measure(still)[1:], autodiff(bench, weights(still)), strict=True):
        assert error(found, expected) < 1e-4


@pytest.mark.parametrize("kind", KINDS)
def test_the_probe_is_close_to_full_autodiff_but_not_the_same(kind, double):
    *early, last = zip(
        measure(setup(kind))[1:], autodiff(setup(kind).bench(), weights(setup(kind))), strict=True
    )
    assert error(*last) < 1e-9
    for found, expected in early:
        assert 0.85 < cosines(found.reshape(1, -1), expected.reshape(1, -1)) < 0.9999


@pytest.mark.parametrize("kind", KINDS)
def test_a_gradient_is_the_product_of_the_two_fields_on_its_mask(kind):
    """Cameras look at the mask itself, and each weight's pattern is laid over their product."""
    light, design = beams(setup(kind)), setup(kind).design
    bench, quiet = light.bench, light.bench.silence(1)
    forward = bench.forward(INPUTS[:1], quiet)
    scale = bench.probe_amplitude / bench.launched(ERRORS[:1], forward, quiet)[1].item()
    gradients = bench.gradients(ERRORS[:1], forward, quiet)
    for display, shown, gradient in zip(bench.displays, bench.weights, gradients, strict=True):
        mask = design.train[display.name]
        pixels, carriers = mask.pixels("x"), getattr(mask, "carriers", [[0.0]] * 2)
        grid = Grid.square(480, pixels.width / 480)
        pump, probe = (light.field(display.name, grid, back).values for back in (False, True))
        rows, columns = (
            np.exp(2j * np.pi * np.outer(each, grid.x.coordinates)).reshape(
                len(each), pixels.size, -1
            )
            for each in carriers
        )
        product = (pump * probe).reshape(*rows.shape[1:], *columns.shape[1:])
        sums = np.einsum("aiy,iyjx,bjx->aibj", rows, product, columns, optimize=True)
        overlaps = sums.reshape(1, -1, np.prod(sums.shape[2:])) * grid.sample_area / scale
        assert error(display.gradient(shown, overlaps), gradient) < 5e-3


def test_gradients_do_not_depend_on_how_the_masks_are_contracted(monkeypatch):
    loose = setup("diffractive")
    monkeypatch.setattr(fusion, "_is_quicker_point_by_point", lambda *sides: False)
    contracted = cl.set_up(loose.settings, effort=0)
    counts = [len(each.bench().optics.train.links[1].steps) for each in (contracted, loose)]
    assert counts[0] < counts[1]
    # Each form drops its own faintest modes.
    assert max(map(error, measure(loose), measure(contracted), strict=True)) < 1e-6


@pytest.mark.parametrize("kind", KINDS)
def test_a_blocked_probe_gives_no_gradient_at_all(kind):
    outputs, *gradients = measure(setup(kind, ("probe.blocked", True)))
    assert error(outputs, measure(setup(kind))[0]) < 1e-12
    assert not any(each.any() for each in gradients)


def test_a_finite_probe_tends_to_the_weak_one():
    finite, weak = setup("diffractive", ("probe.power", 1.0)), measure(setup("diffractive"))[1]
    gaps = [
        error(measure(finite, finite.settings.with_values({"probe.power": power}))[1], weak)
        for power in (1.0, 1e-4, 1e-5)
    ]
    assert gaps[0] > 0.01
    assert gaps[1] / gaps[2] == approx(10, rel=0.05)


def test_the_lasers_noise_scales_each_frames_power():
    noisy = setup("convolutional", *EMPTY, ("laser.power_noise", 0.1))
    noise = np.array([[1.0, 0.0, -2.0], [0.0, 0.0, 0.0], [0.0, 0.0, 0.0]])
    expected = measure(noisy)[0] * np.sqrt([[1.1], [1.0], [0.8]])
    assert error(measure(noisy, power=noise)[0], expected) < 1e-12


def test_the_gratings_are_passive_and_use_their_whole_range():
    for display in setup("convolutional").design.displays:
        brightest = abs(display.values(np.ones(display.shape))).sum(axis=(0, 2))
        assert brightest.max() == approx(1)


def test_phases_wrap_round():
    bench = setup("diffractive").bench()
    assert bench.confined((np.array([0.3, 1.2, -1.5]),) * 3)[0] == approx([0.3, -0.8, 0.5])


@pytest.mark.parametrize("features", [1, 2, 4, 9, 13, 64, 65, 100])
def test_every_feature_has_about_the_same_share_of_the_picture(features):
    shown = picture(features + 1, picture_side(features + 1))
    counts = np.bincount(shown[1:-1, 1:-1].ravel())
    assert len(counts) == features and counts.min() >= 1 and np.ptp(counts) <= 1
    assert (shown == features).sum() == 4 * len(shown) - 4


@pytest.mark.parametrize(
    ("kind", "layout"),
    [
        ("diffractive", {"diffractive.masks": 2}),
        ("convolutional", {"convolutional.channels": 2}),
    ],
)
def test_the_probe_trains(kind, layout):
    result = cl.train(kind, COARSE | layout | {"training.epochs": 2})
    assert result.loss[-1] < 0.5 * result.loss[0] and result.accuracy[-1] > 0.7
    assert [each.shape for each in weights_of(result)] == (
        [(12, 12)] * 2 if kind == "diffractive" else [(2, 3, 3), (10, 2, 6, 6)]
    )


@pytest.mark.parametrize("kind", KINDS)
def test_check_passes_the_preset_and_finds_only_losses(kind):
    result = cl.check(kind)
    assert 1e-4 < result.error < 0.01
    pump, probe = result.power.values.T
    assert (np.diff(pump) < 0).all() and (np.diff(probe) > 0).all()


def test_check_fails_a_coarse_plan():
    coarse = cl.set_up(cl.load_settings("convolutional", {"sampling.tolerance": 0.1}), effort=-2)
    assert max(refinement_errors(coarse).values()) > 0.02


def test_view_draws_the_input_and_both_beams():
    result = cl.view("convolutional", COARSE)
    drawn = result.irradiance.sel(plane="input", beam="pump").values
    middles = np.linspace(0, 256, 25)[3:-3:2].astype(int)
    amplitudes = np.sqrt(drawn[np.ix_(middles, middles)])
    assert error(amplitudes / amplitudes[0, 0], bordered(result.x.values)) < 0.03
    assert (result.irradiance.sel(plane=["filter", "cell"]).max(["row", "column"]) > 0).all()
    assert len(cl.plot_bench(result).axes) == 1 + 2 * result.sizes["plane"]


@pytest.mark.parametrize(
    ("kind", "overrides", "message"),
    [
        ("diffractive", {"slit.width": "30 um"}, "slit.width.*does not model"),
        ("diffractive", {"lens1.aberration.coma_x": "0.1 waves"}, "coma_x.*does not model"),
        ("diffractive", {"convolutional.channels": 2}, "channels.*does not model"),
        ("convolutional", {"cell.fluorescence": 1}, "fluorescence.*does not model"),
        ("paper", {"network.kind": "diffractive"}, "Start from the diffractive preset"),
        ("diffractive", {"diffractive.pixels": 8}, "pixels = 8.*at least 10"),
        ("diffractive", {"diffractive.distance": "2 mm"}, "at least 11 mm"),
        ("convolutional", {"network.layers": [785, 10], "convolutional.channels": 16}, "holds 9"),
        ("convolutional", {"network.layers": [65, 100]}, "hold 36 classes"),
    ],
)
def test_settings_that_would_be_ignored_or_cannot_fit_are_refused(kind, overrides, message):
    with pytest.raises(cl.SettingsError, match=message):
        cl.load_settings(kind, overrides)


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ({"laser.drive": "1 mW"}, "past the limit.*laser.drive"),
        ({"laser.drive": "1 pW", "cell.optical_depth": 60}, "Almost no light"),
    ],
)
def test_a_drive_too_bright_to_sample_or_too_dim_to_read_is_refused(overrides, message):
    with pytest.raises(cl.SettingsError, match=message):
        cl.set_up(cl.load_settings("convolutional", overrides))


def test_a_plan_covers_other_settings():
    small = DOUBLE | COARSE | {"diffractive.masks": 2}
    near, far = (
        cl.load_settings("diffractive", small | {"diffractive.distance": distance})
        for distance in ("100 mm", "110 mm")
    )
    covering = cl.set_up(near, covering=[far])
    expected = measure(cl.set_up(far))[0]
    assert error(measure(covering, far)[0], expected) < 0.02 < error(measure(covering)[0], expected)


def test_a_multiplexed_mask_refuses_values_of_another_shape():
    with pytest.raises(cl.SamplingError, match=r"shape \(1, 3, 1, 3\)"):
        MultiplexedMask(np.ones((3, 3)), Grid.square(3, PITCH, fill=1.0))
