"""The probe's power: lost in noise when faint, and saturating the cell when bright."""

from dataclasses import replace

import numpy as np
import xarray as xr

from counterlight.bench.bench import Bench
from counterlight.bench.products import random_products
from counterlight.learning.run import stream
from counterlight.optics.arrays import relative_error
from counterlight.settings.model import Settings
from counterlight.studies.ready.request import POWER
from counterlight.studies.ready.running import Work
from counterlight.studies.sweeps.points import SEED

STAGES = 2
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
    """What noise, the probe's own saturation, and both do to δ1 in the same random products.

    Each is an L2 norm, relative to what a probe that saturates nothing reads with no noise.
    """
    faint = replace(bench, protocol=bench.protocol._replace(iterations=0))
    noisy, quiet, weak = (
        random_products(each, stream(settings, "products"), matrices=20, noisy=noisy).readings[
            "delta1"
        ]
        for each, noisy in ((bench, True), (bench, False), (faint, False))
    )
    noise, saturation, total = (
        relative_error(values, weak) for values in (weak + noisy - quiet, quiet, noisy)
    )
    return noise, saturation, total
