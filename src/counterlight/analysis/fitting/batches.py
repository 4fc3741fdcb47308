"""Measurements grouped by their matrices: to be shown together, and to be held out together."""

from typing import NamedTuple

import numpy as np

from counterlight.analysis.measurements import Measurements
from counterlight.bench.frames import Frames

FOLDS = 5
"""One matrix in so many is held out."""

_MOST_VECTORS = 20


class Batches(NamedTuple):
    """Frames as [batch, vector], and each one's row. Short batches repeat their last row."""

    frames: Frames
    rows: np.ndarray


def matrices_of(data: Measurements) -> np.ndarray:
    """A number for each row, which rows with the same weights share, whatever their order."""
    weights = np.concatenate([each.reshape(len(each), -1) for each in data.weights], axis=1)
    return np.unique(weights, axis=0, return_inverse=True)[1].ravel()


def folds_of(data: Measurements, matrices: np.ndarray) -> np.ndarray:
    """Deal whole matrices into folds, evenly with the cell in and out. Fold 0 is held out."""
    shuffled = np.random.default_rng(0).permutation(matrices.max() + 1)
    with_cell = np.bincount(matrices, data.cell_in) > 0
    order = shuffled[np.argsort(with_cell[shuffled], kind="stable")]
    return (np.argsort(order) + 1)[matrices] % FOLDS


def batched(data: Measurements) -> dict[bool, Batches]:
    """The batches with the cell in (True) and out, for those of the two that were measured."""
    matrices, found = matrices_of(data), {}
    for cell in np.unique(data.cell_in):
        chosen = np.flatnonzero(data.cell_in == cell)
        chosen = chosen[np.argsort(matrices[chosen], kind="stable")]
        groups = np.split(chosen, np.flatnonzero(np.diff(matrices[chosen])) + 1)
        size = min(int(np.median([len(group) for group in groups])), _MOST_VECTORS)
        padded = [np.pad(group, (0, -len(group) % size), "edge") for group in groups]
        rows = np.concatenate(padded).reshape(-1, size)
        weights = tuple(each[rows[:, 0]] for each in data.weights)
        found[bool(cell)] = Batches(Frames(weights, data.inputs[rows], data.errors[rows]), rows)
    return found
