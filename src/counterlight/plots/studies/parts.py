"""The report of the parts' tolerances."""

from itertools import product

import numpy as np
import pandas as pd
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from counterlight.analysis.intervals import mean_interval
from counterlight.notes import listed
from counterlight.plots.names import part_name
from counterlight.plots.report import Report
from counterlight.plots.studies import common
from counterlight.plots.studies.common import Groups, extent, spread
from counterlight.plots.style import BLUE, ORANGE, literal, styled
from counterlight.settings.model import Settings

_COLOURS = {"drifted": BLUE, "recalibrated": ORANGE}
_MARKERS = {"readings": "o", "accuracy": "s"}


def report(groups: Groups, settings: Settings, limit: float) -> Report:
    found, trained = _ranked(groups["parts"]), groups["training"]
    lost = found.attrs["accuracy_limit"]
    costs = {
        "readings": f"change a camera's readings by {100 * limit:.3g}%",
        "accuracy": f"cost {100 * lost:.3g} point of accuracy",
    }
    cases = [found.sel(bench=b, criterion=c) for b, c in product(_COLOURS, _MARKERS)]
    findings = [
        f"The {found.sizes['network']} networks were trained on the bench as designed, to an "
        f"accuracy of {spread(trained['accuracy'])}.",
        *(_tightest(case, costs[case["criterion"].item()]) for case in cases),
        *(_budget(case, limit, lost) for case in cases),
    ]
    tables = {
        "Each fault's own tolerance, as ±. After >, no size up to that one reached the limit.": (
            _table(found, "tolerance")
        ),
        "The budget: what to allow each fault, as ±, when all are present.": _table(
            found, "budget"
        ),
    }
    method = [
        "A drifted bench keeps the calibration of the bench as designed, and a recalibrated one is "
        "calibrated with the fault in place. Both show the weights that were trained as designed. "
        "So accuracy is that of inference: training with a fault in place may do better, or with "
        "noise, worse.",
        "Readings are the relative L2 change of the worst camera, for fixed random frames, with a "
        "weak probe and no noise but the laser's added noise. Accuracy is the mean over the "
        "networks, on up to 200 held-out examples each, with the same noise on every bench.",
        "Each fault is added alone, with both signs, in sizes a factor of 3 apart and then one "
        "between. Its tolerance is interpolated where the worse sign first reaches the limit. The "
        "light is propagated each time, on grids for four times sampling.tolerance. Faults are "
        "ranked within each unit, by their tolerance for the readings of a drifted bench.",
        "Flatness is the sag of a spherical bow across 10 mm of the panel; the aberration study "
        "has other shapes. Temperature changes the vapour's density. Laser noise is from frame to "
        "frame, and adds in quadrature to the experiment's own.",
        f"The budget gives each of the {found.sizes['fault']} faults its tolerance over "
        f"√{found.sizes['fault']}, as independent errors add in quadrature. Monte Carlo builds "
        f"{found.sizes['draw']} benches for each budget, with every fault uniform within it.",
        f"The networks are those of seeds {listed(found['network'].values)}. A tolerance for "
        "accuracy rests on a few examples of each, so read it to one figure.",
    ]
    failed = int(found["change"].isnull().sum())
    warnings = [f"{failed} random benches could not be set up, and are left out."] * bool(failed)
    caption = (
        "Each fault's own tolerance; hollow marks reached no limit up to there. Right: random "
        "benches within the whole budget, whose limit is dotted."
    )
    return Report(
        "Tolerances of parts", findings, {caption: _figure(found, limit)}, tables, method, warnings
    )


def _ranked(found: xr.Dataset) -> xr.Dataset:
    """Tightest first within each unit, since a length cannot be ranked against an angle."""
    units = list(dict.fromkeys(found["unit"].values))
    sizes = found["tolerance"].sel(bench="drifted", criterion="readings").values
    return found.isel(fault=np.lexsort((sizes, [units.index(u) for u in found["unit"].values])))


def _names(found: xr.Dataset) -> list[str]:
    pairs = zip(found["fault"].values, found["name"].values, strict=True)
    return [f"{part_name(key.partition('.')[0])} {name}" for key, name in pairs]


def _figures(size: float) -> str:
    return f"{float(f'{size:.2g}'):g}"


def _tightest(case: xr.Dataset, cost: str) -> str:
    bench, bounded = case["bench"].item(), case.isel(fault=case["reached"].values)
    lead = (
        f"On a {bench} bench, {bounded.sizes['fault']} of {case.sizes['fault']} faults can {cost}"
    )
    if not bounded.sizes["fault"]:
        return f"{lead} within the sizes tried."
    bounded = bounded.sortby("tolerance")
    firsts = bounded.isel(fault=np.sort(np.unique(bounded["unit"].values, return_index=True)[1]))
    rows = zip(_names(firsts), firsts["tolerance"].values, firsts["unit"].values, strict=True)
    tightest = (f"{name} (±{_figures(size)} {unit})" for name, size, unit in rows)
    return f"{lead}. The tightest in each unit: {listed(tightest)}."


def _costs(case: xr.Dataset) -> xr.DataArray:
    """What each random bench cost, by the criterion that its budget is for."""
    return case["change"] if case["criterion"] == "readings" else case["lost"].mean("network")


def _budget(case: xr.Dataset, limit: float, lost: float) -> str:
    costs, readings = _costs(case), case["criterion"] == "readings"
    within, count = int((costs.round(9) <= (limit if readings else lost)).sum()), int(costs.count())
    lead = f"Within the {case['bench'].item()} budget for {case['criterion'].item()}"
    if readings:
        found = f"the readings change by a median of {extent(costs)}"
    else:
        mean, low, high = (100 * float(end) for end in mean_interval(costs.values))
        found = f"a mean of {mean:.2f} points is lost"
        found += f" (95% interval {low:.2f} to {high:.2f})" if count > 1 else ""
    return f"{lead}, {found}. {within} of {count} random benches keep to the limit."


def _table(found: xr.Dataset, variable: str) -> pd.DataFrame:
    columns = {}
    for bench, criterion in product(_COLOURS, _MARKERS):
        case = found.sel(bench=bench, criterion=criterion)
        sizes = zip(case[variable].values, case["reached"].values, strict=True)
        columns[f"{bench.capitalize()}: {criterion}"] = [
            ("" if reached or variable == "budget" else ">") + _figures(size)
            for size, reached in sizes
        ]
    return pd.DataFrame({"Fault": _names(found), "Unit": found["unit"].values, **columns})


@styled
def _figure(found: xr.Dataset, limit: float) -> Figure:
    figure = Figure(figsize=(10, max(1.4 + 0.21 * found.sizes["fault"], 5)), layout="constrained")
    places = figure.subplot_mosaic([["faults", c] for c in _MARKERS], width_ratios=[2.2, 1])
    _draw_tolerances(places["faults"], found)
    limits = {"readings": limit, "accuracy": found.attrs["accuracy_limit"]}
    labels = {"readings": "Change of the readings (%)", "accuracy": "Accuracy lost (points)"}
    for criterion, marker in _MARKERS.items():
        axes = places[criterion]
        for place, (bench, colour) in enumerate(_COLOURS.items()):
            costs = 100 * _costs(found.sel(bench=bench, criterion=criterion)).values
            axes.scatter(
                place + np.linspace(-0.25, 0.25, len(costs)), costs, 12, colour, marker=marker
            )
        common.mark(axes, 100 * limits[criterion], vertical=False)
        axes.set_xticks(range(len(_COLOURS)), [bench.capitalize() for bench in _COLOURS])
        axes.set(ylabel=labels[criterion], xlim=(-0.5, 1.5), title=f"The budget for {criterion}")
    return figure


def _draw_tolerances(axes: Axes, found: xr.Dataset) -> None:
    rows = np.arange(found.sizes["fault"])
    for shift, (bench, colour) in zip((-0.17, 0.17), _COLOURS.items(), strict=True):
        for criterion, marker in _MARKERS.items():
            case = found.sel(bench=bench, criterion=criterion)
            faces = np.where(case["reached"], colour, "white")
            style = {"marker": marker, "edgecolors": colour, "linewidths": 0.8}
            axes.scatter(case["tolerance"], rows + shift, 16, faces, **style)
            axes.scatter([], [], 16, colour, label=f"{bench.capitalize()}: {criterion}", **style)
    for row in rows[::2]:
        axes.axhspan(row - 0.5, row + 0.5, color="k", alpha=0.04, linewidth=0)
    names = zip(_names(found), found["unit"].values, strict=True)
    axes.set_yticks(rows, [literal(f"{name} ({unit})") for name, unit in names])
    axes.set(xscale="log", xlabel="Tolerance, ± in each row's unit", ylim=(len(rows) - 0.5, -0.5))
    axes.xaxis.set_major_formatter("{x:g}")
    axes.legend(loc="lower center", bbox_to_anchor=(0.5, 1), ncols=2)
