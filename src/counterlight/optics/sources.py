"""Fields to start from. Pairs of values are ordered (y, x), as arrays are.

Every source takes a `power` in watts, and a `tilt`: the angles in radians between the beam and the
axis, as seen in the y–z and x–z planes, which make the phase k (y sin θy + x sin θx).
"""

from math import factorial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Inexact

from counterlight.errors import SamplingError
from counterlight.optics.arrays import Array, Scalar, namespace
from counterlight.optics.field import Field
from counterlight.optics.grid import DIRECTIONS, Grid

Pair = tuple[Scalar, Scalar]

_HIGHEST_ORDER = 100


def gaussian_beam(
    grid: Grid,
    wavelength: Scalar,
    waist: Scalar,
    *,
    power: Scalar = 1e-3,
    centre: Pair = (0.0, 0.0),
    tilt: Pair = (0.0, 0.0),
    dtype: Any = np.complex64,
) -> Field:
    """A Gaussian beam at its waist: E = √(2P/πw²) exp(−r²/w²).

    Args:
        grid: Where it is sampled.
        wavelength: In metres.
        waist: w, the 1/e² radius, in metres.
        power: In watts, over the whole plane. A grid that clips the beam holds less.
        centre: As (y, x), in metres.
        tilt: The beam's angles to the axis along (y, x), in radians.
        dtype: `complex` for double precision, inside `jax.enable_x64()`.
    """
    options = {"power": power, "centre": centre, "tilt": tilt, "dtype": dtype}
    return hermite_gauss_beam(grid, wavelength, waist, (0, 0), **options)


def hermite_gauss_beam(
    grid: Grid,
    wavelength: Scalar,
    waist: Scalar,
    orders: tuple[int, int],
    *,
    power: Scalar = 1e-3,
    centre: Pair = (0.0, 0.0),
    tilt: Pair = (0.0, 0.0),
    dtype: Any = np.complex64,
) -> Field:
    """A Hermite–Gauss mode at its waist: E ∝ Hₘ(√2 y/w) Hₙ(√2 x/w) exp(−r²/w²).

    Args:
        grid: Where it is sampled.
        wavelength: In metres.
        waist: w, the 1/e² radius of the fundamental mode, in metres.
        orders: (m, n), the numbers of nodes along y and along x.
        power, centre, tilt, dtype: As for `gaussian_beam`.
    """
    _require_orders(*orders)
    xp, envelope = namespace(waist, power, centre), (2 * power / np.pi) ** 0.5 / waist
    for order, along, middle in zip(orders, grid.coordinates, centre, strict=True):
        u = 2**0.5 * (along - middle) / waist
        # The recurrence for Hₙ / √(2ⁿ n!), which stays of order one.
        previous, current = 0.0, xp.exp(-(u**2) / 2)
        for n in range(order):
            previous, current = current, (2**0.5 * u * current - n**0.5 * previous) / (n + 1) ** 0.5
        envelope = envelope * current
    divergences = [_divergence(order, wavelength, waist) for order in orders]
    return _launch(envelope, divergences, grid, wavelength, tilt, dtype)


def laguerre_gauss_beam(
    grid: Grid,
    wavelength: Scalar,
    waist: Scalar,
    radial: int,
    azimuthal: int,
    *,
    power: Scalar = 1e-3,
    centre: Pair = (0.0, 0.0),
    tilt: Pair = (0.0, 0.0),
    dtype: Any = np.complex64,
) -> Field:
    """A Laguerre–Gauss mode at its waist: E ∝ (√2 r/w)^|l| Lₚ^|l|(2r²/w²) exp(−r²/w² + ilφ).

    Args:
        grid: Where it is sampled.
        wavelength: In metres.
        waist: w, the 1/e² radius of the fundamental mode, in metres.
        radial: p, the number of dark rings.
        azimuthal: l. The angle φ turns from x towards y.
        power, centre, tilt, dtype: As for `gaussian_beam`.
    """
    charge = abs(azimuthal)
    _require_orders(radial, charge)
    y, x = (
        2**0.5 * (c - middle) / waist for c, middle in zip(grid.coordinates, centre, strict=True)
    )
    squared = y**2 + x**2
    previous, current = 0.0, namespace(squared).exp(-squared / 2)
    for n in range(radial):
        following = (2 * n + 1 + charge - squared) * current - (n + charge) * previous
        previous, current = current, following / (n + 1)
    scale = (2 * power / np.pi * (factorial(radial) / factorial(radial + charge))) ** 0.5 / waist
    envelope = scale * current * (x + 1j * np.sign(azimuthal) * y) ** charge
    divergences = [_divergence(2 * radial + charge, wavelength, waist)] * 2
    return _launch(envelope, divergences, grid, wavelength, tilt, dtype)


def flat_beam(
    grid: Grid,
    wavelength: Scalar,
    *,
    power: Scalar = 1e-3,
    tilt: Pair = (0.0, 0.0),
    dtype: Any = np.complex64,
) -> Field:
    """A beam of even irradiance that fills the grid.

    Args:
        grid: Where it is sampled.
        wavelength: In metres.
        power: On the whole grid, in watts.
        tilt: The beam's angles to the axis along (y, x), in radians.
        dtype: `complex` for double precision, inside `jax.enable_x64()`.
    """
    irradiance = power / (grid.sample_area * np.prod(grid.shape))
    return _launch(irradiance**0.5 * np.ones(grid.shape), [0.0, 0.0], grid, wavelength, tilt, dtype)


def _require_orders(*orders: int) -> None:
    if not all(isinstance(n, int | np.integer) and 0 <= n <= _HIGHEST_ORDER for n in orders):
        raise SamplingError(
            f"A mode's orders must be whole numbers from 0 to {_HIGHEST_ORDER}, not {orders}."
        )


def _divergence(order: int, wavelength: Scalar, waist: Scalar) -> Scalar:
    """The angle at which the amplitude of a mode's spectrum has fallen to about 0.2%."""
    return (order**0.5 + 2.5 / (1 + order) ** 0.2) * wavelength / (np.pi * waist)


def _launch(
    envelope: Inexact[Array, "y x"],
    divergences: list,
    grid: Grid,
    wavelength: Scalar,
    tilt: Pair,
    dtype: Any,
) -> Field:
    if jax.dtypes.canonicalize_dtype(dtype) != np.dtype(dtype):
        raise SamplingError("complex128 needs JAX's 64-bit mode: work inside `jax.enable_x64()`.")
    sines = [namespace(angle).sin(angle) for angle in tilt]
    for direction, sine, divergence in zip(DIRECTIONS, sines, divergences, strict=True):
        steepest = abs(sine) + divergence
        if (
            namespace(steepest, wavelength) is np
            and steepest > wavelength * grid[direction].nyquist
        ):
            raise SamplingError(
                f"The source holds angles up to {steepest * 1e3:.3g} mrad along {direction}, "
                f"which a pitch of {grid[direction].pitch * 1e6:.3g} µm would alias. Use a pitch "
                f"under {wavelength / (2 * steepest) * 1e6:.3g} µm, or steer with a Tilt element."
            )
    y, x = grid.coordinates
    phase = 2 * np.pi / wavelength * (sines[0] * y + sines[1] * x)
    return Field(jnp.asarray(envelope * namespace(phase).exp(1j * phase), dtype), grid, wavelength)
