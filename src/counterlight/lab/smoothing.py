"""Fits measured samples with the smooth polynomials that the planner needs."""

from typing import NamedTuple

import numpy as np
from numpy.polynomial.legendre import legvander

from counterlight.optics.arrays import contract


class Smoothed(NamedTuple):
    """Legendre coefficients, indexed by the degrees along (y, x), and the RMS that they miss."""

    coefficients: np.ndarray
    dropped: float


def smoothed(
    values: np.ndarray,
    weights: np.ndarray,
    y: np.ndarray,
    x: np.ndarray,
    degrees: tuple[int, ...],
    negligible: float,
) -> Smoothed:
    """The first of `degrees` that the last one improves on by a `negligible` RMS at most.

    `y` and `x` run from −1 to 1. Few samples limit the degree, which would ring between them.
    """
    rows, columns = (
        legvander(axis, min(degrees[-1], int(2 * len(axis) ** 0.5), len(axis) - 1))
        for axis in (y, x)
    )
    normal = contract("yx,ya,yc,xb,xd->abcd", weights, rows, rows, columns, columns)
    moments = rows.T @ (weights * values) @ columns

    def fitted(degree: int) -> Smoothed:
        some = slice(degree + 1)
        wanted = moments[some, some]
        matrix = normal[some, some, some, some].reshape(wanted.size, -1)
        found = np.linalg.solve(matrix, wanted.ravel()).reshape(wanted.shape)
        missed = rows[:, some] @ found @ columns[:, some].T - values
        return Smoothed(found, float(np.sqrt(np.average(missed**2, weights=weights))))

    best = fitted(degrees[-1])
    enough = np.hypot(best.dropped, negligible)
    return next((fit for fit in map(fitted, degrees[:-1]) if fit.dropped <= enough), best)
