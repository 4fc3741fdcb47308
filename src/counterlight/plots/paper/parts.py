"""What the figures share: panel letters, each method's look, and spreads over seeds."""

from typing import Any

import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.figure import FigureBase
from matplotlib.ticker import MaxNLocator

from counterlight.plots.style import BLUE, GREEN, ORANGE, PURPLE, RED

METHODS: dict[str, dict[str, Any]] = {
    "optical": {"label": "Optical", "color": BLUE, "linestyle": "-", "linewidth": 1.8},
    "exact": {"label": "Exact (autodiff)", "color": "k", "linestyle": ":"},
    "in-silico": {"label": "In silico", "color": RED, "linestyle": "--"},
    "hybrid": {"label": "Hybrid", "color": GREEN, "linestyle": "-."},
    "spsa": {"label": "SPSA", "color": PURPLE, "linestyle": "-"},
    "dfa": {"label": "DFA", "color": ORANGE, "linestyle": (0, (5, 1, 1, 1, 1, 1))},
}
ACCURACY = "Validation accuracy (%)"


def letter(panel: Axes | FigureBase, name: str) -> None:
    style: dict[str, Any] = {"size": 12, "weight": "bold"}
    if isinstance(panel, Axes):
        place = {"xycoords": "axes fraction", "textcoords": "offset points"}
        panel.annotate(name, (0, 1), (-36, 6), **place, **style)
    else:
        panel.text(0.004, 0.995, name, va="top", **style)


def seeds(result: xr.Dataset) -> str:
    first, last = result.seed.values[[0, -1]]
    return f"seed {first}" if first == last else f"seeds {first}–{last}"


def spread_note(result: xr.Dataset) -> str:
    return f"Median and quartiles of {seeds(result)}"


def draw_spread(
    axes: Axes, along: xr.DataArray, values: xr.DataArray, shade: float = 0.16, **style: Any
) -> None:
    """The median over seeds, in a band between the quartiles."""
    kept = values.notnull().all("seed").values
    low, middle, high = np.percentile(values.transpose("seed", ...)[:, kept], [25, 50, 75], axis=0)
    axes.fill_between(along[kept], low, high, color=style["color"], alpha=shade, linewidth=0)
    axes.plot(along[kept], middle, **style)


def draw_validation(accuracy: Axes, loss: Axes, result: xr.Dataset) -> None:
    """One task's curves, for each method in `result`."""
    for method in result.gradient.values:
        runs = result.sel(gradient=method)
        draw_spread(accuracy, runs.epoch, 100 * runs.accuracy, **METHODS[method])
        draw_spread(loss, runs.epoch, runs.loss, **METHODS[method])
    accuracy.set(ylabel=ACCURACY, ylim=(min(45, accuracy.get_ylim()[0]), 102))
    loss.set(ylabel="Validation cross-entropy", ylim=(0, None))
    for axes in (accuracy, loss):
        axes.set_xlabel("Epoch")
        axes.xaxis.set_major_locator(MaxNLocator(6, integer=True, steps=[1, 2, 4, 5, 10]))
