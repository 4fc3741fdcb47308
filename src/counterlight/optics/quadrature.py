"""Gauss–Legendre rules: how many points an oscillating integrand needs, and where they go."""

from functools import cache
from math import log, pi

import numpy as np
from scipy.special import roots_legendre

from counterlight.optics.arrays import Scalar, Values, matmul, namespace, scan
from counterlight.optics.grid import Axis


def polynomial_degree(cycles: float, tolerance: float) -> float:
    """The degree that follows a wave of `cycles` periods across an interval, to `tolerance`.

    The wave's Legendre coefficients are Bessel functions, which die off past order π × cycles
    within a band that grows as the cube root. A rule of n points is exact to degree 2n − 1.
    """
    return pi * cycles + (3 * log(1 / tolerance)) ** (2 / 3) * (pi * cycles) ** (1 / 3) / 2 + 2


@cache
def _rule(count: int) -> tuple[np.ndarray, np.ndarray]:
    points, weights = roots_legendre(count)[:2]
    return points / 2, weights / 2


def gauss_points(low: Scalar, high: Scalar, count: int) -> tuple[Values, Values]:
    """Positions and weights across an interval, or across each of a column of intervals."""
    # Copies, because JAX remembers the precision in which it first saw an array.
    points, weights = map(np.copy, _rule(count))
    return (low + high) / 2 + (high - low) * points, (high - low) * weights


def pixel_points(axis: Axis, count: int) -> tuple[np.ndarray, np.ndarray]:
    """Positions and weights of `count` points across the lit part of each pixel."""
    points, weights = gauss_points(-axis.sample_width / 2, axis.sample_width / 2, count)
    return (axis.coordinates[:, None] + points).ravel(), np.tile(weights, axis.size)


def legendre(places: Values, count: int) -> Values:
    """P₀ … of the first `count` Legendre polynomials at `places`, along a new last axis."""
    xp = namespace(places)
    if xp is np:
        return np.polynomial.legendre.legvander(places, count - 1)

    def step(last_two: tuple[Values, Values], n: Values) -> tuple[tuple[Values, Values], Values]:
        previous, current = last_two
        return (current, ((2 * n + 1) * places * current - n * previous) / (n + 1)), current

    start = xp.zeros_like(places), xp.ones_like(places)
    return xp.moveaxis(scan(step, start, xp.arange(count, dtype=places.dtype), False, xp)[1], 0, -1)


def interpolation(low: float, high: float, count: int, positions: Values) -> Values:
    """The matrix from values at an interval's Gauss points to their polynomial at `positions`."""
    points, weights = _rule(count)
    analysis = legendre(2 * points, count).T * weights * (2 * np.arange(count) + 1)[:, None]
    return matmul(legendre((2 * positions - low - high) / (high - low), count), analysis)
