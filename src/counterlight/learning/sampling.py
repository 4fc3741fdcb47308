"""The sampling error of a bench on the weights that a run has arrived at."""

from typing import NamedTuple

import numpy as np

from counterlight.bench.apparatus import Apparatus, Weights
from counterlight.bench.gauge import Trial
from counterlight.learning.run import Run
from counterlight.notes import note

_FRAMES, _MOST_TRIALS = 6, 10


class InUse(NamedTuple):
    """The largest error of any reading, and the trials on which finer grids should be judged."""

    error: float
    trials: list[Trial]


def error_in_use(run: Run, weights: Weights) -> InUse:
    """The error for held-out inputs. It is NaN if it cannot be measured.

    A few frames can be out by a factor of three, so a miss is measured again on ten times as many
    before a whole run is repeated for it. Those send the probe only if its own readings missed.
    """
    gauge = run.bench.gauge
    if gauge is None or not all(np.isfinite(each).all() for each in weights):
        return InUse(np.nan, [])
    trials = _trials(run, weights, 1)
    errors = gauge.errors(trials)
    if missed := {name for name, error in errors.items() if error > gauge.tolerance}:
        many = _trials(run, weights, _MOST_TRIALS)
        unprobed = [trial._replace(errors=None) for trial in many]
        if missed <= run.bench.quiet_readings(*unprobed[0]).keys():
            trials = many = unprobed
        errors |= gauge.errors(many)
    return InUse(float(np.max(list(errors.values()))), trials)


def bench_to_repeat_on(run: Run, found: InUse) -> Apparatus | None:
    """A finer bench, if the run's own has missed its tolerance and can be made again."""
    gauge = run.bench.gauge
    if gauge is None or not found.error > gauge.tolerance:
        return None
    if gauge.was_made_for(run.bench):
        return gauge.finer(found.trials, found.error)
    note(
        f"The sampling error is {found.error:.2%}, past sampling.tolerance. This bench was changed "
        "after it was set up, so it cannot refine itself. Set it up with a higher `effort`."
    )
    return None


def _trials(run: Run, weights: Weights, count: int) -> list[Trial]:
    inputs, shape = run.validation.inputs, (count, _FRAMES)
    inputs = inputs[np.linspace(0, len(inputs) - 1, count * _FRAMES).astype(int).reshape(shape)]
    errors = np.random.default_rng(0).uniform(-1, 1, (*shape, run.bench.layers[-1]))
    return [Trial(weights, *frames) for frames in zip(inputs, errors, strict=True)]
