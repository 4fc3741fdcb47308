"""The sampling error of a bench on the weights that a run has arrived at."""

import numpy as np

from counterlight.bench.apparatus import Apparatus, Weights
from counterlight.bench.gauge import Trial
from counterlight.learning.run import Run
from counterlight.notes import note

_FRAMES, _MOST_TRIALS = 6, 10


def error_in_use(run: Run, weights: Weights) -> float:
    """The largest error of any reading, for held-out inputs. It is NaN if it cannot be measured.

    A few frames can be out by a factor of three, so a miss is measured again on ten times as many
    before a whole run is repeated for it.
    """
    if run.bench.gauge is None or not all(np.isfinite(each).all() for each in weights):
        return np.nan
    gauge = run.bench.gauge
    error = gauge.error(_trials(run, weights))
    return gauge.error(_trials(run, weights, _MOST_TRIALS)) if error > gauge.tolerance else error


def bench_to_repeat_on(run: Run, weights: Weights, error: float) -> Apparatus | None:
    """A finer bench, if the run's own has missed its tolerance and can be made again."""
    gauge = run.bench.gauge
    if gauge is None or not error > gauge.tolerance:
        return None
    if gauge.was_made_for(run.bench):
        return gauge.finer(_trials(run, weights), error)
    note(
        f"The sampling error is {error:.2%}, past sampling.tolerance. This bench was changed after "
        "it was set up, so it cannot refine itself. Set it up with a higher `effort`."
    )
    return None


def _trials(run: Run, weights: Weights, count: int = 1) -> list[Trial]:
    inputs, shape = run.validation.inputs, (count, _FRAMES)
    inputs = inputs[np.linspace(0, len(inputs) - 1, count * _FRAMES).astype(int).reshape(shape)]
    errors = np.random.default_rng(0).uniform(-1, 1, (*shape, run.bench.layers[-1]))
    return [Trial(weights, *frames) for frames in zip(inputs, errors, strict=True)]
