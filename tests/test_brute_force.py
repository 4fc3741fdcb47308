"""The planned bench against an independent model, with no fitted scale or phase."""

from collections.abc import Callable
from dataclasses import replace
from functools import cache

import brute_force as brute
import equinox as eqx
import numpy as np
import pytest
from benches import uncalibrated, unrounded
from helpers import error

import counterlight as cl
from counterlight import Axis, Grid

GEOMETRY = {
    "laser.wavelength": brute.WAVELENGTH,
    "dmd.mirrors": brute.MIRRORS,
    "dmd.pupil": brute.PUPIL,
    "hologram.row_height": brute.ROW_HEIGHT,
    "hologram.row_spacing": brute.ROW_SPACING,
    "iris1.width": brute.IRIS,
    "iris2.width": brute.IRIS,
    "optics.imaging_focal_length": brute.IMAGING,
    "optics.fan_focal_length": brute.FAN,
    "optics.fan_magnification": brute.SHRINK,
    "optics.relay_focal_length": brute.RELAY,
    "optics.relay_aperture": brute.APERTURE,
    "slit.width": brute.SLIT,
    "cell.optical_depth": brute.DEPTH,
    "cell.length": brute.LENGTH,
    "cell.saturation_irradiance": brute.SATURATION,
    "camera.reflectance": brute.REFLECTANCE,
}
HIDDEN = Grid(Axis(81, 13e-6), Axis(7, 8e-6))
VIEWS = {
    "slit": HIDDEN,
    "slit2": HIDDEN,
    "output": Grid(Axis(21, 20e-6), Axis(41, 12e-6)),
    "delta1": Grid(Axis(81, 13e-6), Axis(15, 8e-6)),
}
AMPLITUDE = 40.0
FIRST, SECOND = np.split(np.random.default_rng(1).uniform(-1, 1, 25), [15])
FIRST, SECOND = FIRST.reshape(5, 3), SECOND.reshape(2, 5)
INPUTS, ERRORS = np.array([0.3, 0.71, 1.0]), np.array([0.9, -0.55])


def warp(height, width):
    """A lopsided phase that neither separates nor survives an inversion."""
    return lambda y, x: 0.8 * (y / height + 0.2) * (x / width - 0.3) + 0.4 * np.sin(2 * y / height)


PLATES = {
    **dict.fromkeys(("dmd1", "slm1", "products1", "slm2", "products2"), warp(4e-3, 3e-3)),
    **dict.fromkeys(("pupil", "iris1", "iris2"), warp(1e-3, 1e-3)),
    **dict.fromkeys(("slit", "slit2"), warp(1e-3, 60e-6)),
    **dict.fromkeys(("relay1", "relay2"), warp(2.6e-3, 2.6e-3)),
}


class OwnPlate(cl.PhasePlate):
    function: Callable = eqx.field(static=True)

    def phase(self, y, x, wavelength):
        return self.function(y, x)


@cache
def by_brute_force(plated):
    views = {name: (grid.y.coordinates, grid.x.coordinates) for name, grid in VIEWS.items()}
    return brute.simulate(FIRST, SECOND, INPUTS, ERRORS, AMPLITUDE, views, PLATES if plated else {})


@cache
def by_plan(plated, tolerance):
    def edit(train):
        for name, function in PLATES.items() if plated else ():
            train = train.insert(OwnPlate(function), after=name)
        return train

    settings = cl.load_settings("clean", {"sampling.tolerance": tolerance} if tolerance else {})
    setup = uncalibrated(settings.with_values(GEOMETRY), edit=edit)
    plan, bench = setup.plan, unrounded(setup.bench(), (FIRST, SECOND))
    pump = bench.optics.train.forward(AMPLITUDE * bench.source.field(INPUTS))
    probe = bench.optics.train.backward(bench.probe_source.field(ERRORS), pump)
    train = plan.train
    for name, shown in (("slm1", FIRST), ("slm2", SECOND.T[::-1])):
        train = train.replace(name, replace(train[name], amplitudes=shown))
    found = {}
    for name, grid in VIEWS.items():
        tap = plan.main.tap(name, grid, backward=name == "delta1")
        found[name] = tap.field(train, probe if name == "delta1" else pump).values
    return found


@pytest.mark.parametrize("plane", VIEWS)
@pytest.mark.parametrize("tolerance", [None, 1e-3], ids=["default", "tight"])
def test_the_complex_field_agrees_with_brute_force(plane, tolerance):
    assert error(by_plan(False, tolerance)[plane], by_brute_force(False)[plane]) < 0.01


@pytest.mark.parametrize("plane", VIEWS)
def test_it_still_agrees_with_a_users_plate_on_twelve_planes(plane):
    assert error(by_brute_force(False)[plane], by_brute_force(True)[plane]) > 0.1
    assert error(by_plan(True, 1e-3)[plane], by_brute_force(True)[plane]) < 0.01


def test_the_comparison_spans_dark_and_partly_bleached_neurons():
    before, after = (abs(by_brute_force(False)[name][:, 3]) for name in ("slit", "slit2"))
    centres = 40 + np.round(np.arange(-2, 3) * 14.4).astype(int)
    transmission = after[centres] / before[centres]
    assert transmission.max() > 3 * transmission.min()
