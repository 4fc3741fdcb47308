"""Benches as tests of the optics want them: in double precision, and with nothing calibrated."""

from dataclasses import replace

import counterlight as cl
from counterlight.bench.calibration import Calibration


def uncalibrated(settings, **options):
    double = settings.with_values({"sampling.precision": "complex128"})
    nothing = Calibration(settings.laser.drive, 0.02, {}, {})
    return cl.Setup(double, calibration=nothing, effort=0, **options)


def unrounded(bench, weights):
    """The bench, showing the weights just as they are."""
    displays = tuple(replace(each, table=None) for each in bench.displays)
    return replace(bench, displays=displays).showing(weights, bench.silence(1))


def at_camera(bench, name, light):
    return bench.field_at(bench.detector(name), light)
