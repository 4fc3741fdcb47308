"""The matrices that training starts from."""

from collections.abc import Sequence

import numpy as np


def first_matrices(
    shapes: Sequence[tuple[int, ...]], inputs: np.ndarray, spread: float, rng: np.random.Generator
) -> tuple[np.ndarray, ...]:
    """Each first neuron starts with its zero line through one of `inputs`.

    Hidden neurons start at full range, which makes their bends as sharp as the bench allows. The
    last layer starts normal, with the deviation `spread`.
    """
    hidden = [rng.normal(size=shape) for shape in shapes[:-1]]
    anchors = inputs[rng.integers(0, len(inputs), len(hidden[0]))]
    hidden[0][:, -1] = -(hidden[0] * anchors)[:, :-1].sum(axis=1)
    full = (each / np.maximum(np.abs(each).max(axis=1, keepdims=True), 1e-9) for each in hidden)
    return *full, np.clip(rng.normal(0, spread, shapes[-1]), -1, 1)
