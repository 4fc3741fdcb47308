"""Gathers the points' outcomes into one labelled data set."""

import json
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from counterlight.results import labelled
from counterlight.settings.model import unit_of
from counterlight.settings.units import SI
from counterlight.studies.sweeps.outcomes import Outcome
from counterlight.studies.sweeps.points import SEED, SweepGrid, code_version

if TYPE_CHECKING:
    import xarray as xr


def gather(grid: SweepGrid, outcomes: Sequence[Outcome], reused: int) -> "xr.Dataset":
    """`outcomes` is in grid order. Failed points, and arrays of smaller networks, hold NaN."""
    coords = {key: _coordinate(key, values) for key, values in grid.values.items() if key != SEED}
    dims = (*coords, "seed")
    found = {name: each for outcome in outcomes for name, each in outcome.variables.items()}
    variables: dict[str, Any] = {}
    for name, (inner, _, attrs) in found.items():
        arrays = {n: o.variables[name][1] for n, o in enumerate(outcomes) if name in o.variables}
        shape = tuple(map(max, zip(*(array.shape for array in arrays.values()), strict=True)))
        values = np.full((len(outcomes), *shape), np.nan)
        for place, array in arrays.items():
            values[(place, *map(slice, array.shape))] = array
        variables[name] = (*dims, *inner), values.reshape(*grid.shape, *shape), attrs
    for name, texts in (
        ("error", [outcome.error for outcome in outcomes]),
        ("fingerprint", [point.fingerprint for point in grid.points]),
    ):
        variables[name] = dims, np.array(texts, object).reshape(grid.shape)
    result = labelled("sweep", grid.base, variables, coords | {"seed": grid.seeds})
    return result.assign_attrs(
        measure=grid.measure,
        varied=json.dumps(grid.values),
        code=code_version(),
        computed=len(outcomes) - reused,
        reused=reused,
        failed=sum(bool(outcome.error) for outcome in outcomes),
    )


def varied_keys(result: "xr.Dataset") -> list[str]:
    """The settings that a sweep, or a selection from one, has as dimensions."""
    return [str(dim) for dim in result["error"].dims if dim != "seed"]


def _coordinate(key: str, values: list[Any]) -> tuple:
    if all(type(value) in (int, float) for value in values):
        return key, values, {"units": SI.get(unit_of(key), "1")}

    def label(value: Any) -> str:
        if isinstance(value, float):
            return f"{value:.14g} {SI.get(unit_of(key), '')}".strip()
        return value if isinstance(value, str) else json.dumps(value).replace("null", "none")

    return key, [label(value) for value in values]
