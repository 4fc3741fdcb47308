"""The calibrated bench: weights and vectors in, measured vectors and gradients out."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import equinox as eqx
import numpy as np
from jaxtyping import Complex, Float, Inexact

from counterlight.bench.apparatus import Apparatus, Weights
from counterlight.bench.drift import Drift, Wander
from counterlight.bench.noise import (
    BOTH,
    EXPOSURES,
    PROBE_ONLY,
    PUMP_ONLY,
    Fill,
    Noise,
    drawn_noise,
)
from counterlight.bench.optics import BoundOptics
from counterlight.bench.rules import Evidence, GradientRule, OuterProduct
from counterlight.bench.starts import first_matrices
from counterlight.devices.camera import Sensor
from counterlight.devices.detectors import Bins, Conditions, Detector, bin_power
from counterlight.devices.displays import Display
from counterlight.devices.field_cameras import FieldCameras
from counterlight.devices.sources import SignedStripes, Source
from counterlight.engine.bound import BoundTrain, Passage, overlaps
from counterlight.optics.arrays import (
    Array,
    Scalar,
    cast,
    is_silent,
    namespace,
    seeded_normal,
    settled,
)

_LEAST_ERROR = 1e-15  # Keeps a frame that has no error finite.


class Forward(NamedTuple):
    """What the detectors read of the forward beam, and the light that they read it from.

    Attributes:
        activations: The reading of each of the pump's cameras but the output's, in order.
        launched: The field that leaves the source, at the laser's mean power.
    """

    activations: tuple[Float[Array, "... frame _"], ...]
    outputs: Float[Array, "... frame output"]
    inputs: Float[Array, "... frame input"]
    light: Passage
    launched: Inexact[Array, "... frame y x"]

    @property
    def a1(self) -> Float[Array, "... frame hidden"]:
        """The paper's name for the first activations."""
        return self.activations[0]

    @property
    def z2(self) -> Float[Array, "... frame output"]:
        """The paper's name for the outputs."""
        return self.outputs


class Protocol(NamedTuple):
    """How the probe is measured, as `Probe` says. With no `iterations`, it is vanishingly weak."""

    iterations: int
    subtract: bool
    referenced: bool = False

    @property
    def cell_passes(self) -> int:
        return 1 + max(2 * self.iterations - 1, 1) + self.subtract


class Bench(Apparatus):
    """Runs any network. `set_up(settings).bench()` gives one.

    It is a pytree whose methods work in NumPy, and under `jit`, `vmap` and `grad`. Put weights on
    it with `showing`, send the pump with `forward`, and send the probe with `gradients`.

    Attributes:
        optics: The bound train, and the arms to the cameras.
        source, probe_source, displays, detectors: The network's devices, as they were calibrated.
        field_cameras: Those that measure an overlap with noise, by the modulator's name.
        weights: What the displays show.
        pump_amplitude, probe_amplitude: On the two sources for a value of 1, in √(W/m²).
        power_noise: The laser's relative RMS, from frame to frame.
        drift: How it drifts after its calibration, if it does.
        rules: How each display's gradient is read.
        emitters: The name of each medium that adds noise, with its place among the slabs.

    Example:
        >>> bench = cl.set_up(cl.load_settings("clean")).bench()
        >>> quiet, weights = bench.silence(frames=1), (np.full((5, 3), 0.3), np.full((2, 5), 0.5))
        >>> shown = bench.showing(weights, quiet)
        >>> forward = shown.forward(np.array([[0.2, 0.7, 1.0]]), quiet)
        >>> [each.shape for each in shown.gradients(np.array([[1.0, -1.0]]), forward, quiet)]
        [(5, 3), (2, 5)]
    """

    optics: BoundOptics
    source: Source
    probe_source: SignedStripes | None
    displays: tuple[Display, ...]
    detectors: tuple[Detector, ...]
    field_cameras: dict[str, FieldCameras]
    weights: Weights
    pump_amplitude: Scalar
    probe_amplitude: Scalar
    probe_open: Scalar
    power_noise: Scalar
    drift: Drift | None
    protocol: Protocol = eqx.field(static=True)
    rules: tuple[GradientRule, ...] = eqx.field(static=True)
    emitters: tuple[tuple[str, int], ...] = eqx.field(static=True)

    @property
    def has_matrix_layers(self) -> bool:
        """Whether each layer is a matrix, and cameras read the vectors on both sides of it."""
        return all(isinstance(rule, OuterProduct) for rule in self.rules)

    @property
    def layers(self) -> tuple[int, ...]:
        return self.source.count, *(detector.count for detector in self._facing(probe=False))

    @property
    def axes(self) -> tuple[dict[str, int], ...]:
        return tuple(dict(display.axes) for display in self.displays)

    @property
    def dtype(self) -> np.dtype:
        return np.result_type(self.power_noise, np.complex64)

    @property
    def exposures(self) -> int:
        return 2 + self.protocol.subtract

    @property
    def cell_passes(self) -> int:
        return self.protocol.cell_passes

    @property
    def output(self) -> Detector:
        """The detector that reads the outputs."""
        return self._facing(probe=False)[-1]

    def detector(self, name: str) -> Any:
        """The detector called `name`."""
        return next(each for each in self.detectors if each.name == name)

    def noise(self, fill: Fill, frames: int, batches: tuple[int, ...] = ()) -> Noise:
        shapes = {
            each.name: ((len(EXPOSURES),) if each.sees_probe else ()) + each.noise_shape(frames)
            for each in self.detectors
        }
        shapes |= {
            d.name: () for d, r in zip(self.displays, self.rules, strict=True) if r.needs_overlaps
        }
        modulators, emitters = [each.name for each in self.displays], list(dict(self.emitters))
        return drawn_noise(fill, batches, frames, modulators, shapes, emitters)

    def wander(self, rng: np.random.Generator, updates: int) -> Wander | None:
        return self.drift and self.drift.path(rng, updates, [each.name for each in self.detectors])

    def padded(self) -> "Bench":
        train = self.optics.train
        train = replace(train, slabs=tuple(slab.padded() for slab in train.slabs))
        return replace(self, optics=replace(self.optics, train=train))

    def with_ideal_sensors(self) -> "Bench":
        ideal = (replace(each, sensor=Sensor()) for each in self.detectors)
        return replace(self, detectors=tuple(ideal), field_cameras={})

    def first_weights(self, inputs: np.ndarray, spread: float, rng: np.random.Generator) -> Weights:
        if self.has_matrix_layers:
            return first_matrices([each.shape for each in self.displays], inputs, spread, rng)
        return tuple(display.first_weights(spread, rng) for display in self.displays)

    def confined(self, weights: Weights) -> Weights:
        return tuple(d.confined(each) for d, each in zip(self.displays, weights, strict=True))

    def showing(self, weights: Sequence[Float[Array, "..."]], noise: Noise) -> "Bench":
        """The bench with other weights on its modulators.

        Args:
            weights: One array for each display, from −1 to 1. `axes` gives their shapes.
            noise: From `noise` or `silence`. Its flicker lasts until other weights are shown.
        """
        flicker = {each.name: each.flicker * noise.flicker[each.name] for each in self.displays}
        coefficients = {
            display.name: display.coefficients(each, flicker[display.name])
            for display, each in zip(self.displays, weights, strict=True)
        }
        probe = self.probe_source and self.probe_source.showing(flicker, self.dtype)
        optics = self.optics.showing(coefficients)
        return replace(self, optics=optics, probe_source=probe, weights=tuple(weights))

    def forward(self, inputs: Float[Array, "... frame input"], noise: Noise) -> Forward:
        """Expose the pump alone, and read its detectors.

        Args:
            inputs: From 0 to 1. The last of each frame is the bias.
            noise: From `noise` or `silence`, for as many frames.
        """
        sent = self.pump_amplitude * self._pointing(noise, self.source) * self.source.field(inputs)
        light = self._send_pump(sent, None, noise, PUMP_ONLY)
        *activations, outputs = (
            self._read(detector, self.field_at(detector, light), noise, PUMP_ONLY)
            for detector in self._facing(probe=False)
        )
        return Forward(tuple(activations), outputs, inputs, light, sent)

    def gradients(
        self, errors: Float[Array, "frame output"], forward: Forward, noise: Noise
    ) -> Weights:
        """Launch the probe, and read each modulator's gradient by its own rule.

        Args:
            errors: ∂L/∂outputs, for each frame.
            forward: What `forward` gave for those frames.
            noise: As `forward` had.

        Returns:
            ∂L/∂weights for each display, summed over the frames.
        """
        evidence = self._evidence(errors, forward, noise)
        shown = zip(self.rules, self.displays, self.weights, strict=True)
        return tuple(rule.gradient(display, weights, evidence) for rule, display, weights in shown)

    def backward(
        self, errors: Float[Array, "frame output"], forward: Forward, noise: Noise
    ) -> tuple[Float[Array, "frame _"], ...]:
        """What each of the probe's cameras reads for the outputs' errors: each hidden layer's δ."""
        read = self._evidence(errors, forward, noise).errors
        return tuple(read[camera.name] for camera in self._facing(probe=True))

    def measure(
        self,
        weights: Sequence[Float[Array, "..."]],
        inputs: Float[Array, "... frame input"],
        errors: Float[Array, "... frame output"],
        noise: Noise,
        probed: bool = True,
    ) -> tuple[Float[Array, "... frame _"], ...]:
        """Each detector's reading, such as a1, z2 and δ1. Errors from −1 to 1 are not rescaled.

        Unless it is `probed`, the probe's cameras are left out.
        """
        bench = self.showing(weights, noise)
        forward, deltas = bench.forward(inputs, noise), []
        if probed and bench.probe_source:
            sent = bench.launched(errors, forward, noise, scaled=False)[0]
            deltas = bench._probe_readings(
                sent, bench.both_beams(sent, forward, noise), forward, noise
            )
        return *forward.activations, forward.outputs, *deltas

    def quiet_readings(
        self,
        weights: Weights,
        inputs: Float[Array, "... frame input"],
        errors: Float[Array, "... frame output"] | None,
    ) -> dict[str, Float[Array, "..."]]:
        """With matrix layers, every camera's reading; their weights may then have leading axes."""
        if not self.has_matrix_layers:
            return super().quiet_readings(weights, inputs, errors)
        shown, silence = cast((weights, inputs, errors), self.dtype), self.silence(inputs.shape[-2])
        readings = self.with_ideal_sensors().measure(*shown, silence, probed=errors is not None)
        return dict(zip((each.name for each in self.detectors), readings, strict=False))

    def field_at(self, detector: Bins, light: Passage) -> Complex[Array, "... bin point"]:
        """The field that one beam's trip leaves in each of a detector's bins."""
        arriving = self.optics.taps[detector.name](light) if detector.on_arm else light.leaving
        return detector.binned(arriving)

    def launched(
        self,
        errors: Float[Array, "... frame output"],
        forward: Forward,
        noise: Noise,
        scaled: bool = True,
    ) -> tuple[Complex[Array, "... frame y x"], Float[Array, "... frame 1"]]:
        """The probe at the end of the train, and the error that its full scale stands for.

        If it is `scaled`, each frame's errors fill the source's range, so that small ones are not
        lost in its steps and in the cameras' noise.
        """
        xp, output = namespace(self, errors, forward.outputs, noise), self.output
        amplitude = self.probe_open * self.probe_amplitude
        if self.probe_source:
            peak = xp.maximum(abs(errors).max(axis=-1, keepdims=True), _LEAST_ERROR)
            peak = peak if scaled else xp.ones_like(peak)
            lighting = self._pointing(noise, self.probe_source.stripes)
            return amplitude * self.probe_source.field(errors / peak, lighting), peak
        # The reply's phase is known only against the detector's reference, which drifts.
        drift = xp.exp(1j * noise.reference_phase(output.name, output.phase_drift))
        reply = output.reply(errors, self.field_at(output, forward.light))
        peak = xp.maximum(abs(reply).max(axis=(-2, -1)), _LEAST_ERROR)[:, None]
        reply = reply * (amplitude * drift / peak[..., None])
        return output.unbinned(reply, forward.light.leaving.shape), peak

    def both_beams(
        self, sent: Complex[Array, "... frame y x"], forward: Forward, noise: Noise
    ) -> tuple[Passage, Passage]:
        """The trips of the pump and of the probe, while both are on."""
        pump = forward.light
        probe = self._send_probe(sent, pump, noise, BOTH)
        for _ in range(self.protocol.iterations - 1):
            pump = self._send_pump(forward.launched, probe, noise, BOTH)
            probe = self._send_probe(sent, pump, noise, BOTH)
        return pump, probe

    def _facing(self, probe: bool) -> list[Detector]:
        return [detector for detector in self.detectors if detector.sees_probe == probe]

    def _evidence(
        self, errors: Float[Array, "frame output"], forward: Forward, noise: Noise
    ) -> Evidence:
        sent, peak = self.launched(errors, forward, noise)
        pump, probe = beams = self.both_beams(sent, forward, noise)
        ahead = zip(self._facing(probe=False), forward.activations, strict=False)
        values = {self.source.name: forward.inputs} | {each.name: read for each, read in ahead}
        readings = self._probe_readings(sent, beams, forward, noise)
        behind = zip(self._facing(probe=True), readings, strict=True)
        deltas = {each.name: peak * read for each, read in behind} | {self.output.name: errors}
        found = {}
        if any(rule.needs_overlaps for rule in self.rules):
            scale = peak[..., None] / self.probe_amplitude
            for n, link in enumerate(self.optics.train.links):
                ends = pump.entering[n], probe.entering[n] * scale
                found |= overlaps(link, *ends, self.optics.areas[n])
        return Evidence(values, deltas, found, self._overlap_noise(beams, peak, noise))

    def _overlap_noise(
        self, beams: tuple[Passage, Passage], peak: Float[Array, "frame 1"], noise: Noise
    ) -> dict[str, Float[Array, "..."]]:
        found = {}
        for name, pair in self.field_cameras.items():
            if not is_silent(seed := noise.cameras[name]):
                watched = zip((pair.pump, pair.probe), beams, strict=True)
                watts = (bin_power(self.field_at(c, beam), c.areas) for c, beam in watched)
                spread = pair.spread(*watts, scale=peak / self.probe_amplitude)
                found[name] = spread * seeded_normal(seed, spread.shape)
        return found

    def _probe_readings(
        self,
        sent: Complex[Array, "... frame y x"],
        beams: tuple[Passage, Passage],
        forward: Forward,
        noise: Noise,
    ) -> list[Float[Array, "... frame _"]]:
        protocol = self.protocol
        alone = self._send_probe(sent, None, noise, PROBE_ONLY) if protocol.subtract else None

        def reading(camera: Detector) -> Float[Array, "... frame _"]:
            def glow(pump: Passage) -> Float[Array, "... frame _"]:
                collected = self.optics.glows.get(camera.name)
                return collected(self.optics.train, pump) if collected else 0.0

            both = partial(self._read, camera, self.field_at(camera, beams[1]), noise, BOTH)
            if alone is None:
                return both(glow(beams[0]))
            probe = self._read(camera, self.field_at(camera, alone), noise, PROBE_ONLY)
            if protocol.referenced:
                pump = self._read(camera, 0 * camera.areas, noise, PUMP_ONLY, glow(forward.light))
                return both(glow(beams[0])) - probe - pump
            normal = noise.cameras[camera.name][..., PUMP_ONLY, :, :]
            background = camera.sensor.read(glow(forward.light) * camera.electrons_per_watt, normal)
            return both(glow(beams[0]), background) - probe

        return [reading(camera) for camera in self._facing(probe=True)]

    def _train(self, noise: Noise, exposure: int) -> BoundTrain:
        slabs = list(self.optics.train.slabs)
        for name, place in self.emitters:
            slabs[place] = slabs[place].seeded(noise.emission[name][exposure])
        if noise.wander:
            slabs = [slab.warmed(noise.wander.temperature) for slab in slabs]
        return replace(self.optics.train, slabs=tuple(slabs))

    def _pointing(self, noise: Noise, source: Source) -> Complex[Array, "..."]:
        if not (self.drift and noise.wander):
            return 1.0
        return settled(self.drift.tilt(noise.wander, source.grid.x))

    def _send_pump(
        self,
        sent: Inexact[Array, "... frame y x"],
        probe: Passage | None,
        noise: Noise,
        exposure: int,
    ) -> Passage:
        laser = noise.laser(exposure, self.power_noise)
        return self._train(noise, exposure).forward(sent, probe, laser)

    def _send_probe(
        self,
        sent: Complex[Array, "... frame y x"],
        pump: Passage | None,
        noise: Noise,
        exposure: int,
    ) -> Passage:
        weak, laser = self.protocol.iterations == 0, noise.laser(exposure, self.power_noise)
        return self._train(noise, exposure).backward(sent, pump, weak, laser)

    def _read(
        self,
        detector: Detector,
        field: Complex[Array, "... bin point"],
        noise: Noise,
        exposure: int,
        glow: Float[Array, "... bin"] = 0.0,
        background: Float[Array, "... bin"] = 0.0,
    ) -> Float[Array, "... frame bin"]:
        normal = noise.cameras[detector.name]
        normal = normal[..., exposure, :, :] if detector.sees_probe else normal
        laser = noise.laser(exposure, self.power_noise)
        phase = noise.reference_phase(detector.name, detector.phase_drift)[..., None, None, None]
        return detector.read(field, Conditions(normal, laser, phase, glow, background))
