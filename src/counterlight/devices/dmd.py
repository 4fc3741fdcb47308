"""A digital micromirror device that shows a vector as stripes of binary mirrors."""

import equinox as eqx
import numpy as np
from jaxtyping import Float

from counterlight.optics.arrays import Array, Scalar, namespace, straight_through


class Micromirrors(eqx.Module):
    """Each value from 0 to 1 turns on that share of `mirrors` columns, from the centre outwards.

    An off mirror still sends `leakage` of an on mirror's amplitude: 1/√contrast.
    """

    mirrors: int = eqx.field(static=True)
    leakage: Scalar = 0.0

    def pattern(self, values: Float[Array, "... value"]) -> Float[Array, "... 1 x"]:
        """Amplitudes of shape (..., 1, values × mirrors). The gradient passes the rounding."""
        xp = namespace(self, values)
        distance = np.abs(np.arange(self.mirrors) - (self.mirrors - 0.5) / 2)
        rank = np.argsort(np.argsort(distance)).astype(np.float32)
        covered = xp.clip(values[..., None] * self.mirrors - rank, 0, 1)
        on = straight_through(covered, xp.floor(covered + 0.5))
        return (on + self.leakage * (1 - on)).reshape(*values.shape[:-1], 1, -1)


def blaze(
    wavelength: float, pitch: float, fill: Scalar, tilt: Scalar, incidence: Scalar
) -> tuple[Scalar, Scalar]:
    """The brightest order (m, m) of mirrors tilted about their diagonal, and its amplitude.

    Light arrives in the plane of the tilt, at `incidence` from the chip's normal. The order
    leaves at β, where sin α + sin β = √2 m λ / pitch, under each mirror's own sinc pattern.
    The amplitude is that of the order's near field, relative to the light that arrives.
    """
    xp = namespace(fill, tilt, incidence)
    step = np.sqrt(2) * wavelength / pitch
    order = xp.round((xp.sin(incidence) + xp.sin(2 * tilt - incidence)) / step)
    leaving = xp.arcsin(order * step - xp.sin(incidence))
    mismatch = xp.sin(incidence - tilt) + xp.sin(leaving - tilt)
    return order, fill * xp.sinc(fill**0.5 * mismatch / step) ** 2
