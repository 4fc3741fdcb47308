"""Crosstalk between hidden neurons: its causes, the modes that a cell carries, and remedies."""

from collections.abc import Hashable
from functools import partial
from operator import attrgetter

import numpy as np
import xarray as xr

from counterlight.analysis.characterisation import crosstalk
from counterlight.designs.setup import Setup
from counterlight.settings.loading import load_settings
from counterlight.settings.model import Settings
from counterlight.studies.causes import (
    BEAMS,
    CAUSES,
    Measured,
    Variant,
    measured,
    stripped_down,
    with_length,
    worst_neuron,
)
from counterlight.studies.remedies import ARRANGEMENTS, leakage
from counterlight.studies.request import LAYERS, LENGTH, MEMORY, SPACING
from counterlight.studies.running import Work

STAGES = 2


def measure(work: Work) -> dict[str, xr.Dataset]:
    request, settings = work.request, work.settings
    packed = request.variants(LAYERS)
    lengths = [with_length(settings, each.cell.length) for each in request.variants(LENGTH)]
    series = {
        "spacing": (request.variants(SPACING), _spacing, "m"),
        "length": (lengths, lambda each: each[LENGTH], "m"),
        "modes": (packed, _modes, "1"),
        "memory": (request.variants(MEMORY), lambda each: each[MEMORY], "s"),
    }
    known = _measure_all(work, [settings, *(s for each, _, _ in series.values() for s in each)])
    results = {"bench": _split(known, settings)}
    refined = crosstalk(Setup(settings, refinement=2).bench())
    results["bench"]["refined_total"] = "beam", worst_neuron(np.array(refined))
    for name, (variants, value, unit) in series.items():
        points = [_split(known, s).expand_dims({name: [value(s)]}) for s in variants]
        results[f"by_{name}"] = xr.concat(points, name, join="outer")
        results[f"by_{name}"][name].attrs["units"] = unit

    longest = request.variants(MEMORY)[-1][MEMORY]
    results["remedies"] = xr.concat(work.spread(partial(_remedies, longest), packed), "modes")
    carried = results["by_modes"]["carried"] = passing(results["by_modes"]["total"], request.limit)
    results["remedies"]["carried"] = passing(results["remedies"]["leakage"], request.limit)
    if count := int(carried.sum()):
        results["filled"] = _filled(work, packed[count - 1])
    return results


def passing(levels: xr.DataArray, limit: float) -> xr.DataArray:
    """Whether both beams keep within the limit, at each number of modes and every smaller one."""
    return (levels.max("beam") > limit).cumsum("modes") == 0


def _measure_all(work: Work, benches: list[Settings]) -> dict[Hashable, Measured]:
    """Each stripped-down bench by its name. Many are the same, and are measured once."""
    variants = (each for settings in benches for each in stripped_down(settings))
    # Of two that differ only in that, the one with the activation's noise is kept.
    distinct = {each.name: each for each in sorted(variants, key=attrgetter("with_noise"))}
    found = work.spread(measured, list(distinct.values()))
    work.count_error(max(each.sampling_error for each in found))
    return dict(zip(distinct, found, strict=True))


def _modes(settings: Settings) -> int:
    return settings.network.layers[1]


def _spacing(settings: Settings) -> float:
    """From one mode to the next in the cell."""
    return settings[SPACING] * settings.hologram.pitch * settings.optics.fan_magnification


def _split(known: dict[Hashable, Measured], settings: Settings) -> xr.Dataset:
    """A cause's part is what goes with it, so the parts sum to the total."""
    left = [known[each.name] for each in stripped_down(settings)]
    parts = -np.diff([each.crosstalk for each in left], axis=0, append=0)
    neurons = np.arange(1, _modes(settings) + 1)
    variables = {
        "matrix": (("cause", "beam", "read", "changed"), parts.astype(np.float32)),
        "part": (("cause", "beam"), worst_neuron(parts)),
        "total": ("beam", worst_neuron(parts.sum(axis=0))),
        "activation_noise": ("motion", [each.activation_noise for each in left[:2]]),
        "pitch": ((), _spacing(settings), {"units": "m"}),
    }
    coords = {"cause": list(CAUSES), "beam": list(BEAMS), "read": neurons, "changed": neurons}
    return xr.Dataset(variables, coords | {"motion": ["moving", "still"]})


def _remedies(longest: float, settings: Settings) -> xr.Dataset:
    """With the experiment's own atoms, and with those that stay saturated for `longest`."""
    atoms = {"own": settings, "longest memory": settings.with_values({MEMORY: longest})}
    arrangements, modes = ARRANGEMENTS.values(), _modes(settings)
    leaks = [[leakage(s, each) for each in arrangements] for s in atoms.values()]
    variables = {
        "leakage": (("atoms", "arrangement", "beam"), leaks),
        "count": ("arrangement", [modes**2 if each.square else modes for each in arrangements]),
    }
    coords = {"atoms": list(atoms), "arrangement": list(ARRANGEMENTS), "beam": list(BEAMS)}
    return xr.Dataset(variables, coords).expand_dims(modes=[modes])


def _filled(work: Work, settings: Settings) -> xr.Dataset:
    """The same rows, carried on until they fill the shorter of the DMD and the SLM."""
    inputs, _, outputs = settings.network.layers
    settings = load_settings(settings, {LAYERS: [inputs, _rows_held(settings), outputs]})
    found = measured(Variant(settings))
    work.count_error(found.sampling_error)
    variables = {"total": ("beam", worst_neuron(found.crosstalk)), "count": _modes(settings)}
    return xr.Dataset(variables, {"beam": list(BEAMS)})


def _rows_held(settings: Settings) -> int:
    dmd, slm = settings.dmd, settings.hologram
    return int(min(dmd.rows * dmd.pitch / slm.pitch, slm.rows) / slm.row_spacing + 1e-9)
