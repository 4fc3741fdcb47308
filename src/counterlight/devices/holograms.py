"""Phase gratings whose first order carries a signed amplitude."""

from functools import cache
from typing import Literal

import numpy as np
from jaxtyping import Float

from counterlight.optics.arrays import Array, interpolate, namespace, straight_through

Form = Literal["centred", "lab"]

_STEPS = 512
_HEADROOM = 1e-4
"""The first order peaks at full depth, so no slope is left there. Holograms stop this far short."""


def hologram(
    amplitudes: Float[Array, "..."], period: int, form: Form = "centred"
) -> Float[Array, "... period"]:
    """The phases of one period's pixels, from −π to π, on a new last axis.

    "centred" is M (mod(φ + grating, 2π) − π), with φ = π for a negative amplitude and the depth M
    chosen so that the first order is proportional to the amplitude. "lab" is the experimenters'
    M mod(φ + π(1 − M) + grating, 2π), with sinc(1 − M) = 0.99 |amplitude|. Its first order jumps
    as the wrap passes each pixel, which autodiff cannot see.
    """
    xp = namespace(amplitudes)
    sign = xp.where(amplitudes < 0, -1, 1)[..., None]
    size = sign * amplitudes[..., None]  # Unlike abs, this keeps its slope at zero.
    grating = 2 * np.pi * (np.arange(period) + 0.5) / period + np.pi * (1 - sign) / 2
    size = 0.99 * size if form == "lab" else size
    # Near the peak the depth is linear in the root of the shortfall, and not in the amplitude.
    shortfall = straight_through(1 - size, xp.maximum(1 - size, _HEADROOM))
    depth = interpolate(_depths(np.inf if form == "lab" else period), _STEPS * xp.sqrt(shortfall))
    if form == "lab":
        return depth * ((grating + np.pi * (1 - depth)) % (2 * np.pi)) - np.pi
    return depth * (grating % (2 * np.pi) - np.pi)


@cache
def _depths(period: float) -> np.ndarray:
    """The depth for each of `_STEPS` equal steps in √(1 − first order)."""
    unused = np.linspace(0, 1, 16 * _STEPS)
    first_order = np.sinc(unused) / np.sinc(unused / period)
    return np.interp(np.linspace(0, 1, _STEPS + 1), np.sqrt(1 - first_order), 1 - unused)
