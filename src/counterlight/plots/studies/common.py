"""Wording and drawing that the studies' reports share."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from counterlight.plots.style import GREY
from counterlight.plots.sweep import axis_label, shown, tick_texts
from counterlight.settings.model import Settings

Groups = Mapping[str, xr.Dataset]


def panels(rows: int, columns: int) -> tuple[Figure, list[Axes]]:
    figure = Figure(figsize=(3.5 * columns, 3.0 * rows), layout="constrained")
    return figure, list(figure.subplots(rows, columns, squeeze=False).flat)


def mark(axes: Axes, value: float, label: str | None = None, vertical: bool = True) -> None:
    """A dotted line for a limit, or for a value from the paper or the experiment."""
    line = axes.axvline if vertical else axes.axhline
    line(value, color=GREY, linestyle=":", linewidth=1, label=label)


def median(values: xr.DataArray) -> xr.DataArray:
    return values.median("seed") if "seed" in values.dims else values


def spread(values: xr.DataArray, form: str = ".1%") -> str:
    """The median of the values that did not fail, with their range if there is one."""
    good = values.values[np.isfinite(values.values)]
    if not good.size:
        return "not measured"
    middle, low, high = (format(float(pick(good)), form) for pick in (np.median, np.min, np.max))
    return middle if low == high else f"{middle} ({low} to {high})"


def setting(result: xr.Dataset, key: str) -> str:
    """A selected point's value of `key`, with its unit."""
    value, unit = shown(result, key)
    return f"{float(value):.3g} {unit}".strip()


def best(result: xr.Dataset, variable: str, key: str) -> xr.Dataset:
    """The point along `key` with the highest median."""
    return result.isel({key: int(np.argmax(median(result[variable]).fillna(-np.inf).values))})


def ends(result: xr.Dataset, key: str) -> tuple[xr.Dataset, xr.Dataset]:
    return result.isel({key: 0}), result.isel({key: -1})


def trend(result: xr.Dataset, variable: str, key: str, form: str = ".1%") -> str:
    """A variable at the first and last values of `key`."""
    texts = (f"{spread(end[variable], form)} at {setting(end, key)}" for end in ends(result, key))
    return " and ".join(dict.fromkeys(texts))


def near_best(result: xr.Dataset, variable: str, key: str, margin: float) -> str:
    """The values of `key` whose medians are within `margin` of the highest."""
    middle, (values, unit) = median(result[variable]), shown(result, key)
    chosen = values[(middle >= middle.max() - margin).values]
    return f"{listed(tick_texts(chosen))} {unit}".strip()


def listed(words: Iterable[Any]) -> str:
    *others, last = [str(word) for word in words] or ["none"]
    return f"{', '.join(others)} and {last}" if others else last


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
        f"Lines and numbers are medians over seeds {seeds[0]} to {seeds[-1]}. Bands show the "
        "middle half and the whole range of those seeds, and brackets give the whole range."
    )


def about_training(settings: Settings) -> str:
    training = settings.training
    drive = f", {settings.laser.drive * 1e6:.3g} µW for z1 = 1," * (settings.kind == "dense")
    return (
        f"Accuracy is the last validation on {training.dataset}, measured on the bench over "
        f"the held-out points. The laser's power{drive} and the training's settings are the same "
        "at every point, and are not retuned."
    )
