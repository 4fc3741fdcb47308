"""Crosstalk between hidden neurons: its causes, the modes that a cell carries, and remedies."""

from functools import partial
from typing import Any

import numpy as np
import xarray as xr

from counterlight.analysis.characterisation import crosstalk
from counterlight.designs.setup import Setup
from counterlight.settings.loading import load_settings
from counterlight.settings.model import Settings
from counterlight.studies.causes import BEAMS, CAUSES, Causes, with_length, worst_neuron
from counterlight.studies.remedies import ARRANGEMENTS, leakage
from counterlight.studies.request import LAYERS, LENGTH, MEMORY, SPACING
from counterlight.studies.running import Work

STAGES = 5
_LOOSER, _LOOSEST = 4, 0.1


def measure(work: Work) -> dict[str, xr.Dataset]:
    request, settings, causes = work.request, work.settings, Causes(partial(_set_up, work))
    packed = request.variants(LAYERS)
    lengths = [with_length(settings, each.cell.length) for each in request.variants(LENGTH)]
    series = {
        "spacing": (request.variants(SPACING), _spacing, "m"),
        "length": (lengths, lambda each: each[LENGTH], "m"),
        "modes": (packed, _modes, "1"),
        "memory": (request.variants(MEMORY), lambda each: each[MEMORY], "s"),
    }
    results = {"bench": _split(causes, settings)}
    refined = crosstalk(Setup(settings, refinement=2).bench())
    results["bench"]["refined_total"] = "beam", worst_neuron(np.array(refined))
    for name, (variants, value, unit) in series.items():
        points = [_split(causes, s).expand_dims({name: [value(s)]}) for s in work.each(variants)]
        results[f"by_{name}"] = xr.concat(points, name, join="outer")
        results[f"by_{name}"][name].attrs["units"] = unit

    longest = request.variants(MEMORY)[-1][MEMORY]
    results["remedies"] = xr.concat([_remedies(s, longest) for s in work.each(packed)], "modes")
    carried = results["by_modes"]["carried"] = passing(results["by_modes"]["total"], request.limit)
    results["remedies"]["carried"] = passing(results["remedies"]["leakage"], request.limit)
    if count := int(carried.sum()):
        results["filled"] = _filled(causes, packed[count - 1])
    return results


def passing(levels: xr.DataArray, limit: float) -> xr.DataArray:
    """Whether both beams keep within the limit, at each number of modes and every smaller one."""
    return (levels.max("beam") > limit).cumsum("modes") == 0


def _set_up(work: Work, settings: Settings, **options: Any) -> Setup:
    """On the usual grids, within four times the tolerance. Tight rows take minutes to do better."""
    setup = Setup(settings, effort=0, **options)
    allowed = min(_LOOSER * settings.sampling.tolerance, _LOOSEST)
    if setup.sampling_error > allowed:
        setup = Setup(settings.with_values({"sampling.tolerance": allowed}), **options)
    work.count_error(setup.sampling_error)
    return setup


def _modes(settings: Settings) -> int:
    return settings.network.layers[1]


def _spacing(settings: Settings) -> float:
    """From one mode to the next in the cell."""
    return settings[SPACING] * settings.hologram.pitch * settings.optics.fan_magnification


def _split(causes: Causes, settings: Settings) -> xr.Dataset:
    parts, neurons = causes.split(settings), np.arange(1, _modes(settings) + 1)
    variables = {
        "matrix": (("cause", "beam", "read", "changed"), parts.astype(np.float32)),
        "part": (("cause", "beam"), worst_neuron(parts)),
        "total": ("beam", worst_neuron(parts.sum(axis=0))),
        "activation_noise": ("motion", causes.activation_noises(settings)),
        "pitch": ((), _spacing(settings), {"units": "m"}),
    }
    coords = {"cause": list(CAUSES), "beam": list(BEAMS), "read": neurons, "changed": neurons}
    return xr.Dataset(variables, coords | {"motion": ["moving", "still"]})


def _remedies(settings: Settings, longest: float) -> xr.Dataset:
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


def _filled(causes: Causes, settings: Settings) -> xr.Dataset:
    """The same rows, carried on until they fill the shorter of the DMD and the SLM."""
    inputs, _, outputs = settings.network.layers
    settings = load_settings(settings, {LAYERS: [inputs, _rows_held(settings), outputs]})
    variables = {"total": ("beam", worst_neuron(causes.total(settings))), "count": _modes(settings)}
    return xr.Dataset(variables, {"beam": list(BEAMS)})


def _rows_held(settings: Settings) -> int:
    dmd, slm = settings.dmd, settings.hologram
    return int(min(dmd.rows * dmd.pitch / slm.pitch, slm.rows) / slm.row_spacing + 1e-9)
