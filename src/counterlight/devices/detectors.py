"""The devices that turn light into one number for each neuron or output."""

from abc import abstractmethod
from collections.abc import Callable
from dataclasses import replace
from typing import ClassVar, NamedTuple, Self

import equinox as eqx
import numpy as np
from jaxtyping import Complex, Float, Shaped

from counterlight.devices.camera import Sensor
from counterlight.optics.arrays import Array, Scalar, namespace, squared_modulus, straight_through
from counterlight.optics.grid import Grid

WELL_USED = 0.9
"""The share of its well that the brightest reading may fill."""

_DARK = 1e-15  # In electrons. It keeps a frame with no light finite.


class Conditions(NamedTuple):
    """What a detector meets in one exposure, besides its light.

    Attributes:
        normal: Standard normal numbers, of the detector's `noise_shape`.
        laser: The laser's amplitude in each frame, over its mean.
        phase: How far the reference's phase has moved since it was locked, in radians.
        glow: Incoherent light in each bin, in watts.
        background: The electrons of another frame, to subtract from this one.
    """

    normal: Float[Array, "..."] = 0.0
    laser: Float[Array, "... frame 1 1"] = 1.0
    phase: Scalar = 0.0
    glow: Float[Array, "... frame bin"] = 0.0
    background: Float[Array, "... frame bin"] = 0.0


def bin_power(
    field: Complex[Array, "... bin point"], areas: Float[Array, "bin point"]
) -> Float[Array, "... bin"]:
    """The watts in each bin: irradiance is summed, never the field."""
    return (squared_modulus(field) * areas).sum(axis=-1)


def phasor(
    field: Complex[Array, "... bin point"],
    areas: Float[Array, "bin point"],
    reference: Scalar | None = None,
    watts: Callable[[Scalar], Float[Array, "... bin"]] | None = None,
) -> Complex[Array, "... bin"]:
    """Each bin's mean field, from four frames with the reference stepped by quarter waves.

    `watts` reads a frame, given its reference. By default it does so perfectly.
    """
    # In perfect frames the reference's strength cancels, so it needs no derivative.
    level = straight_through(0.0, abs(field).max()) + 1e-30 if reference is None else reference
    watts = watts or (lambda stepped: bin_power(field + stepped, areas))
    frames = (1j**step * watts(level * 1j**step) for step in range(4))
    return sum(frames) / (4 * level * areas.sum(axis=-1))


class Bins(eqx.Module):
    """A sensor that watches the first `count` pixels of `grid`, row by row. Each is one bin.

    If it is `on_arm`, it ends a branch at the plane called `name`. Otherwise it ends the train.

    Attributes:
        sensor: Turns electrons into readings.
        exposure: In seconds.
        responsivity: Electrons for each joule.
        phase_drift: The RMS of the reference's phase from batch to batch, in radians.
        integrates: Whether it sums |E|² over a bin, and does not just take the mean field.
        sees_probe: Whether it faces the backward light.
        reversed: Whether the first neuron is in the last bin.
        areas: The area that each point stands for, once a plan has placed the points.
    """

    on_arm: ClassVar[bool] = False

    name: str = eqx.field(static=True)
    grid: Grid = eqx.field(static=True)
    count: int = eqx.field(static=True)
    sensor: Sensor
    exposure: Scalar
    responsivity: Scalar
    phase_drift: Scalar = eqx.field(default=0.0, kw_only=True)
    integrates: bool = eqx.field(default=True, kw_only=True, static=True)
    sees_probe: bool = eqx.field(default=False, kw_only=True, static=True)
    reversed: bool = eqx.field(default=False, kw_only=True, static=True)
    areas: Float[Array, "bin point"] = eqx.field(default=None, kw_only=True)

    @property
    def electrons_per_watt(self) -> Scalar:
        return self.exposure * self.responsivity

    def binned(self, values: Shaped[Array, "... y x"]) -> Shaped[Array, "... bin point"]:
        """Gather each bin's points, in the order of the neurons."""
        (rows, columns), batch = self.grid.shape, values.shape[:-2]
        split = values.reshape(*batch, rows, values.shape[-2] // rows, columns, -1)
        bins = split.swapaxes(-3, -2).reshape(*batch, rows * columns, -1)[..., : self.count, :]
        return bins[..., ::-1, :] if self.reversed else bins

    def unbinned(
        self, bins: Complex[Array, "frame bin point"], shape: tuple[int, ...]
    ) -> Complex[Array, "frame y x"]:
        """Lay the points out again, as values that end in `shape`. Spare pixels are dark."""
        rows, columns = self.grid.shape
        bins = bins[:, ::-1] if self.reversed else bins
        bins = namespace(bins).pad(bins, ((0, 0), (0, rows * columns - self.count), (0, 0)))
        split = bins.reshape(len(bins), rows, columns, shape[-2] // rows, -1)
        return split.swapaxes(2, 3).reshape(len(bins), *shape[-2:])


class Detector(Bins):
    """Reads one number from each bin. An arm is that of the `BeamSplitter` called `name`."""

    def noise_shape(self, frames: int) -> tuple[int, ...]:
        """Of the standard normal numbers that one exposure needs."""
        return frames, self.count

    def rescaled(self, factor: Scalar) -> Self:
        """As it was calibrated, now that the laser's amplitude is `factor` times what it was."""
        return self

    @abstractmethod
    def read(
        self, field: Complex[Array, "... frame bin point"], conditions: Conditions
    ) -> Float[Array, "... frame bin"]: ...

    def reply(
        self, errors: Float[Array, "frame bin"], field: Complex[Array, "frame bin point"]
    ) -> Complex[Array, "frame bin point"]:
        """The probe P for which δ Σ errors · readings = Re ∫ P δE dA, about the `field` read."""
        raise NotImplementedError(f"{type(self).__name__} cannot launch a probe of its own.")


class Camera(Detector):
    """Signed values by interference: value = (√electrons − offset) × gain.

    Attributes:
        contrast: The reference's amplitude over the peak signal's, which calibration sets it to.
        reference: The flat reference in each bin, in √(W/m²), with a phase of its own.
        offset: The root of the electrons that the reference alone gives.
    """

    on_arm: ClassVar[bool] = True

    contrast: Scalar = 2.0
    reference: Complex[Array, " bin"] = None
    offset: Float[Array, " bin"] = None
    gain: Float[Array, " bin"] = None

    def rescaled(self, factor: Scalar) -> Self:
        """The reference comes from the same laser, and values are read relative to it."""
        return replace(self, reference=self.reference * factor, exposure=self.exposure / factor**2)

    def read(
        self, field: Complex[Array, "... frame bin point"], conditions: Conditions
    ) -> Float[Array, "... frame bin"]:
        xp = namespace(self, field, conditions)
        normal, laser, phase, glow, background = conditions
        reference = self.reference[:, None] * laser * xp.exp(1j * phase)
        power = bin_power(field + reference, self.areas) + glow
        reading = self.sensor.read(power * self.electrons_per_watt, normal)
        signal = xp.sqrt(xp.maximum(reading - background, 0) + 1e-20) - self.offset
        # What rounding leaves of the offset is no light, but Adam would scale it up and follow it.
        resolved = abs(signal) > 4 * np.finfo(signal.dtype).eps * self.offset
        return straight_through(signal, signal * resolved) * self.gain


class PowerDetectors(Detector):
    """Each output is its bin's reading, over the mean of all the readings.

    A frame's exposure is shortened where its brightest bin would fill the well.
    """

    def read(
        self, field: Complex[Array, "... frame bin point"], conditions: Conditions
    ) -> Float[Array, "... frame bin"]:
        electrons = bin_power(field, self.areas) * self.electrons_per_watt
        if (well := self.sensor.full_well) is not None:
            brightest = electrons.max(axis=-1, keepdims=True) / (WELL_USED * well)
            electrons = electrons / namespace(brightest).maximum(brightest, 1)
        return _over_mean(self.sensor.read(electrons, conditions.normal))

    def reply(
        self, errors: Float[Array, "frame bin"], field: Complex[Array, "frame bin point"]
    ) -> Complex[Array, "frame bin point"]:
        """Each bin sends back the conjugate of its field, times its error less the shared part."""
        electrons = bin_power(field, self.areas) * self.electrons_per_watt
        shared = (errors * _over_mean(electrons)).mean(axis=-1, keepdims=True)
        mean = electrons.mean(axis=-1, keepdims=True) + _DARK
        return (2 * (errors - shared) / mean)[..., None] * (self.electrons_per_watt * field.conj())


class BalancedDetectors(Detector):
    """Each output is gain × Re(E exp(−iθ)), for the mean field E and the reference's phase θ.

    That is the difference of two sensors, which see (E ± reference) / √2. The reference is
    levelled, so it has none of the laser's noise.

    Attributes:
        contrast: The reference's amplitude over the peak signal's, which calibration sets it to.
        reference: In √(W/m²).
    """

    contrast: Scalar = 2.0
    reference: Scalar = 1.0 + 0j
    gain: Scalar = 1.0

    def noise_shape(self, frames: int) -> tuple[int, ...]:
        return 2, frames, self.count

    def rescaled(self, factor: Scalar) -> Self:
        scaled = {"reference": self.reference * factor, "exposure": self.exposure / factor**2}
        return replace(self, gain=self.gain / factor, **scaled)

    def read(
        self, field: Complex[Array, "... frame bin point"], conditions: Conditions
    ) -> Float[Array, "... frame bin"]:
        xp = namespace(self, field, conditions)
        reference = self.reference * xp.exp(1j * conditions.phase)
        normal = xp.broadcast_to(conditions.normal, self.noise_shape(field.shape[-3]))
        first, second = (
            self.sensor.read(bin_power(port, self.areas) * self.electrons_per_watt / 2, noise)
            for port, noise in zip((reference + field, reference - field), normal, strict=True)
        )
        unit = 2 * abs(self.reference) * self.areas.sum(axis=-1) * self.electrons_per_watt
        return self.gain * (first - second) / unit

    def reply(
        self, errors: Float[Array, "frame bin"], field: Complex[Array, "frame bin point"]
    ) -> Complex[Array, "frame bin point"]:
        """Each bin sends back its error, in the reference's conjugate phase."""
        turn = self.reference.conjugate() / abs(self.reference)
        return self.gain * turn * errors[..., None] / self.areas


def _over_mean(values: Float[Array, "... bin"]) -> Float[Array, "... bin"]:
    return values / (values.mean(axis=-1, keepdims=True) + _DARK)
