"""Light that is known at Gauss points in each pixel, as the start of a run."""

import equinox as eqx
import numpy as np
from jaxtyping import Float, Inexact, Int

from counterlight.optics.arrays import Array
from counterlight.optics.element import Modulator, Window
from counterlight.optics.grid import Axis, Direction, Grid
from counterlight.optics.quadrature import interpolation

OPENINGS = "the output's pixels"


class Openings(Modulator):
    """Lit evenly, it sends out the polynomials through `counts` (y, x) Gauss points in each pixel.

    Its coefficients are the field at those points. A run must start on flat pixels or on
    band-limited samples, and this turns the first into such a field.
    """

    grid: Grid = eqx.field(static=True)
    counts: tuple[int, int] = eqx.field(static=True)

    def pixels(self, direction: Direction) -> Axis:
        return self.grid[direction]

    def spread(self, direction: Direction, window: Window, wavelength: float) -> float:
        return self.counts[direction == "x"] / (np.pi * self.grid[direction].sample_width)

    def factors(
        self, direction: Direction, pixel: Int[Array, " point"], position: Float[Array, " point"]
    ) -> Inexact[Array, "m term point"]:
        axis, count = self.grid[direction], self.counts[direction == "x"]
        half = axis.sample_width / 2
        shapes = interpolation(-half, half, count, position - axis.coordinates[pixel]).T
        inside = np.arange(axis.size)[:, None, None] == pixel
        return (inside * shapes).reshape(1, -1, len(position)) + 0j

    def coefficients(self) -> Inexact[Array, "m i j"]:
        return np.ones((1, *np.multiply(self.grid.shape, self.counts)), complex)
