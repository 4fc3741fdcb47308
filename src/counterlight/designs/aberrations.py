"""Zernike plates sized by their RMS over a lit rectangle."""

from collections.abc import Mapping

import numpy as np

from counterlight.lab.measured import zernike_plate
from counterlight.optics.arrays import Scalar
from counterlight.optics.element import Element
from counterlight.optics.plates import ZernikePlate
from counterlight.optics.quadrature import gauss_points
from counterlight.settings.kinds.optics import Aberrated
from counterlight.zernike import zernike, zernike_mode


def plates(section: Aberrated, height: float, width: float) -> tuple[Element, ...]:
    """The wavefront errors that a table puts on its lit rectangle."""
    listed = (zernike_plate(section, height, width),) if section.zernike else ()
    return *lit_plate(section.aberration, height, width), *listed


def lit_plate(modes: Mapping[str, Scalar], height: float, width: float) -> tuple[Element, ...]:
    """A plate, if there are modes, on the disc through the rectangle's corners.

    Each mode but piston loses its mean over the rectangle, and is scaled to the RMS given there.
    """
    radius = float(np.hypot(height, width)) / 2
    points, weights = gauss_points(-0.5, 0.5, 24)
    weights = np.outer(weights, weights)
    scaled: dict = {(0, 0): 0.0}
    for name, size in modes.items():
        mode = zernike_mode(name)
        if mode == (0, 0):
            scaled[mode] = scaled[mode] + size
            continue
        values = zernike(mode, points[:, None] * height / radius, points * width / radius)
        mean = float((weights * values).sum())
        scaled[mode] = size / float(np.sqrt((weights * (values - mean) ** 2).sum()))
        scaled[0, 0] = scaled[0, 0] - mean * scaled[mode]
    return (ZernikePlate(scaled, radius, levelled=True),) if modes else ()
