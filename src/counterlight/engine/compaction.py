"""Multiplies smooth plates out with the optics on both sides, for trains that carry many fields.

A smooth plate is a short sum of separable terms, t(y, x) = Σ uᵣ(y) vᵣ(x), and the light that can
reach it or get on from it spans far fewer modes than its plane has points. So the plane itself
need never be formed: the whole passage is a short sum of one small matrix for each axis.
"""

from dataclasses import replace
from functools import reduce

import numpy as np

from counterlight.engine.modes import MOST_MODES, basis, mapped, narrowed, rank_of, unfolded
from counterlight.engine.operators import (
    AxisMatrix,
    Operator,
    Pointwise,
    Sandwich,
    SeparableSum,
    Shape,
)
from counterlight.optics.arrays import namespace
from counterlight.optics.grid import DIRECTIONS, Direction

_MOST_TERMS = 128


def compacted(steps: tuple[Operator, ...], shape: Shape, negligible: float) -> tuple[Operator, ...]:
    """The same map of fields of `shape` to within `negligible`, in fewer multiplications."""
    if namespace(steps) is not np:
        return steps
    done, rest = [], list(steps)
    while rest:
        step = rest.pop(0)
        if isinstance(step, Pointwise) and step.smooth and step.unknown is None:
            sides = _Side(done[::-1], False, negligible), _Side(rest, True, negligible)
            if terms := _multiplied_out(step.mask, *sides, negligible):
                done, step, rest = sides[0].others[::-1], terms, sides[1].others
        done.append(step)
    return narrowed(tuple(done), shape, negligible)


class _Side:
    """The operators on one side of a plate, nearest first, as `modes` and the `others` behind them.

    `modes[direction]` has a column for each mode that this side can put on the plate's points,
    and is `None` if that is every point by itself.
    """

    def __init__(self, steps: list[Operator], after: bool, negligible: float) -> None:
        count = next((n for n, s in enumerate(steps) if not isinstance(s, AxisMatrix)), len(steps))
        near = [step for step in steps[:count] if isinstance(step, AxisMatrix)]
        self.others, self.after, self.negligible = list(steps[count:]), after, negligible
        self.modes: dict[Direction, np.ndarray | None] = {}
        self._kept: list[Operator] = []
        for direction in DIRECTIONS:
            own = [s.matrix.T if after else s.matrix for s in near if s.direction == direction]
            self.modes[direction] = self._reduced(own, direction)
        self.others = self._kept + self.others

    def _reduced(self, matrices: list[np.ndarray], direction: Direction) -> np.ndarray | None:
        name, beyond = "rows" if direction == "y" else "columns", self.others[:1]
        whole = reduce(np.matmul, matrices) if matrices else None
        tensor = getattr(beyond[0], name) if beyond and isinstance(beyond[0], Sandwich) else None
        if tensor is not None and tensor.ndim == 4:
            # Only what the modulator can send counts, and it takes in the matrices between.
            place = 3 if self.after else 2
            modes = basis([*matrices, unfolded(tensor, place)], self.negligible, MOST_MODES)
            if modes is None:
                return whole
            inward = modes.conj().T if whole is None else modes.conj().T @ whole
            self.others[0] = replace(beyond[0], **{name: mapped(tensor, place, inward)})
            return modes
        modes = None if whole is None else basis(matrices, self.negligible, whole.shape[1] // 2)
        if whole is None or modes is None:
            return whole
        rest = modes.conj().T @ whole
        self._kept.append(AxisMatrix(rest.T if self.after else rest, direction))
        return modes


def _multiplied_out(
    plate: np.ndarray, before: _Side, after: _Side, negligible: float
) -> SeparableSum | None:
    down = basis([plate], negligible, _MOST_TERMS)
    sides = [(before.modes[d], after.modes[d]) for d in DIRECTIONS]
    if down is None or any(modes is None for pair in sides for modes in pair):
        return None
    rows, columns = (
        np.stack([(out.T * term) @ into for term in terms])
        for terms, (into, out) in zip((down.T, down.conj().T @ plate), sides, strict=True)
        if into is not None and out is not None
    )
    # The light sees less of the plate than its window holds, so fewer terms are left now.
    (left, first), (right, second) = (
        np.linalg.qr(each.reshape(len(each), -1).T) for each in (rows, columns)
    )
    mixed_rows, weights, mixed_columns = np.linalg.svd(first @ second.T, full_matrices=False)
    count = rank_of(weights, negligible)
    rows = (left @ mixed_rows[:, :count] * weights[:count]).T.reshape(-1, *rows.shape[1:])
    columns = (mixed_columns[:count] @ right.T).reshape(-1, *columns.shape[1:])

    def products(size: tuple[int, ...], other: tuple[int, ...]) -> int:
        """The multiplications in a matrix of `size` along one axis, and then `other`."""
        return size[0] * other[1] * (size[1] + other[0])

    def cheapest(rows: tuple[int, ...], columns: tuple[int, ...]) -> int:
        return min(products(rows, columns), products(columns, rows))

    (out_y, in_y), (out_x, in_x), (ny, nx) = rows.shape[1:], columns.shape[1:], plate.shape
    plain = cheapest((ny, in_y), (nx, in_x)) + cheapest((out_y, ny), (out_x, nx))
    quicker = len(rows) * cheapest(rows.shape[1:], columns.shape[1:]) < plain
    return SeparableSum(rows, columns) if quicker else None
