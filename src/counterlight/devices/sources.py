"""The devices that turn a vector of numbers into light."""

from abc import abstractmethod
from collections.abc import Mapping
from dataclasses import replace
from typing import Self

import equinox as eqx
import numpy as np
from jaxtyping import Complex, Float, Inexact, Int

from counterlight.devices.dmd import Micromirrors
from counterlight.devices.slm import Blocks, GratingModulator
from counterlight.engine.operators import LinearMap
from counterlight.optics.arrays import Array, Scalar, namespace, quantise
from counterlight.optics.grid import Grid


class Source(eqx.Module):
    """Shows each frame's values as a field on `grid`, whose amplitude is 1 for a value of 1.

    Attributes:
        name: Of the source, and of the plane just behind it.
        grid: Its pixels.
        count: The values in a frame.
    """

    name: str = eqx.field(static=True)
    grid: Grid = eqx.field(static=True)
    count: int = eqx.field(static=True)

    @abstractmethod
    def field(self, values: Float[Array, "... value"]) -> Inexact[Array, "... y x"]: ...


class FlatPixels(Source):
    """Each pixel's amplitude is one of the values, from 0 to 1.

    Attributes:
        picture: Which value each pixel shows.
        levels: How many amplitudes a pixel can take, if they are rounded.
        leakage: The amplitude for a value of 0, which is 1/√contrast.
    """

    picture: Int[Array, "y x"]
    levels: int | None = eqx.field(static=True, default=None)
    leakage: Scalar = 0.0

    def field(self, values: Float[Array, "... value"]) -> Float[Array, "... y x"]:
        return self.leakage + (1 - self.leakage) * self.image(values)

    def image(self, values: Float[Array, "... value"]) -> Float[Array, "... y x"]:
        """What the pixels are asked to show."""
        image = namespace(self, values).asarray(values)[..., self.picture]
        return quantise(image, 1 / (self.levels - 1)) if self.levels else image


class Stripes(Source):
    """Each value is a stripe of mirrors. The first value is last, as a relay inverts them."""

    mirrors: Micromirrors

    def field(self, values: Float[Array, "... value"]) -> Float[Array, "... 1 x"]:
        return self.mirrors.pattern(values[..., ::-1])


class SignedStripes(Source):
    """The paper's probe. Stripes of mirrors show |value|, and their image on an SLM gets the sign.

    Its `grid` is that area of the SLM, as the train sees it.

    Attributes:
        stripes: The mirrors.
        slm: The modulator that lends the area. It flickers as the weights on it do.
        blocks: Each value's columns of that area.
        turned: Whether a Dove prism lays the values along y.
        relay: The bound optics from the mirrors to the area.
        signs: The first order's field for a positive and for a negative value.
    """

    stripes: Stripes
    slm: GratingModulator
    blocks: Blocks = eqx.field(static=True)
    turned: bool = eqx.field(static=True)
    relay: LinearMap | None = None
    signs: Complex[Array, " 2"] | None = None

    @property
    def area(self) -> Grid:
        """The area as the SLM holds it, with the values along x."""
        return Grid(self.grid.x, self.grid.y) if self.turned else self.grid

    def showing(self, flicker: Mapping[str, Scalar], dtype: np.dtype) -> Self:
        """With the gratings for both signs, at each modulator's momentary `flicker`."""
        signs = self.slm.first_order(np.array([1.0, -1.0]), flicker.get(self.slm.name, 0.0))
        return replace(self, signs=signs.astype(dtype))

    def field(
        self, values: Float[Array, "... value"], lighting: Inexact[Array, "..."] = 1.0
    ) -> Complex[Array, "... y x"]:
        """`lighting` is the laser's field on the mirrors."""
        assert self.relay is not None and self.signs is not None
        xp, guard = namespace(self, values), self.blocks.guard + 1
        image = self.relay.forward(lighting * self.stripes.field(xp.abs(values)))
        nearest = np.pad(self.blocks.owners[guard:-guard], guard, "edge")
        field = image * xp.where(values[..., None, nearest] < 0, self.signs[1], self.signs[0])
        return field.swapaxes(-1, -2) if self.turned else field
