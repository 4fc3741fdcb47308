"""Finds the settings at which the twin best explains a table, by Gauss–Newton steps."""

from collections.abc import Callable, Iterator
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from counterlight.analysis.fitting.freedoms import Freedoms
from counterlight.analysis.fitting.linear import Linearised
from counterlight.analysis.fitting.twin import REACH, Showing, Sketch
from counterlight.analysis.fitting.weighting import Weighting
from counterlight.analysis.measurements import Columns, Measurements
from counterlight.designs.setup import Setup, network_of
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
    """What is left to go."""
    promise: float
    """The fall in χ² that the step promises."""


class Search:
    """Descends on a sketch, and ends on the twin itself: the bench that its settings describe.

    `sketches` holds those that are compiled already, and gains any that the search has to make.
    """

    def __init__(
        self,
        freedoms: Freedoms,
        sketches: list[Sketch],
        data: Measurements,
        rows: np.ndarray,
        on_step: Callable[[], None],
    ) -> None:
        self.freedoms, self.sketches, self.data, self.rows = freedoms, sketches, data, rows
        self.showing = Showing(data, Columns.of(network_of(freedoms.settings)))
        self._on_step, self._plans = on_step, 0
        self._effort = 0
        self._setups = lru_cache(2)(
            lambda point, effort: Setup(freedoms.at(np.array(point)), effort=effort)
        )
        self._slopes: tuple[np.ndarray, np.ndarray] | None = None
        self._sketch = sketches[0]

    def setup(self, point: np.ndarray) -> Setup:
        return self._setups(tuple(point), self._effort)

    def run(self) -> tuple[Minimum, list[int]]:
        """The best minimum, and the settings whose sign is the other in one that is as good."""
        rough = self._descend(self._sketched, self.freedoms.first_point(), _ROUGHLY)
        # The grids that hold the tolerance here are kept, so that the misfit stays smooth.
        self._effort = Setup(self.freedoms.at(rough.linear.point)).effort
        best = self._polish(rough)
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
        """The readings of the very bench that a point's settings describe."""
        return self.showing.readings(self.setup(point))

    def _sketched(self, point: np.ndarray) -> np.ndarray:
        return self._sketch.readings(point, self.showing)

    def _polish(self, found: Minimum) -> Minimum:
        point = np.clip(found.linear.point + found.step, self._sketch.low, self._sketch.high)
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
        image, here = image.clip(self._sketch.low, self._sketch.high), self._sketched(point)
        if linear.squares(self._sketched(image) - here) > linear.squares_of(moves.sum(axis=0)) / 8:
            return None
        defect = self.data.readings - linear.residuals - here
        slopes = linear.slopes * np.where(image == point, 1, -1)
        found = self._descend(
            lambda each: self._sketched(each) + defect, image, _ROUGHLY, _EXACT_STEPS, slopes
        )
        excess = linear.squares(found.linear.residuals) - found.promise - linear.misfit
        back = (found.linear.point - (point + image) / 2) * (point - image)
        if (back > 0).any() or excess > _RIVAL + linear.squares(defect):
            return None
        return self._polish(found)

    def _use(self, point: np.ndarray) -> None:
        """Turn to a sketch that holds the point, and plan one if there is none."""
        holding = (each for each in (self._sketch, *self.sketches) if each.holds(point))
        self._sketch = next(holding, None) or self._centred(point)

    def _centred(self, point: np.ndarray) -> Sketch:
        """A sketch with room on every side of the point."""
        freedoms, self._plans = self.freedoms, self._plans + 1
        near = [np.clip(point + side * REACH / 8, freedoms.low, freedoms.high) for side in (-1, 1)]
        if not (roomy := [each for each in self.sketches if all(map(each.holds, near))]):
            self.sketches.append(Sketch(freedoms, point))
        return (roomy or self.sketches)[-1]

    def _slopes_near(self, point: np.ndarray) -> np.ndarray:
        if self._slopes is None or np.abs(point - self._slopes[0]).max() > _SAME_SLOPES:
            self._slopes = point, self._sketch.slopes(point, self.showing)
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
            if found.promise < settled * len(point) or steps < 0:
                return found
            if self._hemmed_in(found):
                self._sketch = self._centred(point)
                residuals = self.data.readings - model(point)
            elif moved := self._advance(model, found, radius):
                point, residuals, radius = moved
            else:
                return found

    def _hemmed_in(self, found: Minimum) -> bool:
        """Whether most of what is left to gain lies beyond the sketch's range."""
        inside = found.linear.step(self._sketch.low, self._sketch.high)[1]
        return inside < found.promise / 4 and self._plans < _PLANS

    def _advance(
        self, model: Model, found: Minimum, radius: float
    ) -> tuple[np.ndarray, np.ndarray, float] | None:
        """A better point within a trusted radius, its residuals, and the next radius."""
        linear, point = found.linear, found.linear.point
        # Within a standard deviation, a step that fails has met rounding, and a shorter one would.
        for _ in range(_TRIALS if found.promise > len(point) else 1):
            low = np.maximum(point - radius, self._sketch.low)
            high = np.minimum(point + radius, self._sketch.high)
            step, promise = linear.step(low, high)
            trial = np.clip(point + step, low, high)
            try:
                residuals = self.data.readings - model(trial)
            except CounterlightError:
                residuals = np.full_like(linear.residuals, np.nan)
            fall = linear.misfit - linear.squares(residuals)
            # χ² jumps where a pixel's phase wraps. Jumps lie across the slopes, not along them.
            along = linear.removed(residuals) if fall > -linear.misfit else fall
            if max(fall, along) > promise / 10:
                return trial, residuals, min(3 * radius, REACH)
            radius = np.abs(step).max() / 3
        return None
