"""The calibrated bench: weights and vectors in, measured vectors out."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise
from typing import NamedTuple

import equinox as eqx
import numpy as np

from counterlight.bench.apparatus import Apparatus, Fill, Weights
from counterlight.bench.cameras import sees_probe
from counterlight.bench.corrections import Corrections
from counterlight.bench.detector import Detector
from counterlight.bench.noise import BOTH, PROBE_ONLY, PUMP_ONLY, Noise
from counterlight.bench.optics import BenchOptics
from counterlight.bench.trains import numbered
from counterlight.devices.camera import Sensor
from counterlight.engine.bound import BoundTrain, Passage
from counterlight.optics.arrays import Scalar, Values, cast, matmul, namespace


class Forward(NamedTuple):
    """What the cameras read of the forward beam, and the light that they read it from."""

    activations: tuple[Values, ...]
    outputs: Values
    inputs: Values
    light: Passage

    @property
    def a1(self) -> Values:
        return self.activations[0]

    @property
    def z2(self) -> Values:
        """The paper's name for the outputs."""
        return self.outputs


class Protocol(NamedTuple):
    """How δ1 is measured. With no `iterations`, the probe is vanishingly weak."""

    iterations: int
    subtract: bool

    @property
    def cell_passes(self) -> int:
        return 1 + max(2 * self.iterations - 1, 1) + self.subtract


class Bench(Apparatus):
    """Dense layers. With the cell out, a1 reads W1·x, z2 reads W2·a1 and δ1 reads W2ᵀ·δ2."""

    optics: BenchOptics
    corrections: Corrections
    detectors: dict[str, Detector]
    pump_amplitude: Scalar
    probe_amplitude: Scalar
    power_noise: Scalar
    flicker: Values
    phase_drift: Scalar
    protocol: Protocol = eqx.field(static=True)

    @property
    def layers(self) -> tuple[int, ...]:
        return self.optics.layout.layers

    @property
    def axes(self) -> tuple[dict[str, int], ...]:
        neurons = zip(neuron_axes(len(self.layers) - 1), self.layers, strict=True)
        return tuple(dict([after, before]) for before, after in pairwise(neurons))

    @property
    def dtype(self) -> np.dtype:
        return self.optics.signs.dtype

    @property
    def exposures(self) -> int:
        return 2 + self.protocol.subtract

    @property
    def cell_passes(self) -> int:
        return self.protocol.cell_passes

    def noise(self, fill: Fill, frames: int, batches: tuple[int, ...] = ()) -> Noise:
        return Noise.filled(fill, self.layers, frames, batches)

    def with_ideal_sensors(self) -> "Bench":
        ideal = {name: replace(each, sensor=Sensor()) for name, each in self.detectors.items()}
        return replace(self, detectors=ideal)

    def first_weights(self, inputs: np.ndarray, spread: float, rng: np.random.Generator) -> Weights:
        """Each first neuron starts with its zero line through one of `inputs`.

        Hidden neurons start at full range, which makes their bends as sharp as the bench allows.
        The last layer starts small and normal.
        """
        *shapes, last = (tuple(axes.values()) for axes in self.axes)
        hidden = [rng.normal(size=shape) for shape in shapes]
        anchors = inputs[rng.integers(0, len(inputs), len(hidden[0]))]
        hidden[0][:, -1] = -(hidden[0] * anchors)[:, :-1].sum(axis=1)
        full = (each / np.maximum(np.abs(each).max(axis=1, keepdims=True), 1e-9) for each in hidden)
        return *full, np.clip(rng.normal(0, spread, last), -1, 1)

    def measure(
        self, weights: Sequence[Values], inputs: Values, errors: Values, noise: Noise
    ) -> tuple[Values, ...]:
        """Every camera's reading, such as a1, z2 and δ1, with errors from −1 to 1."""
        bench = self.showing(weights, noise)
        forward = bench.forward(inputs, noise)
        deltas = bench.backward_as_given(errors, forward, noise)
        return *forward.activations, forward.outputs, *deltas

    def quiet_readings(self, weights: Weights, inputs: Values, errors: Values) -> dict[str, Values]:
        """Every camera's reading. Weights may have leading axes, as `Frames` do."""
        shown, silence = cast((weights, inputs, errors), self.dtype), self.silence(inputs.shape[-2])
        readings = self.with_ideal_sensors().measure(*shown, silence)
        return dict(zip(self.optics.layout.cameras, readings, strict=True))

    def showing(self, weights: Sequence[Values], noise: Noise) -> "Bench":
        """Put each layer's matrix, with entries from −1 to 1, on its SLM."""
        commands = self.corrections.commands(weights)
        optics = self.optics.showing(
            commands, self.corrections.pistons, self.flicker * noise.flicker
        )
        return replace(self, optics=optics)

    def forward(self, inputs: Values, noise: Noise) -> Forward:
        """Expose the pump alone, for inputs of shape (frames, inputs) from 0 to 1."""
        light = self._train(noise, PUMP_ONLY).forward(self._pump(inputs, noise, PUMP_ONLY))
        *activations, outputs = (
            self._read(name, self.optics.at_camera(name, light), noise, PUMP_ONLY)
            for name in self.optics.layout.cameras
            if not sees_probe(name)
        )
        return Forward(tuple(activations), outputs, inputs, light)

    def gradients(self, errors: Values, forward: Forward, noise: Noise) -> Weights:
        deltas = *self.backward(errors, forward, noise), errors
        return outer_products(deltas, (forward.inputs, *forward.activations))

    def backward(self, errors: Values, forward: Forward, noise: Noise) -> tuple[Values, ...]:
        """Measure each hidden layer's δ, in one trip of the probe, for the outputs' errors.

        Each frame's errors are scaled up to fill DMD-2's range, and its reading is scaled back,
        so that small errors are not lost in the mirrors' steps and the camera's noise.
        """
        xp = namespace(errors)
        scale = xp.maximum(xp.abs(errors).max(axis=-1, keepdims=True), 1e-15)
        return tuple(
            scale * each for each in self.backward_as_given(errors / scale, forward, noise)
        )

    def backward_as_given(
        self, errors: Values, forward: Forward, noise: Noise
    ) -> tuple[Values, ...]:
        """Measure each hidden layer's δ for errors from −1 to 1, displayed as they are."""
        optics, train = self.optics, self._train(noise, BOTH)
        launched = optics.probe(errors, self.probe_amplitude)
        weak = self.protocol.iterations == 0

        def read(probe: Passage | None, pump: Passage | None, exposure: int) -> list[Values]:
            return [
                self._read(
                    name,
                    optics.at_camera(name, probe) if probe else 0 * self.detectors[name].areas,
                    noise,
                    exposure,
                    optics.fluorescence(name, pump) if pump else 0.0,
                )
                for name in filter(sees_probe, optics.layout.cameras)
            ]

        pump, sent = forward.light, launched * self._laser(noise, BOTH)
        probe = train.backward(sent, pump, weak)
        for _ in range(self.protocol.iterations - 1):
            pump = train.forward(self._pump(forward.inputs, noise, BOTH), probe)
            probe = train.backward(sent, pump, weak)
        readings = read(probe, pump, BOTH)
        if not self.protocol.subtract:
            return tuple(readings)
        sent = launched * self._laser(noise, PROBE_ONLY)
        alone = self._train(noise, PROBE_ONLY).backward(sent, None, weak)
        dark = read(alone, None, PROBE_ONLY), read(None, forward.light, PUMP_ONLY)
        return tuple(a - b - c for a, b, c in zip(readings, *dark, strict=True))

    def _train(self, noise: Noise, exposure: int) -> BoundTrain:
        train = self.optics.train
        return train.seeded(noise.emission[exposure]) if noise.emission.size else train

    def _laser(self, noise: Noise, exposure: int) -> Values:
        """The laser's relative amplitude in each frame, which the references share."""
        power = 1 + self.power_noise * noise.power[..., exposure, :, None, None]
        return namespace(power).abs(power) ** 0.5

    def _pump(self, inputs: Values, noise: Noise, exposure: int) -> Values:
        return self.optics.pump(inputs, self.pump_amplitude * self._laser(noise, exposure))

    def _read(
        self, camera: str, field: Values, noise: Noise, exposure: int, glow: Values = 0.0
    ) -> Values:
        place = list(self.optics.layout.cameras).index(camera)
        drift = self.phase_drift * noise.drift[..., place, None, None, None]
        normal = noise.cameras[camera]
        normal = normal[..., exposure, :, :] if sees_probe(camera) else normal
        return self.detectors[camera].read(field, normal, self._laser(noise, exposure), drift, glow)


def neuron_axes(depth: int) -> list[str]:
    """The name of each layer's axis in a result."""
    return ["input", *(numbered("hidden", layer) for layer in range(1, depth)), "output"]


def outer_products(deltas: Sequence[Values], activations: Sequence[Values]) -> Weights:
    """Eq. 3 for each layer, summed over frames, from its δ and the activation before it."""
    return tuple(matmul(delta.T, before) for delta, before in zip(deltas, activations, strict=True))
