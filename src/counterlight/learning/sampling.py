"""The sampling error of a bench on the weights that a run has arrived at."""

import numpy as np

from counterlight.bench.apparatus import Apparatus, Weights
from counterlight.bench.gauge import Trial
from counterlight.learning.run import Run
from counterlight.notes import note

_FRAMES = 6


def error_in_use(run: Run, weights: Weights) -> float:
    """The largest error of any reading, for held-out inputs. It is NaN if it cannot be measured."""
    if run.bench.gauge is None or not all(np.isfinite(each).all() for each in weights):
        return np.nan
    return run.bench.gauge.error(_trials(run, weights))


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


def _trials(run: Run, weights: Weights) -> list[Trial]:
    inputs = run.validation.inputs
    inputs = inputs[np.linspace(0, len(inputs) - 1, _FRAMES).astype(int)]
    errors = np.random.default_rng(0).uniform(-1, 1, (_FRAMES, run.bench.layers[-1]))
    return [Trial(weights, inputs, errors)]
