"""Masks that multiply a field's samples on their own grid."""

from typing import Any

import equinox as eqx
import jax
import numpy as np

from counterlight.errors import OutgrownError, TooLargeError
from counterlight.optics.arrays import (
    Scalar,
    Values,
    is_traced,
    namespace,
    refuse_if,
    squared_modulus,
)
from counterlight.optics.element import Crossing, Reach, Sampling, Slab
from counterlight.optics.grid import Direction, Grid
from counterlight.optics.unknowns import known_part, unlit

_TAPS = np.sinc(np.arange(-11.5, 12)) * np.exp(-((np.arange(-11.5, 12) / 5) ** 2))


class Lattice(Slab):
    """Point scatterers, which take in and give out only the light within their grid's band.

    With a `tolerance`, it stands in for the smooth plate through its values. It is that plate as
    long as the light which leaves stays within the band, and it refuses any that does not.
    """

    values: Values
    grid: Grid = eqx.field(static=True)
    tolerance: float | None = eqx.field(static=True, default=None)

    @property
    def label(self) -> str:
        return "Mask"

    def most_gain(self) -> Scalar:
        return namespace(self.values).nanmax(abs(self.values))

    def fringes(self, tolerance: float) -> float:
        return 1.0 if self.tolerance is None else super().fringes(tolerance)

    def sampling(
        self, reach: dict[Direction, Reach], wavelength: float, tolerance: float, refinement: int
    ) -> Sampling:
        steeper = any(each.band > 1.25 * self.grid[d].nyquist for d, each in reach.items())
        if self.tolerance is not None and (steeper or min(self.grid.shape) < 2 * len(_TAPS)):
            raise TooLargeError("A sampled mask's own grid cannot hold the light there.")
        return Sampling(self.grid)

    def bind(self, sampling: Sampling, wavelength: float) -> Crossing:
        return _Multiply(*known_part(self.values + np.complex64(0)), self.tolerance)


class _Multiply(Crossing):
    values: Values
    unknown: Values | None
    tolerance: float | None = eqx.field(static=True)

    def cross(self, values: Values, opposed: Any = None, reverse: bool = False) -> tuple[Any, Any]:
        leaving = unlit(values, self.unknown) * self.values
        if self.tolerance is None:
            return leaving, None
        return refuse_if(
            _folded_power(values, self.values) > self.tolerance**2 * squared_modulus(values).sum(),
            leaving,
            "A sampled mask bends light past the band of its own grid, and the train is too large "
            "to follow that. Sample the masks and the field more finely, give the masks' grid a "
            "fill if they have flat pixels, or pass lattice=True for point scatterers.",
            OutgrownError,
        ), None


def _folded_power(field: Values, mask: Values) -> Scalar:
    """Σ|E|² of the light that multiplying samples would fold back into the band.

    Halfway between the samples, folded light has the opposite sign to the light that it stands for.
    """
    if is_traced(field, mask):
        field, mask = jax.lax.stop_gradient((field, mask))

    def halfway(values: Values) -> Values:
        count = values.shape[-2] - len(_TAPS) + 1
        return sum(float(tap) * values[..., n : n + count, :] for n, tap in enumerate(_TAPS))

    return sum(
        squared_modulus(halfway(light * screen) - halfway(light) * halfway(screen)).sum() / 4
        for light, screen in ((field, mask), (field.swapaxes(-1, -2), mask.T))
    )
