"""The finer grids that a bench may try, once it has missed its tolerance."""

from math import log, log2

from counterlight.engine.run import Effort

WORTHWHILE = 0.2
"""A step of less `worth` than this has missed what limits the accuracy."""

_MOST_STEPS = 7
_LEAST_GROWTH = 1.3  # Sizes are rounded, so a step may seem to cost nothing.


def next_efforts(effort: Effort, error: float, tolerance: float, least: int = 1) -> list[Effort]:
    """A step overall, one in the media's pitch, and one in their slices. A wide miss takes more."""
    steps = max(least, int(log2(error / tolerance) / 1.5))
    return [
        effort._replace(**{name: taken + steps})
        for name, taken in effort._asdict().items()
        if taken + steps <= _MOST_STEPS
    ]


def worth(error: float, left: float, growth: float) -> float:
    """The power of the cost by which a step lowers the error, if its points grow by `growth`."""
    return log(error / left) / log(max(growth, _LEAST_GROWTH))
