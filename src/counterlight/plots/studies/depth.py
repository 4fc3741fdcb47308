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
from counterlight.studies.ready.request import DEPTH, TEMPERATURE, WIDTH


def report(groups: Groups, settings: Settings, limit: float) -> Report:
    grid = groups["map"]
    deep = grid.sel({WIDTH: settings[WIDTH]}).merge(groups["depth_curves"])
    warm = groups["heating"].merge(groups["temperature_curves"])
    top = common.best(deep, "accuracy", DEPTH)
    cells = grid.stack(cell=(DEPTH, WIDTH))
    peak = common.best(cells, "accuracy", "cell")
    good = int((common.median(cells["accuracy"]) >= peak["accuracy"].median() - 0.01).sum())
    findings = [
        f"With the experiment's {setting(deep, WIDTH)} slit, accuracy is highest at a depth of "
        f"{setting(top, DEPTH)}: {spread(top['accuracy'])}. Depths within one point of that: "
        f"{common.near_best(deep, 'accuracy', DEPTH, 0.01)}. At the ends of the range it is "
        f"{trend(deep, 'accuracy', DEPTH)}. The paper measured a depth of 8.6.",
        "From the least depth to the greatest, the activation departs from a straight line by "
        f"{trend(deep, 'nonlinearity', DEPTH)}, and the probe's response differs from g′ by "
        f"{trend(deep, 'approximation_error', DEPTH)}.",
        f"The {settings.cell.length * 1e3:.3g} mm cell has a depth of "
        f"{trend(warm, 'peak_depth', TEMPERATURE, '.3g')}. Accuracy is "
        f"{trend(warm, 'accuracy', TEMPERATURE)}, and is within one point of its best at "
        f"{common.near_best(warm, 'accuracy', TEMPERATURE, 0.01)}.",
        f"On the map, the best median is {spread(peak['accuracy'])}, at a depth of "
        f"{setting(peak, DEPTH)} with a {setting(peak, WIDTH)} slit. {good} of its "
        f"{cells.sizes['cell']} cells are within one point of that.",
    ]
    figures = {
        "The activation, the probe's approximation and accuracy, against optical depth. The map "
        "shows median accuracy.": _against_depth(deep, grid),
        "The same against the cell's temperature.": _against_temperature(warm),
    }
    by_width = {
        setting(column := grid.sel({WIDTH: width}), WIDTH): (column["accuracy"], ".1%")
        for width in grid[WIDTH].values
    }
    tables = {
        "By depth.": _table(deep, DEPTH),
        "By temperature.": _table(warm, TEMPERATURE),
        "Accuracy by depth and slit width.": common.table(grid, DEPTH, by_width),
    }
    method = [
        "Curves are the middle neuron's readings, with its neighbours dark and no noise, for z1 "
        "from 0 to 1, as in training. The probe is measured as the experiment measures it, with "
        "its power and any subtraction. g′ is the slope of the measured activation. The "
        "approximation error is the relative L2 distance from g′ to the nearest multiple of the "
        "probe's response, and the nonlinearity is that from g to the nearest straight line.",
        common.about_training(settings),
        common.about_seeds(grid),
    ]
    return Report("Optical depth and temperature", findings, figures, tables, method)


def _table(result: xr.Dataset, key: str) -> pd.DataFrame:
    columns = {
        **({} if key == DEPTH else {"Depth": (result["peak_depth"], ".3g")}),
        "Nonlinearity": (result["nonlinearity"], ".1%"),
        "Approximation error": (result["approximation_error"], ".1%"),
        "Accuracy": (result["accuracy"], ".1%"),
        "Loss": (result["loss"], ".3f"),
    }
    return common.table(result, key, columns)


def _draw(places: list[Axes], result: xr.Dataset, key: str) -> None:
    shape, slope, error, accuracy = places
    for place in range(result.sizes[key]):
        point, colour = result.isel({key: place}), PALETTE[place % len(PALETTE)]
        shape.plot(point["z1"], point["activation"], color=colour, label=setting(point, key))
        slope.plot(point["z1"], point["slope"], color=colour)
        slope.plot(point["z1"], point["scaled_probe_response"], "--", color=colour)
    shape.set(xlabel="z⁽¹⁾", ylabel="a⁽¹⁾")
    shape.legend(title="Optical depth" if key == DEPTH else None, title_fontsize=8)
    slope.set(xlabel="z⁽¹⁾", ylabel="g′ (solid), rescaled probe (dashed)")
    shares = {"approximation_error": "Probe against g′", "nonlinearity": "g against a line"}
    for name, label in shares.items():
        draw_line(error, result.assign({name: 100 * result[name]}), name, key, label=label)
    error.set(ylabel="Relative distance (%)", ylim=(0, None))
    error.legend()
    draw_line(accuracy, result, "accuracy", key)


@styled
def _against_depth(deep: xr.Dataset, grid: xr.Dataset) -> Figure:
    figure, (*places, middle, width) = common.panels(2, 3)
    _draw(places, deep, DEPTH)
    draw_map(middle, grid, "accuracy", DEPTH, WIDTH)
    if np.size(grid["seed"]) > 1:
        draw_map(width, grid, "accuracy", DEPTH, WIDTH, spread=True)
    else:
        width.remove()
    return figure


@styled
def _against_temperature(warm: xr.Dataset) -> Figure:
    figure, places = common.panels(2, 2)
    _draw(places, warm, TEMPERATURE)
    return figure
