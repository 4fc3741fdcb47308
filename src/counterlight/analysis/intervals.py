"""95% intervals over seeds. Every function works along the last axis, and leaves NaN out."""

from typing import NamedTuple

import numpy as np
from jaxtyping import Float
from scipy.special import bdtr, betaincinv, stdtrit

_TAIL = 0.025

FEWEST_TO_COMPARE = 5
"""With fewer pairs, two accuracies often differ by the same step each time, by chance."""

type Samples = Float[np.ndarray, "... seed"]


class Interval(NamedTuple):
    """The ends are NaN where there are too few values to tell."""

    mean: Float[np.ndarray, "..."]
    low: Float[np.ndarray, "..."]
    high: Float[np.ndarray, "..."]


def mean_interval(values: Samples, tail: float = _TAIL) -> Interval:
    """Student's interval, which misses on each side with the probability `tail`."""
    count, mean, scatter = _moments(values)
    with np.errstate(invalid="ignore", divide="ignore"):
        half = stdtrit(count - 1, 1 - tail) * np.sqrt(scatter / (count * (count - 1)))
    return Interval(mean, mean - half, mean + half)


def accuracy_interval(accuracies: Samples, chance: float | np.ndarray = 0.5) -> Interval:
    """An interval for the mean accuracy, which allows for stalls that these seeds did not show.

    Ten seeds miss a 10% rate of stalls a third of the time, and Student's interval is then far too
    narrow. This is the Bayesian bootstrap with half a run more at `chance` and half a run more at
    100%, as a beta distribution of the same mean and variance. For runs that end only at those two
    values, it is Jeffreys' interval.
    """
    count, mean, scatter = _moments(accuracies)
    floor = np.fmin(chance, np.fmin.reduce(accuracies, axis=-1))
    share, scatter = (mean - floor) / (1 - floor), scatter / (1 - floor) ** 2
    centre = (count * share + 0.5) / (count + 1)
    square = (scatter + count * share**2 + 0.5) / (count + 1)
    strength = centre * (1 - centre) * (count + 2) / (square - centre**2) - 1
    low, high = (
        floor + (1 - floor) * betaincinv(strength * centre, strength * (1 - centre), level)
        for level in (_TAIL, 1 - _TAIL)
    )
    return Interval(mean, np.minimum(low, mean), np.maximum(high, mean))


def paired_difference(first: Samples, second: Samples, comparisons: int = 1) -> Interval:
    """The mean of first − second, seed by seed, so that what a seed does to both cancels.

    The interval is Student's, widened so that so many `comparisons` all hold at once (Bonferroni).
    """
    mean, *ends = mean_interval(differences := first - second, _TAIL / max(comparisons, 1))
    enough = np.isfinite(differences).sum(axis=-1) >= FEWEST_TO_COMPARE
    return Interval(mean, *(np.where(enough, end, np.nan) for end in ends))


def median_interval(values: Float[np.ndarray, " trial"]) -> tuple[float, float]:
    """The closest pair of ranks that holds the median at least 95% of the time. It needs six."""
    ordered = np.sort(values)
    outside = int((bdtr(np.arange(len(ordered)), len(ordered), 0.5) <= _TAIL).sum())
    return (ordered[outside - 1], ordered[-outside]) if outside else (np.nan, np.nan)


def _moments(values: Samples) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """How many values there are, their mean, and the sum of their squared deviations."""
    count = np.isfinite(values).sum(axis=-1)
    mean = np.nansum(values, axis=-1) / np.where(count > 0, count, np.nan)
    return count, mean, np.nansum((values - mean[..., None]) ** 2, axis=-1)
