"""The cell's optical depth and temperature: the activation, the probe's error and accuracy."""

from collections.abc import Iterable
from contextlib import suppress

import numpy as np
import xarray as xr

from counterlight.bench.frames import Frames
from counterlight.bench.medium import peak_depth
from counterlight.bench.products import quiet_readings
from counterlight.bench.setup import Setup
from counterlight.errors import SettingsError
from counterlight.learning.run import resolved
from counterlight.optics.arrays import relative_error
from counterlight.studies.ready.request import DEPTH, TEMPERATURE, WIDTH, Request
from counterlight.studies.ready.running import Work

STAGES = 4
_STEPS = 48


def measure(work: Work) -> dict[str, xr.Dataset]:
    resolved(work.settings)
    request = work.request
    values = request.values | {TEMPERATURE: _temperatures(request)}
    # The map always holds the experiment's own slit, which the line against depth is read from.
    widths = [*values[WIDTH], work.settings.written()[WIDTH]]
    distinct = {request.variant(WIDTH, width)[WIDTH]: width for width in widths}
    results = {
        "map": work.sweep({DEPTH: values[DEPTH], WIDTH: [distinct[w] for w in sorted(distinct)]}),
        "heating": work.sweep({TEMPERATURE: values[TEMPERATURE]}),
    }
    for name, key in (("depth_curves", DEPTH), ("temperature_curves", TEMPERATURE)):
        variants = [request.variant(key, value) for value in values[key]]
        results[name] = _curves(key, map(work.set_up, work.each(variants)))
    return results


def _temperatures(request: Request) -> list[str]:
    """A long cell is too deep at the usual temperatures, so those are left out."""
    kept = []
    for value, settings in zip(
        request.values[TEMPERATURE], request.variants(TEMPERATURE), strict=True
    ):
        with suppress(*(() if TEMPERATURE in request.given else (SettingsError,))):
            peak_depth(settings)
            kept.append(value)
    return kept


def _curves(key: str, setups: Iterable[Setup]) -> xr.Dataset:
    return xr.concat([response(s).expand_dims({key: [s.settings[key]]}) for s in setups], key)


def response(setup: Setup) -> xr.Dataset:
    """The middle neuron's a1 and δ1 with no noise, for z1 from 0 to 1, the range of training.

    `approximation_error` is the relative L2 distance from g′ to the nearest multiple of the
    probe's response. The multiple is free because the learning rate absorbs it.
    """
    settings = setup.settings
    inputs, hidden, outputs = settings.network.layers
    mirrors, middle = settings.dmd.mirrors, hidden // 2
    # Whole mirrors, so that rounding leaves no steps in the slope.
    top = max(round(mirrors / inputs), 2)
    levels = np.arange(0, top + 1, -(-top // _STEPS)) / mirrors
    first = np.zeros((hidden, inputs))
    first[middle] = 1
    frames = Frames(
        (first, np.ones((outputs, hidden))),
        np.outer(levels, np.ones(inputs)),
        np.ones((len(levels), outputs)),
    )
    a1, _, delta1 = quiet_readings(setup.bench(), frames)
    z1, activation, probe = inputs * levels, a1[:, middle], delta1[:, middle] / outputs
    slope = np.gradient(activation, z1)
    scaled = probe * (probe @ slope) / (probe @ probe)
    variables = {
        "activation": ("z1", activation),
        "slope": ("z1", slope),
        "probe_response": ("z1", probe),
        "scaled_probe_response": ("z1", scaled),
        "approximation_error": relative_error(scaled, slope),
        "nonlinearity": relative_error(np.polyval(np.polyfit(z1, activation, 1), z1), activation),
        "peak_depth": peak_depth(settings),
    }
    return xr.Dataset(variables, {"z1": z1})
