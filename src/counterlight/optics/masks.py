"""Masks given as arrays of values on a grid."""

from math import log, pi, sqrt
from typing import Any

import equinox as eqx
import numpy as np
from jaxtyping import Float, Inexact
from scipy.ndimage import distance_transform_edt

from counterlight.errors import SamplingError
from counterlight.optics.arrays import Array, Scalar, is_traced, matmul, namespace
from counterlight.optics.element import (
    Element,
    Interval,
    Plate,
    Window,
)
from counterlight.optics.grid import Axis, Direction, Grid
from counterlight.optics.lattices import Lattice
from counterlight.optics.train import Plane

SMOOTHING = 6.0
"""σ in the kernel sinc(u) exp(−u²/σ²) that joins a mask's samples, with u in pitches."""


class Mask(Element):
    """A complex amplitude transmission on `grid`. Nothing passes outside the grid.

    On a grid with a `fill`, the values are flat pixels. Otherwise they are point values of a
    smooth mask, t(x) = Σ tₙ sinc(u) exp(−u²/36) along each axis, with u = (x − xₙ) / pitch. That
    follows any pattern of three or more samples to a period, and light is bent by it as by a
    real plate, however coarse the field's own grid is.

    `lattice=True` is instead the model that most papers on diffractive networks use: an array of
    point scatterers that takes in and gives out only the light within its grid's band. The field's
    samples are simply multiplied by the mask's. It is far quicker, and is not a real plate.

    NaN marks a value that is unknown. It does no harm unless light falls on it.

    Args:
        values: t, of the grid's shape (y, x).
        grid: Where they lie.
        lattice: Whether it is an array of point scatterers.
    """

    values: Inexact[Array, "row column"]
    grid: Grid = eqx.field(static=True)
    lattice: bool = eqx.field(static=True, default=False, kw_only=True)

    def __check_init__(self) -> None:
        if self.values.shape != self.grid.shape:
            raise SamplingError(
                f"A mask must have its grid's shape {self.grid.shape}, not {self.values.shape}."
            )
        if (self.grid.y.fill is None) != (self.grid.x.fill is None):
            raise SamplingError("A mask's grid needs a fill on both axes or on neither.")
        if self.lattice and self.grid.x.fill is not None:
            raise SamplingError("A lattice is made of points, so its grid cannot have a fill.")

    def transmission(self) -> Inexact[Array, "y x"]:
        return self.values

    def parts(self) -> tuple[Element, ...]:
        kind = Lattice if self.lattice else SampledMask if self.grid.x.fill is None else _PixelMask
        return kind(self.transmission(), self.grid), Plane(name=self.name)


class PhaseMask(Mask):
    """A `Mask` with t = exp(iφ).

    Args:
        values: φ in radians, of the grid's shape (y, x).
        grid, lattice: As for `Mask`.
    """

    def transmission(self) -> Inexact[Array, "y x"]:
        xp = namespace(self.values)
        unknown = xp.isnan(self.values)
        # By way of zero, so that an unknown phase has a gradient of zero.
        return xp.where(unknown, np.nan, xp.exp(1j * xp.where(unknown, 0, self.values)))


def _nearest(
    values: Inexact[Array, "row column"], grid: Grid, y: Float[Array, "y 1"], x: Float[Array, "1 x"]
) -> Inexact[Array, "y x"]:
    values = namespace(values, y, x).asarray(values)
    return values[grid.y.index_at(y.ravel())][:, grid.x.index_at(x.ravel())]


class ArrayMask(Plate):
    """A plate that is given by values on a grid, any of which may be NaN."""

    values: Inexact[Array, "row column"]
    grid: Grid = eqx.field(static=True)

    def most_gain(self) -> Scalar:
        return namespace(self.values).nanmax(abs(self.values))

    @property
    def tabulated(self) -> bool:
        return True

    @property
    def label(self) -> str:
        return "Mask"


class _PixelMask(ArrayMask):
    def pixels(self, direction: Direction) -> Axis:
        return self.grid[direction]

    def transmission(
        self, y: Float[Array, "y 1"], x: Float[Array, "1 x"], wavelength: float
    ) -> Inexact[Array, "y x"]:
        return _nearest(self.values, self.grid, y, x)

    def band(
        self, direction: Direction, window: Window, wavelength: float, tolerance: float
    ) -> float:
        return 0.0


class SampledMask(ArrayMask):
    """The smooth plate through a mask's samples. Unless it is `fixed`, they may yet be anything."""

    fixed: bool = eqx.field(static=True, default=False)

    def extent(self, direction: Direction, negligible: float) -> Interval:
        axis = self.grid[direction]
        (low, high), tail = axis.edges, sqrt(log(1 / negligible)) * SMOOTHING * axis.pitch
        return low - tail, high + tail

    def transmission(
        self, y: Float[Array, "y 1"], x: Float[Array, "1 x"], wavelength: float
    ) -> Inexact[Array, "y x"]:
        xp = namespace(self.values, y, x)

        def kernel(axis: Axis, positions: Float[Array, "..."]) -> Float[Array, "point sample"]:
            pitches = (positions.reshape(-1, 1) - axis.coordinates) / axis.pitch
            each = namespace(positions)
            return each.sinc(pitches) * each.exp(-((pitches / SMOOTHING) ** 2))

        values, unknown = self.values, xp.isnan(self.values)
        gaps = is_traced(unknown) or unknown.any()
        if is_traced(unknown):
            values = xp.where(unknown, 0, values)
        elif gaps:  # Carry the known values on, so that a gap does not ring into them.
            nearest: Any = distance_transform_edt(unknown, None, False, return_indices=True)
            values = values[tuple(nearest)]
        smooth = matmul(matmul(kernel(self.grid.y, y), values), kernel(self.grid.x, x).T)
        return xp.where(_nearest(unknown, self.grid, y, x), np.nan, smooth) if gaps else smooth

    def band(
        self, direction: Direction, window: Window, wavelength: float, tolerance: float
    ) -> float:
        most = self.grid[direction].nyquist * (1 + 2 * sqrt(log(1 / tolerance)) / (pi * SMOOTHING))
        if not self.fixed or np.isnan(self.values).any():
            return most
        lines = max(self.grid.shape)
        return min(most, self.band_on_lines(direction, window, wavelength, tolerance, lines))
