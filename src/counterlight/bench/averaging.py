"""What calibration reads of a camera: the mean of a stated number of noisy frames."""

from typing import NamedTuple

import numpy as np
from jaxtyping import Complex, Float

from counterlight.bench.calibration import exposure_for
from counterlight.devices.detectors import Camera, bin_power, phasor
from counterlight.optics.arrays import Array, Scalar, namespace


class Averaging(NamedTuple):
    """Reads cameras with the laser's noise, the reference's jitter and the sensor's own noise.

    The mean of n frames is drawn at once, with 1/n of one frame's variance.

    Attributes:
        frames: n. With `None`, frames are averaged until their noise is gone.
        rng: Draws the noise.
        power_noise: The laser's relative RMS, from frame to frame.
    """

    frames: int | None
    rng: np.random.Generator
    power_noise: Scalar

    def watts(
        self,
        camera: Camera,
        field: Complex[Array, "... bin point"],
        reference: Complex[Array, "..."],
        exposure: Scalar,
    ) -> Float[Array, "... bin"]:
        """The power that each bin is found to hold, of the field and a reference together."""
        if self.frames is None:
            return bin_power(field + reference, camera.areas)
        xp, share = namespace(camera, field, reference, self.power_noise), self.frames**-0.5
        jitter, laser = share * self.rng.standard_normal((2, *field.shape[:-2], 1))
        reference = reference * xp.exp(1j * camera.phase_drift * jitter[..., None])
        power = bin_power(field + reference, camera.areas) * (1 + self.power_noise * laser)
        per_watt = exposure * camera.responsivity
        spread = share * xp.sqrt(camera.sensor.variance(power * per_watt) + 1e-30) / per_watt
        return xp.maximum(power + spread * self.rng.standard_normal(power.shape), 0)

    def phasor(
        self, camera: Camera, field: Complex[Array, "... bin point"]
    ) -> Complex[Array, "... bin"]:
        """Each bin's mean field. The reference and the exposure suit the brightest of them."""
        if self.frames is None:
            return phasor(field, camera.areas)
        peak = abs(field).max() + 1e-15
        brightest = ((camera.contrast + 1) * peak) ** 2 * camera.areas.sum(axis=-1).max()
        exposure, reference = exposure_for(camera, brightest), camera.contrast * peak
        return phasor(
            field, camera.areas, reference, lambda r: self.watts(camera, field, r, exposure)
        )
