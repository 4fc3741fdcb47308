"""The slit's width: light against the accuracy of the sum."""

import numpy as np
import xarray as xr

from counterlight.bench.products import signal_to_noise
from counterlight.bench.setup import Setup
from counterlight.errors import SamplingError
from counterlight.learning.activation import Activation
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
    sums, activations, lasers = np.transpose([_without_noise(s) for s in work.each(variants)])
    measured["noiseless_snr_mvm1"] = WIDTH, sums
    measured["noiseless_snr_activation"] = WIDTH, activations
    measured["laser_power"] = WIDTH, lasers, {"units": "W"}
    return {"characterisation": measured, "training": training}


def _without_noise(settings: Settings) -> tuple[float, float, float]:
    """The SNRs of MVM-1 and of the activation, and the watts on DMD-1 that give the drive.

    A camera's small bin reads the sum through any slit. But a wide slit also passes light that is
    no part of the sum, which saturates the cell, so that a1 stops being a function of z1 alone.
    """
    try:
        setup = Setup(settings)
    except SamplingError:  # The sweeps have recorded why.
        return np.nan, np.nan, np.nan
    frames, dmd = random_frames(settings.network.layers, 30, 5), setup.plan.layout.dmd1
    (first, _), inputs, _ = frames
    z1 = (first * inputs[..., None, :]).sum(axis=-1)
    bare, a1 = (quiet_readings(setup.bench(cell=cell), frames)[0] for cell in (False, True))
    laser = setup.calibration.pump_amplitude**2 * dmd.y.width * dmd.x.width
    return signal_to_noise(z1, bare), signal_to_noise(Activation.fit(z1, a1)(z1), a1), laser
