"""How far two benches with all but equal settings differ, because each calibrates itself.

A piston makes some of an SLM's pixels wrap, and on an imperfect panel each wrap changes a weight by
a step. A bench and its twin never have quite the same pistons, so some of their weights differ.
That error is the same in every matrix, and so the scatter between matrices cannot show it.
"""

from contextlib import suppress

import numpy as np

from counterlight.analysis.fitting.linear import Linearised
from counterlight.analysis.fitting.search import Search
from counterlight.errors import CounterlightError

_FEWEST, _MOST = 2, 8
_NEGLIGIBLE = 0.002
"""A share of the misfit. If the first jumps are smaller, no more are tried."""

_FURTHEST = 0.03
"""So near the minimum, in the freedoms' coordinates, readings are linear but for jumps."""


def calibration_jumps(
    search: Search, linear: Linearised, covariance: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """What other benches that fit as well would read, less what the slopes predict of them.

    The benches are drawn from `covariance`. The result is indexed [bench, row, reading].
    """
    freedoms, twin = search.freedoms, search.data.readings - linear.residuals
    jumps: list[np.ndarray] = []
    for step in rng.multivariate_normal(0 * linear.point, covariance, _MOST, check_valid="ignore"):
        step = np.clip(step, -_FURTHEST, _FURTHEST)
        point = np.clip(linear.point + step, freedoms.low, freedoms.high)
        with suppress(CounterlightError):
            jumps.append(search.exact(point) - twin - linear.slopes @ (point - linear.point))
        if len(jumps) == _FEWEST and max(map(linear.squares, jumps)) < _NEGLIGIBLE * linear.misfit:
            break
    return np.array(jumps or [0 * twin])
