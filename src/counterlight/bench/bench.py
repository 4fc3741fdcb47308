"""The calibrated bench: weights and vectors in, measured vectors out."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import equinox as eqx
import jax
import numpy as np

from counterlight.bench.corrections import Corrections
from counterlight.bench.detector import Detector
from counterlight.bench.noise import BOTH, PROBE_ONLY, PUMP_ONLY, Noise
from counterlight.bench.optics import CAMERAS, BenchOptics
from counterlight.devices.camera import Sensor
from counterlight.engine.bound import Passage
from counterlight.optics.arrays import Scalar, Values, namespace


class Forward(NamedTuple):
    """What the cameras read of the forward beam, and the light that they read it from."""

    a1: Values
    z2: Values
    inputs: Values
    light: Passage


class Protocol(NamedTuple):
    """How δ1 is measured. With no `iterations`, the probe is vanishingly weak."""

    iterations: int
    subtract: bool

    @property
    def cell_passes(self) -> int:
        return 1 + max(2 * self.iterations - 1, 1) + self.subtract


class Bench(eqx.Module):
    """A pytree whose methods work in NumPy, and under `jit`, `vmap` and `grad`.

    With the cell out, a1 reads W1·x, z2 reads W2·a1 and δ1 reads W2ᵀ·δ2.
    """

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
    def layers(self) -> tuple[int, int, int]:
        layout = self.optics.layout
        return layout.input_columns.count, layout.rows.count, layout.output_columns.count

    def silence(self, frames: int) -> Noise:
        return Noise.silence(self.layers, frames)

    def with_ideal_sensors(self) -> "Bench":
        """With `silence`, this leaves no noise at all: not even the converters' rounding."""
        ideal = {name: replace(each, sensor=Sensor()) for name, each in self.detectors.items()}
        return replace(self, detectors=ideal)

    def measure(
        self, weights: Sequence[Values], inputs: Values, errors: Values, noise: Noise
    ) -> tuple[Values, Values, Values]:
        """a1, z2 and δ1 for one pair of matrices, with errors from −1 to 1."""
        bench = self.showing(weights, noise)
        forward = bench.forward(inputs, noise)
        return forward.a1, forward.z2, bench.backward_as_given(errors, forward, noise)

    def showing(self, weights: Sequence[Values], noise: Noise) -> "Bench":
        """Put W1 and W2, with entries from −1 to 1, on the SLMs."""
        commands = self.corrections.commands(weights)
        optics = self.optics.showing(
            commands, self.corrections.pistons, self.flicker * noise.flicker
        )
        return replace(self, optics=optics)

    def forward(self, inputs: Values, noise: Noise) -> Forward:
        """Expose the pump alone, for inputs of shape (frames, inputs) from 0 to 1."""
        light = self.optics.train.forward(self._pump(inputs, noise, PUMP_ONLY))
        a1, z2 = (
            self._read(
                name, self.optics.at_camera(name, light), getattr(noise, name), noise, PUMP_ONLY
            )
            for name in ("a1", "z2")
        )
        return Forward(a1, z2, inputs, light)

    def backward(self, errors: Values, forward: Forward, noise: Noise) -> Values:
        """Measure δ1 for the output errors δ2.

        Each frame's errors are scaled up to fill DMD-2's range, and its reading is scaled back,
        so that small errors are not lost in the mirrors' steps and the camera's noise.
        """
        xp = namespace(errors)
        scale = xp.maximum(xp.abs(errors).max(axis=-1, keepdims=True), 1e-15)
        return scale * self.backward_as_given(errors / scale, forward, noise)

    def backward_as_given(self, errors: Values, forward: Forward, noise: Noise) -> Values:
        """Measure δ1 for errors from −1 to 1, displayed as they are."""
        optics, train = self.optics, self.optics.train
        launched = optics.probe(errors, self.probe_amplitude)
        weak = self.protocol.iterations == 0

        def read(probe: Passage | None, pump: Passage | None, exposure: int) -> Values:
            field = (
                0 * self.detectors["delta1"].areas
                if probe is None
                else optics.at_camera("delta1", probe)
            )
            glow = 0.0 if pump is None else optics.fluorescence(pump)
            return self._read(
                "delta1", field, noise.delta1[..., exposure, :, :], noise, exposure, glow
            )

        pump, sent = forward.light, launched * self._laser(noise, BOTH)
        probe = train.backward(sent, pump, weak)
        for _ in range(self.protocol.iterations - 1):
            pump = train.forward(self._pump(forward.inputs, noise, BOTH), probe)
            probe = train.backward(sent, pump, weak)
        reading = read(probe, pump, BOTH)
        if self.protocol.subtract:
            alone = train.backward(launched * self._laser(noise, PROBE_ONLY), None, weak)
            reading = reading - read(alone, None, PROBE_ONLY) - read(None, forward.light, PUMP_ONLY)
        return reading

    def _laser(self, noise: Noise, exposure: int) -> Values:
        """The laser's relative amplitude in each frame, which the references share."""
        power = 1 + self.power_noise * noise.power[..., exposure, :, None, None]
        return namespace(power).abs(power) ** 0.5

    def _pump(self, inputs: Values, noise: Noise, exposure: int) -> Values:
        return self.optics.pump(inputs, self.pump_amplitude * self._laser(noise, exposure))

    def _read(
        self,
        camera: str,
        field: Values,
        normal: Values,
        noise: Noise,
        exposure: int,
        glow: Values = 0.0,
    ) -> Values:
        drift = self.phase_drift * noise.drift[..., CAMERAS.index(camera), None, None, None]
        return self.detectors[camera].read(field, normal, self._laser(noise, exposure), drift, glow)


def precision_of(bench: Bench) -> Any:
    """A context in which JAX keeps the bench's own precision."""
    return jax.enable_x64(bench.optics.signs.dtype == np.complex128)
