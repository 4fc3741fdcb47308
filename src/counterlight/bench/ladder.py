"""The finer grids that a bench may try, once it has missed its tolerance."""

from math import log, log2
from operator import add

from counterlight.engine.run import Effort

WORTHWHILE = 0.2
"""A step of less `worth` than this has missed what limits the accuracy."""

_MOST_STEPS = 7
_LEAST_GROWTH = 1.3  # Sizes are rounded, so a step may seem to cost nothing.


def next_efforts(effort: Effort, error: float, tolerance: float, least: int = 1) -> list[Effort]:
    """A step overall, then each that acts on the media alone. A wide miss takes more."""
    steps = max(least, int(log2(error / tolerance) / 1.5))
    return _possible(effort, [{name: steps} for name in Effort._fields])


def longer_efforts(effort: Effort, error: float, tolerance: float) -> list[Effort]:
    """For when no single step helps, as when two errors were cancelling in part."""
    pairs = [{"pitch": 1, "slices": 1}, {"pitch": 1, "window": 1}]
    return next_efforts(effort, error, tolerance, least=2) + _possible(effort, pairs)


def _possible(effort: Effort, moves: list[dict[str, int]]) -> list[Effort]:
    moved = (Effort(*map(add, effort, Effort(**move), strict=True)) for move in moves)
    return [each for each in moved if max(each) <= _MOST_STEPS]


def worth(error: float, left: float, growth: float) -> float:
    """The power of the cost by which a step lowers the error, if its points grow by `growth`."""
    return log(error / left) / log(max(growth, _LEAST_GROWTH))
