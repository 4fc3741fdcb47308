"""Measures the spatial frequencies that a smooth transmission holds across an interval."""

from collections.abc import Callable
from math import inf

import numpy as np
from scipy.fft import dct

from counterlight.optics.quadrature import polynomial_degree

_FEWEST_POINTS, _MOST_POINTS = 128, 16384


def measured_band(
    lines: Callable[[np.ndarray], np.ndarray], low: float, high: float, tolerance: float
) -> float:
    """The frequency, in cycles per metre, that holds all but `tolerance` of a function's RMS.

    The slope of a phase is not enough: a grating exp(iβ sin Kx) has orders well past βK. So the
    function is expanded in Chebyshev polynomials, whose uneven points cannot alias a grating, and
    the degree that it needs is turned back into a frequency.

    Args:
        lines: Gives the function on several lines, of shape (lines, positions).
        low, high: The interval, in metres.

    Returns:
        The frequency, which is infinite if the function jumps or is too fine to follow.
    """
    count = _FEWEST_POINTS
    while count <= _MOST_POINTS:
        places = np.cos(np.pi * (np.arange(count) + 0.5) / count)
        values = np.atleast_2d(lines((low + high) / 2 + (high - low) / 2 * places))
        values = _filled(values)
        powers = (np.abs(np.asarray(dct(values, norm="ortho"))) ** 2).sum(axis=0)
        tails = np.cumsum(powers[::-1])[::-1]
        degree = int((tails > tolerance**2 * tails[0]).sum())
        if degree <= 0.7 * count:
            cycles = np.geomspace(1e-4, count, 400)
            # A wave needs spare degrees for the interval's ends, but not if it has faded by then.
            at_ends = np.abs(values[:, [0, -1]]).max() / (np.abs(values).max() or 1)
            spare = tolerance / max(at_ends, tolerance)
            degrees = [polynomial_degree(each, spare) for each in cycles]
            # The tenth more allows for faint orders, whose coefficients end sooner.
            return 1.1 * float(np.interp(degree, degrees, cycles, left=0)) / (high - low)
        count *= 2
    return inf


def _filled(lines: np.ndarray) -> np.ndarray:
    """Lines on which a plate is partly unknown say nothing of its band, and become zero."""
    return np.where(np.isfinite(lines).all(axis=1, keepdims=True), lines, 0)
