"""The gap between optical and in-silico training, and the physics behind it.

Each remedy takes one effect away. The curve is then measured and fitted again, the network is
trained on a computer, and its weights are run on that same bench.
"""

from typing import Any

import numpy as np
import xarray as xr

from counterlight.bench.apparatus import precision_of
from counterlight.bench.noise import at_updates
from counterlight.designs.media import peak_depth
from counterlight.learning.comparison import cosines
from counterlight.learning.datasets import TASKS
from counterlight.learning.methods import InSilico, measure_activations
from counterlight.learning.run import Run, stream
from counterlight.learning.steps import infer
from counterlight.optics.arrays import cast, stack
from counterlight.paper.runs import Runs, Trained, tabulate
from counterlight.settings.data import VALIDATION_POINTS
from counterlight.settings.loading import load_settings
from counterlight.settings.model import Settings
from counterlight.settings.presets import PRESETS

_NOISE = (
    "laser.power_noise",
    "slm1.flicker",
    "slm2.flicker",
    "camera.phase_drift",
    "camera.shot_noise",
    "camera.read_noise",
    "camera.bits",
    "calibration.frames",
    "drift.phase",
    "drift.pointing",
    "drift.power",
    "drift.temperature",
)
_NO_FAULTS = "cell.atoms", "laser.drive", "training.initial_spread"
_TEST_SETS = 5  # The ablation compares small differences, so it uses more points than validation.


def remedies(settings: Settings) -> dict[str, dict[str, Any]]:
    """The SI values that take each effect away. "whole mode" changes the fit, not the bench."""
    clean, dmd, hologram = load_settings("clean"), settings.dmd, settings.hologram
    height = min(dmd.rows * dmd.pitch / hologram.pitch, hologram.rows)
    short = {
        "cell.length": settings.cell.length / 100,
        "cell.optical_depth": peak_depth(settings.cell, settings.laser.wavelength),
        "cell.temperature": None,
    }
    single = {
        "no noise": {key: clean[key] for key in _NOISE},
        "perfect devices": {key: clean[key] for key in PRESETS["paper"] if key not in _NO_FAULTS},
        "rows apart": {"hologram.row_spacing": int(height / settings.network.layers[1])},
        # A wider focus leaves the odd modes outside the slit, and the neurons keep their size.
        "one mode": {"optics.fan_focal_length": 4 * settings.optics.fan_focal_length},
        "short cell": short if settings.cell.model == "sliced" else {},
        "whole mode": {},
    }
    together = {key: value for values in single.values() for key, value in values.items()}
    return {"none": {}, **single, "all": together}


def gap(runs: Runs) -> xr.Dataset:
    """Last validation accuracies of optical and in-silico training, and the ablation."""
    axes = {"task": list(TASKS), "seed": runs.seeds}
    changes = remedies(runs.settings)

    def optical(task: str, seed: int) -> xr.Dataset:
        accuracy = runs.train(task, "optical", seed).result.accuracy[-1]
        return xr.Dataset({"optical_accuracy": float(accuracy)})

    def in_silico(baseline: str, task: str, seed: int) -> xr.Dataset:
        accuracy = _in_silico(runs, baseline, task, seed).result.accuracy[-1]
        return xr.Dataset({"accuracy": float(accuracy)})

    def ablation(remedy: str) -> xr.Dataset:
        baseline = "whole mode" if remedy in ("whole mode", "all") else "paper"
        other, points = (
            runs,
            _TEST_SETS * (runs.settings.training.validation_points or VALIDATION_POINTS),
        )
        if (settings := runs.settings.with_values(changes[remedy])) != runs.settings:
            # Only the last weights matter, so the validation after each epoch is cut to a point.
            brief = settings.with_values({"training.validation_points": 1})
            other = Runs(brief, len(runs.seeds), maps=False)
        return tabulate(
            lambda task, seed: _transfer(_in_silico(other, baseline, task, seed), points), **axes
        )

    return runs.labelled(
        "gap",
        tabulate(optical, **axes),
        tabulate(in_silico, baseline=["paper", "true slope", "whole mode"], **axes),
        tabulate(ablation, remedy=list(changes)),
    )


def _in_silico(runs: Runs, baseline: str, task: str, seed: int) -> Trained:
    fields: dict[str, Any] = {"true_slope": True} if baseline == "true slope" else {}
    if baseline == "whole mode":
        rng = stream(runs.settings.with_values({"training.seed": seed}), "method")
        fields["curves"] = measure_activations(runs.bench, rng, whole_mode=True)
    return runs.train(task, "in-silico", seed, **fields)


def _transfer(trained: Trained, points: int) -> xr.Dataset:
    """The same weights on the digital model and on the bench.

    `model_error` is the RMS share of the bench's z2[1] − z2[0] that the model misses, however the
    model is rescaled.
    """
    run, result = trained
    assert isinstance(run.method, InSilico)
    chosen = {"training.validation_points": points, "training.gradient": "optical"}
    test, bench = Run(run.settings.with_values(chosen), run.bench), run.bench
    weights, (inputs, labels) = (result.w1.values, result.w2.values), test.validation
    with precision_of(bench):
        shown, noise = test.frames(inputs)
        frames = cast(
            stack([(bench, weights, shown, at_updates(noise, run.wander, -1))]), bench.dtype
        )
        measured = np.asarray(infer(*frames)).reshape(-1, 2)[:points]
    expected = run.method.forward(weights, inputs)[1]
    return xr.Dataset(
        {
            "model_accuracy": np.mean(expected.argmax(axis=-1) == labels),
            "bench_accuracy": np.mean(measured.argmax(axis=-1) == labels),
            "model_error": np.sqrt(max(1 - cosines(np.diff(expected), np.diff(measured)) ** 2, 0)),
        }
    )
