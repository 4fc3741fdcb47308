"""A sweep as a table, one point to a row: as CSV, and as the records that JSON holds."""

import csv
import json
from collections.abc import Iterator
from itertools import product
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from counterlight.analysis.sweeps.gathering import varied_keys
from counterlight.analysis.sweeps.outcomes import measurements_path
from counterlight.analysis.sweeps.points import SEED
from counterlight.analysis.sweeps.summaries import plain, sweep_summary, tuned_keys
from counterlight.results import settings_of
from counterlight.saving import writing
from counterlight.settings.units import SI

if TYPE_CHECKING:
    import xarray as xr

FORMAT_VERSION = 1


def save_table(result: "xr.Dataset", path: str | Path, overwrite: bool = False) -> Path:
    """Write each point's settings, seed and scalar results, in SI. Headings give the units."""
    scalars = [name for name, values in result.items() if values.dims == result["error"].dims]
    return _save(result, result[scalars], ["seed", *scalars], path, overwrite)


def save_summary(result: "xr.Dataset", path: str | Path, overwrite: bool = False) -> Path:
    """Write each combination's settings, its `sweep_summary` and any tuned values, in SI."""
    tuned = result[list(tuned_keys(result).values())].isel(seed=0, drop=True, missing_dims="ignore")
    summary = sweep_summary(result).assign(tuned)
    return _save(result, summary, list(summary), path, overwrite)


def _save(
    result: "xr.Dataset", table: "xr.Dataset", names: list[Any], path: str | Path, overwrite: bool
) -> Path:
    keys, unit_of = varied_keys(result), settings_of(result).known.unit
    columns = [*keys, *names]
    cells = [table[name].broadcast_like(table[names[-1]]).values.ravel() for name in columns]

    def heading(name: Any) -> str:
        unit = SI.get(unit_of(name), "1") if name in keys else table[name].attrs.get("units", "1")
        return name if unit == "1" else f"{name} ({unit})"

    with (
        writing(path, overwrite) as temporary,
        temporary.open("w", newline="", encoding="utf-8") as file,
    ):
        writer = csv.writer(file)
        writer.writerow([*map(heading, columns), "format"])
        writer.writerows([*map(_cell, row), FORMAT_VERSION] for row in zip(*cells, strict=True))
    return Path(path)


def records(result: "xr.Dataset", folder: Path) -> Iterator[dict[str, Any]]:
    """Each point of a whole sweep, with the keys that its own command prints."""
    varied = json.loads(result.attrs["varied"])
    keys, seeds = varied_keys(result), result["seed"].values.tolist()
    columns = {
        str(name): (values.values, values.attrs.get("group"))
        for name, values in result.items()
        if "detail" not in values.attrs
    }
    grid = product(*(varied[key] for key in keys), seeds)
    for place, (*values, seed) in zip(np.ndindex(result["error"].shape), grid, strict=True):
        settings = dict(zip(keys, values, strict=True)) | ({SEED: seed} if SEED in varied else {})
        record: dict[str, Any] = {"settings": settings, "seed": seed}
        for name, (array, group) in columns.items():
            holder = record.setdefault(group, {}) if group else record
            holder[name.removeprefix(f"{group}_")] = _plain(array[place])
        record |= {name: record[name] or None for name in ("error", "status") if name in record}
        if record.get("epochs"):
            record["epochs"] = int(record["epochs"])
        if result.attrs["measure"] == "characterize":
            table = measurements_path(folder, record["fingerprint"])
            record["measurements"] = None if record["error"] else str(table)
        yield record


def _plain(value: Any) -> Any:
    """JSON has no NaN. A matrix loses the padding that larger networks in the sweep gave it."""
    if isinstance(value, str):
        return value
    if np.ndim(value) == 0:
        return plain(value)
    kept = value[tuple(slice(at.max(initial=-1) + 1) for at in np.nonzero(~np.isnan(value)))]
    return [_plain(part) for part in kept] or None


def _cell(value: Any) -> Any:
    """A spreadsheet runs text that starts like a formula, unless a quote comes first."""
    if isinstance(value, str):
        return f"'{value}" if value.lstrip().startswith(("=", "+", "-", "@")) else value
    return "" if np.isnan(value) else value.item()
