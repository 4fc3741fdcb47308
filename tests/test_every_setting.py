"""Each setting, changed by itself on each preset, changes a result or is refused."""

from functools import cache
from typing import Literal, get_args, get_origin

import jax
import numpy as np
import pytest

import counterlight as cl
from counterlight.analysis.drawing import FrameMaker
from counterlight.learning.loop import named_optimiser
from counterlight.learning.run import Run
from counterlight.settings.model import SECTIONS
from counterlight.settings.presets import PRESETS
from counterlight.settings.units import SI

# The presets' own devices, with few neurons and coarse grids so that each set-up is quick.
SMALL = {
    "paper": {"camera.bits": "none"},  # Its steps would hide a small change.
    "wide": {"training.dataset": "xor", "network.layers": [3, 3, 2]},
    "deep": {"training.dataset": "xor", "network.layers": [3, 2, 2, 2]},
    "diffractive": {"training.dataset": "xor", "diffractive.masks": 2},
    "convolutional": {"training.dataset": "xor", "convolutional.channels": 1},
}
SPECIAL = {
    "network.layers": lambda layers: [*layers[:-1], 2, layers[-1]],
    "training.dataset": lambda _: "arches",
    "training.batch_size": lambda _: 10,
    "training.training_points": lambda _: 200,
    "hologram.period": lambda period: period + 2,
    "sampling.tolerance": lambda _: 0.02,
    "cell.temperature": lambda _: "60 degC",
    "cell.detuning": lambda _: "50 MHz",
    "drift.recalibration": lambda _: "5 s",
    "cell.memory": lambda _: "300 ns",
    "camera.exposure": lambda _: "1 us",
    "camera.full_well": lambda _: 1e5,
    "camera.bits": lambda _: 8,
    "dmd.beam_radius": lambda _: "6 mm",
    "dmd.contrast": lambda _: 500,
    "slit2.width": lambda _: "30 um",
    "hologram.column_width": lambda width: int(0.9 * (width or 93)),
    "data.ignore": lambda _: [1],
    "data.keep": lambda _: [1],
    "data.label": lambda _: 1,
}
KEYS = [
    f"{section}.{name}" + ".coma_x" * (name == "aberration")
    for section, kind in SECTIONS.items()
    for name in kind.model_fields
]


def other_value(settings, key):
    section, name, *mode = key.split(".")
    kind, value = SECTIONS[section], settings[key]
    annotation = kind.model_fields[name].annotation
    types = (annotation, *get_args(annotation))
    words = [word for each in types if get_origin(each) is Literal for word in get_args(each)]
    if key in SPECIAL:
        return SPECIAL[key](value)
    if mode:
        return "0.01 waves"
    if words:
        return next(word for word in words if word != value)
    if bool in types:
        return not value
    if str in types:
        return "absent.csv"
    low, high = kind.limits(name)
    if int in types:
        return int(low + 2) if value is None else value + (1 if value < 20 else -value // 10)
    number = 0.9 * value if value else max(min(high, 1e3) / 100, 2 * low)
    return f"{number} {SI[unit]}" if (unit := settings.known.unit(key)) else number


def bench_results(settings, calibration=None):
    """Noisy readings and gradients, the light on the way, and what check would say."""
    setup = cl.set_up(settings, effort=0, calibration=calibration)
    bench, rng = setup.bench(), np.random.default_rng(0)
    weights = [rng.uniform(-1, 1, tuple(axes.values())) for axes in bench.axes]
    inputs, errors = (rng.uniform(0, 1, (1, bench.layers[end])) for end in (0, -1))
    noise = bench.noise(rng.standard_normal, 1)
    bench = bench.showing(weights, noise)
    forward = bench.forward(inputs, noise)
    found = [forward.outputs, *bench.gradients(errors, forward, noise), bench.pump_amplitude]
    return setup, [*found, *setup.exposures.values()]


def frames(settings):
    """What the manifest would say of each device."""
    perfect = (key for key, value in settings.items() if "grey_levels" in key and not value)
    settings = settings.with_values(dict.fromkeys(perfect, 1024))
    bench = cl.set_up(settings, effort=0).bench()
    maker, weights = FrameMaker(settings, bench), [np.zeros(each.shape) for each in bench.displays]
    return [str(maker.source()), *(str(each.entry) for each in maker.modulators(weights).values())]


def training_results(settings, bench):
    """All that the training loop is given."""
    run = Run(settings, bench)
    training, first = run.settings.training, run.next_epoch()
    numbers = training.epochs, training.learning_rate, training.logit_gain
    names = type(run.method).__name__, str(named_optimiser(training.optimiser)), training.loss
    return [*jax.tree.leaves((run.weights, first, run.validation)), *numbers, *names]


def differs(first, second):
    if isinstance(first, str) or np.shape(first) != np.shape(second):
        return isinstance(first, np.ndarray) or first != second
    return np.linalg.norm(np.subtract(first, second)) > 1e-9 * np.linalg.norm(first)


def loaded(preset, changes):
    quick = {"sampling.tolerance": 0.1, "sampling.precision": "complex128"}
    return cl.load_settings(preset, SMALL.get(preset, {}) | quick | changes)


@cache
def start(preset):
    setup, readings = bench_results(loaded(preset, {}))
    return setup, readings, training_results(setup.settings, setup.bench())


def comparisons(preset, key):
    """Pairs of results, before and after the change, with the quickest first."""
    setup, readings, given = start(preset)
    changed = loaded(preset, {key: other_value(setup.settings, key)})
    if preset in ("paper", "wide", "deep"):
        # They are built from the parts of `clean`, whose run shows that light follows each part.
        yield tuple(jax.tree.leaves(cl.network_of(s).train) for s in (setup.settings, changed))
    if key.startswith("training.") or key == "data.seed":
        yield given, training_results(changed, setup.bench())
    if key.startswith("drift."):
        yield given, training_results(changed, setup.bench(changed))
    if not key.startswith(("network.", "hologram.", "camera.", "diffractive.", "convolutional.")):
        yield readings, bench_results(changed, setup.calibration)[1]
    yield readings, bench_results(changed)[1]
    yield frames(setup.settings), frames(changed)
    # A 4f system's focal length only scales its Fourier plane.
    yield tuple(
        [each.values for each in cl.view(settings).values() if each.dtype.kind in "fc"]
        for settings in (setup.settings, changed)
    )


def is_ignored(preset, key):
    try:
        pairs = comparisons(preset, key)
        return not any(len(a) != len(b) or any(map(differs, a, b, strict=True)) for a, b in pairs)
    except cl.CounterlightError:
        return False


@pytest.mark.parametrize(
    "preset",
    [
        pytest.param(p, marks=pytest.mark.slow) if p in ("clean", "paper", "wide", "deep") else p
        for p in PRESETS
    ],
)
def test_each_setting_changes_a_result_or_is_refused(preset):
    assert [key for key in KEYS if is_ignored(preset, key)] == []


def test_each_setting_of_the_real_lab_changes_a_result_on_paper():
    own = "drift.", "windows.", "calibration.", "cell.flight", "cell.transit", "probe.subtraction"
    assert [key for key in KEYS if key.startswith(own) and is_ignored("paper", key)] == []


@pytest.mark.slow
def test_an_ignored_setting_would_be_seen(monkeypatch):
    monkeypatch.setattr("counterlight.settings.loading.idle_settings", lambda *_: {})
    assert all(is_ignored("clean", key) for key in ("data.side", "slm1.map_pitch", "cell.rb85"))
