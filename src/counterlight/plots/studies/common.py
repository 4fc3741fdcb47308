"""Wording and drawing that the studies' reports share."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator

from counterlight.analysis.intervals import FEWEST_TO_COMPARE, paired_difference
from counterlight.analysis.sweeps.summaries import over_seeds, tuned_keys
from counterlight.notes import listed
from counterlight.plots.names import quantity
from counterlight.plots.style import GREY
from counterlight.plots.sweep import axis_label, draw_line, shown, tick_texts, tuned_as_shown
from counterlight.settings.model import Settings

Groups = Mapping[str, xr.Dataset]


def panels(rows: int, columns: int) -> tuple[Figure, list[Axes]]:
    figure = Figure(figsize=(3.5 * columns, 3.0 * rows), layout="constrained")
    return figure, list(figure.subplots(rows, columns, squeeze=False).flat)


def mark(axes: Axes, value: float, label: str | None = None, vertical: bool = True) -> None:
    """A dotted line for a limit, or for a value from the paper or the experiment."""
    line = axes.axvline if vertical else axes.axhline
    line(value, color=GREY, linestyle=":", linewidth=1, label=label)


def mean(values: xr.DataArray) -> xr.DataArray:
    return values.mean("seed") if "seed" in values.dims else values


def spread(values: xr.DataArray, form: str = ".1%") -> str:
    """The mean over the seeds that did not fail, with its 95% interval if there are several."""
    found = over_seeds(values)
    if found["mean"].isnull():
        return "not measured"
    middle, low, high = (format(float(found[end]), form) for end in ("mean", "low", "high"))
    return middle if low == high or values.count() == 1 else f"{middle} ({low} to {high})"


def extent(values: xr.DataArray, form: str = ".1%") -> str:
    """The median of random draws, with their whole range."""
    good = values.values[np.isfinite(values.values)]
    if not good.size:
        return "not measured"
    middle, low, high = (format(float(pick(good)), form) for pick in (np.median, np.min, np.max))
    return middle if low == high else f"{middle} (from {low} to {high})"


def setting(result: xr.Dataset, key: str) -> str:
    """A selected point's value of `key`, with its unit."""
    value, unit = shown(result, key)
    return f"{float(value):.3g} {unit}".strip()


def best(result: xr.Dataset, variable: str, key: str) -> xr.Dataset:
    """The point along `key` with the highest mean."""
    return result.isel({key: _highest(result[variable])})


def _highest(values: xr.DataArray) -> int:
    return int(np.argmax(mean(values).fillna(-np.inf).values))


def ends(result: xr.Dataset, key: str) -> tuple[xr.Dataset, xr.Dataset]:
    return result.isel({key: 0}), result.isel({key: -1})


def trend(result: xr.Dataset, variable: str, key: str, form: str = ".1%") -> str:
    """A variable at the first and last values of `key`."""
    texts = (f"{spread(end[variable], form)} at {setting(end, key)}" for end in ends(result, key))
    return " and ".join(dict.fromkeys(texts))


def as_good_as_best(values: xr.DataArray, key: str) -> np.ndarray:
    """For each value of `key`, whether it was measured and is not clearly below the best."""
    runs = values.transpose(key, "seed").values
    below = paired_difference(runs[_highest(values)], runs, comparisons=len(runs) - 1).low > 0
    return ~below & np.isfinite(runs).any(axis=1)


def optimum(result: xr.Dataset, variable: str, key: str, superlative: str = "highest") -> str:
    """Where a variable is highest, as far as the paired seeds can tell. It follows its subject."""
    values, unit = shown(result, key)
    tied = as_good_as_best(result[variable], key)
    places = f"{listed(tick_texts(values[tied]))} {unit}".strip()
    if (seeds := result.sizes["seed"]) < FEWEST_TO_COMPARE:
        return f"needs {FEWEST_TO_COMPARE} seeds or more to show where it is {superlative}"
    if tied.sum() == mean(result[variable]).count():
        return f"shows no optimum that {seeds} seeds can resolve"
    if tied.sum() == 1:
        return f"is {superlative} at {places}"
    return f"is {superlative} somewhere among {places}, which {seeds} seeds cannot rank"


def comparison(first: xr.DataArray, second: xr.DataArray, result: xr.Dataset, key: str) -> str:
    """Where one accuracy differs from another along `key`, seed by seed. It follows its subject."""
    runs = (each.transpose(key, "seed").values for each in (first, second))
    found = paired_difference(*runs, comparisons=result.sizes[key])
    if np.isnan(found.low).all():
        return f"cannot be compared on fewer than {FEWEST_TO_COMPARE} seeds"
    clear = [
        f"{'gains' if gain > 0 else 'loses'} {100 * abs(gain):.1f} points "
        f"({100 * min(abs(low), abs(high)):.1f} to {100 * max(abs(low), abs(high)):.1f}) at "
        f"{setting(result.isel({key: place}), key)}"
        for place, (gain, low, high) in enumerate(zip(*found, strict=True))
        if low * high > 0
    ]
    unresolved = "makes no difference that these seeds can resolve"
    others = f"; elsewhere it {unresolved}" * (len(clear) < result.sizes[key])
    return listed(clear) + others if clear else unresolved


def retuning(fixed: xr.Dataset, tuned: xr.Dataset | None, key: str, own: float) -> list[str]:
    """The findings on accuracy against `key`, at the experiment's `own` power and at the best."""
    held = (
        f"At the experiment's own power, accuracy {optimum(fixed, 'accuracy', key)}. It is "
        f"{trend(fixed, 'accuracy', key)}. If that power was chosen at "
        f"{setting(fixed.sel({key: own}, method='nearest').assign_coords({key: own}), key)}, this "
        "curve favours that value."
    )
    if tuned is None:
        return [held]
    return [
        f"With the power tuned at each {quantity(key).lower()}, accuracy "
        f"{optimum(tuned, 'accuracy', key)}. It is {trend(tuned, 'accuracy', key)}.",
        held,
        f"Tuning {comparison(tuned['accuracy'], fixed['accuracy'], fixed, key)}.",
    ]


def accuracy_columns(
    fixed: xr.Dataset, tuned: xr.Dataset | None
) -> dict[str, tuple[xr.DataArray, str]]:
    """For `table`. Stored studies may have no tuned curve, and no count of stalls."""
    columns = {}
    for result, suffix in ((fixed, ""), (tuned, ", tuned")):
        if result is not None:
            columns[f"Accuracy{suffix}"] = result["accuracy"], ".1%"
            if "status" in result:
                columns[f"Stalls{suffix}"] = (result["status"] == "stalled").sum("seed"), ".0f"
    if tuned is not None:
        values, label = _tuned_power(tuned)
        columns[label] = values.isel(seed=0), ".4g"
    return columns


def _tuned_power(tuned: xr.Dataset) -> tuple[xr.DataArray, str]:
    return tuned_as_shown(tuned, next(iter(tuned_keys(tuned))))


def draw_accuracy(axes: Axes, fixed: xr.Dataset, tuned: xr.Dataset | None, key: str) -> None:
    draw_line(axes, fixed, "accuracy", key, label="The experiment's power")
    if tuned is not None:
        draw_line(axes, tuned, "accuracy", key, label="Power tuned at each point")
        axes.legend(loc="lower center")


def draw_tuned_power(axes: Axes, tuned: xr.Dataset, key: str) -> None:
    values, label = _tuned_power(tuned)
    draw_line(axes, tuned.assign({label: values}), label, key, color="C1")
    axes.set_yscale("log")
    axes.yaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
    axes.yaxis.set_major_formatter("{x:g}")
    axes.yaxis.set_minor_formatter("")


def table(
    result: xr.Dataset, key: str, columns: Mapping[str, tuple[xr.DataArray, str]]
) -> pd.DataFrame:
    """One row for each value of `key`. `columns` maps a heading to its values and their format."""
    cells = {
        heading: [spread(values.isel({key: row}), form) for row in range(result.sizes[key])]
        for heading, (values, form) in columns.items()
    }
    return pd.DataFrame({axis_label(result, key): tick_texts(shown(result, key)[0]), **cells})


def about_seeds(result: xr.Dataset) -> str:
    seeds = result["seed"].values
    if len(seeds) == 1:
        return f"Only seed {seeds[0]} was run, so no spread is known."
    return (
        f"Lines and numbers are means over seeds {seeds[0]} to {seeds[-1]}, and bands and brackets "
        "their 95% intervals. An accuracy's interval allows for stalls that these seeds did not "
        "show. Differences are taken seed by seed, and are claimed only where Student's intervals, "
        "widened for the number of comparisons, leave out zero."
    )


def about_training(settings: Settings, tuned: xr.Dataset | None = None) -> str:
    training = settings.training
    drive = f", {settings.laser.drive * 1e6:.3g} µW for z1 = 1," * (settings.kind == "dense")
    text = (
        f"Accuracy is the last validation on {training.dataset}, measured on the bench over "
        f"the held-out points. The laser's power{drive} and the training's settings are the same "
        "at every point"
    )
    if tuned is None:
        return f"{text}."
    return (
        f"{text}, but for the tuned curve. There the power is the best of those tried on seeds "
        f"{listed(tuned.attrs['tuning_seeds'])}, which are not reported. By default they are a "
        "factor of 3 apart, and then √3."
    )
