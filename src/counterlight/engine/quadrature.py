"""Gauss–Legendre rules: how many points an oscillating integrand needs, and where they go."""

from functools import cache
from math import log, pi

import numpy as np
from scipy.special import roots_legendre

from counterlight.optics.arrays import Scalar, Values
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
    """Positions and weights across an interval."""
    points, weights = _rule(count)
    return (low + high) / 2 + (high - low) * points, (high - low) * weights


def pixel_points(axis: Axis, count: int) -> tuple[np.ndarray, np.ndarray]:
    """Positions and weights of `count` points across the lit part of each pixel."""
    points, weights = gauss_points(-axis.sample_width / 2, axis.sample_width / 2, count)
    return (axis.coordinates[:, None] + points).ravel(), np.tile(weights, axis.size)


def interpolation(low: float, high: float, count: int, positions: np.ndarray) -> np.ndarray:
    """The matrix from values at an interval's Gauss points to their polynomial at `positions`."""
    points, weights = _rule(count)
    legendre = np.polynomial.legendre.legvander
    analysis = legendre(2 * points, count - 1).T * weights * (2 * np.arange(count) + 1)[:, None]
    return legendre((2 * positions - low - high) / (high - low), count - 1) @ analysis
