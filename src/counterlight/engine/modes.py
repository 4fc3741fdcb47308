"""Finds the few modes that light really spans, and narrows a large modulator to them.

A plane may need many points for its edges, while a modulator can send it, or accept from it, only
as many modes as its size and its distance allow.
"""

from dataclasses import replace
from functools import reduce
from itertools import product, takewhile
from math import prod

import numpy as np

from counterlight.engine.fusion import SMALL_TENSOR, contracted
from counterlight.engine.operators import AxisMatrix, Operator, Sandwich, SeparableSum, Shape
from counterlight.optics.grid import DIRECTIONS, Direction, round_size

Steps = tuple[Operator, ...]

MOST_MODES = 256

_WORTH_NARROWING = 1_000_000
"""A run that takes fewer multiplications for each field is left as it is."""


def narrowed(steps: Steps, shape: Shape, negligible: float) -> Steps:
    """The same map of fields of `shape`, through each modulator's modes where that is quicker."""
    modulators = [step for step in steps if isinstance(step, Sandwich)]
    if any(isinstance(step, SeparableSum) for step in steps):
        for modulator in filter(_is_point_by_point, modulators):
            at = next(n for n, step in enumerate(steps) if step is modulator)
            other = _between_modes(steps, at, negligible / 10)
            steps = min(steps, other, key=lambda each: _products(each, shape))
    for number, leaving, direction in product(range(len(modulators)), (True, False), DIRECTIONS):
        if (plain := _products(steps, shape)) < _WORTH_NARROWING:
            break
        at = [n for n, step in enumerate(steps) if isinstance(step, Sandwich)][number]
        # Later stops may pass only a small share of the light, so far less than `negligible` goes.
        other = _through_modes(steps, at, leaving, direction, negligible / 10)
        if _products(other, shape) < 0.95 * plain:
            steps = other
    return steps


def _through_modes(
    steps: Steps, at: int, leaving: bool, direction: Direction, negligible: float
) -> Steps:
    """One matrix of modes in place of those along `direction` on one side of the step `at`."""
    name, place = "rows" if direction == "y" else "columns", 2 if leaving else 3
    tensor, side = getattr(steps[at], name), steps[at + 1 :] if leaving else steps[:at][::-1]
    if tensor.ndim < 4:
        return steps
    own, others, far = _nearest_matrices(side, direction)
    outward = [step.matrix if leaving else step.matrix.T for step in own[::-1]]
    most = min(3 * tensor.shape[place] // 4, MOST_MODES)
    if (modes := basis([*outward, unfolded(tensor, place)], negligible, most)) is None:
        return steps
    inward = reduce(np.matmul, outward, modes.conj().T)
    modulator = replace(steps[at], **{name: mapped(tensor, place, inward)})
    side = *others, AxisMatrix(modes if leaving else modes.T, direction), *far
    if leaving:
        return *steps[:at], modulator, *side
    return *side[::-1], modulator, *steps[at + 1 :]


def _nearest_matrices(
    side: Steps, direction: Direction
) -> tuple[list[AxisMatrix], list[AxisMatrix], list[Operator]]:
    """The matrices that `side` starts with, along `direction` and across it, and the rest."""
    leading = takewhile(lambda step: isinstance(step, AxisMatrix), side)
    near = [step for step in leading if isinstance(step, AxisMatrix)]
    along = [step for step in near if step.direction == direction]
    return along, [step for step in near if step.direction != direction], [*side[len(near) :]]


def _is_point_by_point(modulator: Sandwich) -> bool:
    return modulator.rows.ndim == modulator.columns.ndim == 3


def _between_modes(steps: Steps, at: int, negligible: float) -> Steps:
    """The modulator `at`, contracted with the matrices on both sides, so that it needs no plane.

    Plates that have been multiplied out may leave those matrices far fewer modes than they had.
    """
    before, after, tensors = steps[:at][::-1], steps[at + 1 :], {}
    for direction, name in zip(DIRECTIONS, ("rows", "columns"), strict=True):
        factors = getattr(steps[at], name)
        into, before = _taken_from(before, False, direction, negligible)
        out, after = _taken_from(after, True, direction, negligible)
        if into is None or out is None:
            return steps
        if prod(factors.shape[:2]) * into.shape[1] * out.shape[1] > SMALL_TENSOR:
            return steps
        tensors[name] = contracted(out.T, factors, into)
    return *before[::-1], replace(steps[at], **tensors), *after


def _taken_from(
    side: Steps, leaving: bool, direction: Direction, negligible: float
) -> tuple[np.ndarray | None, Steps]:
    """One side's matrices along `direction` as one, indexed [point, mode], and the steps left."""
    own, others, far = _nearest_matrices(side, direction)
    if not own:
        return None, side
    matrices = [step.matrix.T if leaving else step.matrix for step in own]
    if far and isinstance(far[0], SeparableSum):
        name, place = "rows" if direction == "y" else "columns", 2 if leaving else 1
        tensor = getattr(far[0], name)
        modes = basis([unfolded(tensor, place)], negligible, tensor.shape[place])
        if modes is not None:
            matrices.append(modes)
            far[0] = replace(far[0], **{name: mapped(tensor, place, modes.conj().T)})
    return reduce(np.matmul, matrices), (*others, *far)


def unfolded(tensor: np.ndarray, place: int) -> np.ndarray:
    """A matrix with a row for each index of one axis."""
    return np.moveaxis(tensor, place, 0).reshape(tensor.shape[place], -1)


def mapped(tensor: np.ndarray, place: int, matrix: np.ndarray) -> np.ndarray:
    """With `matrix` applied along one axis."""
    return np.moveaxis(np.tensordot(matrix, tensor, (1, place)), 0, place)


def basis(matrices: list[np.ndarray], negligible: float, most: int) -> np.ndarray | None:
    """Orthonormal columns that span a product's range, unless that takes more than `most`."""
    rng, (size, _), (_, inputs) = np.random.default_rng(0), matrices[0].shape, matrices[-1].shape
    for count in (48, 128, most + 16):
        count = min(count, size, inputs)
        trials = np.linalg.multi_dot([*matrices, rng.normal(size=(inputs, count))])
        modes, weights, _ = np.linalg.svd(trials, full_matrices=False)
        rank = rank_of(weights, negligible / 3)
        if rank <= count - 8 or count == min(size, inputs):
            return modes[:, :rank] if rank <= most else None
    return None


def rank_of(weights: np.ndarray, negligible: float) -> int:
    """How many singular values hold all but `negligible` of the norm, rounded to share shapes."""
    tails = np.cumsum(weights[::-1] ** 2)[::-1]
    return min(round_size((tails > negligible**2 * tails[0]).sum()), len(weights))


def _products(steps: Steps, shape: Shape) -> int:
    """About how many multiplications the matrices and modulators take for one field."""
    total = 0
    for step in steps:
        (in_y, in_x), shape = shape, step.shape_after(shape, False)
        if isinstance(step, AxisMatrix):
            total += step.matrix.size * (in_x if step.direction == "y" else in_y)
        elif isinstance(step, Sandwich) and _is_point_by_point(step):
            total += in_y * in_x
        elif isinstance(step, Sandwich):
            (harmonics, rows, columns), (out_y, out_x) = step.coefficients.shape[-3:], shape
            total += harmonics * min(
                out_y * in_x * (rows * in_y + rows * columns + columns * out_x),
                out_x * in_y * (columns * in_x + rows * columns + rows * out_y),
            )
    return total
