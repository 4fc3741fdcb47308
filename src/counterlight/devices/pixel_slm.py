"""A liquid-crystal panel that shows one phase in each square block of its pixels."""

import equinox as eqx
import numpy as np
from jaxtyping import Complex, Float, Int

from counterlight.devices.liquid_crystal import LiquidCrystal, with_neighbours
from counterlight.devices.slm import Blocks
from counterlight.optics.arrays import Array, Scalar, contract, namespace
from counterlight.optics.element import Modulator
from counterlight.optics.grid import Axis, Direction


class PixelModulator(Modulator):
    """t = exp(iφ) in each block, as nearly as `panel` can show it. Nothing passes outside.

    Pixels with the same block and the same neighbours transmit alike, and share a coefficient.

    Attributes:
        phases: The wanted φ, in radians.
        rows, columns: The blocks along y and along x.
        pitch: Of the panel's pixels, in metres.
        error: The phase that the panel adds to each pixel, if a map says so.
        correction: The phase that is added to what each pixel is sent. It comes with `error`.
    """

    phases: Float[Array, "row column"]
    rows: Blocks = eqx.field(static=True)
    columns: Blocks = eqx.field(static=True)
    pitch: float = eqx.field(static=True)
    panel: LiquidCrystal = eqx.field(default_factory=LiquidCrystal)
    error: Float[Array, "y x"] | None = eqx.field(default=None, kw_only=True)
    correction: Float[Array, "y x"] | None = eqx.field(default=None, kw_only=True)

    def pixels(self, direction: Direction) -> Axis:
        return Axis(self._blocks(direction).size, self.pitch, fill=1.0)

    def factors(
        self, direction: Direction, pixel: Int[Array, " point"], position: Float[Array, " point"]
    ) -> Complex[Array, "1 term point"]:
        terms, term = self._terms(direction)
        return (namespace(pixel).asarray(term)[pixel] == np.arange(len(terms))[:, None])[None] + 0j

    def coefficients(self) -> Complex[Array, "1 i j"]:
        return self.coefficients_for(self.phases)

    def coefficients_for(
        self, phases: Float[Array, "row column"], flicker: Scalar = 0.0
    ) -> Complex[Array, "1 i j"]:
        """The coefficients for other wanted phases, at a momentary `flicker` of the stroke."""
        rows, columns = self._terms("y")[0], self._terms("x")[0]
        blurred = self.panel.fringing is not None
        if self.error is not None:
            shown = self.panel.phases(phases[rows[:, None], columns] + self.correction, flicker)
            passed = self.panel.transmission(with_neighbours(shown) if blurred else shown, 0.0)
            return (passed * namespace(self.error).exp(1j * self.error))[None]
        shown = self.panel.phases(phases, flicker)
        shown = shown[rows[:, None, :, None], columns[:, None, :]] if blurred else shown
        return self.panel.transmission(shown, 0.0)[None]

    def by_block(self, values: Complex[Array, "i j"]) -> Complex[Array, "row column"]:
        """Sum a value for each coefficient over each block."""
        rows, columns = (
            self._owners(direction) == np.arange(self._blocks(direction).count)[:, None]
            for direction in ("y", "x")
        )
        if rows.shape[0] == rows.shape[1] and columns.shape[0] == columns.shape[1]:
            return values
        return contract("ri,ij,cj->rc", rows.astype(np.float32), values, columns.astype(np.float32))

    def _blocks(self, direction: Direction) -> Blocks:
        return self.rows if direction == "y" else self.columns

    def _terms(self, direction: Direction) -> tuple[np.ndarray, np.ndarray]:
        """Each term's block, or with fringing its three nearest; and each pixel's term."""
        blocks = self._blocks(direction)
        if self.error is not None:
            return blocks.owners, np.arange(blocks.size)
        return blocks.kinds(neighbours=self.panel.fringing is not None)

    def _owners(self, direction: Direction) -> np.ndarray:
        terms = self._terms(direction)[0]
        return terms[:, 1] if terms.ndim == 2 else terms
