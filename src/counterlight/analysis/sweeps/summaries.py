"""A sweep's means over its seeds, with their 95% intervals."""

import json
from collections.abc import Callable, Iterator
from itertools import product
from typing import TYPE_CHECKING, Any

import numpy as np

from counterlight.analysis.intervals import Interval, accuracy_interval, mean_interval
from counterlight.analysis.sweeps.gathering import varied_keys
from counterlight.analysis.sweeps.points import SCORES
from counterlight.errors import SettingsError

if TYPE_CHECKING:
    import xarray as xr


def sweep_summary(result: "xr.Dataset", variable: str | None = None) -> "xr.Dataset":
    """The `mean` of a variable over the seeds, and the `low` and `high` ends of its 95% interval.

    It also counts the `runs`, and those among them that `stalled` or `failed`. Stalled runs count
    towards the mean, and failed ones do not. An accuracy's interval allows for stalls that these
    seeds did not show. Any other is Student's, and is NaN for a single seed.

    Args:
        result: From `sweep`, or a selection from it.
        variable: By default `accuracy`, or `gradient_cosine` for a characterisation.

    Example:
        >>> result = cl.sweep("clean", {}, overrides={"training.epochs": 1}, seeds=2)
        >>> int(cl.sweep_summary(result).runs)
        2
    """
    variable = variable or SCORES[result.attrs["measure"]]
    if variable not in result:
        raise SettingsError(f"This sweep has no {variable}. It has: {', '.join(map(str, result))}.")
    found = over_seeds(result[variable])
    runs = result.sizes.get("seed", 1) + found["mean"].isnull() * 0

    def count(name: str, counted: Callable[[Any], Any]) -> "xr.DataArray":
        return _by_seed(counted(result[name])).sum("seed") if name in result else 0 * runs

    stalled = count("status", lambda status: status == "stalled")
    failed = count("error", lambda error: error != "")
    counted = found.assign(runs=runs, stalled=stalled, failed=failed).drop_attrs(deep=False)
    return counted[["runs", "stalled", "failed", *Interval._fields]]


def over_seeds(values: "xr.DataArray") -> "xr.Dataset":
    """One variable's `mean`, `low` and `high`, as `sweep_summary` gives them."""
    ordered = _by_seed(values).transpose(..., "seed")
    if str(values.name).startswith("accuracy"):
        found = accuracy_interval(ordered.values, values.attrs.get("chance", 0.5))
    else:
        found = mean_interval(ordered.values)
    ends = {name: (ordered.dims[:-1], each) for name, each in found._asdict().items()}
    return ordered.isel(seed=0, drop=True).coords.to_dataset().assign(ends)


def _by_seed(values: "xr.DataArray") -> "xr.DataArray":
    return values if "seed" in values.dims else values.expand_dims("seed")


def tuned_keys(result: "xr.Dataset") -> dict[str, str]:
    """Each setting that a sweep tuned, with the name of the variable that holds its values."""
    names = (str(name) for name, each in result.items() if each.attrs.get("group") == "tuned")
    return {name.removeprefix("tuned_"): name for name in names}


def summary_records(result: "xr.Dataset") -> Iterator[dict[str, Any]]:
    """Each combination of a whole sweep, as JSON holds it."""
    keys, varied = varied_keys(result), json.loads(result.attrs["varied"])
    found, tuned = sweep_summary(result), tuned_keys(result)
    columns = {str(name): values.values for name, values in found.items()}
    combinations = product(*(varied[key] for key in keys))
    for place, values in zip(np.ndindex(found["runs"].shape), combinations, strict=True):
        record = {name: plain(column[place]) for name, column in columns.items()}
        if tuned:
            record["tuned"] = {k: plain(result[name].values[place][0]) for k, name in tuned.items()}
        yield {"settings": dict(zip(keys, values, strict=True)), **record}


def plain(number: Any) -> Any:
    """JSON has no NaN."""
    return number.item() if np.isfinite(number) else None
