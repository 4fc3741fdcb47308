"""The picture of one training run."""

from typing import TYPE_CHECKING

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from counterlight.plots.style import BLUE, GREY, styled
from counterlight.results import settings_of

if TYPE_CHECKING:
    import xarray as xr

_REGIONS = ("#DCD3F0", "#FDE3B8")
CLASSES = ((BLUE, "o"), ("#C77700", "^"))


def task_title(task: str) -> str:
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


@styled
def plot_training(result: "xr.Dataset") -> Figure:
    training = settings_of(result).training
    figure = Figure(figsize=(9.6, 3.3))
    figure.subplots_adjust(0.06, 0.15, 0.985, 0.84, 0.3)
    regions, accuracy, loss = figure.subplots(1, 3)
    if "map_z2" in result:
        draw_regions(regions, result, result.map_z2.isel(map_epoch=-1))
        regions.set_title("Decisions measured on the bench")
    accuracy.plot(result.epoch, 100 * result.accuracy, "o-", color=BLUE, markersize=3)
    accuracy.set(
        ylabel="Validation accuracy (%)", ylim=(min(45, 100 * result.accuracy.min() - 3), 102)
    )
    loss.plot(result.epoch, result.loss, "o-", color=GREY, markersize=3)
    loss.set(ylabel="Validation cross-entropy", ylim=(0, None))
    for axes in (accuracy, loss):
        axes.set_xlabel("Epoch")
        axes.xaxis.set_major_locator(MaxNLocator(5, integer=True))
    figure.suptitle(
        f"{task_title(training.dataset)}, {training.gradient} gradients, seed {training.seed}: "
        f"{float(result.accuracy[-1]):.1%} of the validation points are right"
    )
    return figure
