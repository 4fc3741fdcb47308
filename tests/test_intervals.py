"""Intervals over seeds hold what they claim to, on data whose true mean is known."""

import numpy as np
import pytest
from scipy import stats

from counterlight.analysis.intervals import (
    accuracy_interval,
    mean_interval,
    median_interval,
    paired_difference,
)

TRIALS = 4000


def with_stalls(rng, share, seeds, stalled):
    """Accuracies on 200 points, and their true mean. A stall ends anywhere in `stalled`."""
    shape = TRIALS, seeds
    rates = np.where(rng.random(shape) < share, rng.uniform(*stalled, shape), 0.99)
    return rng.binomial(200, rates) / 200, share * np.mean(stalled) + (1 - share) * 0.99


def coverage(interval, truth):
    return np.mean((interval.low <= truth) & (truth <= interval.high))


@pytest.mark.parametrize("stalled", [(0.5, 0.55), (0.5, 0.9)])
@pytest.mark.parametrize(("share", "seeds"), [(0.1, 20), (0.1, 64), (0.2, 8), (0.3, 20), (0.5, 5)])
def test_the_mean_accuracy_is_covered_in_spite_of_stalls(share, seeds, stalled):
    runs, truth = with_stalls(np.random.default_rng(7), share, seeds, stalled)
    assert 0.92 <= coverage(accuracy_interval(runs), truth) <= 0.98


def test_students_interval_would_miss_rare_stalls():
    runs, truth = with_stalls(np.random.default_rng(8), 0.1, 8, (0.5, 0.55))
    assert (
        coverage(mean_interval(runs), truth)
        < 0.65
        < 0.92
        < coverage(accuracy_interval(runs), truth)
    )


def test_runs_that_end_at_chance_or_at_one_give_jeffreys_interval():
    found = accuracy_interval(np.array([1, 1, 0.1, np.nan, 1, 0.1, 1, 1]), chance=0.1)
    np.testing.assert_allclose(found[1:], 0.1 + 0.9 * np.array(stats.beta(5.5, 2.5).interval(0.95)))


def test_other_means_get_students_interval_and_one_seed_gets_none():
    values = np.array([[3.0, 4.5, np.nan, 2.0], [np.nan, 1.0, np.nan, np.nan]])
    mean, low, high = mean_interval(values)
    expected = stats.ttest_1samp([3.0, 4.5, 2.0], 0).confidence_interval()
    np.testing.assert_allclose([low[0], high[0]], expected)
    assert mean[1] == 1 and np.isnan(low[1])


def test_pairs_resolve_what_seeds_would_hide_and_rarely_claim_what_is_not_there():
    rng = np.random.default_rng(9)
    luck = rng.normal(0, 0.1, (TRIALS, 8))
    first, second = luck + rng.normal(0, 0.01, (2, TRIALS, 8))
    assert np.mean(paired_difference(first + 0.03, second).low > 0) > 0.99
    assert np.isnan(paired_difference(first[0, :4] + 1, second[0, :4]).low)
    same = paired_difference(
        with_stalls(rng, 0.2, 8, (0.5, 0.9))[0], with_stalls(rng, 0.2, 8, (0.5, 0.9))[0]
    )
    assert coverage(same, 0) > 0.93


def test_the_median_of_fifteen_is_covered():
    ends = np.array(
        [median_interval(row) for row in np.random.default_rng(10).exponential(size=(2000, 15))]
    )
    assert 0.95 <= np.mean((ends[:, 0] < np.log(2)) & (np.log(2) < ends[:, 1])) <= 0.98
