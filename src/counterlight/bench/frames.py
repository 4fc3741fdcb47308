"""Weights, inputs and errors to show, and what perfect linear layers make of them."""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from jaxtyping import Float

from counterlight.cameras import cameras
from counterlight.optics.arrays import Array


class Frames(NamedTuple):
    """Weights are indexed [matrix, 1, ...], and inputs and errors [matrix, vector, ...]."""

    weights: tuple[Float[Array, "..."], ...]
    inputs: Float[Array, "... input"]
    errors: Float[Array, "... output"]

    @classmethod
    def random(
        cls,
        rng: np.random.Generator,
        layers: tuple[int, ...],
        matrices: int,
        vectors: int,
        shapes: Sequence[tuple[int, ...]] = (),
    ) -> "Frames":
        """Weights and errors are uniform from −1 to 1, and inputs from 0 to 1.

        The weights have these `shapes`, or else those of the matrices between the `layers`.
        """
        shapes = shapes or [(after, before) for before, after in pairwise(layers)]
        return cls(
            tuple(rng.uniform(-1, 1, (matrices, 1, *shape)) for shape in shapes),
            rng.uniform(0, 1, (matrices, vectors, layers[0])),
            rng.uniform(-1, 1, (matrices, vectors, layers[-1])),
        )

    @property
    def ideal(self) -> dict[str, Float[Array, "..."]]:
        """What each camera would read of perfect products, with no activation."""
        ahead, behind = [self.inputs], [self.errors]
        for matrix in self.weights:
            ahead.append((matrix * ahead[-1][..., None, :]).sum(axis=-1))
        for matrix in self.weights[:0:-1]:
            behind.insert(0, (matrix * behind[0][..., None]).sum(axis=-2))
        return dict(zip(cameras(len(self.weights)), ahead[1:] + behind[:-1], strict=True))


def full_scale(layers: tuple[int, ...]) -> Frames:
    """One frame, with every weight, input and error at 1."""
    weights = tuple(np.ones((after, before)) for before, after in pairwise(layers))
    return Frames(weights, np.ones(layers[0]), np.ones(layers[-1]))
