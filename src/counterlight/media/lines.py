"""How absorption falls as a line saturates."""

from abc import abstractmethod

import equinox as eqx
import numpy as np

from counterlight.media import rubidium
from counterlight.optics.arrays import Scalar, Values, namespace


class Line(eqx.Module):
    @abstractmethod
    def absorption(self, own: Values, opposed: Values) -> Values:
        """α / α₀ for a beam of saturation parameter `own` that meets an `opposed` one.

        An imaginary part is dispersion: the amplitude goes as exp(−α z / 2).
        """


class Homogeneous(Line):
    """α = α₀ / (1 + s)."""

    def absorption(self, own: Values, opposed: Values) -> Values:
        return 1 / (1 + own + opposed)


class Doppler(Line):
    """α = α₀ / √(1 + s), on a sub-Doppler resonance, where both beams burn the same hole."""

    def absorption(self, own: Values, opposed: Values) -> Values:
        total = 1 + own + opposed
        return 1 / namespace(total).sqrt(total)


_KNOTS = 80
_STEP = np.log(1e7) / (_KNOTS - 1)


class VelocityResolved(Line):
    """Rubidium at any frequency, tabulated against ln(1 + s) of both beams up to s = 10⁷."""

    table: Values

    @classmethod
    def of_rubidium(
        cls, line: str, detuning: Scalar, temperature: Scalar, rb85: Scalar
    ) -> "VelocityResolved":
        """`detuning` is from the line's strongest transition, and α₀ is at its Doppler peak."""
        manifold, knots = rubidium.LINES[line], np.expm1(_STEP * np.arange(_KNOTS))
        frequency = manifold.strongest + detuning
        table = rubidium.absorption(frequency, temperature, rb85, knots[:, None], knots[None, :])
        return cls(table / rubidium.absorption(manifold.peak, temperature, rb85).real)

    def absorption(self, own: Values, opposed: Values) -> Values:
        xp = namespace(self, own, opposed)

        def locate(saturation: Values) -> tuple[Values, Values]:
            place = xp.minimum(xp.log1p(xp.asarray(saturation)) / _STEP, _KNOTS - 1.001)
            return xp.floor(place).astype(int), place - xp.floor(place)

        (row, down), (column, across) = locate(own), locate(opposed)
        table = xp.asarray(self.table)
        first, second = (
            table[r, column] * (1 - across) + table[r, column + 1] * across for r in (row, row + 1)
        )
        return first * (1 - down) + second * down
