"""The matrices that training starts from."""

from collections.abc import Sequence

import numpy as np
from jaxtyping import Float

_FEWEST_FOR_A_BIAS = 4
"""With fewer neurons, none can be spared."""

_CANDIDATES = 100

_BELOW = 0.45
"""The share of the examples on the negative side of each other neuron's zero line."""


def first_matrices(
    shapes: Sequence[tuple[int, ...]], inputs: np.ndarray, spread: float, rng: np.random.Generator
) -> tuple[np.ndarray, ...]:
    """Random ones, in which each first neuron has its zero line through one of `inputs`.

    Hidden neurons start at full range, which makes their bends as sharp as the bench allows. The
    last layer starts normal, with the deviation `spread`.
    """
    hidden = [rng.normal(size=shape) for shape in shapes[:-1]]
    anchors = inputs[rng.integers(0, len(inputs), len(hidden[0]))]
    hidden[0][:, -1] = -(hidden[0] * anchors)[:, :-1].sum(axis=1)
    return *map(_at_full_range, hidden), np.clip(rng.normal(0, spread, shapes[-1]), -1, 1)


def balanced_matrix(
    neurons: int, inputs: Float[np.ndarray, "example input"], rng: np.random.Generator
) -> Float[np.ndarray, "neuron input"]:
    """A first layer that starts with a bias neuron, and with no two of the others alike.

    Only the inputs have a bias, and a saturable absorber is odd: g(−z) = −g(z). So neurons whose
    zero lines cross the middle of the data add up to an odd function, on which a ring has no
    gradient. The last neuron therefore sees the bias alone, and gives the next layer a constant.
    The others' zero lines cross near the middle, each at as wide an angle to the rest as it can.
    Every neuron starts at full range.

    This takes no labels and no measurement.
    """
    features, spared = inputs.shape[1] - 1, int(neurons >= _FEWEST_FOR_A_BIAS)
    drawn = rng.normal(size=(_CANDIDATES + neurons, features))
    drawn /= np.linalg.norm(drawn, axis=1, keepdims=True)
    chosen, likeness = [], np.zeros(len(drawn))
    for _ in range(neurons - spared):
        chosen.append(likeness.argmin())
        likeness = np.maximum(likeness, abs(drawn @ drawn[chosen[-1]]))
        likeness[chosen[-1]] = np.inf
    directions = drawn[chosen]
    offsets = -np.quantile(inputs[:, :-1] @ directions.T, _BELOW, axis=0)
    constant = np.eye(spared, features + 1, features)
    return np.concatenate([_at_full_range(np.column_stack([directions, offsets])), constant])


def _at_full_range(matrix: Float[np.ndarray, "neuron input"]) -> Float[np.ndarray, "neuron input"]:
    return matrix / np.maximum(np.abs(matrix).max(axis=1, keepdims=True), 1e-9)
