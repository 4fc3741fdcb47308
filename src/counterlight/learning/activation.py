"""Eq. 5 of the paper, fitted to a bench's measured activation."""

from typing import NamedTuple

import numpy as np
from jaxtyping import Float

from counterlight.optics.arrays import Array, Scalar, namespace


class Activation(NamedTuple):
    """g(z) = gain · z · exp(−(α₀/2) / (1 + (z/scale)²)), where z = `scale` saturates the cell."""

    optical_depth: Scalar
    scale: Scalar
    gain: Scalar

    def __call__(self, z: Float[Array, "..."]) -> Float[Array, "..."]:
        return z * self.transmission(z)

    def transmission(self, z: Float[Array, "..."]) -> Float[Array, "..."]:
        """The exponential factor of Eqs. 5 and 6, which is what a weak probe sees."""
        exponent = -self.optical_depth / 2 / (1 + (z / self.scale) ** 2)
        return self.gain * namespace(exponent).exp(exponent)

    def derivative(self, z: Float[Array, "..."]) -> Float[Array, "..."]:
        """g′(z), Eq. 6."""
        saturation = (z / self.scale) ** 2
        return (1 + self.optical_depth * saturation / (1 + saturation) ** 2) * self.transmission(z)

    @classmethod
    def fit(
        cls, z: np.ndarray, measured: np.ndarray, through: np.ndarray | None = None
    ) -> "Activation":
        """Fit g(z) to `measured`, or W·g(z) if it was read `through` the matrices W."""
        from scipy.optimize import least_squares  # Slow to import, and optical training never fits.

        def residuals(values: np.ndarray) -> np.ndarray:
            curve = cls(*values)(z)
            expected = curve if through is None else curve @ through.swapaxes(-1, -2)
            return (expected - measured).ravel()

        limits = [0, 1e-3, 0], [200, 100, 10]
        fits = [least_squares(residuals, [5, scale, 0.8], bounds=limits) for scale in (0.1, 0.5, 2)]
        return cls(*min(fits, key=lambda fit: fit.cost).x)
