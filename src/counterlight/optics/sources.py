"""Fields to start from. Pairs of values are ordered (y, x), as arrays are."""

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from counterlight.errors import SamplingError
from counterlight.optics.arrays import Scalar, Values, namespace
from counterlight.optics.field import Field
from counterlight.optics.grid import DIRECTIONS, Grid

Pair = tuple[Scalar, Scalar]


def gaussian_beam(
    grid: Grid,
    wavelength: float,
    waist: Scalar,
    *,
    power: Scalar = 1e-3,
    centre: Pair = (0.0, 0.0),
    tilt: Pair = (0.0, 0.0),
    dtype: Any = np.complex64,
) -> Field:
    """A Gaussian beam at its waist: E = √(2P/πw²) exp(−r²/w²), with w the 1/e² radius."""
    xp = namespace(waist, power, centre)
    y, x = grid.coordinates
    radius_squared = (y - centre[0]) ** 2 + (x - centre[1]) ** 2
    envelope = xp.sqrt(2 * power / np.pi) / waist * xp.exp(-radius_squared / waist**2)
    # At 2.5 divergences the amplitude of the spectrum has fallen to 0.2%.
    return _launch(envelope, 2.5 * wavelength / (np.pi * waist), grid, wavelength, tilt, dtype)


def flat_beam(
    grid: Grid,
    wavelength: float,
    *,
    power: Scalar = 1e-3,
    tilt: Pair = (0.0, 0.0),
    dtype: Any = np.complex64,
) -> Field:
    """A beam of even irradiance that fills the grid."""
    irradiance = power / (grid.sample_area * np.prod(grid.shape))
    return _launch(irradiance**0.5 * np.ones(grid.shape), 0.0, grid, wavelength, tilt, dtype)


def _launch(
    envelope: Values, divergence: Scalar, grid: Grid, wavelength: float, tilt: Pair, dtype: Any
) -> Field:
    if jax.dtypes.canonicalize_dtype(dtype) != np.dtype(dtype):
        raise SamplingError("complex128 needs JAX's 64-bit mode: work inside `jax.enable_x64()`.")
    for direction, angle in zip(DIRECTIONS, tilt, strict=True):
        steepest = abs(angle) + divergence
        if namespace(steepest) is np and steepest > wavelength * grid[direction].nyquist:
            raise SamplingError(
                f"The source holds angles up to {steepest * 1e3:.3g} mrad along {direction}, "
                f"which a pitch of {grid[direction].pitch * 1e6:.3g} µm would alias. Use a pitch "
                f"under {wavelength / (2 * steepest) * 1e6:.3g} µm, or steer with a Tilt element."
            )
    y, x = grid.coordinates
    phase = 2 * np.pi / wavelength * (tilt[0] * y + tilt[1] * x)
    return Field(jnp.asarray(envelope * namespace(tilt).exp(1j * phase), dtype), grid, wavelength)
