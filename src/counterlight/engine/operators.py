"""Bound linear operators. Each applies itself forwards, or transposed for backward light.

Between operators, values are amplitudes times √(quadrature weight). In that form the physical
transpose, which is weighted by area, is the plain transpose of each matrix.
"""

from abc import abstractmethod
from collections.abc import Mapping
from typing import Any

import equinox as eqx
import jax

from counterlight.optics.arrays import Tree, Values, contract
from counterlight.optics.grid import Direction


class Operator(eqx.Module):
    @abstractmethod
    def apply(self, values: Values, transposed: bool) -> Values: ...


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


class Pointwise(Operator):
    mask: Values

    def apply(self, values: Values, transposed: bool) -> Values:
        return values * self.mask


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
        for step in self.steps:
            values = step.apply(values, transposed=False)
        return values * self.forward_gain

    def backward(self, values: Values) -> Values:
        for step in reversed(self.steps):
            values = step.apply(values, transposed=True)
        return values * self.backward_gain


def show(bound: Tree, coefficients: Mapping[str, Values]) -> Tree:
    """Put new coefficients on the named modulators, wherever they stand in `bound`."""

    def update(node: Any) -> Any:
        if isinstance(node, Sandwich) and node.name in coefficients:
            new = coefficients[node.name].astype(node.rows.dtype)
            return Sandwich(new, node.rows, node.columns, node.name)
        return node

    return jax.tree.map(update, bound, is_leaf=lambda node: isinstance(node, Sandwich))
