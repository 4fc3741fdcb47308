"""A pixelated mask whose pixels each hold several gratings."""

import equinox as eqx
import numpy as np
from jaxtyping import Complex, Float, Int

from counterlight.errors import SamplingError
from counterlight.optics.arrays import Array, Scalar, namespace
from counterlight.optics.element import Modulator, Window
from counterlight.optics.grid import Axis, Direction, Grid

Carriers = tuple[float, ...]


class MultiplexedMask(Modulator):
    """t(y, x) = Σ values[a, i, b, j] exp(2πi (fₐ y + g_b x)), summed over a and b in pixel (i, j).

    Args:
        values: Of shape (len(f), rows, len(g), columns). The mask is passive if Σ|values| ≤ 1 in
            every pixel.
        grid: The pixels. Nothing passes outside them.
        carriers: (f, g), in cycles per metre. With the default, each pixel is flat.
    """

    values: Complex[Array, "a row b column"]
    grid: Grid = eqx.field(static=True)
    carriers: tuple[Carriers, Carriers] = eqx.field(static=True, default=((0.0,), (0.0,)))

    def __check_init__(self) -> None:
        if self.grid.y.fill is None or self.grid.x.fill is None:
            raise SamplingError("A multiplexed mask is made of pixels, so give its grid a fill.")
        shape = len(self.carriers[0]), self.grid.y.size, len(self.carriers[1]), self.grid.x.size
        if self.values.shape != shape:
            raise SamplingError(
                f"A multiplexed mask must have the shape {shape} of its carriers and pixels along "
                f"y and then x, not {self.values.shape}."
            )

    def most_gain(self) -> Scalar:
        return abs(self.values).sum(axis=(0, 2)).max()

    def pixels(self, direction: Direction) -> Axis:
        return self.grid[direction]

    def spread(self, direction: Direction, window: Window, wavelength: float) -> float:
        return max(map(abs, self.carriers[direction == "x"]))

    def factors(
        self, direction: Direction, pixel: Int[Array, " point"], position: Float[Array, " point"]
    ) -> Complex[Array, "1 term point"]:
        carriers = np.array(self.carriers[direction == "x"])[:, None]
        waves = namespace(position).exp(2j * np.pi * carriers * position)
        inside = np.arange(self.grid[direction].size)[:, None] == pixel
        return (waves[:, None] * inside).reshape(1, -1, len(position))

    def coefficients(self) -> Complex[Array, "1 i j"]:
        return as_coefficients(self.values)


def as_coefficients(values: Complex[Array, "a row b column"]) -> Complex[Array, "1 i j"]:
    """A multiplexed mask's values, as a bound train is shown them."""
    return values.reshape(1, values.shape[0] * values.shape[1], -1)
