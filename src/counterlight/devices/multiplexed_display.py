"""Weights that are the amplitudes of gratings, several to a pixel."""

from dataclasses import replace
from typing import Self

import equinox as eqx
import numpy as np
from jaxtyping import Complex, Float, Int

from counterlight.devices.displays import Display
from counterlight.devices.pixel_slm import PixelModulator
from counterlight.optics.arrays import Array, Scalar, contract, namespace, squared_modulus
from counterlight.optics.grid import DIRECTIONS, Grid
from counterlight.optics.multiplexed import MultiplexedMask, as_coefficients


class MultiplexedDisplay(Display):
    """Each weight, times `scale`, is the signed amplitude of one grating in one pixel of a mask.

    The modulator is that ideal `MultiplexedMask` itself, or else a `PixelModulator`. Such a panel
    shows the phase of the gratings' sum at each of its pixels, behind a perfect amplitude
    modulator.

    Attributes:
        places: Each weight's index among the mask's flattened values.
        owners: Each value's index among the flattened weights, or −1 where it has none.
        scale: The largest amplitude at which the mask stays passive.
        waves: Along y and x, each grating's field at each of the panel's pixels.
        full_start: Whether each kernel starts at full range, to reach the bend of a cell behind it.
    """

    places: Int[Array, " *weight"]
    owners: Int[Array, "a i b j"]
    scale: float = eqx.field(static=True)
    waves: tuple[Complex[Array, "ai y"], Complex[Array, "bj x"]]
    full_start: bool = eqx.field(static=True, default=False)

    @classmethod
    def of(
        cls, mask: MultiplexedMask, axes: tuple[str, ...], places: np.ndarray, panel: Grid
    ) -> Self:
        """For the weights at `places` in `mask`, which a `panel` of pixels may show."""
        owners = np.full(mask.values.shape, -1)
        owners.flat[places.ravel()] = np.arange(places.size)
        gratings = int((owners >= 0).sum(axis=(0, 2)).max())
        rows, columns = (
            mask.factors(d, mask.grid[d].index_at(at := panel[d].coordinates), at)[0]
            for d in DIRECTIONS
        )
        named = tuple(zip(axes, places.shape, strict=True))
        return cls(mask.name, named, places, owners, 1 / gratings, (rows, columns))

    def driving(self, modulator: MultiplexedMask | PixelModulator) -> Self:
        return replace(self, modulator=modulator if isinstance(modulator, PixelModulator) else None)

    def values(self, weights: Float[Array, " *weight"]) -> Complex[Array, "a i b j"]:
        """The values of the ideal mask."""
        xp = namespace(self, weights)
        return self.scale * xp.where(self.owners < 0, 0, xp.ravel(weights)[self.owners]) + 0j

    def transmission(self, weights: Float[Array, " *weight"]) -> Complex[Array, "y x"]:
        """The gratings' sum at each of the panel's pixels."""
        rows, columns = self.waves
        return contract("iy,ij,jx->yx", rows, as_coefficients(self.values(weights))[0], columns)

    def coefficients(
        self, weights: Float[Array, " *weight"], flicker: Scalar = 0.0
    ) -> Complex[Array, "1 i j"]:
        if self.modulator is None:
            return as_coefficients(self.values(weights))
        wanted = self.transmission(weights)
        xp, lit = namespace(wanted), squared_modulus(wanted) > 1e-20
        wanted = xp.where(lit, wanted, 1)  # A dark pixel has no phase, and would give no gradient.
        return lit * abs(wanted) * self.modulator.coefficients_for(xp.angle(wanted), flicker)

    def gradient(
        self, weights: Float[Array, " *weight"], overlaps: Complex[Array, "1 i j"]
    ) -> Float[Array, " *weight"]:
        if self.modulator is not None:
            by_pixel = self.modulator.by_block(overlaps[0])
            overlaps = contract("iy,yx,jx->ij", self.waves[0], by_pixel, self.waves[1])
        return self.scale * overlaps.real.ravel()[self.places]

    def first_weights(self, spread: float, rng: np.random.Generator) -> np.ndarray:
        if not self.full_start:
            return super().first_weights(spread, rng)
        weights = rng.normal(0, spread, self.shape)
        return weights / np.abs(weights).max(axis=(-2, -1), keepdims=True)

    def drawn(self, weights: Float[Array, " *weight"]) -> Float[Array, "y x"]:
        """The phase that is wanted of every pixel in use."""
        return np.angle(self.transmission(weights))
