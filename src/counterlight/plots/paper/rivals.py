"""Optical training beside the other methods, and where the in-silico gap comes from."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from counterlight.plots.paper.parts import (
    ACCURACY,
    METHODS,
    draw_spread,
    letter,
    seeds,
    spread_note,
)
from counterlight.plots.style import BLUE, GREY, RED, styled
from counterlight.plots.training import task_title

_REMEDIES = {
    "none": "Nothing removed",
    "no noise": "No noise",
    "perfect devices": "No noise, perfect devices",
    "rows apart": "Rows far apart",
    "one mode": "Slit passes one mode",
    "short cell": "No diffraction in the cell",
    "whole mode": "Curve of the whole mode",
    "all": "All of these",
}


@styled
def methods(result: xr.Dataset) -> Figure:
    figure = Figure(figsize=(9.6, 6), layout="constrained")
    grid = figure.subplots(2, result.sizes["task"], sharey=True)
    for (by_update, by_measurement), task in zip(grid.T, result.task.values, strict=True):
        for method in result.gradient.values:
            runs, style = result.sel(task=task, gradient=method).dropna("epoch"), METHODS[method]
            accuracy, costs = 100 * runs.accuracy, runs.isel(seed=0)
            draw_spread(by_update, costs.updates, accuracy, 0.08, **style)
            if np.ptp(costs.measurements.values):
                draw_spread(by_measurement, costs.measurements[1:], accuracy[:, 1:], 0.08, **style)
            else:
                low, middle, high = np.percentile(accuracy[:, -1], [25, 50, 75])
                spread = [[middle - low], [high - middle]]
                by_measurement.errorbar(
                    costs.measurements[-1],
                    middle,
                    spread,
                    fmt="D",
                    color=style["color"],
                    markersize=4,
                    capsize=2,
                    label=f"{style['label']}, after its last update",
                )
        by_update.set(title=task_title(task), xlabel="Updates")
        by_measurement.set(xlabel="Optical measurements", xscale="log")
    for axes, name in zip(grid[:, 0], "ab", strict=True):
        axes.set(ylabel=ACCURACY, ylim=(min(45, axes.get_ylim()[0]), 102))
        letter(axes, name)
    handles = [*grid[0, 0].get_legend_handles_labels()[0], *grid[1, 0].containers]
    figure.legend(
        handles=handles,
        loc="outside lower center",
        ncols=len(handles),
        handlelength=2.8,
        columnspacing=1.4,
    )
    figure.suptitle(f"{spread_note(result)}, measured on the bench", size=9)
    return figure


@styled
def gap(result: xr.Dataset) -> Figure:
    figure = Figure(figsize=(9.6, 7.4), layout="constrained")
    remedies = result.remedy.values
    grid = figure.subplots(
        3,
        result.sizes["task"],
        sharey="row",
        height_ratios=[4, len(remedies), len(remedies)],
    )
    names = [_REMEDIES[remedy] for remedy in remedies]
    for (accuracy, lost, error), task in zip(grid.T, result.task.values, strict=True):
        runs = result.sel(task=task)
        rows = {
            "Optical": (runs.optical_accuracy, BLUE),
            "In silico, as in the paper": (runs.accuracy.sel(baseline="paper"), RED),
            "In silico, true g′": (runs.accuracy.sel(baseline="true slope"), RED),
            "In silico, curve of the whole mode": (runs.accuracy.sel(baseline="whole mode"), RED),
        }
        _draw_rows(accuracy, list(rows), *zip(*rows.values(), strict=True))
        accuracy.set(title=task_title(task), xlabel=ACCURACY)
        _draw_rows(lost, names, runs.model_accuracy - runs.bench_accuracy, [RED] * len(names))
        lost.axvline(0, color=GREY, linewidth=0.5, zorder=0)
        lost.set_xlabel("Accuracy lost on the bench (points)")
        _draw_rows(error, names, runs.model_error, [RED] * len(names))
        error.set(xlabel="Model's error in the output (%)", xlim=(0, None))
    for axes, name in zip(grid[:, 0], "abc", strict=True):
        letter(axes, name)
    figure.suptitle(f"Dots are {seeds(result)}, and bars their medians", size=9)
    return figure


def _draw_rows(axes: Axes, names: Sequence[str], rows: Any, colours: Sequence[str]) -> None:
    """Shares in per cent, with each seed at its own height in the row."""
    for place, (row, colour) in enumerate(zip(rows, colours, strict=True)):
        heights = place + np.linspace(-0.3, 0.3, len(row) + 2)[1:-1]
        axes.scatter(100 * row, heights, 11, colour, alpha=0.65, linewidths=0)
        axes.vlines(100 * np.median(row), place - 0.38, place + 0.38, "k", linewidth=1.4)
        axes.axhspan(place - 0.5, place + 0.5, color="k", alpha=0.04 * (place % 2), linewidth=0)
    axes.set_yticks(range(len(names)), names)
    axes.set_ylim(len(names) - 0.5, -0.5)
