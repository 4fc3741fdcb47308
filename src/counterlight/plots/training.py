"""The picture of one training run."""

from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from counterlight.plots.style import BLUE, GREY, literal, styled
from counterlight.results import settings_of
from counterlight.settings.data import BUILT_IN

if TYPE_CHECKING:
    import xarray as xr

_REGIONS = ("#DCD3F0", "#FDE3B8")
_LABELLED_CLASSES = 16
_LOSSES = {"cross-entropy": "cross-entropy", "mse": "squared error"}
CLASSES = ((BLUE, "o"), ("#C77700", "^"))


def task_title(task: str) -> str:
    if task not in BUILT_IN:
        return literal(Path(task).name)
    return "XOR" if task == "xor" else task.capitalize()


def draw_regions(axes: Axes, result: "xr.Dataset", z2: "xr.DataArray", size: float = 8) -> None:
    """The bench's decisions over the unit square, from a map of z2, under the training points."""
    margin = (z2[..., 1] - z2[..., 0]).values
    axes.contourf(result.x1, result.x2, margin, [-np.inf, 0, np.inf], colors=_REGIONS)
    for label, (colour, marker) in enumerate(CLASSES):
        points = result.training_inputs.values[result.training_labels.values == label]
        axes.scatter(
            points[:, 0],
            points[:, 1],
            size,
            colour,
            marker=marker,
            linewidths=0,
            label=f"Class {label}",
        )
    axes.set(xlim=(0, 1), ylim=(0, 1), aspect="equal", xlabel="x₁", ylabel="x₂")
    axes.set(xticks=[0, 0.5, 1], yticks=[0, 0.5, 1])


def draw_confusion(axes: Axes, result: "xr.Dataset") -> None:
    """How many held-out examples of each class the bench put in each."""
    names = [literal(str(name)[:10]) for name in result.class_name.values]
    counts = np.zeros((len(names), len(names)), int)
    np.add.at(counts, (result.validation_labels.values, result.predictions.values), 1)
    axes.imshow(counts, "Blues", vmin=0)
    axes.set(xlabel="Class read", ylabel="True class", title="Held-out examples")
    if len(names) > _LABELLED_CLASSES:
        return
    axes.set_xticks(range(len(names)), names, rotation=90 * (max(map(len, names)) > 2))
    axes.set_yticks(range(len(names)), names)
    for row, column in np.argwhere(counts).tolist():
        colour = "w" if counts[row, column] > counts.max() / 2 else "k"
        axes.text(column, row, str(counts[row, column]), ha="center", va="center", size=6, c=colour)


@styled
def plot_training(result: "xr.Dataset") -> Figure:
    """Draw a training's curves, beside its decision regions or its confusion matrix.

    Args:
        result: From `train`.
    """
    training = settings_of(result).training
    figure = Figure(figsize=(9.6, 3.3))
    figure.subplots_adjust(0.06, 0.15, 0.985, 0.84, 0.3)
    decisions, accuracy, loss = figure.subplots(1, 3)
    mapped = next((values for name, values in result.items() if str(name)[:4] == "map_"), None)
    if mapped is not None and result.sizes["output"] == len(CLASSES):
        draw_regions(decisions, result, mapped.isel(map_epoch=-1))
        decisions.set_title("Decisions measured on the bench")
    elif "predictions" in result:
        draw_confusion(decisions, result)
        figure.set_layout_engine("constrained")  # Slower, but class names need the room.
    accuracy.plot(result.epoch, 100 * result.accuracy, "o-", color=BLUE, markersize=3)
    accuracy.set(
        ylabel="Validation accuracy (%)", ylim=(min(45, 100 * result.accuracy.min() - 3), 102)
    )
    loss.plot(result.epoch, result.loss, "o-", color=GREY, markersize=3)
    loss.set(
        ylabel=f"Validation {'loss' if 'loss' in result.attrs else _LOSSES[training.loss]}",
        ylim=(0, None),
    )
    for axes in (accuracy, loss):
        axes.set_xlabel("Epoch")
        axes.xaxis.set_major_locator(MaxNLocator(5, integer=True))
    figure.suptitle(
        f"{task_title(training.dataset)}, {training.gradient} gradients, seed {training.seed}: "
        f"{float(result.accuracy[-1]):.1%} of the validation points are right"
    )
    return figure
