"""Signed values from a camera, by interference with a reference."""

import equinox as eqx
import numpy as np

from counterlight.devices.camera import Sensor
from counterlight.optics.arrays import Scalar, Values, namespace, squared_modulus, straight_through


def bin_power(field: Values, areas: Values) -> Values:
    """The watts in each bin: irradiance is summed, never the field."""
    return (squared_modulus(field) * areas).sum(axis=-1)


def phasor(field: Values, areas: Values) -> Values:
    """Each bin's mean field, from four frames with the reference stepped by quarter waves."""
    # The reference's strength cancels, so it needs no derivative.
    reference = straight_through(0.0, abs(field).max()) + 1e-30
    frames = (1j**step * bin_power(field + reference * 1j**step, areas) for step in range(4))
    return sum(frames) / (4 * reference * areas.sum(axis=-1))


class Detector(eqx.Module):
    """value = (√reading − offset) × gain, with a flat reference of its own phase in each bin."""

    sensor: Sensor
    areas: Values
    reference: Values
    electrons_per_watt: Scalar
    offset: Values
    gain: Values

    def read(
        self,
        field: Values,
        normal: Values,
        laser: Values = 1.0,
        drift: Scalar = 0.0,
        glow: Values = 0.0,
    ) -> Values:
        """`laser` scales the reference's amplitude, and `glow` is incoherent light in watts."""
        xp = namespace(self, field, normal, laser, drift, glow)
        reference = self.reference[:, None] * laser * xp.exp(1j * drift)
        power = bin_power(field + reference, self.areas) + glow
        reading = self.sensor.read(power * self.electrons_per_watt, normal)
        signal = xp.sqrt(reading + 1e-20) - self.offset
        # What rounding leaves of the offset is no light, but Adam would scale it up and follow it.
        resolved = abs(signal) > 4 * np.finfo(signal.dtype).eps * self.offset
        return straight_through(signal, signal * resolved) * self.gain
