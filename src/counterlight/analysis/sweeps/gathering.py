"""Gathers the points' outcomes into one labelled data set."""

import json
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from counterlight.analysis.sweeps.outcomes import Outcome
from counterlight.analysis.sweeps.points import SEED, SweepGrid
from counterlight.results import code_version, labelled
from counterlight.settings.units import SI, from_si

if TYPE_CHECKING:
    import xarray as xr

HEADLINES = {
    "train": ("accuracy", "loss"),
    "characterize": (
        "snr_mvm1",
        "snr_mvm2a",
        "snr_mvm2b",
        "slit_transmission",
        "fitted_optical_depth",
        "gradient_cosine",
    ),
}
"""The variables that a summary shows, and that a sweep has even if all its points failed."""


def gather(grid: SweepGrid, outcomes: Sequence[Outcome], reused: int) -> "xr.Dataset":
    """`outcomes` is in grid order. Failed points, and arrays of smaller networks, hold NaN."""
    coords = {key: _coordinate(grid, key) for key in grid.values if key != SEED}
    dims = (*coords, "seed")
    found = {name: each for outcome in outcomes for name, each in outcome.variables.items()}
    found = found or dict.fromkeys((*HEADLINES[grid.measure], "sampling_error"), ((), None, {}))
    variables: dict[str, Any] = {}
    for name, (inner, _, attrs) in found.items():
        arrays = {n: o.variables[name][1] for n, o in enumerate(outcomes) if name in o.variables}
        shape = tuple(map(max, zip(*(array.shape for array in arrays.values()), strict=True)))
        values = np.full((len(outcomes), *shape), np.nan)
        for place, array in arrays.items():
            values[(place, *map(slice, array.shape))] = array
        variables[name] = (*dims, *inner), values.reshape(*grid.shape, *shape), attrs
    if "accuracy" in variables:
        *accuracy, attrs = variables["accuracy"]
        variables["accuracy"] = *accuracy, attrs | {"chance": 1 / grid.base.network.layers[-1]}
    for key in grid.tuned:
        tuned = np.reshape([point.settings[key] for point in grid.points], grid.shape)
        units = SI.get(grid.base.known.unit(key), "1")
        variables[f"tuned_{key}"] = dims, tuned, {"units": units, "group": "tuned"}
    worded = ("status", "diagnosis") if grid.measure == "train" else ()
    for name, texts in (
        *((name, [outcome.texts.get(name, "") for outcome in outcomes]) for name in worded),
        ("error", [outcome.error for outcome in outcomes]),
        ("fingerprint", [point.fingerprint for point in grid.points]),
    ):
        variables[name] = dims, np.array(texts, object).reshape(grid.shape)
    notes = [*grid.notes, *(note for outcome in outcomes for note in outcome.notes)]
    if stalled := sum(outcome.texts.get("status") == "stalled" for outcome in outcomes):
        notes.append(f"{stalled} of {len(outcomes)} runs stalled. Each one's diagnosis says why.")
    result = labelled("sweep", grid.base, variables, coords | {"seed": grid.seeds}, notes)
    return result.assign_attrs(
        measure=grid.measure,
        varied=json.dumps(grid.values),
        code=code_version(),
        computed=len(outcomes) - reused,
        reused=reused,
        failed=sum(bool(outcome.error) for outcome in outcomes),
    )


def headlines(result: "xr.Dataset") -> list[str]:
    """Those of `HEADLINES` that a sweep's network has."""
    return [name for name in HEADLINES[result.attrs["measure"]] if name in result]


def varied_keys(result: "xr.Dataset") -> list[str]:
    """The settings that a sweep, or a selection from one, has as dimensions."""
    return [str(dim) for dim in result["error"].dims if dim != "seed"]


def _coordinate(grid: SweepGrid, key: str) -> tuple:
    """Numbers in SI. If any value is no number, all are text."""
    values, unit = grid.values[key], grid.base.known.unit(key)
    if all(type(value) in (int, float) for value in values):
        return key, values, {"units": SI.get(unit, "1")}

    def label(value: Any) -> str:
        if unit and value is not None:
            return f"{from_si(value, unit, grid.base.laser.wavelength):.14g} {unit}"
        return value if isinstance(value, str) else json.dumps(value).replace("null", "none")

    return key, [label(value) for value in values]
