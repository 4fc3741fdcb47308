"""Phase gratings whose first order carries a signed amplitude."""

from typing import Literal

import numpy as np

from counterlight.optics.arrays import Values, namespace, straight_through

Form = Literal["centred", "lab"]

_HEADROOM = 1e-4
"""The first order peaks at full depth, so no slope is left there. Holograms stop this far short."""


def hologram(amplitudes: Values, period: int, form: Form = "centred") -> Values:
    """The phases of one period's pixels, from −π to π, on a new last axis.

    "centred" is M (mod(φ + grating, 2π) − π), with φ = π for a negative amplitude and the depth M
    chosen so that the first order is proportional to the amplitude. "lab" is the experimenters'
    M mod(φ + π(1 − M) + grating, 2π), with sinc(1 − M) = 0.99 |amplitude|. Its first order jumps
    as the wrap passes each pixel, which autodiff cannot see.
    """
    xp, depths = namespace(amplitudes), np.linspace(0, 1, 513)
    sign = xp.where(amplitudes < 0, -1, 1)[..., None]
    size = sign * amplitudes[..., None]  # Unlike abs, this keeps its slope at zero.
    grating = 2 * np.pi * (np.arange(period) + 0.5) / period + np.pi * (1 - sign) / 2
    if form == "lab":
        depth = xp.interp(0.99 * size, np.sinc(1 - depths).clip(0), depths)
        return depth * ((grating + np.pi * (1 - depth)) % (2 * np.pi)) - np.pi
    first_order = np.sinc(1 - depths) / np.sinc((1 - depths) / period)
    first_order[0] = 0
    # Near the peak the depth is linear in the root of the shortfall, and not in the amplitude.
    shortfall = straight_through(1 - size, xp.maximum(1 - size, _HEADROOM))
    depth = xp.interp(-xp.sqrt(shortfall), -np.sqrt(1 - first_order), depths)
    return depth * (grating % (2 * np.pi) - np.pi)
