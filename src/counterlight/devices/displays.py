"""The electronics between a modulator's weights and what its pixels show."""

from abc import abstractmethod
from dataclasses import replace
from typing import Any, Self

import equinox as eqx
import numpy as np
from jaxtyping import Complex, Float

from counterlight.devices.pixel_slm import PixelModulator
from counterlight.devices.slm import Blocks
from counterlight.optics.arrays import Array, Scalar, namespace, quantise


class Display(eqx.Module):
    """Drives the modulator called `name`, from weights between −1 and 1.

    Attributes:
        name: Of the `Modulator` in the train.
        axes: The name and size of each axis of the weights.
        flicker: The relative RMS of the panel's stroke, from batch to batch.
        modulator: That element, once the display is `driving` it.
    """

    name: str = eqx.field(static=True)
    axes: tuple[tuple[str, int], ...] = eqx.field(static=True)
    flicker: Scalar = eqx.field(default=0.0, kw_only=True)
    modulator: Any = eqx.field(default=None, kw_only=True)

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(size for _, size in self.axes)

    def driving(self, modulator: Any) -> Self:
        return replace(self, modulator=modulator)

    @abstractmethod
    def coefficients(
        self, weights: Float[Array, " *weight"], flicker: Scalar = 0.0
    ) -> Complex[Array, "m i j"]:
        """The modulator's coefficients, with all its faults, at a momentary `flicker`."""

    @abstractmethod
    def gradient(
        self, weights: Float[Array, " *weight"], overlaps: Complex[Array, "m i j"]
    ) -> Float[Array, " *weight"]:
        """The derivative of Re Σ overlaps · coefficients with respect to each weight.

        It is taken through the nominal device, since no lab knows the real one's faults.
        """

    def confined(self, weights: Float[Array, " *weight"]) -> Float[Array, " *weight"]:
        """The nearest weights that it can show."""
        return namespace(weights).clip(weights, -1, 1)

    def first_weights(self, spread: float, rng: np.random.Generator) -> np.ndarray:
        """Weights to start training from, which are normal with the deviation `spread`."""
        return self.confined(rng.normal(0, spread, self.shape))


class PhaseDisplay(Display):
    """Asks a `PixelModulator` for t = exp(iπw) in each block. The weights wrap round.

    Attributes:
        blocks: Each weight's pixels along both axes of the panel.
    """

    modulator: PixelModulator = eqx.field(default=None, kw_only=True)
    blocks: Blocks = eqx.field(static=True)

    def coefficients(
        self, weights: Float[Array, "row column"], flicker: Scalar = 0.0
    ) -> Complex[Array, "1 i j"]:
        return self.modulator.coefficients_for(np.pi * weights, flicker)

    def gradient(
        self, weights: Float[Array, "row column"], overlaps: Complex[Array, "1 i j"]
    ) -> Float[Array, "row column"]:
        nominal = namespace(weights).exp(1j * np.pi * weights)
        return -np.pi * (nominal * self.modulator.by_block(overlaps[0])).imag

    def confined(self, weights: Float[Array, "row column"]) -> Float[Array, "row column"]:
        return weights - 2 * namespace(weights).round(weights / 2)

    def drawn(self, weights: Float[Array, "row column"]) -> Float[Array, "y x"]:
        """The phase that is wanted of every pixel in use."""
        return np.pi * weights[self.blocks.owners[:, None], self.blocks.owners]


class AmplitudeDisplay(Display):
    """Asks flat pixels for t = (1 + w) / 2.

    Attributes:
        levels: How many amplitudes a pixel can take, if they are rounded.
        leakage: The amplitude at w = −1, which is 1/√contrast.
    """

    levels: int | None = eqx.field(static=True, default=None)
    leakage: Scalar = 0.0

    def coefficients(
        self, weights: Float[Array, "row column"], flicker: Scalar = 0.0
    ) -> Complex[Array, "1 row column"]:
        return (self.leakage + (1 - self.leakage) * self.image(weights))[None] + 0j

    def gradient(
        self, weights: Float[Array, "row column"], overlaps: Complex[Array, "1 row column"]
    ) -> Float[Array, "row column"]:
        return overlaps[0].real / 2

    def image(self, weights: Float[Array, "row column"]) -> Float[Array, "row column"]:
        """What the pixels are asked to show, from 0 to 1."""
        wanted = (1 + weights) / 2
        return quantise(wanted, 1 / (self.levels - 1)) if self.levels else wanted
