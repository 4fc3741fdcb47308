"""What a bench with given settings would have read, once it had calibrated itself."""

from dataclasses import replace
from typing import Any

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Float

from counterlight.analysis.fitting.batches import batched
from counterlight.analysis.measurements import Columns, Measurements, camera_of
from counterlight.bench.apparatus import precision_of
from counterlight.bench.bench import Bench
from counterlight.bench.frames import Frames
from counterlight.bench.noise import Fill, Noise
from counterlight.cameras import sees_probe
from counterlight.designs.setup import Setup
from counterlight.optics.arrays import Array, cast

Readings = Float[Array, "batch vector channel"]


class Replay:
    """Replays a table's frames on any setup, and puts the readings back in the table's order."""

    def __init__(self, data: Measurements, layout: Columns) -> None:
        self.batches, self.shape = batched(data), data.readings.shape
        self.frames = {cell: each.frames for cell, each in self.batches.items()}
        self.cameras = tuple(dict.fromkeys(map(camera_of, data.channels)))
        every = [name for camera in self.cameras for name in layout.names[camera]]
        self._places = [every.index(name) for name in data.channels]

    def by_row(self, readings: dict[bool, Readings]) -> np.ndarray:
        table = np.zeros(self.shape)
        for cell, values in readings.items():
            table[self.batches[cell].rows] = np.asarray(values)[..., self._places]
        return table

    def readings(self, setup: Setup, rng: np.random.Generator | None = None) -> np.ndarray:
        """The mean of each reading or, with `rng`, one noisy draw of it."""
        with precision_of(setup.bench()):
            return self.by_row(
                read_frames(setup, self.frames, self.cameras, rng and rng.standard_normal)
            )


def read_frames(
    setup: Setup, frames: dict[bool, Frames], cameras: tuple[str, ...], fill: Fill | None = None
) -> dict[bool, Readings]:
    """What `cameras` read with the cell in (True) and out: the mean, or with `fill` one draw."""
    found = {}
    for cell, shown in frames.items():
        bench = _unrounded(setup.bench(cell=cell))
        batches, vectors = shown.inputs.shape[:2]
        noise = bench.noise(fill or np.zeros, vectors, (batches,))
        # A drifting reference lowers the mean. Drifts of ± their RMS give that to second order.
        sides = np.array([1, 1 if fill else -1], np.float32)
        drift = {name: (each[:, None] + (not fill)) * sides for name, each in noise.drift.items()}
        found[cell] = _measure(
            bench, cast(shown, bench.dtype), noise._replace(drift=drift), cameras
        )
    return found


def _unrounded(bench: Bench) -> Bench:
    """With each converter's rounding as the noise that it adds, so that the mean is smooth."""

    def smooth(sensor: Any) -> Any:
        if sensor.bits is None:
            return sensor
        return replace(sensor, bits=None, read_noise=sensor.variance(0.0) ** 0.5)

    detectors = tuple(replace(each, sensor=smooth(each.sensor)) for each in bench.detectors)
    return cast(replace(bench, detectors=detectors), bench.dtype)


@eqx.filter_jit
def _measure(bench: Bench, frames: Frames, noise: Noise, cameras: tuple[str, ...]) -> Readings:
    def batch(shown: tuple[Frames, Noise]) -> Array:
        frames, noise = shown

        def read(drift: dict[str, Array]) -> Array:
            probed = any(map(sees_probe, cameras))
            readings = bench.measure(*frames, noise._replace(drift=drift), probed)
            named = dict(zip((each.name for each in bench.detectors), readings, strict=False))
            return jnp.concatenate([named[camera] for camera in cameras], -1)

        # Only the detectors meet the drift, so the light is propagated once for both its signs.
        return jax.vmap(read)(noise.drift).mean(axis=0)

    return jax.lax.map(batch, (frames, noise))
