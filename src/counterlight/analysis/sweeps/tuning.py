"""Tunes a setting at each combination of a sweep, on seeds that the sweep does not report."""

from collections.abc import Callable, Generator, Iterable, Mapping, Sequence
from contextlib import suppress
from itertools import islice
from math import inf
from typing import Any

import numpy as np

from counterlight.analysis.sweeps.measuring import check_points
from counterlight.analysis.sweeps.outcomes import Outcome
from counterlight.analysis.sweeps.points import SCORES, Point, SweepGrid
from counterlight.errors import SettingsError
from counterlight.learning.run import resolved
from counterlight.settings.model import Settings
from counterlight.settings.units import SI

SEEDS = 3
"""Each value is tried on so many."""

_FIRST_SEED = 1_000_000_000
_STEP, _FURTHEST = 3.0, 6
"""Values are tried a factor `_STEP` apart, up to `_FURTHEST` steps from the experiment's own."""

_TOLERANCE, _LOOSER, _LOOSEST = "sampling.tolerance", 5, 0.1
"""Trials only rank values, and those far from the best would need the finest grids."""

Score = tuple[float, float]
"""The mean of the measure, and for ties, minus the mean loss."""

_FAILED: Score = -inf, -inf

type Search[Found] = Generator[list[Point], list[Outcome], Found]
"""Yields the points that it needs next, and is sent what they gave."""


def tuning_seeds(reported: Iterable[int]) -> list[int]:
    """The same whatever the number of `reported` seeds, so that a sweep can be extended."""
    taken = set(reported)
    return list(islice((s for s in range(_FIRST_SEED, 2**32) if s not in taken), SEEDS))


def tuned_values(
    grid: SweepGrid, measure: Callable[[list[Point]], list[Outcome]]
) -> list[dict[str, Any]]:
    """For each combination, the best value of each of the grid's tuned keys, as files write it.

    The searches go in step, so that each round of trials can fill every core.
    """
    searches = {n: _each_key(grid, chosen) for n, chosen in enumerate(grid.combinations)}
    found: dict[int, dict[str, Any]] = {}
    wanted = {n: next(search) for n, search in searches.items()}
    while wanted:
        outcomes = iter(measure([point for points in wanted.values() for point in points]))
        for n, points in list(wanted.items()):
            try:
                wanted[n] = searches[n].send(list(islice(outcomes, len(points))))
            except StopIteration as end:
                found[n] = end.value
                del wanted[n]
    return [found[n] for n in searches]


def _each_key(grid: SweepGrid, chosen: Mapping[str, Any]) -> Search[dict[str, Any]]:
    """One key after another, each with those before it at their best."""
    tuned: dict[str, Any] = {}
    for key, values in grid.tuned.items():
        trials = _Trials(grid, {**chosen, **tuned}, key)
        check_points(grid.points_at(trials.chosen, trials.seeds[:1]), grid.measure)
        tuned[key] = yield from (trials.best_of(values) if values else trials.climb())
    return tuned


class _Trials:
    """The scores of one key's values, with every other setting as it is `chosen`."""

    def __init__(self, grid: SweepGrid, chosen: Mapping[str, Any], key: str) -> None:
        tolerance = min(_LOOSER * grid.settings_at(chosen)[_TOLERANCE], _LOOSEST)
        self.grid, self.chosen, self.key = grid, {**chosen, _TOLERANCE: tolerance}, key
        self.seeds = tuning_seeds(grid.seeds)
        self.scores: dict[Any, Score] = {}

    def best_of(self, values: Sequence[Any]) -> Search[Any]:
        """The first of those that score highest. One that the bench cannot take scores least."""
        points: dict[Any, list[Point]] = {}
        for value in (value for value in values if value not in self.scores):
            self.scores[value] = _FAILED
            with suppress(SettingsError):
                found = self.grid.points_at({**self.chosen, self.key: value}, self.seeds)
                check_points(found[:1], self.grid.measure)
                points[value] = found
        outcomes = yield [point for each in points.values() for point in each]
        for place, value in enumerate(points):
            self.scores[value] = self._score(outcomes[place * SEEDS : (place + 1) * SEEDS])
        return max(values, key=self.scores.__getitem__)

    def climb(self) -> Search[Any]:
        """Widen a ladder round the experiment's value until its best is inside, then refine."""
        settings = self.grid.settings_at(self.chosen)
        start, unit = _starting_value(settings, self.key), SI.get(settings.known.unit(self.key))

        def value(steps: float) -> Any:
            number = float(f"{start * _STEP**steps:.3g}") if steps else start
            number = round(number) if isinstance(start, int) else number
            return f"{number!r} {unit}" if settings.known.unit(self.key) else number

        def best(rungs: Sequence[float]) -> Search[float]:
            values = list(map(value, rungs := sorted(rungs, key=abs)))
            return rungs[values.index((yield from self.best_of(values)))]

        low, high = -2, 1  # A shallower cell, or a narrower slit, wants less light.
        while (peak := (yield from best(range(low, high + 1)))) in (low, high) and abs(
            peak
        ) < _FURTHEST:
            low, high = low - (peak == low), high + (peak == high)
        return value((yield from best([peak, peak - 0.5, peak + 0.5])))

    def _score(self, outcomes: Sequence[Outcome]) -> Score:
        if any(outcome.error for outcome in outcomes):
            return _FAILED

        def mean(name: str) -> float:
            found = [each.variables[name][1] for each in outcomes if name in each.variables]
            return round(float(np.mean(found)), 9) if found else 0.0

        return mean(SCORES[self.grid.measure]), -mean("loss")


def _starting_value(settings: Settings, key: str) -> float:
    """The experiment's own value, from which a search goes up and down by factors."""
    if settings[key] is None and key.startswith("training."):
        settings = resolved(settings)
    if not settings[key] or settings.known.unit(key) == "degC":
        raise SettingsError(
            f"tune = {key}: factors of the experiment's value, {settings[key]}, would not find the "
            f"best. Give the values to try, as in {key}=V1,V2,… or {key}=START:STOP:COUNT."
        )
    return settings[key]
