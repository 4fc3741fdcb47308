"""A matrix of weights on a grating modulator, with its corrections."""

from dataclasses import replace

import equinox as eqx
import jax
import numpy as np
from jaxtyping import Complex, Float

from counterlight.devices.displays import Display
from counterlight.devices.liquid_crystal import LiquidCrystal
from counterlight.devices.mapped_slm import MappedModulator
from counterlight.devices.slm import GratingModulator
from counterlight.optics.arrays import Array, Scalar, interpolate, straight_through
from counterlight.optics.grid import Direction


class MatrixDisplay(Display):
    """Asks each block of a `GratingModulator` for one weight, as its first order's amplitude.

    Weights may have leading axes, to show several matrices at once.

    Attributes:
        direction: The axis along which the inputs lie.
        reversed: Whether the inputs arrive with the first one last.
        table: For each weight, the amplitude to ask for at each of its levels. Without a table,
            weights are asked for as they are.
        pistons: For each weight, a phase in radians that is added to its block.
    """

    modulator: GratingModulator = eqx.field(default=None, kw_only=True)
    direction: Direction = eqx.field(static=True)
    reversed: bool = eqx.field(static=True)
    table: Float[Array, "neuron input level"] | None
    pistons: Float[Array, "neuron input"]

    def commands(
        self, weights: Float[Array, "... neuron input"]
    ) -> Float[Array, "... neuron input"]:
        """Round weights to their levels and look them up. Gradients follow the table's slope."""
        if self.table is None:
            return weights
        top = self.table.shape[-1] - 1
        place = (weights + 1) * (top / 2)
        return interpolate(self.table, straight_through(place, place.round().clip(0, top)))

    def on_panel(self, matrix: Float[Array, "... neuron input"]) -> Float[Array, "... row column"]:
        matrix = matrix[..., ::-1] if self.reversed else matrix
        return matrix if self.direction == "x" else matrix.swapaxes(-1, -2)

    def coefficients(
        self, weights: Float[Array, "... neuron input"], flicker: Scalar = 0.0
    ) -> Complex[Array, "... m i j"]:
        shown = self.on_panel(self.commands(weights)), self.on_panel(self.pistons)
        return self.modulator.coefficients_for(*shown, flicker)

    def gradient(
        self, weights: Float[Array, "neuron input"], overlaps: Complex[Array, "m i j"]
    ) -> Float[Array, "neuron input"]:
        """Autodiff here follows only the hologram's formula. The light is all in `overlaps`."""
        slm = self.modulator
        # A perfect panel, but with as many kinds of pixel as fringing gives the real one.
        slm = replace(
            slm, panel=LiquidCrystal(fringing=None if slm.panel.fringing is None else 1e-3)
        )
        if isinstance(slm, MappedModulator):
            slm = replace(slm, error=-slm.correction)
        nominal = replace(self, modulator=slm)
        return jax.grad(lambda each: (overlaps * nominal.coefficients(each)).real.sum())(weights)

    def drawn(self, weights: Float[Array, "neuron input"]) -> Float[Array, "y x"]:
        """The phase that is wanted of every pixel of the blocks and their guard band."""
        return self.modulator.drawn(
            self.on_panel(self.commands(weights)), self.on_panel(self.pistons)
        )


def even_table(shape: tuple[int, ...], bits: int) -> np.ndarray:
    """A table that only rounds each weight, to so many `bits` with the sign."""
    return np.linspace(-1, 1, 2**bits - 1) * np.ones((*shape, 1))
