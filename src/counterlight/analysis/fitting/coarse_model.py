"""The twin on coarse grids, compiled once for a box of settings, for slopes and first steps."""

from typing import Any

import jax
import numpy as np
from jaxtyping import Float

from counterlight.analysis.fitting.covering import corners
from counterlight.analysis.fitting.freedoms import Freedoms
from counterlight.analysis.fitting.twin import Readings, Replay, read_frames
from counterlight.bench.apparatus import precision_of
from counterlight.bench.frames import Frames
from counterlight.designs.setup import Setup, network_of
from counterlight.errors import CounterlightError, SettingsError
from counterlight.optics.arrays import Array

Point = Float[Array, " free"]

REACH = 0.7
"""How far a coarse model's box reaches from its centre, in the freedoms' coordinates."""

_COARSER, _COARSEST, _SHRINKS = 4, 0.02, 4
_BRIGHTNESS, _BRIGHTNESS_REACH = ("drive", "power", "saturation_irradiance"), 2.5  # Costs no grid.
_MARGIN = 1e-4  # Covered beyond the reach, for coordinates that are rounded to single precision.


class CoarseModel:
    """The twin on coarse grids, which can be differentiated anywhere in a box of settings.

    Derivatives are by forward-mode autodiff through the optics, the calibration and the readings.
    The box holds both signs of each signed setting. The SLMs have no grey levels, whose steps
    would have no slope.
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

    def readings(self, point: np.ndarray, replay: Replay) -> np.ndarray:
        return self._along(point, 0 * point, replay)[0]

    def slopes(self, point: np.ndarray, replay: Replay) -> np.ndarray:
        """The Jacobian, indexed [row, reading, free setting]."""
        return np.stack([self._along(point, way, replay)[1] for way in np.eye(len(point))], -1)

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
            return read_frames(self._setup.recalibrated(settings), frames, cameras)

        return jax.jvp(readings, (point,), (way,))

    def _along(self, point: np.ndarray, way: np.ndarray, replay: Replay) -> list[np.ndarray]:
        try:
            with precision_of(self._bench):
                found = self._push(point, way, replay.frames, cameras=replay.cameras)
        except jax.errors.JAXTypeError as problem:
            raise SettingsError(
                f"--free {', '.join(self._untraceable(point))}: autodiff cannot follow this "
                "through the bench. Fit once for each of a few values, and compare the residuals."
            ) from problem
        tables = list(map(replay.by_row, found))
        if way.any() and not np.isfinite(np.array(tables)).all():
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
