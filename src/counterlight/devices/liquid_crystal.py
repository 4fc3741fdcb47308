"""What a liquid-crystal panel makes of the phases that it is asked for."""

from functools import cache

import equinox as eqx
import numpy as np

from counterlight.engine.quadrature import gauss_points
from counterlight.optics.arrays import Scalar, Values, contract, namespace, quantise

_SUBPIXELS = 5


class LiquidCrystal(eqx.Module):
    """A phase-only panel. The defaults are perfect.

    A grey level g from 0 to 1 gives the phase 2π · stroke · (g + nonlinearity · g(1 − g)).
    `fringing`, in pixels, blurs that phase by exp(−|f · fringing|^2.3) along each axis. `fill` is
    the lit share of the area, and `reflection` the share of the power that is not modulated.
    """

    grey_levels: int | None = eqx.field(static=True, default=None)
    stroke: Scalar = 1.0
    nonlinearity: Scalar = 0.0
    fringing: Scalar | None = None
    fill: Scalar = 1.0
    reflection: Scalar = 0.0

    def phases(self, wanted: Values, flicker: Scalar = 0.0) -> Values:
        """The phases shown. `flicker` is the momentary relative change in the stroke."""
        grey = (wanted / (2 * np.pi) + 0.5) % 1
        if self.grey_levels is not None:
            grey = quantise(grey, 1 / (self.grey_levels - 1))
        curve = grey + self.nonlinearity * grey * (1 - grey)
        return 2 * np.pi * (self.stroke * (1 + flicker) * curve - 0.5)

    def transmission(self, phases: Values, carrier: float) -> Values:
        """The flat pixel that sends the same light at `carrier` cycles per pixel on both axes.

        With fringing, `phases` ends in the 3 × 3 pixels round each one.
        """
        xp = namespace(self, phases)
        side = self.fill**0.5
        if self.fringing is None:
            modulated = xp.exp(1j * phases) * (side * xp.sinc(carrier * side)) ** 2
        else:
            points, weights = gauss_points(-side / 2, side / 2, _SUBPIXELS)
            before, after = self._spill(0.5 + points), self._spill(0.5 - points)
            shares = xp.stack([before, 1 - before - after, after])
            blurred = contract("...de,da,eb->...ab", phases, shares, shares)
            wave = weights * xp.exp(-2j * np.pi * carrier * points)
            modulated = (xp.exp(1j * blurred) * (wave[:, None] * wave)).sum(axis=(-2, -1))
        passed = (1 - self.reflection) ** 0.5 * modulated / np.sinc(carrier) ** 2
        return passed + self.reflection**0.5

    def _spill(self, distance: Values) -> Values:
        """How much of a neighbour's phase is seen `distance` pixels from its edge."""
        # Copies, because JAX remembers the precision in which it first saw an array.
        return namespace(self).interp(distance / self.fringing, *map(np.copy, _blurred_edge()))


@cache
def _blurred_edge() -> tuple[np.ndarray, np.ndarray]:
    distances = np.linspace(0, 4, 801)
    frequencies, weights = gauss_points(0.0, 4.0, 96)
    waves = 2 * distances[:, None] * np.sinc(2 * distances[:, None] * frequencies)
    return distances, 0.5 - waves @ (weights * np.exp(-(frequencies**2.3)))
