"""A run's examples: real data, or the paper's tasks of two classes in the unit square."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from counterlight.data.splitting import scaled, split
from counterlight.errors import SettingsError
from counterlight.settings.data import TRAINING_POINTS, VALIDATION_POINTS, data_source
from counterlight.settings.model import Settings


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


def split_examples(settings: Settings, rng: np.random.Generator) -> tuple[Examples, Examples]:
    """The training and held-out examples, with inputs from 0 to 1."""
    training = settings.training
    if task := TASKS.get(training.dataset):
        return (
            task.draw(rng, training.training_points or TRAINING_POINTS),
            task.draw(rng, training.validation_points or VALIDATION_POINTS),
        )
    source = data_source(training.dataset, settings.data)
    trained, held = split(source, settings.data.held_out, rng)
    trained = _first(trained, settings, "training.training_points")
    held = _first(held, settings, "training.validation_points")
    trained_inputs, held_inputs = scaled(source.features[trained], source.features[held])
    return (
        Examples(with_bias(trained_inputs), source.labels[trained]),
        Examples(with_bias(held_inputs), source.labels[held]),
    )


def class_names(settings: Settings) -> list[str]:
    """The name of each label, in order."""
    dataset = settings.training.dataset
    return ["0", "1"] if dataset in TASKS else list(data_source(dataset, settings.data).classes)


def _first(indices: np.ndarray, settings: Settings, key: str) -> np.ndarray:
    """As many of the shuffled `indices` as the setting asks for, or else all."""
    if (count := settings[key]) is not None and count > len(indices):
        raise SettingsError(
            f"{key} = {count}: that split of {settings.training.dataset} has only {len(indices)} "
            f'examples. Lower it, or set it to "none" to use them all.'
        )
    return indices[:count]
