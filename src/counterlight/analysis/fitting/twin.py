"""What a bench with given settings would have read, once it had calibrated itself."""

from dataclasses import replace
from typing import Any

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Float

from counterlight.analysis.fitting.batches import batched
from counterlight.analysis.fitting.covering import corners
from counterlight.analysis.fitting.freedoms import Freedoms
from counterlight.analysis.measurements import Columns, Measurements, camera_of
from counterlight.bench.apparatus import precision_of
from counterlight.bench.bench import Bench
from counterlight.bench.frames import Frames
from counterlight.bench.noise import Fill, Noise
from counterlight.cameras import sees_probe
from counterlight.designs.setup import Setup, network_of
from counterlight.errors import CounterlightError, SettingsError
from counterlight.optics.arrays import Array, cast

Readings = Float[Array, "batch vector channel"]
Point = Float[Array, " free"]

REACH = 0.7
"""How far a sketch's plan reaches from its centre, in the freedoms' coordinates."""

_COARSER, _COARSEST, _SHRINKS = 4, 0.02, 4
_BRIGHTNESS, _BRIGHTNESS_REACH = ("drive", "power", "saturation_irradiance"), 2.5  # Costs no grid.
_MARGIN = 1e-4  # Covered beyond the reach, for coordinates that are rounded to single precision.


class Showing:
    """Shows a table's frames on any setup, and puts the readings back in the table's order."""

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
            return self.by_row(_read(setup, self.frames, self.cameras, rng and rng.standard_normal))


def _read(
    setup: Setup, frames: dict[bool, Frames], cameras: tuple[str, ...], fill: Fill | None = None
) -> dict[bool, Readings]:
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


class Sketch:
    """A coarse twin that is compiled once for a box of settings, and can be differentiated.

    Derivatives are by forward-mode autodiff through the optics, the calibration and the readings.
    The box holds its own mirror image, and the SLMs have no grey levels, which would roughen it.
    """

    def __init__(self, freedoms: Freedoms, centre: np.ndarray) -> None:
        self.freedoms = freedoms
        tolerance = freedoms.settings.sampling.tolerance
        self._changes = {
            "sampling.tolerance": max(min(_COARSER * tolerance, _COARSEST), tolerance),
            **{key: None for key in freedoms.settings.known if key.endswith(".grey_levels")},
        }
        reach = np.where(
            [key != "probe.power" and key.split(".")[1] in _BRIGHTNESS for key in freedoms.keys],
            _BRIGHTNESS_REACH,
            REACH,
        )
        for shrinks in range(_SHRINKS + 1):
            try:
                self._plan(centre, reach / 2**shrinks)
                break
            except CounterlightError:
                if shrinks == _SHRINKS:
                    raise
        self._bench = self._setup.bench()
        self._push = jax.jit(self._pushed, static_argnames="cameras")

    def holds(self, point: np.ndarray) -> bool:
        return bool(((self.low <= point) & (point <= self.high)).all())

    def readings(self, point: np.ndarray, showing: Showing) -> np.ndarray:
        return self._along(point, 0 * point, showing)[0]

    def slopes(self, point: np.ndarray, showing: Showing) -> np.ndarray:
        """The Jacobian, indexed [row, reading, free setting]."""
        return np.stack([self._along(point, way, showing)[1] for way in np.eye(len(point))], -1)

    def _plan(self, centre: np.ndarray, reach: np.ndarray) -> None:
        freedoms = self.freedoms
        ends = [np.clip(centre + side * reach, freedoms.low, freedoms.high) for side in (-1, 1)]
        ends += [freedoms.mirrored(end, freedoms.signed) for end in ends]
        self.low, self.high = np.min(ends, axis=0), np.max(ends, axis=0)
        nominal = freedoms.at(centre).with_values(self._changes)
        low, high = freedoms.values(self.low - _MARGIN), freedoms.values(self.high + _MARGIN)
        box = {key: (low[key], high[key]) for key in freedoms.keys}
        self._setup = Setup(
            nominal, covering=corners(nominal, box), effort=network_of(nominal).first_effort
        )

    def _pushed(
        self, point: Point, way: Point, frames: dict[bool, Frames], cameras: tuple[str, ...]
    ) -> Any:
        def readings(point: Point) -> dict[bool, Readings]:
            settings = self.freedoms.at(point).with_values(self._changes)
            return _read(self._setup.recalibrated(settings), frames, cameras)

        return jax.jvp(readings, (point,), (way,))

    def _along(self, point: np.ndarray, way: np.ndarray, showing: Showing) -> list[np.ndarray]:
        try:
            with precision_of(self._bench):
                found = self._push(point, way, showing.frames, cameras=showing.cameras)
        except jax.errors.JAXTypeError as problem:
            raise SettingsError(
                f"--free {', '.join(self._untraceable(point))}: autodiff cannot follow this "
                "through the bench. Fit once for each of a few values, and compare the residuals."
            ) from problem
        tables = list(map(showing.by_row, found))
        if way.any() and not np.isfinite(tables).all():
            values = ", ".join(f"{k} = {v:.4g}" for k, v in self.freedoms.values(point).items())
            raise SettingsError(
                f"The bench gives no readings at {values} (in SI units). Start the fit nearer the "
                "truth with --set, or free fewer settings."
            )
        return tables

    def _untraceable(self, point: np.ndarray) -> list[str]:
        setup, keys = self._setup, []
        for key, value in self.freedoms.values(point).items():
            try:
                jax.eval_shape(
                    lambda v, k=key: setup.recalibrated(setup.settings.with_values({k: v})).bench(),
                    value,
                )
            except jax.errors.JAXTypeError:
                keys.append(key)
        return keys or self.freedoms.keys
