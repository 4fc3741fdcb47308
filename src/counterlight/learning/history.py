"""What one training run measured, as a labelled data set."""

from math import ceil
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from counterlight.bench.apparatus import Weights
from counterlight.learning.datasets import class_names, with_bias
from counterlight.learning.losses import LOSSES, Loss
from counterlight.learning.run import Run
from counterlight.learning.steps import Record
from counterlight.results import labelled

if TYPE_CHECKING:
    import xarray as xr

MAP_AXIS = np.linspace(0, 1, 31)
MAP_INPUTS = with_bias(np.stack(np.meshgrid(MAP_AXIS, MAP_AXIS), axis=-1).reshape(-1, 2))

_RECORDED_WEIGHTS = 500_000
_RECORDED_INPUTS = 1_000_000


class History(NamedTuple):
    """`validated` is by [epoch, frame, output], and `maps` holds the outputs at `MAP_INPUTS`."""

    steps: Record
    final: Weights
    validated: np.ndarray
    maps: dict[int, np.ndarray]


def recorded_steps(run: Run) -> np.ndarray:
    """Every step of a small network, and evenly spaced ones where all would fill the memory."""
    steps = run.steps * (run.settings.training.epochs or 0)
    size = sum(each.size for each in run.weights)
    return np.arange(0, steps, 1 if size < 200 else ceil(steps * size / _RECORDED_WEIGHTS))


def scores(run: Run, outputs: np.ndarray, loss: Loss | None = None) -> tuple[float, float]:
    """The accuracy and the loss of the outputs for the validation set."""
    training, labels = run.settings.training, run.validation.labels
    logits, targets = training.logit_gain * outputs.astype(float), np.eye(outputs.shape[-1])[labels]
    lost = np.mean(np.asarray((loss or LOSSES[training.loss])(logits, targets)))
    return float((outputs.argmax(axis=-1) == labels).mean()), float(lost)


def training_result(run: Run, history: History, loss: Loss | None = None) -> "xr.Dataset":
    steps, final, validated, maps = history
    training, labels = run.settings.training, run.validation.labels
    outputs, z = validated[:, : len(labels)], f"z{len(final)}"
    accuracies, losses = zip(*(scores(run, each, loss) for each in outputs), strict=True)
    kept, epochs = recorded_steps(run), np.arange(len(outputs))
    samples = epochs * run.steps * training.batch_size
    variables: dict[str, Any] = {
        "accuracy": ("epoch", list(accuracies)),
        "loss": ("epoch", list(losses)),
        "updates": ("epoch", epochs * run.steps),
        "exposures": ("epoch", samples * run.method.exposures(run.bench)),
        f"step_{z}": (("step", "frame", "output"), steps.outputs),
        "step_example": (("step", "frame"), np.concatenate(run.orders)[kept]),
        "step_number": ("step", kept),
        "training_labels": ("example", run.training.labels),
        "validation_labels": ("held_out", labels),
        "predictions": ("held_out", outputs[-1].argmax(axis=-1)),
        "class_name": ("output", np.array(class_names(run.settings), object)),
    }
    if run.training.inputs.size <= _RECORDED_INPUTS:
        variables["training_inputs"] = ("example", "input"), run.training.inputs
    for place, axes in enumerate(run.bench.axes):
        variables[f"w{place + 1}"] = tuple(axes), final[place]
        variables[f"step_w{place + 1}"] = ("step", *axes), steps.weights[place]
        variables[f"step_gradient{place + 1}"] = ("step", *axes), steps.gradients[place]
    coords: dict[str, Any] = {"epoch": epochs}
    if maps:
        side = len(MAP_AXIS)
        regions = np.array([each[: side**2].reshape(side, side, -1) for each in maps.values()])
        variables[f"map_{z}"] = ("map_epoch", "x2", "x1", "output"), regions
        coords |= {"map_epoch": list(maps), "x1": MAP_AXIS, "x2": MAP_AXIS}
    return labelled("training", run.settings, variables, coords)
