"""The cell's optical depth and temperature: the activation, the probe's error and accuracy."""

from collections.abc import Iterable
from contextlib import suppress

import numpy as np
import xarray as xr

from counterlight.analysis.characterisation import gradient_cosines
from counterlight.bench.frames import Frames
from counterlight.bench.products import quiet_readings
from counterlight.designs.media import peak_depth
from counterlight.designs.setup import Setup
from counterlight.devices.sources import Stripes
from counterlight.errors import SettingsError
from counterlight.learning.run import resolved
from counterlight.optics.arrays import relative_error
from counterlight.settings.model import Settings
from counterlight.studies.request import WIDTH, Request, depth_keys, first_cell
from counterlight.studies.running import Work

STAGES = 5
_STEPS = 48


def measure(work: Work) -> dict[str, xr.Dataset]:
    resolved(work.settings)
    request, (depth, temperature) = work.request, depth_keys(work.settings)
    values = request.values | {temperature: _temperatures(request, temperature)}
    mapped = {depth: values[depth]}
    if WIDTH in values:
        # The map always holds the experiment's own slit, which the line against depth is read from.
        widths = [*values[WIDTH], work.settings.written()[WIDTH]]
        distinct = {request.variant(WIDTH, width)[WIDTH]: width for width in widths}
        mapped[WIDTH] = [distinct[width] for width in sorted(distinct)]
    results = {"map": work.sweep(mapped), "heating": work.sweep({temperature: values[temperature]})}
    results["tuned"] = work.sweep({depth: values[depth]}, tune=request.tune)
    for name, key in (("depth_curves", depth), ("temperature_curves", temperature)):
        variants = [request.variant(key, value) for value in values[key]]
        results[name] = _curves(key, map(work.set_up, work.each(variants)))
    return results


def _depth(settings: Settings) -> float:
    name = first_cell(settings)
    return peak_depth(settings.section(name), settings.laser.wavelength, name)


def _temperatures(request: Request, key: str) -> list[str]:
    """A long cell is too deep at the usual temperatures, so those are left out."""
    kept = []
    for value, settings in zip(request.values[key], request.variants(key), strict=True):
        with suppress(*(() if key in request.given else (SettingsError,))):
            _depth(settings)
            kept.append(value)
    return kept


def _curves(key: str, setups: Iterable[Setup]) -> xr.Dataset:
    def point(setup: Setup) -> xr.Dataset:
        bench = setup.bench()
        found = (
            response(setup)
            if bench.has_matrix_layers and len(bench.axes) == 2
            else alignment(setup)
        )
        return found.assign(peak_depth=_depth(setup.settings)).expand_dims(
            {key: [setup.settings[key]]}
        )

    return xr.concat(list(map(point, setups)), key)


def alignment(setup: Setup) -> xr.Dataset:
    """For a network with no single activation curve to draw.

    `approximation_error` is the relative L2 distance from the first modulator's exact gradient to
    the nearest multiple of the probe's, as a median over fresh networks.
    """
    cosine = np.median(gradient_cosines(setup.bench(), setup.settings)[0])
    return xr.Dataset({"approximation_error": np.sqrt(max(1 - cosine**2, 0))})


def response(setup: Setup) -> xr.Dataset:
    """The middle neuron's a1 and δ1 with no noise, for z1 from 0 to 1, the range of training.

    `approximation_error` is the relative L2 distance from g′ to the nearest multiple of the
    probe's response. The multiple is free because the learning rate absorbs it.
    """
    bench = setup.bench()
    (inputs, hidden, outputs), source = bench.layers, bench.source
    mirrors, middle = source.mirrors.mirrors if isinstance(source, Stripes) else 128, hidden // 2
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
    a1, _, delta1 = quiet_readings(bench, frames)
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
    }
    return xr.Dataset(variables, {"z1": z1})
