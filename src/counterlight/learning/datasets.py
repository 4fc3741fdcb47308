"""The paper's three tasks: two equally likely classes of points in the unit square."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np


class Examples(NamedTuple):
    """`inputs` ends in the bias, which is always 1."""

    inputs: np.ndarray
    labels: np.ndarray


class Task(NamedTuple):
    """The generators, learning rates and epochs are assumed: the paper's table was not to hand."""

    points: Callable[[np.random.Generator, np.ndarray], np.ndarray]
    learning_rate: float
    epochs: int

    def draw(self, rng: np.random.Generator, count: int) -> Examples:
        labels = rng.integers(0, 2, count)
        return Examples(with_bias(np.clip(self.points(rng, labels), 0, 1)), labels)


def with_bias(points: np.ndarray) -> np.ndarray:
    return np.concatenate([points, np.ones_like(points[..., :1])], axis=-1)


def _rings(rng: np.random.Generator, labels: np.ndarray) -> np.ndarray:
    radius = rng.normal(np.where(labels, 0.42, 0.14), 0.03)
    angle = rng.uniform(0, 2 * np.pi, len(labels))
    return 0.5 + radius[:, None] * np.stack([np.cos(angle), np.sin(angle)], axis=1)


def _xor(rng: np.random.Generator, labels: np.ndarray) -> np.ndarray:
    right = rng.integers(0, 2, len(labels))
    return rng.normal(0.25 + 0.5 * np.stack([right, right ^ labels], axis=1), 0.07)


def _arches(rng: np.random.Generator, labels: np.ndarray) -> np.ndarray:
    angle = rng.uniform(0, np.pi, len(labels))
    upper = np.stack([np.cos(angle), np.sin(angle)], axis=1)
    points = rng.normal(np.where(labels[:, None], np.array([1, 0.5]) - upper, upper), 0.07)
    return (points + np.array([1.2, 0.75])) / np.array([3.4, 2])


TASKS = {
    "rings": Task(_rings, 0.01, 16),
    "xor": Task(_xor, 0.005, 30),
    "arches": Task(_arches, 0.01, 25),
}
