"""What one training run measured, as a labelled data set."""

from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from scipy.special import log_softmax

from counterlight.learning.datasets import with_bias
from counterlight.learning.methods import Weights
from counterlight.learning.run import Run
from counterlight.learning.steps import Record
from counterlight.results import labelled

if TYPE_CHECKING:
    import xarray as xr

MAP_AXIS = np.linspace(0, 1, 31)
MAP_INPUTS = with_bias(np.stack(np.meshgrid(MAP_AXIS, MAP_AXIS), axis=-1).reshape(-1, 2))


class History(NamedTuple):
    """`validated` is z2 by [epoch, frame, output], and `maps` is z2 at `MAP_INPUTS` by epoch."""

    steps: Record
    final: Weights
    validated: np.ndarray
    maps: dict[int, np.ndarray]


def training_result(run: Run, history: History) -> "xr.Dataset":
    steps, final, validated, maps = history
    training, labels = run.settings.training, run.validation.labels
    z2 = validated[:, : len(labels)]
    chances = log_softmax(training.logit_gain * z2.astype(float), axis=-1)
    order, epochs = np.concatenate(run.orders), np.arange(len(z2))
    first, second = ("hidden", "input"), ("output", "hidden")
    variables: dict[str, Any] = {
        "accuracy": ("epoch", (z2.argmax(axis=-1) == labels).mean(axis=1)),
        "loss": ("epoch", -chances[:, np.arange(len(labels)), labels].mean(axis=1)),
        "updates": ("epoch", epochs * len(run.orders[0])),
        "exposures": ("epoch", epochs * training.training_points * run.method.exposures(run.bench)),
        "w1": (first, final[0]),
        "w2": (second, final[1]),
        "step_w1": (("step", *first), steps.weights[0]),
        "step_w2": (("step", *second), steps.weights[1]),
        "step_gradient1": (("step", *first), steps.gradients[0]),
        "step_gradient2": (("step", *second), steps.gradients[1]),
        "step_z2": (("step", "frame", "output"), steps.z2),
        "step_example": (("step", "frame"), order),
        "training_inputs": (("example", "input"), run.training.inputs),
        "training_labels": ("example", run.training.labels),
    }
    coords: dict[str, Any] = {"epoch": epochs}
    if maps:
        side = len(MAP_AXIS)
        regions = np.array([z2[: side**2] for z2 in maps.values()]).reshape(
            len(maps), side, side, -1
        )
        variables["map_z2"] = ("map_epoch", "x2", "x1", "output"), regions
        coords |= {"map_epoch": list(maps), "x1": MAP_AXIS, "x2": MAP_AXIS}
    return labelled("training", run.settings, variables, coords)
