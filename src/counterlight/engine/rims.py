"""Quadrature weights that integrate up to round edges exactly.

On the cells of a plane, the light is a polynomial: f(y, x) = Σ f[i, j] ℓᵢ(y) ℓⱼ(x), where ℓ is 1 at
its own Gauss point and 0 at the others. So its integral over a disc is Σ f[i, j] ∬ ℓᵢ ℓⱼ dA. That
converges as fast as Gauss quadrature does, and is a smooth function of the disc's size and place.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache, reduce
from itertools import combinations
from math import ceil, sqrt

import numpy as np

from counterlight.engine.operators import MAX_VALUES
from counterlight.errors import TooLargeError
from counterlight.optics.arrays import Values, contract, matmul, namespace
from counterlight.optics.element import Rim
from counterlight.optics.quadrature import gauss_points, legendre


@dataclass(frozen=True)
class Nodes:
    """The points of a plane along one axis: `count` in each of `cells`, or else lone points."""

    positions: Values
    cells: Values | None = None
    count: int = 1


def open_share(rims: Sequence[Rim], y: Nodes, x: Nodes, tolerance: float) -> Values:
    """What to multiply each point's weight by, so that a sum covers only the open part."""
    if y.cells is not None and x.cells is None:
        turned = [rim._replace(centre=rim.centre[::-1]) for rim in rims]
        return open_share(turned, x, y, tolerance).T
    openings, discs = ([rim for rim in rims if rim.passes_inside == is_open] for is_open in (1, 0))
    # Π (1 − disc), multiplied out, is a sum over convex areas.
    return sum(
        (-1) ** size * _inside_all([*openings, *blocking], y, x, tolerance)
        for size in range(len(discs) + 1)
        for blocking in combinations(discs, size)
    )


@lru_cache(maxsize=8)
def inscribed_share(rows: int, columns: int) -> np.ndarray:
    """`open_share` for an iris that just fills one cell, which is the same at any size."""
    box = np.array([[-1.0, 1.0]])
    y, x = (Nodes(gauss_points(-1.0, 1.0, count)[0], box, count) for count in (rows, columns))
    return _inside_all([Rim((0.0, 0.0), 1.0, True)], y, x, 1.0)


def _inside_all(rims: Sequence[Rim], y: Nodes, x: Nodes, tolerance: float) -> Values:
    if not rims:
        return np.ones((len(y.positions), len(x.positions)))
    if y.cells is None:
        return _chords(rims, y.positions, x)
    xp = namespace(rims, y.cells, x.cells)
    top = reduce(xp.minimum, [rim.centre[0] + rim.radius for rim in rims])
    bottom = reduce(xp.maximum, [rim.centre[0] - rim.radius for rim in rims])
    middle, half = (top + bottom) / 2, xp.maximum(top - bottom, 1e-15) / 2
    # Rows are spaced by angle round the rim, as a chord's length is smooth in that. It still has
    # corners where it passes from cell to cell, which call for more rows.
    count = ceil(max(0.8 * (y.count + x.count) + 24, 30 / sqrt(tolerance) / len(y.cells)))
    if count * len(y.cells) * len(x.positions) > MAX_VALUES:
        raise TooLargeError(
            f"A round edge needs {len(y.positions)} × {len(x.positions)} points, which is too many."
        )
    sines = (y.cells - middle) / half
    within = xp.abs(sines) < 1 - 1e-6
    ends = xp.where(within, xp.arcsin(xp.where(within, sines, 0)), np.pi / 2 * xp.sign(sines))
    angles, weights = gauss_points(ends[:, :1], ends[:, 1:], count)
    rows, weights = middle + half * xp.sin(angles), weights * half * xp.cos(angles)
    widths = _widths(y.cells)[:, None]
    places = xp.clip(2 * (rows - y.cells[:, :1]) / widths - 1, -1, 1)
    orders = (2 * np.arange(y.count) + 1) * legendre(places, y.count)
    chords = _chords(rims, rows.ravel(), x).reshape(*rows.shape, -1)
    shares = contract(
        "in,crn,crj->cij", _at_nodes(y.count), orders * (weights / widths)[..., None], chords
    )
    return shares.reshape(len(y.positions), -1)


def _chords(rims: Sequence[Rim], rows: Values, x: Nodes) -> Values:
    """∫ ℓⱼ dx over the open part of each row, as a share of ℓⱼ's weight. Of shape (rows, j)."""
    xp = namespace(rims, rows, x.positions)
    halves = []
    for rim in rims:
        squared = rim.radius**2 - (rows - rim.centre[0]) ** 2
        halves.append(xp.where(squared > 0, xp.sqrt(xp.where(squared > 0, squared, 1)), 0))
    pairs = list(zip(rims, halves, strict=True))
    low = reduce(xp.maximum, [rim.centre[1] - half for rim, half in pairs])[:, None]
    high = xp.maximum(
        reduce(xp.minimum, [rim.centre[1] + half for rim, half in pairs])[:, None], low
    )
    if x.cells is None:
        return 1.0 * ((low < x.positions) & (x.positions < high))

    def integrals(up_to: Values) -> Values:
        """(n + ½) ∫ Pₙ du = (Pₙ₊₁ − Pₙ₋₁) / 2, but for a constant."""
        assert x.cells is not None
        places = xp.clip(2 * (up_to - x.cells[:, 0]) / _widths(x.cells) - 1, -1, 1)
        terms = legendre(places, x.count + 1)
        return (terms[..., 1:] - xp.pad(terms[..., :-2], [(0, 0), (0, 0), (1, 0)])) / 2

    between = (integrals(high) - integrals(low)).reshape(-1, x.count)
    return matmul(between, _at_nodes(x.count).T).reshape(len(rows), -1)


def _widths(cells: Values) -> Values:
    """A cell that a stop has shut has no weight, and any width will do."""
    widths = cells[:, 1] - cells[:, 0]
    return namespace(cells).where(widths > 0, widths, 1.0)


def _at_nodes(count: int) -> np.ndarray:
    return legendre(gauss_points(-1.0, 1.0, count)[0], count)
