"""The slit's width: light against the accuracy of the sum."""

import numpy as np
import xarray as xr

from counterlight.bench.products import signal_to_noise
from counterlight.bench.setup import Setup
from counterlight.errors import SamplingError
from counterlight.learning.run import resolved
from counterlight.settings.model import Settings
from counterlight.studies.ready.frames import quiet_readings, random_frames
from counterlight.studies.ready.request import WIDTH
from counterlight.studies.ready.running import Work

STAGES = 3


def measure(work: Work) -> dict[str, xr.Dataset]:
    resolved(work.settings)
    vary, variants = work.request.values, work.request.variants(WIDTH)
    measured, training = work.sweep(vary, "characterize"), work.sweep(vary)
    ceilings, lasers = zip(*map(_without_noise, work.each(variants)), strict=True)
    measured["noiseless_snr_mvm1"] = WIDTH, list(ceilings)
    measured["laser_power"] = WIDTH, list(lasers), {"units": "W"}
    return {"characterisation": measured, "training": training}


def _without_noise(settings: Settings) -> tuple[float, float]:
    """MVM-1's SNR with no noise, and the watts on DMD-1 that bring the drive to the cell."""
    try:
        setup = Setup(settings)
    except SamplingError:  # The sweeps have recorded why.
        return np.nan, np.nan
    frames, dmd = random_frames(settings.network.layers, 30, 5), setup.plan.layout.dmd1
    (first, _), inputs, _ = frames
    a1 = quiet_readings(setup.bench(cell=False), frames)[0]
    snr = signal_to_noise((first * inputs[..., None, :]).sum(axis=-1), a1)
    return snr, setup.calibration.pump_amplitude**2 * dmd.y.width * dmd.x.width
