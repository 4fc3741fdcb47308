"""Smooth functions of two saturation parameters, as tables that are quick to read."""

from collections.abc import Callable
from functools import cache

import numpy as np
from jaxtyping import Float, Inexact, Int

from counterlight.optics.arrays import Array, contract, namespace

type Saturation = Float[Array, "..."]
"""s = I/Iₛ."""

# Knots are even in ln(1 + s/_FAINT), since a wide beam pumps its atoms at far below s = 1.
_FAINT, _BRIGHTEST = 1e-3, 1e7
_SPAN = float(np.log1p(_BRIGHTEST / _FAINT))


def knots(count: int) -> tuple[Float[np.ndarray, "knot 1"], Float[np.ndarray, "1 knot"]]:
    """The first and the second saturation, at each entry of a square table of this size."""
    along = _FAINT * np.expm1(np.linspace(0, _SPAN, count))
    return along[:, None], along[None, :]


def tabulate(
    law: Callable[[Saturation, Saturation], Inexact[Array, "..."]], solved: int, size: int
) -> Inexact[Array, "first second ..."]:
    """Solve a costly `law` at `solved`² knots, and fill a table of `size`² by a spline."""
    spline = _spline(solved, size)
    return contract("ia,ab...,jb->ij...", spline, law(*knots(solved)), spline)


def knot_step(count: int) -> float:
    """The step in ln s from one of so many knots to the next."""
    return _SPAN / (count - 1)


def locate(saturation: Saturation, count: int) -> tuple[Int[Array, "..."], Float[Array, "..."]]:
    """The knot below, and the share of the way to the next. Past s = 10⁷, it stays at the last."""
    xp = namespace(saturation)
    place = xp.minimum(xp.log(1 + saturation / _FAINT) / knot_step(count), count - 1.001)
    return xp.floor(place).astype(np.int32), place - xp.floor(place)


def look_up(
    table: Inexact[Array, "first second channel"], first: Saturation, second: Saturation
) -> Inexact[Array, "... channel"]:
    """The table at these saturations, by linear interpolation."""
    xp, size = namespace(table, first, second), len(table)
    (row, down), (column, across) = locate(first, size), locate(second, size)

    def between(entries: Array, index: Array, step: int, share: Array) -> Array:
        low, high = (xp.take(entries, at, axis=0, mode="clip") for at in (index, index + step))
        return low + share[..., None] * (high - low)

    if np.ndim(first) == 0:  # As for a weak probe. One line then halves the readings of memory.
        return between(between(table, row, 1, down), column, 1, across)
    entries, corner = table.reshape(size * size, -1), row * size + column
    left, right = (between(entries, at, size, down) for at in (corner, corner + 1))
    return left + across[..., None] * (right - left)


@cache
def _spline(solved: int, size: int) -> Float[np.ndarray, "size solved"]:
    from scipy.interpolate import make_interp_spline

    return make_interp_spline(np.linspace(0, 1, solved), np.eye(solved), 7)(np.linspace(0, 1, size))
