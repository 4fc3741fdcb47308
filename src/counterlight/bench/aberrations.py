"""Zernike plates sized by their RMS over a lit rectangle."""

from collections.abc import Mapping

import numpy as np

from counterlight.engine.quadrature import gauss_points
from counterlight.optics.arrays import Scalar
from counterlight.optics.element import Element
from counterlight.optics.plates import ZernikePlate
from counterlight.zernike import zernike, zernike_mode


def lit_plate(modes: Mapping[str, Scalar], height: float, width: float) -> tuple[Element, ...]:
    """A plate, if there are modes, on the disc through the rectangle's corners.

    Each mode is scaled so that its own RMS over the rectangle, about its mean, is the one given.
    """
    radius = float(np.hypot(height, width)) / 2
    points, weights = gauss_points(-0.5, 0.5, 24)
    weights = np.outer(weights, weights)

    def spread(mode: str) -> float:
        values = zernike(mode, points[:, None] * height / radius, points * width / radius)
        variance = (weights * (values - (weights * values).sum()) ** 2).sum()
        return 1.0 if zernike_mode(mode) == (0, 0) else float(np.sqrt(variance))

    scaled: dict = {mode: size / spread(mode) for mode, size in modes.items()}
    return (ZernikePlate(scaled, radius),) if modes else ()
