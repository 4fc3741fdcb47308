"""Bound linear operators. Each applies itself forwards, or transposed for backward light.

Between operators, values are amplitudes times √(quadrature weight). In that form the physical
transpose, which is weighted by area, is the plain transpose of each matrix.
"""

from abc import abstractmethod
from collections.abc import Mapping
from math import prod
from typing import Any

import equinox as eqx
import jax

from counterlight.errors import SamplingError
from counterlight.optics.arrays import Values, contract
from counterlight.optics.grid import Direction
from counterlight.optics.unknowns import unlit

Shape = tuple[int, int]

MAX_VALUES = 2**28
"""The most values that a whole batch may have on one plane: 2 GB in complex64."""


class Operator(eqx.Module):
    @abstractmethod
    def apply(self, values: Values, transposed: bool) -> Values: ...

    def shape_after(self, shape: Shape, transposed: bool) -> Shape:
        """The (y, x) shape of what it makes of values of `shape`."""
        return shape


def resized(shape: Shape, direction: Direction, size: int) -> Shape:
    return (size, shape[1]) if direction == "y" else (shape[0], size)


def refuse_large_batch(values: Values, points: int) -> None:
    """Refuse, before anything is allocated, a batch that needs `points` for each of its fields."""
    if (batch := prod(values.shape[:-2])) * points > MAX_VALUES:
        raise SamplingError(
            f"A batch of {batch} fields needs {batch * points:,} values on one plane, past the "
            f"limit of {MAX_VALUES:,}. Send at most {max(1, MAX_VALUES // points)} at a time."
        )


class AxisMatrix(Operator):
    """A matrix along one axis."""

    matrix: Values
    direction: Direction = eqx.field(static=True)

    def apply(self, values: Values, transposed: bool) -> Values:
        subscripts = "py,...yx->...px" if self.direction == "y" else "qx,...yx->...yq"
        matrix = self.matrix.T if transposed else self.matrix
        if values.dtype.kind != "c":  # As from micromirrors, which needs half the arithmetic.
            return contract(subscripts, matrix.real, values) + 1j * contract(
                subscripts, matrix.imag, values
            )
        return contract(subscripts, matrix, values)

    def shape_after(self, shape: Shape, transposed: bool) -> Shape:
        return resized(shape, self.direction, self.matrix.shape[transposed])


class Flip(Operator):
    """Reverses one axis."""

    direction: Direction = eqx.field(static=True)

    def apply(self, values: Values, transposed: bool) -> Values:
        return values[..., ::-1, :] if self.direction == "y" else values[..., ::-1]


class Pointwise(Operator):
    """A transmission at every point. Light may not fall where it is `unknown`."""

    mask: Values
    unknown: Values | None = None
    smooth: bool = eqx.field(static=True, default=False)

    def apply(self, values: Values, transposed: bool) -> Values:
        return unlit(values, self.unknown) * self.mask


class SeparableSum(Operator):
    """Σ rows[r] ⊗ columns[r]: a matrix along each axis, for each of a few terms."""

    rows: Values
    columns: Values

    def apply(self, values: Values, transposed: bool) -> Values:
        ends = "...pq->...yx" if transposed else "...yx->...pq"
        return contract(f"rpy,rqx,{ends}", self.rows, self.columns, values)

    def shape_after(self, shape: Shape, transposed: bool) -> Shape:
        return self.rows.shape[1 + transposed], self.columns.shape[1 + transposed]


class Sandwich(Operator):
    """A modulator with the optics on both sides: Σ c[m, i, j] rows[m, i] ⊗ columns[m, j].

    Each of `rows[m, i]` and `columns[m, j]` is a matrix, or only the diagonal of one.
    """

    coefficients: Values
    rows: Values
    columns: Values
    name: str = eqx.field(static=True)

    def apply(self, values: Values, transposed: bool) -> Values:
        factors, ends = self._subscripts()
        subscripts = f"...mij,{factors},...{ends[transposed]}->...{ends[not transposed]}"
        return contract(subscripts, self.coefficients, self.rows, self.columns, values)

    def shape_after(self, shape: Shape, transposed: bool) -> Shape:
        return self.rows.shape[-1 if transposed else 2], self.columns.shape[-1 if transposed else 2]

    def overlap(self, forward: Values, backward: Values) -> Values:
        """Σ backward · term · forward for each term [m, i, j], over the frames of both beams."""
        factors, (near, far) = self._subscripts()
        subscripts = f"{factors},f{near},f{far}->mij"
        return contract(subscripts, self.rows, self.columns, forward, backward)

    def _subscripts(self) -> tuple[str, tuple[str, str]]:
        """Those of the rows and columns, and of the values before and after them."""
        rows, columns = "py"[4 - self.rows.ndim :], "qx"[4 - self.columns.ndim :]
        return f"mi{rows},mj{columns}", ("yx", rows[0] + columns[0])


class LinearMap(eqx.Module):
    """A fused linear run between two grids, in amplitudes at both ends."""

    steps: tuple[Operator, ...]
    forward_gain: Values
    backward_gain: Values

    def forward(self, values: Values) -> Values:
        return _through(self.steps, values, transposed=False) * self.forward_gain

    def backward(self, values: Values) -> Values:
        return _through(self.steps[::-1], values * self.backward_gain, transposed=True)


def _through(steps: tuple[Operator, ...], values: Values, transposed: bool) -> Values:
    shape = values.shape[-2:]
    for step in steps:
        shape = step.shape_after(shape, transposed)
        refuse_large_batch(values, prod(shape))
    for step in steps:
        values = step.apply(values, transposed)
    return values


def show[Tree](bound: Tree, coefficients: Mapping[str, Values]) -> Tree:
    """Put new coefficients on the named modulators, wherever they stand in `bound`."""

    def update(node: Any) -> Any:
        if isinstance(node, Sandwich) and node.name in coefficients:
            new = coefficients[node.name].astype(node.rows.dtype)
            return Sandwich(new, node.rows, node.columns, node.name)
        return node

    return jax.tree.map(update, bound, is_leaf=lambda node: isinstance(node, Sandwich))
