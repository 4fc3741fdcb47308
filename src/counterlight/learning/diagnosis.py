"""Whether a run learned, and if not, what a physicist would look at first."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np

from counterlight.bench.bench import Bench
from counterlight.learning.datasets import TASKS
from counterlight.learning.run import Run
from counterlight.learning.trained import weights_of
from counterlight.notes import listed
from counterlight.optics.arrays import cast, relative_error

if TYPE_CHECKING:
    import xarray as xr

LEARNED, STALLED, DIVERGED = "learned", "stalled", "diverged"

SOLVED = 0.9
"""The least accuracy of a run that has learned one of the drawn tasks, whose classes lie apart."""

_FRAMES = 40
_DARK = 0.03
"""A neuron is dark if its reading stays under this. Unabsorbed, z = 1 would read 1."""

_LINEAR = 0.12
"""A neuron is all but linear if a straight line misses its readings by less than this share."""


def verdict(run: Run, result: "xr.Dataset") -> tuple[str, str]:
    """A run's status, and its diagnosis. That is empty if it learned.

    Nobody knows how well real data can be learned, so there a run has stalled if it is within two
    standard errors of always naming the commonest class. A run has diverged if its numbers are not
    finite, or if it lost most of what it had learned while its loss more than doubled.
    """
    accuracy, loss, labels = result.accuracy.values, result.loss.values, run.validation.labels
    if not np.isfinite([loss[-1], *map(np.sum, weights_of(result))]).all():
        return DIVERGED, "Training diverged: the loss is not finite. Lower training.learning_rate."
    guess = np.bincount(labels).max() / len(labels)
    drawn = run.settings.training.dataset in TASKS
    mark = SOLVED if drawn else guess + 2 * np.sqrt(guess * (1 - guess) / len(labels))
    best = accuracy.argmax()
    if (
        accuracy[best] >= mark
        and accuracy[-1] < (accuracy[best] + guess) / 2
        and loss[-1] > 2 * loss[best]
    ):
        return DIVERGED, (
            f"Training diverged: accuracy fell from {accuracy[best]:.1%} at epoch {best} to "
            f"{accuracy[-1]:.1%}. Lower training.learning_rate, or raise training.decay."
        )
    if accuracy[-1] >= mark:
        return LEARNED, ""
    lead = f"Training stalled at {accuracy[-1]:.1%}, where guessing one class gives {guess:.1%}."
    causes = [*_of_the_learning(run, result), *_of_the_neurons(run, result)]
    unknown = "No cause stands out. Try more training.epochs, or tune laser.drive with a sweep."
    return STALLED, " ".join([lead, *(causes or [unknown])])


def _of_the_learning(run: Run, result: "xr.Dataset") -> Iterator[str]:
    settings, loss, weights = run.settings, result.loss.values, weights_of(result)
    if settings.probe.blocked and settings.training.gradient == "optical":
        yield "The probe is blocked, so no error goes back through the optics."
    if loss[-1] < 0.9 * loss[len(loss) * 2 // 3 - 1 :][0] and loss[-1] <= 1.05 * loss.min():
        yield "The loss is still falling, so raise training.epochs."
    if len(np.unique(result.predictions)) == 1:
        yield "It names one class for every example."
    for layer, each in enumerate(weights, 1):
        if (clipped := np.mean(abs(each) > 0.99)) > 0.5:
            yield (
                f"{clipped:.0%} of layer {layer}'s weights are at the end of their range, so lower "
                "training.learning_rate, or raise training.logit_gain."
            )


def _of_the_neurons(run: Run, result: "xr.Dataset") -> Iterator[str]:
    """From the last weights, with no noise. These frames are no part of the training."""
    if not (isinstance(run.bench, Bench) and run.bench.has_matrix_layers):
        return
    weights, inputs = cast((weights_of(result), run.validation.inputs[:_FRAMES]), run.bench.dtype)
    quiet = run.bench.silence(len(inputs))
    forward = run.bench.with_ideal_sensors().showing(weights, quiet).forward(inputs, quiet)
    for layer, after in enumerate(map(np.asarray, forward.activations), 1):
        sums, inputs = inputs @ weights[layer - 1].T, after
        dark = abs(after).max(axis=0) < _DARK
        if dark.any():
            yield (
                f"In hidden layer {layer}, {_neurons(dark)} never lit, as the medium absorbs all "
                "of that light. Raise the laser's drive, or lower the optical depth."
            )
        line = sums * (sums * after).sum(axis=0) / np.maximum((sums**2).sum(axis=0), 1e-12)
        if not dark.all() and relative_error(line, after) < _LINEAR:
            yield (
                f"Hidden layer {layer} is nearly linear, as its medium is bleached or too thin. "
                "Lower the laser's drive, or raise the optical depth."
            )
    if run.settings.training.first_layer == "random" and not run.settings.training.start:
        yield 'A random start often stalls, so set training.first_layer = "balanced".'


def _neurons(chosen: np.ndarray) -> str:
    numbers = listed(np.flatnonzero(chosen) + 1)
    return f"neurons {numbers} are" if chosen.sum() > 1 else f"neuron {numbers} is"
