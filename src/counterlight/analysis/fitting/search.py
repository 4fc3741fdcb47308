"""Finds the settings at which the twin best explains a table, by Gauss–Newton steps."""

from collections.abc import Callable, Iterator
from functools import lru_cache
from itertools import product
from typing import NamedTuple

import numpy as np

from counterlight.analysis.fitting.coarse_model import REACH, CoarseModel
from counterlight.analysis.fitting.freedoms import Freedoms
from counterlight.analysis.fitting.linear import Linearised
from counterlight.analysis.fitting.twin import Replay
from counterlight.analysis.fitting.weighting import Weighting
from counterlight.analysis.measurements import Columns, Measurements
from counterlight.designs.setup import Setup, network_of
from counterlight.engine.run import Effort
from counterlight.errors import CounterlightError

Model = Callable[[np.ndarray], np.ndarray]
"""The readings at a point."""

# Falls in χ² for each free setting: 0.03 is a sixth of a standard deviation.
_SETTLED, _ROUGHLY = 0.03, 3.0
_STEPS, _EXACT_STEPS, _TRIALS, _PLANS = 40, 8, 4, 6
_SAME_SLOPES = 0.03
_RIVAL = 16.0  # A second minimum within this χ² of the best is not ruled out.


class Minimum(NamedTuple):
    linear: Linearised
    step: np.ndarray
    """From the point to the minimum of the linearised problem."""
    predicted_fall: float
    """The fall in χ² that the linearised problem predicts for that step."""


class Search:
    """Minimises χ² on a coarse model first, and then on the bench that the settings describe.

    `coarse_models` holds those that are compiled already. The search adds one wherever it leaves
    the boxes of settings that they were planned for.
    """

    def __init__(
        self,
        freedoms: Freedoms,
        coarse_models: list[CoarseModel],
        data: Measurements,
        rows: np.ndarray,
        on_step: Callable[[], None],
    ) -> None:
        self.freedoms, self.coarse_models, self.data, self.rows = (
            freedoms,
            coarse_models,
            data,
            rows,
        )
        self.replay = Replay(data, Columns.of(network_of(freedoms.settings)))
        self._on_step, self._plans = on_step, 0
        self._effort = Effort()
        self._setups = lru_cache(2)(
            lambda point, effort: Setup(freedoms.at(np.array(point)), effort=effort)
        )
        self._slopes: tuple[np.ndarray, np.ndarray] | None = None
        self._coarse = coarse_models[0]

    def setup(self, point: np.ndarray) -> Setup:
        return self._setups(tuple(point), self._effort)

    def run(self) -> tuple[Minimum, list[int]]:
        """The best minimum, and the settings whose sign is the other in one that is as good."""
        rough = self._descend(self._coarse_readings, self.freedoms.first_point(), _ROUGHLY)
        for place, side in product(self.freedoms.turning, (-1, 1)):
            start = self.freedoms.first_point()
            start[place] = side * REACH / 2
            start = start.clip(self.freedoms.low, self.freedoms.high)
            other = self._descend(self._coarse_readings, start, _ROUGHLY)
            if rough.linear.squares(other.linear.residuals) < rough.linear.misfit:
                rough = other
        self._use(rough.linear.point)
        # The grids that hold the tolerance here are kept, so that the misfit stays smooth.
        self._effort = Setup(self.freedoms.at(rough.linear.point)).effort
        best = self._finish(rough)
        either: set[int] = set()
        for places in self._reflections():
            if (rival := self._reflected(best, places)) is None:
                continue
            excess = best.linear.squares(rival.linear.residuals) - best.linear.misfit
            if excess < -_RIVAL:
                best, either = rival, set()
            elif excess < _RIVAL:
                either.update(places)
        return best, sorted(either)

    def exact(self, point: np.ndarray) -> np.ndarray:
        """The readings of the bench that a point's settings describe, on its full grids."""
        return self.replay.readings(self.setup(point))

    def _coarse_readings(self, point: np.ndarray) -> np.ndarray:
        return self._coarse.readings(point, self.replay)

    def _finish(self, found: Minimum) -> Minimum:
        point = np.clip(found.linear.point + found.step, self._coarse.low, self._coarse.high)
        return self._descend(self.exact, point, _SETTLED, _EXACT_STEPS)

    def _reflections(self) -> Iterator[list[int]]:
        signed = self.freedoms.signed
        yield from ([n] for n in signed)
        if len(signed) > 1:
            yield signed

    def _reflected(self, best: Minimum, places: list[int]) -> Minimum | None:
        """The minimum near the mirror image, if it may be as good as the best.

        Only readings that are nearly even in these settings can have one, and their slopes at the
        image are those at the best, with these signs changed.
        """
        linear, point = best.linear, best.linear.point
        image = self.freedoms.mirrored(point, places)
        moves = np.diag(image - point)[places]
        if min(map(linear.squares_of, moves)) < 2 * _RIVAL:
            return None  # One of them is zero, within its uncertainty.
        self._use(point)
        image, here = image.clip(self._coarse.low, self._coarse.high), self._coarse_readings(point)
        if (
            linear.squares(self._coarse_readings(image) - here)
            > linear.squares_of(moves.sum(axis=0)) / 8
        ):
            return None
        defect = self.data.readings - linear.residuals - here
        slopes = linear.slopes * np.where(image == point, 1, -1)
        found = self._descend(
            lambda each: self._coarse_readings(each) + defect, image, _ROUGHLY, _EXACT_STEPS, slopes
        )
        excess = linear.squares(found.linear.residuals) - found.predicted_fall - linear.misfit
        back = (found.linear.point - (point + image) / 2) * (point - image)
        if (back > 0).any() or excess > _RIVAL + linear.squares(defect):
            return None
        return self._finish(found)

    def _use(self, point: np.ndarray) -> None:
        """Switch to a coarse model whose box holds the point, and plan one if there is none."""
        holding = (each for each in (self._coarse, *self.coarse_models) if each.holds(point))
        self._coarse = next(holding, None) or self._centred(point)

    def _centred(self, point: np.ndarray) -> CoarseModel:
        """A coarse model whose box has room on every side of the point."""
        freedoms, self._plans = self.freedoms, self._plans + 1
        near = [np.clip(point + side * REACH / 8, freedoms.low, freedoms.high) for side in (-1, 1)]
        if not (roomy := [each for each in self.coarse_models if all(map(each.holds, near))]):
            self.coarse_models.append(CoarseModel(freedoms, point))
        return (roomy or self.coarse_models)[-1]

    def _slopes_near(self, point: np.ndarray) -> np.ndarray:
        if self._slopes is None or np.abs(point - self._slopes[0]).max() > _SAME_SLOPES:
            self._slopes = point, self._coarse.slopes(point, self.replay)
        return self._slopes[1]

    def _descend(
        self,
        model: Model,
        point: np.ndarray,
        settled: float,
        steps: int = _STEPS,
        slopes: np.ndarray | None = None,
    ) -> Minimum:
        """The weights follow the residuals from step to step. `slopes`, if given, are held."""
        freedoms, radius = self.freedoms, REACH
        self._use(point)
        residuals = self.data.readings - model(point)
        while True:
            self._on_step()
            weighting = Weighting(self.data, residuals, self.rows)
            jacobian = self._slopes_near(point) if slopes is None else slopes
            linear = Linearised(point, residuals, jacobian, weighting, self.rows)
            low = np.maximum(point - REACH, freedoms.low)
            high = np.minimum(point + REACH, freedoms.high)
            found, steps = Minimum(linear, *linear.step(low, high)), steps - 1
            if found.predicted_fall < settled * len(point) or steps < 0:
                return found
            if self._blocked_by_box(found):
                self._coarse = self._centred(point)
                residuals = self.data.readings - model(point)
            elif moved := self._advance(model, found, radius):
                point, residuals, radius = moved
            else:
                return found

    def _blocked_by_box(self, found: Minimum) -> bool:
        """Whether most of what is left to gain lies beyond the coarse model's box."""
        inside = found.linear.step(self._coarse.low, self._coarse.high)[1]
        return inside < found.predicted_fall / 4 and self._plans < _PLANS

    def _advance(
        self, model: Model, found: Minimum, radius: float
    ) -> tuple[np.ndarray, np.ndarray, float] | None:
        """A better point within a trusted radius, its residuals, and the next radius."""
        linear, point = found.linear, found.linear.point
        # Within a standard deviation, a step that fails has met rounding, and a shorter one would.
        for _ in range(_TRIALS if found.predicted_fall > len(point) else 1):
            low = np.maximum(point - radius, self._coarse.low)
            high = np.minimum(point + radius, self._coarse.high)
            step, predicted_fall = linear.step(low, high)
            trial = np.clip(point + step, low, high)
            try:
                residuals = self.data.readings - model(trial)
            except CounterlightError:
                residuals = np.full_like(linear.residuals, np.nan)
            fall = linear.misfit - linear.squares(residuals)
            # χ² jumps where a pixel's phase wraps. Jumps lie across the slopes, not along them.
            along = linear.removed(residuals) if fall > -linear.misfit else fall
            if max(fall, along) > predicted_fall / 10:
                return trial, residuals, min(3 * radius, REACH)
            radius = np.abs(step).max() / 3
        return None
