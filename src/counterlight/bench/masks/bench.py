"""A calibrated mask network: its gradients are the overlaps of the pump and the probe."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import equinox as eqx
import numpy as np

from counterlight.bench.apparatus import Apparatus, Fill, Weights
from counterlight.bench.bench import Protocol
from counterlight.bench.masks.displays import Display
from counterlight.engine.bound import BoundTrain, Passage, overlaps
from counterlight.engine.operators import show
from counterlight.optics.arrays import Scalar, Values, namespace, squared_modulus
from counterlight.optics.grid import Grid
from counterlight.optics.multiplexed import as_coefficients

_PUMP_ONLY, _BOTH = range(2)
_DARK = 1e-15  # Keeps a frame with no light, or no error, finite.


class Exposure(NamedTuple):
    """What the detectors read of the pump, and the light that they read it from."""

    outputs: Values
    inputs: Values
    light: Passage


class MaskBench(Apparatus):
    """Each detector takes the mean field E over its opening, as a single-mode fibre does.

    The outputs are Re(gain E) if they are `homodyne`, and otherwise |E|² over its mean across the
    detectors. `picture` says which input each pixel shows, and `areas` holds the area of a sample
    at the end of each link.
    """

    train: BoundTrain
    displays: tuple[Display, ...]
    shown: tuple[Values, ...]
    picture: Values
    areas: Values
    pump_amplitude: Scalar
    probe_amplitude: Scalar
    probe_open: Scalar
    gain: Scalar
    power_noise: Scalar
    sizes: tuple[int, ...] = eqx.field(static=True)
    detectors: Grid = eqx.field(static=True)
    homodyne: bool = eqx.field(static=True)
    protocol: Protocol = eqx.field(static=True)

    @property
    def layers(self) -> tuple[int, ...]:
        return self.sizes

    @property
    def axes(self) -> tuple[dict[str, int], ...]:
        return tuple(dict(display.axes) for display in self.displays)

    @property
    def dtype(self) -> np.dtype:
        return self.gain.dtype

    @property
    def exposures(self) -> int:
        return 2

    @property
    def cell_passes(self) -> int:
        return self.protocol.cell_passes

    def noise(self, fill: Fill, frames: int, batches: tuple[int, ...] = ()) -> Values:
        """The laser's power, indexed (exposure, frame)."""
        return fill((*batches, self.exposures, frames), dtype=np.float32)

    def with_ideal_sensors(self) -> "MaskBench":
        return self

    def first_weights(self, inputs: np.ndarray, spread: float, rng: np.random.Generator) -> Weights:
        """Small and normal, but for kernels, which start at full range to reach the cell's bend."""
        weights = [rng.normal(0, spread, display.shape) for display in self.displays]
        if self.homodyne:
            weights[0] /= np.abs(weights[0]).max(axis=(-2, -1), keepdims=True)
        return self.confined(tuple(weights))

    def confined(self, weights: Weights) -> Weights:
        return tuple(d.confined(each) for d, each in zip(self.displays, weights, strict=True))

    def showing(self, weights: Sequence[Values], noise: Values) -> "MaskBench":
        pairs = zip(self.displays, weights, strict=True)
        bench = replace(self, shown=tuple(d.values(each).astype(self.dtype) for d, each in pairs))
        return replace(bench, train=show(self.train, bench.coefficients))

    @property
    def coefficients(self) -> dict[str, Values]:
        """What each mask shows, by name."""
        pairs = zip(self.displays, self.shown, strict=True)
        return {display.name: as_coefficients(values) for display, values in pairs}

    def forward(self, inputs: Values, noise: Values) -> Exposure:
        light = self.train.forward(self._pump(inputs, noise, _PUMP_ONLY))
        field = self.detected(light)
        outputs = field.real if self.homodyne else squared_modulus(field) / _mean_power(field)
        return Exposure(outputs, inputs, light)

    def detected(self, pump: Passage) -> Values:
        """The field at each output's detector, times `gain`."""
        return self.gain * pump.leaving.reshape(len(pump.leaving), -1)[:, : self.layers[-1]]

    def launched(self, errors: Values, forward: Exposure) -> tuple[Values, Values]:
        """The conjugated error field ∂(Σ errors · outputs)/∂E on the detectors, and its scale.

        Each frame's field is scaled so that its brightest detector sends `probe_amplitude`.
        """
        xp = namespace(self, errors, forward)
        if not self.homodyne:
            field = self.detected(forward.light)
            shared = (errors * forward.outputs).mean(axis=-1, keepdims=True)
            errors = 2 * (errors - shared) * field.conj() / _mean_power(field)
        spare = self.detectors.y.size * self.detectors.x.size - self.layers[-1]
        field = xp.pad(errors, ((0, 0), (0, spare))).reshape(-1, *self.detectors.shape)
        peak = xp.maximum(xp.abs(field).max(axis=(-2, -1), keepdims=True), _DARK)
        scale = self.probe_amplitude / (peak * xp.abs(self.gain))
        return self.probe_open * scale * self.gain * field, scale

    def both_beams(self, sent: Values, forward: Exposure, noise: Values) -> tuple[Passage, Passage]:
        """The pump and the probe, while both are on."""
        weak, pump = self.protocol.iterations == 0, forward.light
        sent = sent * self._laser(noise, _BOTH)
        probe = self.train.backward(sent, pump, weak)
        for _ in range(self.protocol.iterations - 1):
            pump = self.train.forward(self._pump(forward.inputs, noise, _BOTH), probe)
            probe = self.train.backward(sent, pump, weak)
        return pump, probe

    def gradients(self, errors: Values, forward: Exposure, noise: Values) -> Weights:
        """By reciprocity, a change δt of a mask changes Σ sent · E dA by ∫ pump δt probe dA."""
        sent, scale = self.launched(errors, forward)
        pump, probe = self.both_beams(sent, forward, noise)
        found: dict[str, Values] = {}
        for place, link in enumerate(self.train.links):
            share = self.areas[place] / self.areas[-1]
            found |= overlaps(link, pump.entering[place], probe.entering[place] / scale, share)
        return tuple(
            display.gradient(values, found[display.name].reshape(values.shape))
            for display, values in zip(self.displays, self.shown, strict=True)
        )

    def _laser(self, noise: Values, exposure: int) -> Values:
        return abs(1 + self.power_noise * noise[exposure, :, None, None]) ** 0.5

    def _pump(self, inputs: Values, noise: Values, exposure: int) -> Values:
        image = namespace(self, inputs).asarray(inputs)[:, self.picture]
        return self.pump_amplitude * self._laser(noise, exposure) * image


def _mean_power(field: Values) -> Values:
    return squared_modulus(field).mean(axis=-1, keepdims=True) + _DARK
