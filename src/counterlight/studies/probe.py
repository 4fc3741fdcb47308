"""The probe's power: lost in noise when faint, and saturating the cell when bright."""

from dataclasses import replace

import numpy as np
import xarray as xr

from counterlight.analysis.sweeps.points import SEED
from counterlight.bench.bench import Bench
from counterlight.bench.frames import Frames
from counterlight.bench.products import random_products
from counterlight.learning.run import stream
from counterlight.optics.arrays import relative_error
from counterlight.settings.model import Settings
from counterlight.studies.request import POWER
from counterlight.studies.running import Work

STAGES = 2
_FRAMES = 20
ERRORS = ("noise_error", "saturation_error", "total_error")


def measure(work: Work) -> dict[str, xr.Dataset]:
    measured = work.sweep(work.request.values, "characterize")
    errors = []
    for settings in work.each(work.request.variants(POWER)):
        bench = work.set_up(settings).bench()
        seeded = (settings.with_values({SEED: int(seed)}) for seed in measured["seed"])
        errors.append([probe_errors(bench, each) for each in seeded])
    for name, values in zip(ERRORS, np.transpose(errors, (2, 0, 1)), strict=True):
        measured[name] = (POWER, "seed"), values
    return {"characterisation": measured}


def probe_errors(bench: Bench, settings: Settings) -> tuple[float, float, float]:
    """What noise, the probe's own saturation, and both do to δ1 in the same random frames.

    Without matrix layers, the first modulator's gradient stands in for δ1.
    Each is an L2 norm, relative to what a probe that saturates nothing reads with no noise.
    """
    faint = replace(bench, protocol=bench.protocol._replace(iterations=0))
    noisy, quiet, weak = (
        _probe_readings(each, stream(settings, "products"), noisy)
        for each, noisy in ((bench, True), (bench, False), (faint, False))
    )
    noise, saturation, total = (
        relative_error(values, weak) for values in (weak + noisy - quiet, quiet, noisy)
    )
    return noise, saturation, total


def _probe_readings(bench: Bench, rng: np.random.Generator, noisy: bool) -> np.ndarray:
    if bench.has_matrix_layers:
        return random_products(bench, rng, matrices=20, noisy=noisy).readings["delta1"]
    shapes = [display.shape for display in bench.displays]
    weights, (inputs,), (errors,) = Frames.random(rng, bench.layers, 1, _FRAMES, shapes)
    noise = bench.noise(rng.standard_normal if noisy else np.zeros, _FRAMES)
    bench = (bench if noisy else bench.with_ideal_sensors()).showing(
        [w[0, 0] for w in weights], noise
    )
    return np.asarray(bench.gradients(errors, bench.forward(inputs, noise), noise)[0])
