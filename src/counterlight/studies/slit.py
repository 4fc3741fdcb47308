"""The slit's width: light against the accuracy of the sum."""

import numpy as np
import xarray as xr

from counterlight.bench.frames import Frames
from counterlight.bench.products import quiet_readings, signal_to_noise
from counterlight.errors import SamplingError
from counterlight.learning.run import resolved
from counterlight.settings.model import Settings
from counterlight.studies.request import BINNING, WIDTH, other_binning
from counterlight.studies.running import Work

STAGES = 5


def measure(work: Work) -> dict[str, xr.Dataset]:
    resolved(work.settings)
    vary, variants = work.request.values, work.request.variants(WIDTH)
    measured, training = work.sweep(vary, "characterize"), work.sweep(vary)
    sums, lasers = np.transpose([_without_noise(work, s) for s in work.each(variants)])
    measured["noiseless_snr_mvm1"] = WIDTH, sums
    measured["laser_power"] = WIDTH, lasers, {"units": "W"}
    other = [each.with_values({BINNING: other_binning(work.settings)}) for each in variants]
    sums = [_without_noise(work, each)[0] for each in work.each(other)]
    measured["noiseless_snr_mvm1_other_bins"] = WIDTH, sums
    tuned = work.sweep(vary, tune=work.request.tune)
    return {"characterisation": measured, "training": training, "tuned": tuned}


def _without_noise(work: Work, settings: Settings) -> tuple[float, float]:
    """MVM-1's SNR with no noise, and the watts on DMD-1 that bring the drive to the cell."""
    try:
        setup = work.set_up(settings)
    except SamplingError:  # The sweeps have recorded why.
        return np.nan, np.nan
    frames = Frames.random(np.random.default_rng(0), settings.network.layers, 30, 5)
    dmd = setup.design.source.grid
    a1 = quiet_readings(setup.bench(cell=False), frames)[0]
    laser = float(setup.bench().pump_amplitude) ** 2 * dmd.y.width * dmd.x.width
    return signal_to_noise(frames.ideal["a1"], a1), laser
