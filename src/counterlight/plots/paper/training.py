"""Fig. 3, and the training curves of all three tasks."""

import numpy as np
import xarray as xr
from matplotlib.figure import Figure, SubFigure

from counterlight.plots.paper.parts import (
    METHODS,
    draw_spread,
    draw_validation,
    letter,
    seeds,
    spread_note,
)
from counterlight.plots.style import BLUE, GREEN, GREY, styled
from counterlight.plots.training import CLASSES, draw_regions, task_title
from counterlight.results import settings_of

_SUBSCRIPTS = str.maketrans("0123456789", "₀₁₂₃₄₅₆₇₈₉")
_NEURONS_SHOWN = 5


@styled
def fig3(result: xr.Dataset) -> Figure:
    figure = Figure(figsize=(11, 8.8), layout="constrained")
    rows = figure.subfigures(2, 1, False, hspace=0.03, height_ratios=[1.2, 1])[:, 0]
    a, b = rows[0].subfigures(1, 2, width_ratios=[1.2, 1], wspace=0.03)
    c, d = rows[1].subfigures(1, 2, width_ratios=[1, 1.7], wspace=0.03)
    one_task = result.sel(task=settings_of(result).training.dataset)
    _draw_decisions(a, result)
    _draw_progress(b, one_task)
    _draw_outputs(c, one_task.isel(seed=0))
    _draw_gradients(d, one_task.isel(seed=0))
    for panel, name in zip((a, b, c, d), "abcd", strict=True):
        letter(panel, name)
    return figure


def _draw_decisions(panel: SubFigure, result: xr.Dataset) -> None:
    grid = panel.subplots(result.sizes["gradient"], result.sizes["task"])
    for row, method in zip(grid, result.gradient.values, strict=True):
        for axes, task in zip(row, result.task.values, strict=True):
            runs = result.sel(gradient=method, task=task)
            last = runs.accuracy.dropna("epoch").isel(epoch=-1)
            draw_regions(axes, runs, runs.final_z2, 6)
            axes.set_title(f"{task_title(task)}: {float(last[0]):.1%} ({float(last.median()):.1%})")
            axes.label_outer()
        row[0].set_ylabel(f"{METHODS[method]['label']} training\nx₂")
    panel.legend(
        *grid[0, 0].get_legend_handles_labels(), loc="outside lower center", ncols=2, markerscale=2
    )
    panel.suptitle(
        f"On the bench: seed {result.seed.values[0]} (in brackets, the median of {seeds(result)})",
        size=9,
    )


def _draw_progress(panel: SubFigure, result: xr.Dataset) -> None:
    top, bottom = panel.subfigures(2, 1, height_ratios=[1.9, 1], squeeze=False).flat
    loss, accuracy = top.subplots(1, 2)
    draw_validation(accuracy, loss, result)
    loss.legend(loc="upper right")
    top.suptitle(f"{task_title(result.task.item())}. {spread_note(result)}", size=9)
    epochs = result.map_epoch.values[:4]
    for axes, epoch in zip(bottom.subplots(1, len(epochs), squeeze=False)[0], epochs, strict=True):
        draw_regions(axes, result, result.map_z2.sel(map_epoch=epoch), 2.5)
        axes.set(title=f"Optical, epoch {epoch}", xticks=[0, 1], yticks=[0, 1])
        axes.title.set_size(8)
        axes.label_outer()


def _draw_outputs(panel: SubFigure, result: xr.Dataset) -> None:
    grid = panel.subplots(2, 2, sharex=True, sharey="col")
    for label, row in enumerate(grid):
        for axes, means, symbol in zip(
            row, (result.mean_z2, result.mean_delta2), "zδ", strict=True
        ):
            axes.axhline(0, color=GREY, linewidth=0.5)
            for output, (colour, _) in enumerate(CLASSES):
                line = means.isel(label=label, output=output)
                axes.plot(line, color=colour, linewidth=0.7, label=f"Output {output}")
            axes.set(ylabel=f"Mean {symbol}⁽²⁾, class {label}", xlabel="Update" * label)
    panel.legend(*grid[0, 0].get_legend_handles_labels(), loc="outside upper center", ncols=2)


def _draw_gradients(panel: SubFigure, result: xr.Dataset) -> None:
    """The weights of both coordinates, for up to five neurons, at every step."""
    neurons = min(result.sizes["hidden"], _NEURONS_SHOWN)
    grid = panel.subplots(2, neurons, sharex="col", sharey="col", squeeze=False)
    pairs = np.array([result.digital_gradient, result.optical_gradient])[:, :, :neurons, :2]
    slope = np.linalg.lstsq(pairs[0].reshape(-1, 1), pairs[1].ravel())[0].item()
    for (source, neuron), axes in np.ndenumerate(grid):
        digital, optical = pairs[:, :, neuron, source]
        axes.axline((0, 0), slope=slope, color=GREY, linewidth=0.6)
        axes.scatter(digital, optical, 4, BLUE, alpha=0.5, linewidths=0, rasterized=True)
        name = f"W⁽¹⁾{neuron + 1}{source + 1}".translate(_SUBSCRIPTS)
        varies = digital.std() and optical.std()
        axes.set_title(
            f"{name}: r = {np.corrcoef(digital, optical)[0, 1]:.2f}" if varies else name, size=8
        )
        axes.locator_params(nbins=3, symmetric=True)
        axes.tick_params(labelsize=7, pad=1)
    panel.supxlabel(
        f"Digital gradient, from the fitted g′. The lines share one fitted slope, {slope:.2f}",
        size=9,
    )
    panel.supylabel("Optical gradient", size=9)


@styled
def curves(result: xr.Dataset) -> Figure:
    figure = Figure(figsize=(9, 7), layout="constrained")
    grid = figure.subplots(3, result.sizes["task"], sharex="col")
    for (accuracy, loss, cosine), task in zip(grid.T, result.task.values, strict=True):
        runs = result.sel(task=task)
        draw_validation(accuracy, loss, runs)
        for layer, colour, style in ((1, BLUE, "-"), (2, GREEN, "-.")):
            values = runs.cosine.sel(layer=layer)
            label = f"{('W⁽¹⁾', 'W⁽²⁾')[layer - 1]}: median {float(values.median()):.2f}"
            draw_spread(
                cosine, runs.cosine_epoch[0], values, color=colour, linestyle=style, label=label
            )
        cosine.set(xlabel="Epoch", ylabel="Cosine of optical\nto exact gradient")
        cosine.set(ylim=(-0.45, 1.03), yticks=[0, 0.25, 0.5, 0.75, 1])
        cosine.legend(loc="lower right")
        accuracy.set(title=task_title(task), xlabel="")
        loss.set_xlabel("")
    for axes in grid[:, 1:].flat:
        axes.set_ylabel("")
    for axes, name in zip(grid[:, 0], "abc", strict=True):
        letter(axes, name)
    grid[0, 0].legend(loc="lower right")
    figure.suptitle(f"{spread_note(result)}, measured on the bench", size=9)
    return figure
