"""The depth study's report."""

import pandas as pd
import xarray as xr
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from counterlight.analysis.intervals import FEWEST_TO_COMPARE
from counterlight.designs.media import peak_depth
from counterlight.plots.report import Report
from counterlight.plots.studies import common
from counterlight.plots.studies.common import Groups, setting, spread, trend
from counterlight.plots.style import styled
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
    tuned, length = groups.get("tuned"), settings[f"{first_cell(settings)}.length"]
    own = peak_depth(settings.section(first_cell(settings)), settings.laser.wavelength)
    bend = "the probe's gradient differs from the exact one by "
    if has_curves:
        bend = (
            f"the activation departs from a straight line by {trend(deep, 'nonlinearity', depth)}, "
            "and the probe's response differs from g′ by "
        )
    findings = [
        *common.retuning(deep, tuned, depth, own),
        f"From the least depth to the greatest, {bend}{trend(deep, 'approximation_error', depth)}.",
        f"The {length * 1e3:.3g} mm cell has a depth of "
        f"{trend(warm, 'peak_depth', temperature, '.3g')}. At the experiment's own power, accuracy "
        f"is {trend(warm, 'accuracy', temperature)}, and "
        f"{common.optimum(warm, 'accuracy', temperature)}.",
    ]
    drawn = "The activation, the probe's" if has_curves else "The probe's"
    caption = f"{drawn} approximation and accuracy, against optical depth."
    figures = {
        caption + " The map shows mean accuracy at the experiment's power." * has_slit: _figure(
            deep, depth, tuned, grid
        ),
        "The same against the cell's temperature.": _figure(warm, temperature),
    }
    tables = {"By depth.": _table(deep, depth, tuned), "By temperature.": _table(warm, temperature)}
    if has_slit:
        findings += [_best_on_the_map(grid, depth)] * (grid.sizes["seed"] >= FEWEST_TO_COMPARE)
        columns = (grid.sel({WIDTH: width}) for width in grid[WIDTH].values)
        by_width = {setting(column, WIDTH): (column["accuracy"], ".1%") for column in columns}
        tables["Accuracy by depth and slit width."] = common.table(grid, depth, by_width)
    measured = _CURVES if has_curves else _GRADIENTS
    method = [measured, common.about_training(settings, tuned), common.about_seeds(grid)]
    warnings = [] if has_curves else [_NO_CURVES]
    return Report("Optical depth and temperature", findings, figures, tables, method, warnings)


def _best_on_the_map(grid: xr.Dataset, depth: str) -> str:
    cells = grid.stack(cell=(depth, WIDTH))
    good = int(common.as_good_as_best(cells["accuracy"], "cell").sum())
    best = spread(common.best(cells, "accuracy", "cell")["accuracy"])
    return (
        f"On the map of depth and slit width, the highest mean is {best}. Of its "
        f"{cells.sizes['cell']} cells, {good} are not clearly below that."
    )


def _table(result: xr.Dataset, key: str, tuned: xr.Dataset | None = None) -> pd.DataFrame:
    columns = {
        "Depth": ("peak_depth" if key.endswith(".temperature") else "", ".3g"),
        "Nonlinearity": ("nonlinearity", ".1%"),
        "Approximation error": ("approximation_error", ".1%"),
        "Loss": ("loss", ".3f"),
    }
    found = {
        label: (result[name], form) for label, (name, form) in columns.items() if name in result
    }
    return common.table(result, key, found | common.accuracy_columns(result, tuned))


def _draw_curves(shape: Axes, slope: Axes, result: xr.Dataset, key: str) -> None:
    for place in range(result.sizes[key]):
        point, colour = (
            result.isel({key: place}),
            colormaps["viridis"](0.9 * place / result.sizes[key]),
        )
        shape.plot(point["z1"], point["activation"], color=colour, label=setting(point, key))
        slope.plot(point["z1"], point["slope"], color=colour)
        slope.plot(point["z1"], point["scaled_probe_response"], "--", color=colour)
    shape.set(xlabel="z⁽¹⁾", ylabel="a⁽¹⁾")
    shape.legend(title="Optical depth" if key.endswith("depth") else None, title_fontsize=8)
    slope.set(xlabel="z⁽¹⁾", ylabel="g′ (solid), rescaled probe (dashed)")


@styled
def _figure(
    result: xr.Dataset, key: str, tuned: xr.Dataset | None = None, grid: xr.Dataset | None = None
) -> Figure:
    """It ends on the `tuned` power, and on a map if the `grid` is over the slit's width too."""
    has_curves, mapped = "activation" in result, grid is not None and WIDTH in grid.dims
    count = 2 + 2 * has_curves + (tuned is not None) + mapped
    figure, places = common.panels(1, count) if count < 4 else common.panels(2, -(-count // 2))
    if has_curves:
        _draw_curves(places.pop(0), places.pop(0), result, key)
    error, accuracy, *more = places
    for name in (name for name in _SHARES if name in result):
        draw_line(error, result.assign({name: 100 * result[name]}), name, key, label=_SHARES[name])
    error.set(ylabel="Relative distance (%)", ylim=(0, None))
    error.legend()
    common.draw_accuracy(accuracy, result, tuned, key)
    if tuned is not None:
        common.draw_tuned_power(more.pop(0), tuned, key)
    if grid is not None and mapped:
        draw_map(more.pop(0), grid, "accuracy", key, WIDTH)
    for unused in more:
        unused.remove()
    return figure
