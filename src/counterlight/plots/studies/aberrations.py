"""The aberration study's report."""

import numpy as np
import pandas as pd
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.colors import LogNorm
from matplotlib.figure import Figure

from counterlight.notes import listed
from counterlight.plots.names import quantity
from counterlight.plots.report import Report
from counterlight.plots.studies import common
from counterlight.plots.studies.common import Groups, extent, setting, spread
from counterlight.plots.style import BLUE, ORANGE, styled
from counterlight.plots.sweep import draw_line
from counterlight.settings.model import Settings
from counterlight.studies.request import METHOD

_CALIBRATIONS = {"corrected": "with the experiment's", "uncorrected": "with no"}
_ERRORS = {"held_error": ("Calibration held", BLUE), "recalibrated_error": ("Recalibrated", ORANGE)}
_NO_MATRICES = (
    "This network has no matrix layers, so in-silico training and the corrections of each weight "
    "are left out."
)
_MISLEADING = 1.5
_CONFIRMED = 1.25
"""A plane is confirmed if its mixtures' median error is at most this many times the limit."""


def report(groups: Groups, settings: Settings, limit: float) -> Report:
    found = groups["tolerances"]
    key = next(str(name) for name in groups["corrected"].dims if ".aberration." in str(name))
    held, fresh = (found[name].median("draw") for name in _ERRORS)

    def planes(chosen: xr.DataArray) -> str:
        return listed(found["plane"].values[chosen.values])

    confirmed = held <= _CONFIRMED * limit
    verdict = (
        "every plane" if confirmed.all() else f"{planes(confirmed)}, and not {planes(~confirmed)}"
    )
    ranked = found["tolerance"].to_dataframe().reset_index().sort_values("tolerance")
    bounded = found["tolerance"] < found.attrs["loosest"]
    tightest = (
        f"{row['mode']} on {row['plane']} ({row['tolerance']:.2g})"
        for row in ranked.head(3).to_dict("records")
    )
    findings = [
        f"For a {100 * limit:.3g}% change in a camera's readings, with the calibration held, the "
        f"tightest tolerances in waves RMS are {listed(tightest)}. The median over "
        f"{len(ranked)} coefficients is {found['tolerance'].median():.2g} waves.",
        f"{int(bounded.sum())} coefficients reach the limit within {found.attrs['loosest']} waves. "
        f"For {int((bounded & (found['order'] == 2)).sum())} of them the second-order term is the "
        "larger there." + _series_misses(found),
        f"Random mixtures at the tolerance change the readings by a median of "
        f"{extent(found['held_error'])}. "
        f"{int((found['held_error'] > limit).sum())} of {int(found['held_error'].count())} "
        f"exceed the limit. Monte Carlo confirms {verdict}.",
        f"After recalibration the same mixtures leave {extent(found['recalibrated_error'])}."
        + f" The median change is then larger on {planes(fresh > held)}."
        * bool((fresh > held).any()),
        *(_accuracy(groups[name], key, words) for name, words in _calibrations(groups).items()),
    ]
    accuracies = {
        f"{method}, {name}": (groups[name]["accuracy"].sel({METHOD: method}), ".1%")
        for name in _calibrations(groups)
        for method in groups[name][METHOD].values
    }
    tables = {
        "Accuracy as the aberration grows.": common.table(groups["corrected"], key, accuracies),
        "Monte Carlo, by plane.": pd.DataFrame(
            {"Plane": found["plane"]}
            | {label: list(map(extent, found[name])) for name, (label, _) in _ERRORS.items()}
        ),
        "Sensitivities of the camera that sets each tolerance.": _sensitivities(found),
    }
    caption = (
        "Tolerances with the calibration held; * marks those set by the first order. Right: "
        "random mixtures at those tolerances. Below: accuracy after recalibration."
    )
    method = [
        "A coefficient is the mode's RMS over the plane's lit area, and is added to any that the "
        "experiment has. Forward-mode autodiff through the whole bench gives the first and second "
        f"derivatives of {listed(found['camera'].values)}, for fixed random frames with a weak "
        "probe and no noise. The "
        "tolerance is the least coefficient, of either sign, that changes any camera's readings by "
        "the limit, in relative L2 norm. The series gives it. "
        + "The light is then propagated at that size, to correct it. "
        * ("series_tolerance" in found)
        + "The references stay as they were "
        "locked, so a phase that the mode adds to the whole beam counts as an error.",
        f"Monte Carlo propagates {found.sizes['draw']} mixtures of all modes on each plane, with "
        "Σ (coefficient / tolerance)² = 1 and no series. A plane is confirmed if their median "
        f"error is at most {_CONFIRMED} times the limit. Both parts plan their grids for four "
        "times sampling.tolerance.",
        "For training, the bench is calibrated with the aberration in place. "
        + "Corrections are the wavefront map and the table of commands; gains and references are "
        "always set. In-silico training fits Eq. 5 to that bench first. "
        * ("uncorrected" in groups)
        + common.about_training(settings),
        common.about_seeds(groups["corrected"]),
    ]
    lost = int(found["held_error"].isnull().sum())
    warnings = [f"{lost} random mixtures could not be sampled, and are left out."] if lost else []
    warnings += [] if "uncorrected" in groups else [_NO_MATRICES]
    figures = {caption: _figure(groups, key, limit)}
    return Report("Aberrations", findings, figures, tables, method, warnings)


def _series_misses(found: xr.Dataset) -> str:
    if "series_tolerance" not in found:
        return ""
    wrong = abs(np.log(found["series_tolerance"] / found["tolerance"])) > np.log(_MISLEADING)
    planes = listed(found["plane"].values[wrong.any("mode").values])
    return bool(wrong.any()) * (
        f" The derivatives alone would be out by over {_MISLEADING} times for {int(wrong.sum())}, "
        f"on {planes}."
    )


def _calibrations(groups: Groups) -> dict[str, str]:
    return _CALIBRATIONS if "uncorrected" in groups else {"corrected": "with no"}


def _accuracy(result: xr.Dataset, key: str, calibration: str) -> str:
    lowest = common.best(-result[["accuracy"]].sel({METHOD: "optical"}), "accuracy", key)[key]
    sizes = sorted({result[key].values[0], lowest.item(), result[key].values[-1]})
    texts = [
        f"at {setting(end, key)}, "
        + " and ".join(
            f"{spread(end['accuracy'].sel({METHOD: method}))} {words}"
            for method, words in (("optical", "trained optically"), ("in-silico", "in silico"))
            if method in end[METHOD]
        )
        for end in (result.sel({key: size}) for size in sizes)
    ]
    text = f"Accuracy against {quantity(key)}, {calibration} corrections: {'; '.join(texts)}."
    if "in-silico" not in result[METHOD]:
        return text
    optical, rival = (
        result["accuracy"].sel({METHOD: method}) for method in ("optical", "in-silico")
    )
    compared = common.comparison(optical, rival, result, key)
    return f"{text} Against training in silico, optical training {compared}."


def _sensitivities(found: xr.Dataset) -> pd.DataFrame:
    headings = {
        "plane": "Plane",
        "mode": "Mode",
        "tolerance": "Tolerance (waves)",
        "camera": "Camera",
        "first_order": "First order (per wave)",
        "second_order": "Second order (per wave²)",
    }
    limiting = found[["tolerance", "first_order", "second_order"]].sel(
        camera=found["limiting_camera"]
    )
    rows = limiting.to_dataframe(["plane", "mode"]).reset_index()
    rows["tolerance"] = [_size(size, found) for size in rows["tolerance"]]
    return rows.reindex(columns=list(headings)).rename(columns=headings)


def _size(tolerance: float, found: xr.Dataset) -> str:
    return (
        f"{tolerance:.2g}" if tolerance < found.attrs["loosest"] else f">{found.attrs['loosest']}"
    )


@styled
def _figure(groups: Groups, key: str, limit: float) -> Figure:
    found = groups["tolerances"]
    height = 1.5 + 0.28 * found.sizes["plane"]
    figure = Figure(figsize=(10.5, height + 3), layout="constrained")
    above, below = figure.subfigures(2, 1, squeeze=False, height_ratios=[height, 3]).flat
    tolerances, draws = above.subplots(1, 2, sharey=True, width_ratios=[2.2, 1])
    _draw_tolerances(tolerances, found)
    rows = np.arange(found.sizes["plane"])[:, None] * np.ones(found.sizes["draw"])
    for shift, (name, (label, colour)) in zip((-0.15, 0.15), _ERRORS.items(), strict=True):
        errors = 100 * found[name].transpose("plane", "draw").values
        draws.scatter(errors, rows + shift, s=10, color=colour, label=label)
    common.mark(draws, 100 * limit, "Limit")
    draws.set(xlabel="Error of a random mixture (%)", xlim=(0, None))
    draws.legend(
        loc="lower center", bbox_to_anchor=(0.5, 1), ncols=3, columnspacing=0.6, handletextpad=0.2
    )
    panels = below.subplots(
        1, len(calibrations := _calibrations(groups)), sharey=True, squeeze=False
    )
    for axes, (name, words) in zip(panels.flat, calibrations.items(), strict=True):
        for method in groups[name][METHOD].values:
            draw_line(axes, groups[name].sel({METHOD: method}), "accuracy", key, label=method)
        axes.set_title(f"Recalibrated, {words} corrections")
        axes.legend()
    return figure


def _draw_tolerances(axes: Axes, found: xr.Dataset) -> None:
    sizes, orders = (found[n].transpose("plane", "mode").values for n in ("tolerance", "order"))
    loosest = found.attrs["loosest"]
    norm = LogNorm(min(sizes.min(), loosest / 10), loosest)
    axes.imshow(sizes, "viridis", norm, aspect="auto")
    for (row, column), size in np.ndenumerate(sizes):
        text = _size(size, found) + "*" * int(orders[row, column] == 1 and size < loosest)
        colour = "black" if norm(size) > 0.6 else "white"
        axes.text(column, row, text, ha="center", va="center", fontsize=7.5, color=colour)
    modes = [mode.replace("_", " ") for mode in found["mode"].values]
    axes.set_xticks(range(len(modes)), modes, rotation=30, ha="right")
    axes.set_yticks(range(len(sizes)), found["plane"].values)
    axes.set_title("Tolerance in waves RMS (* first order; the others, second)")
