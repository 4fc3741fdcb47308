"""Masks given as arrays of values on a grid."""

from typing import Any

import equinox as eqx
import numpy as np

from counterlight.errors import SamplingError
from counterlight.optics.arrays import Values, namespace
from counterlight.optics.element import GRID_SLACK, Crossing, Element, Plate, Reach, Sampling, Slab
from counterlight.optics.grid import Axis, Direction, Grid
from counterlight.optics.train import Plane


class Mask(Element):
    """A complex amplitude transmission on `grid`. Nothing passes outside the grid.

    On a grid with a `fill`, the values are flat pixels, and each is integrated over its area.
    Otherwise they are point samples of a smooth mask, and the light is sampled on that grid.
    """

    values: Values
    grid: Grid = eqx.field(static=True)

    def __check_init__(self) -> None:
        if self.values.shape != self.grid.shape:
            raise SamplingError(
                f"A mask must have its grid's shape {self.grid.shape}, not {self.values.shape}."
            )
        if (self.grid.y.fill is None) != (self.grid.x.fill is None):
            raise SamplingError("A mask's grid needs a fill on both axes or on neither.")

    def transmission(self) -> Values:
        return self.values

    def parts(self) -> tuple[Element, ...]:
        kind = _Samples if self.grid.x.fill is None else _Pixels
        return kind(self.transmission(), self.grid), Plane(name=self.name)


class PhaseMask(Mask):
    """A mask whose values are phases in radians."""

    def transmission(self) -> Values:
        return namespace(self.values).exp(1j * self.values)


class _Pixels(Plate):
    values: Values
    grid: Grid = eqx.field(static=True)

    def pixels(self, direction: Direction) -> Axis:
        return self.grid[direction]

    def transmission(self, y: Values, x: Values, wavelength: float) -> Values:
        rows, columns = y.size // self.grid.y.size, x.size // self.grid.x.size
        return self.values.repeat(rows, axis=0).repeat(columns, axis=1)


class _Multiply(Crossing):
    values: Values

    def cross(self, values: Values, opposed: Any = None, reverse: bool = False) -> tuple[Any, Any]:
        return values * self.values, None


class _Samples(Slab):
    values: Values
    grid: Grid = eqx.field(static=True)

    def fringes(self, tolerance: float) -> float:
        return 1.0

    def sampling(
        self, reach: dict[Direction, Reach], wavelength: float, tolerance: float, refinement: int
    ) -> Sampling:
        for direction, (_, band) in reach.items():
            if band > self.grid[direction].nyquist * GRID_SLACK:
                raise SamplingError(
                    f"Light at a sampled mask can need a pitch of {0.5e6 / band:.3g} µm along "
                    f"{direction}, but the mask has {self.grid[direction].pitch * 1e6:.3g} µm. "
                    "Sample the mask more finely, or give its grid a fill if it has flat pixels."
                )
        return Sampling(self.grid)

    def bind(self, sampling: Sampling, wavelength: float) -> Crossing:
        return _Multiply(self.values + np.complex64(0))
