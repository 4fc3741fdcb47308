"""The calibration of matrix layers: each weight, the power in the cell, and the references."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import jax
import numpy as np
from jaxtyping import Complex, Float

from counterlight.bench.averaging import Averaging
from counterlight.bench.bench import Bench
from counterlight.bench.calibration import Calibration, Lab, Step, exposure_for
from counterlight.bench.frames import Frames
from counterlight.cameras import peaks
from counterlight.devices.detectors import Camera, bin_power
from counterlight.devices.matrix_display import MatrixDisplay
from counterlight.errors import SettingsError
from counterlight.optics.arrays import Array, namespace

_KNOTS = np.linspace(-1, 1, 17)
_MATRICES, _VECTORS = 6, 4
_LEAST_THROUGHPUT = 1e-7


@dataclass(frozen=True, kw_only=True)
class _OnCameras(Step):
    """A step that reads the cameras.

    Attributes:
        frames: How many noisy ones are averaged for each reading. With `None`, there is no noise.
        seed: Fixes that noise.
    """

    frames: int | None = None
    seed: int = 0

    def averaging(self, bench: Bench, stream: int) -> Averaging:
        return Averaging(self.frames, np.random.default_rng([self.seed, stream]), bench.power_noise)


@dataclass(frozen=True)
class CorrectWeights(_OnCameras):
    """Lights one input at a time, with the media out, and watches each layer's camera.

    Attributes:
        wavefront: Give each weight a piston that brings it into phase with the others of its sum.
        table: Give each weight a table of commands that makes its response linear.
    """

    wavefront: bool = True
    table: bool = True

    def __call__(self, lab: Lab, calibration: Calibration) -> Calibration:
        for layer in range(len(lab.bench(calibration, media=False).displays)):
            bench = lab.bench(calibration, media=False)
            display = bench.displays[layer]
            assert isinstance(display, MatrixDisplay)
            respond = partial(_responses, bench, self.averaging(bench, layer + 1), layer)
            pistons, table = self._measured(respond, display)
            calibration = calibration.adjusted(display.name, pistons=pistons, table=table)
        return calibration

    def _measured(self, respond: Callable, display: MatrixDisplay) -> tuple[Array, Array]:
        pistons, table = display.pistons, display.table
        if self.wavefront:
            ends = respond(np.array([0.5, -0.5]), pistons)
            slopes = ends[0] - ends[1]
            pistons = -namespace(slopes).angle(slopes * slopes.sum(axis=1, keepdims=True).conj())
        if self.table and table is not None:
            curves = respond(_KNOTS, pistons)
            xp = namespace(curves)
            slopes = (curves * _KNOTS[:, None, None]).sum(axis=0)
            curves = (curves * xp.exp(-1j * xp.angle(slopes.sum(axis=1, keepdims=True)))).real
            # Every weight gets the range of the weakest, unless that one is all but dead.
            reach = xp.minimum(curves.max(axis=0), -curves.min(axis=0))
            full_scale = xp.maximum(reach.min(), reach.max() / 4)
            if xp is np and not full_scale > 0:
                raise SettingsError(
                    "No light reaches a camera. Check the bench's alignment settings."
                )
            wanted = full_scale * np.linspace(-1, 1, table.shape[-1])
            table = _inverted(curves.reshape(len(_KNOTS), -1).T, wanted).reshape(table.shape)
        return pistons, table


@dataclass(frozen=True)
class MeterPower(Step):
    """Sets each beam's amplitude by a power meter, for random products.

    Attributes:
        pump: The part to which a neuron with z1 = 1 then brings the laser's drive.
        probe: The part to which the probe's full scale then brings its share of that.
    """

    pump: str
    probe: str

    def __call__(self, lab: Lab, calibration: Calibration) -> Calibration:
        (bench, bare), frames = _showing_products(lab, calibration)
        ideal, (last, peak) = frames.ideal, list(peaks(bench.layers).items())[-1]
        assert bench.probe_source is not None
        arriving = lab.watts((bench, bare), self.pump, bench.source.field(frames.inputs), False)
        pump = (calibration.drive * (ideal["a1"] ** 2).sum() / arriving) ** 0.5
        lit = bench.source.grid.y.width * bench.source.grid.x.width
        if namespace(pump) is np and not calibration.drive / (pump**2 * lit) > _LEAST_THROUGHPUT:
            raise SettingsError(
                f"Almost no light reaches the cell: the drive would take {pump**2 * lit:.2g} W on "
                "the DMD. Check the decentres, shifts and widths between the DMD and the cell."
            )
        # Training takes |z1| up to about 1, so the drive is the peak forward power in use.
        wanted = calibration.probe_power * calibration.drive / peak**2
        sent = bench.probe_source.field(frames.errors)
        arriving = lab.watts((bench, bare), self.probe, sent, True)
        probe = (wanted * (ideal[last] ** 2).sum() / arriving) ** 0.5
        return calibration._replace(pump_amplitude=pump, probe_amplitude=probe)


@dataclass(frozen=True)
class LockReferences(_OnCameras):
    """Sets each camera's reference, exposure and gain, so that it reads its own product.

    That is done with the media out. They shift the phase, so each reference is locked again once
    they are in.
    """

    def __call__(self, lab: Lab, calibration: Calibration) -> Calibration:
        (bench, bare), frames = _showing_products(lab, calibration)
        within, without, bare_parts = _fields(bench, frames), _fields(bare, frames), {}
        reader = self.averaging(bench, 0)
        for name, peak in peaks(bench.layers).items():
            camera, field = bare.detector(name), without[name]
            found = bare_parts[name] = _readout(reader, camera, field, frames.ideal[name], peak)
            after = reader.phasor(bench.detector(name), within[name])
            shift = after * reader.phasor(camera, field).conj()
            xp = namespace(shift)
            reference = found["reference"] * xp.exp(1j * xp.angle(shift.sum(axis=(0, 1))))
            calibration = calibration.adjusted(name, **found | {"reference": reference})
        return calibration._replace(without_media=bare_parts)


def _responses(
    bench: Bench,
    reader: Averaging,
    layer: int,
    commands: np.ndarray,
    pistons: Float[Array, "neuron input"],
) -> Complex[Array, "command neuron input"]:
    """The field in each bin, for each input alone. A dark frame removes what leaks."""
    displays, inputs = list(bench.displays), bench.layers[layer]
    alone = np.eye(inputs + 1, inputs)
    # A hidden neuron is lit by its row of the modulator before it, with all earlier weights at 1.
    weights = [np.ones(each.shape) * (n < layer) for n, each in enumerate(displays)]
    if layer:
        weights[layer - 1] = weights[layer - 1] * alone[None, :, :, None]
    weights[layer] = commands[:, None, None, None] * np.ones(displays[layer].shape)
    displays[layer] = replace(displays[layer], table=None, pistons=pistons)
    shown = replace(bench, displays=tuple(displays)).showing(weights, bench.silence(1))
    values = np.ones((1, 1, bench.layers[0])) if layer else alone
    camera, light = bench.detectors[layer], shown.optics.train.forward(bench.source.field(values))
    assert isinstance(camera, Camera)
    seen = reader.phasor(camera, bench.pump_amplitude * shown.field_at(camera, light))
    return (seen[:, :-1] - seen[:, -1:]).swapaxes(1, 2)


def _inverted(
    curves: Float[Array, "weight knot"], wanted: Float[Array, " level"]
) -> Float[Array, "weight level"]:
    """The command at which each weight's curve first reaches each wanted response."""
    if (xp := namespace(curves)) is np:
        return np.array(
            [np.interp(wanted, row, _KNOTS) for row in np.maximum.accumulate(curves, 1)]
        )
    # Knots of order one, as `interp` takes a step below rounding error for no step at all.
    rising = xp.where(np.tri(len(_KNOTS), dtype=bool), curves[:, None, :], -np.inf).max(axis=-1)
    return jax.vmap(lambda row: xp.interp(wanted / wanted[-1], row / wanted[-1], _KNOTS))(rising)


def _showing_products(lab: Lab, calibration: Calibration) -> tuple[tuple[Bench, Bench], Frames]:
    """The benches with and without their media, both showing the same random matrices."""
    bench, bare = lab.bench(calibration), lab.bench(calibration, media=False)
    frames = Frames.random(np.random.default_rng(0), bench.layers, _MATRICES, _VECTORS)
    bench = bench.showing(frames.weights, bench.silence(1))
    optics = bare.optics.showing(bench.optics.coefficients)
    return (bench, replace(bare, optics=optics, probe_source=bench.probe_source)), frames


def _fields(bench: Bench, frames: Frames) -> dict[str, Complex[Array, "matrix vector _ _"]]:
    assert bench.probe_source is not None
    train = bench.optics.train
    pump = train.forward(bench.pump_amplitude * bench.source.field(frames.inputs))
    probe = train.backward(bench.probe_amplitude * bench.probe_source.field(frames.errors), pump)
    return {c.name: bench.field_at(c, probe if c.sees_probe else pump) for c in bench.detectors}


def _readout(
    reader: Averaging,
    camera: Camera,
    field: Complex[Array, "matrix vector bin point"],
    ideal: Float[Array, "matrix vector bin"],
    peak: float,
) -> dict[str, Array]:
    """The reference, the exposure, and the line from √electrons to a neuron's value."""

    def slope(measured: Array) -> Array:
        return (measured * ideal).sum(axis=(0, 1)) / (ideal**2).sum(axis=(0, 1))

    reference = camera.contrast * peak * slope(reader.phasor(camera, field))
    dark = bin_power(reference[:, None], camera.areas)
    exposure = exposure_for(camera, dark.max() * (1 + 1 / camera.contrast) ** 2)
    electrons_per_watt = exposure * camera.responsivity
    # Each product has a frame of the reference alone beside it.
    alone, lit = (reader.watts(camera, f, reference[:, None], exposure) for f in (0 * field, field))
    offset = (alone.mean(axis=(0, 1)) * electrons_per_watt) ** 0.5
    roots = (lit * electrons_per_watt + 1e-20) ** 0.5
    gain = 1 / slope(roots - offset)
    return {"reference": reference, "exposure": exposure, "offset": offset, "gain": gain}
