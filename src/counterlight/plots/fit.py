"""A fit's held-out rows, against the twin and against the bench that it started from."""

from typing import TYPE_CHECKING

import numpy as np
from matplotlib.figure import Figure

from counterlight.analysis.fitting.reporting import by_camera, estimates, held_out_residuals
from counterlight.plots.style import BLUE, GREY, ORANGE, styled

if TYPE_CHECKING:
    import xarray as xr

_DOTS = {"s": 5, "alpha": 0.5, "linewidths": 0, "rasterized": True}


@styled
def plot_fit(result: "xr.Dataset") -> Figure:
    """Draw a fit's held-out rows: a column for each camera, with residuals for each state of the
    cell.

    Args:
        result: From `fit`.
    """
    cameras, states = by_camera(result), np.unique(result.cell_in[result.held_out])[::-1]
    lines = [f"{key} = {text}" for key, text in estimates(result).items()]
    height = 2.3 * (1 + len(states)) + 0.16 * len(lines)
    figure = Figure(figsize=(max(3.1 * len(cameras), 5.5), height), layout="constrained")
    panels = figure.subplots(1 + len(states), len(cameras), squeeze=False)
    sizes = held_out_residuals(result)
    for (top, *lower), (camera, rows) in zip(panels.T, cameras.items(), strict=True):
        top.axline((0, 0), slope=1, color=GREY, linewidth=0.7)
        for name, colour, label in (("before", ORANGE, "Before"), ("twin", BLUE, "Twin")):
            rms = sizes[camera]["after" if name == "twin" else name]
            label = f"{label}: {rms:.2g} RMS"
            top.scatter(rows[name], rows.measured, color=colour, label=label, **_DOTS)
            for axes, state in zip(lower, states, strict=True):
                some = rows.isel(frame=rows.cell_in.values == state)
                axes.scatter(some.twin, some.measured - some[name], color=colour, **_DOTS)
        top.set(xlabel=f"{camera}, predicted", ylabel=f"{camera}, measured")
        top.set_title(f"The twin's own noise: {sizes[camera]['noise']:.2g} RMS")
        top.legend(markerscale=2, handletextpad=0, loc="upper left")
        for axes, state in zip(lower, states, strict=True):
            axes.axhline(0, color=GREY, linewidth=0.7)
            cell = "in" if state else "out"
            axes.set(xlabel=f"{camera} of the twin", ylabel=f"Residual, cell {cell}")
    verdict = "explains" if result.explained else "does not explain"
    figure.suptitle("\n".join([f"Held-out rows. The model {verdict} the data.", *lines]), size=9)
    return figure
