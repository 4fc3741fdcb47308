"""The depth study's report."""

import numpy as np
import pandas as pd
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from counterlight.plots.report import Report
from counterlight.plots.studies import common
from counterlight.plots.studies.common import Groups, setting, spread, trend
from counterlight.plots.style import PALETTE, styled
from counterlight.plots.sweep import draw_line, draw_map
from counterlight.settings.model import Settings
from counterlight.studies.request import WIDTH, depth_keys, first_cell

_NO_CURVES = (
    "This network has no single activation between two matrices, so the activation's curves and "
    "its nonlinearity are left out."
)
_CURVES = (
    "Curves are the middle neuron's readings, with its neighbours dark and no noise, for z1 from 0 "
    "to 1, as in training. The probe is measured as the experiment measures it, with its power and "
    "any subtraction. g′ is the slope of the measured activation. The approximation error is the "
    "relative L2 distance from g′ to the nearest multiple of the probe's response, and the "
    "nonlinearity is that from g to the nearest straight line."
)
_GRADIENTS = (
    "The approximation error is the relative L2 distance from the first modulator's exact gradient "
    "to the nearest multiple of the probe's, with the experiment's noise. It is the median of 15 "
    "untrained networks."
)
_SHARES = {"approximation_error": "Probe against exact", "nonlinearity": "g against a line"}


def report(groups: Groups, settings: Settings, limit: float) -> Report:
    grid, (depth, temperature) = groups["map"], depth_keys(settings)
    has_slit, has_curves = WIDTH in grid.dims, "activation" in groups["depth_curves"]
    deep = (grid.sel({WIDTH: settings[WIDTH]}) if has_slit else grid).merge(groups["depth_curves"])
    warm = groups["heating"].merge(groups["temperature_curves"])
    top, length = common.best(deep, "accuracy", depth), settings[f"{first_cell(settings)}.length"]
    lead = (
        f"With the experiment's {setting(deep, WIDTH)} slit, accuracy" if has_slit else "Accuracy"
    )
    bend = "the probe's gradient differs from the exact one by "
    if has_curves:
        bend = (
            f"the activation departs from a straight line by {trend(deep, 'nonlinearity', depth)}, "
            "and the probe's response differs from g′ by "
        )
    findings = [
        f"{lead} is highest at a depth of {setting(top, depth)}: {spread(top['accuracy'])}. Depths "
        f"within one point of that: {common.near_best(deep, 'accuracy', depth, 0.01)}. At the ends "
        f"of the range it is {trend(deep, 'accuracy', depth)}. The paper measured a depth of 8.6.",
        f"From the least depth to the greatest, {bend}{trend(deep, 'approximation_error', depth)}.",
        f"The {length * 1e3:.3g} mm cell has a depth of "
        f"{trend(warm, 'peak_depth', temperature, '.3g')}. Accuracy is "
        f"{trend(warm, 'accuracy', temperature)}, and is within one point of its best at "
        f"{common.near_best(warm, 'accuracy', temperature, 0.01)}.",
    ]
    drawn = "The activation, the probe's" if has_curves else "The probe's"
    caption = f"{drawn} approximation and accuracy, against optical depth."
    figures = {
        caption + " The map shows median accuracy." * has_slit: _figure(deep, depth, grid),
        "The same against the cell's temperature.": _figure(warm, temperature),
    }
    tables = {"By depth.": _table(deep, depth), "By temperature.": _table(warm, temperature)}
    if has_slit:
        findings.append(_best_on_the_map(grid, depth))
        columns = (grid.sel({WIDTH: width}) for width in grid[WIDTH].values)
        by_width = {setting(column, WIDTH): (column["accuracy"], ".1%") for column in columns}
        tables["Accuracy by depth and slit width."] = common.table(grid, depth, by_width)
    measured = _CURVES if has_curves else _GRADIENTS
    method = [measured, common.about_training(settings), common.about_seeds(grid)]
    warnings = [] if has_curves else [_NO_CURVES]
    return Report("Optical depth and temperature", findings, figures, tables, method, warnings)


def _best_on_the_map(grid: xr.Dataset, depth: str) -> str:
    cells = grid.stack(cell=(depth, WIDTH))
    peak = common.best(cells, "accuracy", "cell")
    good = int((common.median(cells["accuracy"]) >= peak["accuracy"].median() - 0.01).sum())
    return (
        f"On the map, the best median is {spread(peak['accuracy'])}, at a depth of "
        f"{setting(peak, depth)} with a {setting(peak, WIDTH)} slit. {good} of its "
        f"{cells.sizes['cell']} cells are within one point of that."
    )


def _table(result: xr.Dataset, key: str) -> pd.DataFrame:
    columns = {
        "Depth": ("peak_depth" if key.endswith(".temperature") else "", ".3g"),
        "Nonlinearity": ("nonlinearity", ".1%"),
        "Approximation error": ("approximation_error", ".1%"),
        "Accuracy": ("accuracy", ".1%"),
        "Loss": ("loss", ".3f"),
    }
    found = {
        label: (result[name], form) for label, (name, form) in columns.items() if name in result
    }
    return common.table(result, key, found)


def _draw_curves(shape: Axes, slope: Axes, result: xr.Dataset, key: str) -> None:
    for place in range(result.sizes[key]):
        point, colour = result.isel({key: place}), PALETTE[place % len(PALETTE)]
        shape.plot(point["z1"], point["activation"], color=colour, label=setting(point, key))
        slope.plot(point["z1"], point["slope"], color=colour)
        slope.plot(point["z1"], point["scaled_probe_response"], "--", color=colour)
    shape.set(xlabel="z⁽¹⁾", ylabel="a⁽¹⁾")
    shape.legend(title="Optical depth" if key.endswith("depth") else None, title_fontsize=8)
    slope.set(xlabel="z⁽¹⁾", ylabel="g′ (solid), rescaled probe (dashed)")


@styled
def _figure(result: xr.Dataset, key: str, grid: xr.Dataset | None = None) -> Figure:
    """With a `grid` over the slit's width too, it ends on maps of the median and of the spread."""
    has_curves, mapped = "activation" in result, grid is not None and WIDTH in grid.dims
    count = 2 + 2 * has_curves + 2 * mapped
    figure, places = common.panels(1, 2) if count == 2 else common.panels(2, count // 2)
    if has_curves:
        _draw_curves(places.pop(0), places.pop(0), result, key)
    error, accuracy, *maps = places
    for name in (name for name in _SHARES if name in result):
        draw_line(error, result.assign({name: 100 * result[name]}), name, key, label=_SHARES[name])
    error.set(ylabel="Relative distance (%)", ylim=(0, None))
    error.legend()
    draw_line(accuracy, result, "accuracy", key)
    if grid is not None and maps:
        draw_map(maps[0], grid, "accuracy", key, WIDTH)
        if np.size(grid["seed"]) > 1:
            draw_map(maps[1], grid, "accuracy", key, WIDTH, spread=True)
        else:
            maps[1].remove()
    return figure
