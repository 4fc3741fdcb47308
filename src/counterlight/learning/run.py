"""One seeded run on the host: its data, first weights and random numbers."""

from typing import Any

import numpy as np

from counterlight.bench.bench import Bench
from counterlight.bench.noise import Noise
from counterlight.errors import SettingsError
from counterlight.learning.datasets import TASKS, Examples
from counterlight.learning.methods import METHODS, Weights
from counterlight.settings.model import Settings

_STREAMS = ("data", "weights", "method", "order", "training", "inference", "products", "maps")


def stream(settings: Settings, purpose: str) -> np.random.Generator:
    """Each purpose has its own stream, so changing the method or noise keeps data and weights."""
    return np.random.default_rng([settings.training.seed, _STREAMS.index(purpose)])


def resolved(settings: Settings) -> Settings:
    """The settings with the task's own epochs and learning rate filled in."""
    training, (inputs, _, outputs) = settings.training, settings.network.layers
    if (inputs, outputs) != (3, 2):
        raise SettingsError(
            f"network.layers = {list(settings.network.layers)}: {training.dataset} has two "
            f"coordinates, a bias and two classes, so use [3, {settings.network.layers[1]}, 2]."
        )
    task = TASKS[training.dataset]
    rate = training.learning_rate or task.learning_rate * METHODS[training.gradient].rate_factor
    return settings.with_values(
        {"training.epochs": training.epochs or task.epochs, "training.learning_rate": rate}
    )


def draw_examples(settings: Settings) -> tuple[Examples, Examples]:
    """The training and validation sets."""
    training, rng = settings.training, stream(settings, "data")
    task = TASKS[training.dataset]
    return task.draw(rng, training.training_points), task.draw(rng, training.validation_points)


def first_weights(settings: Settings, examples: Examples, rng: np.random.Generator) -> Weights:
    """Each neuron starts with its zero line through a training point, and at full range.

    That makes its bend as sharp as the bench allows. The second layer starts small and normal.
    """
    inputs, hidden, outputs = settings.network.layers
    spread = settings.training.initial_spread
    first = rng.normal(size=(hidden, inputs))
    anchors = examples.inputs[rng.integers(0, len(examples.inputs), hidden)]
    first[:, -1] = -(first * anchors)[:, :-1].sum(axis=1)
    first /= np.maximum(np.abs(first).max(axis=1, keepdims=True), 1e-9)
    return first, np.clip(rng.normal(0, spread, (outputs, hidden)), -1, 1)


class Run:
    def __init__(self, settings: Settings, bench: Bench) -> None:
        self.settings, self.bench = resolved(settings), bench
        self.training, self.validation = draw_examples(settings)
        self.weights = first_weights(settings, self.training, stream(settings, "weights"))
        self.method = METHODS[settings.training.gradient].prepare(bench, stream(settings, "method"))
        self.orders: list[np.ndarray] = []
        self._rngs = {
            name: stream(settings, name) for name in ("order", "training", "inference", "maps")
        }

    def next_epoch(self) -> tuple[np.ndarray, np.ndarray, Any]:
        """Shuffled inputs, one-hot targets and noise, step by step."""
        frames = self.settings.training.batch_size
        order = self._rngs["order"].permutation(len(self.training.labels)).reshape(-1, frames)
        self.orders.append(order)
        targets = np.eye(self.bench.layers[-1])[self.training.labels[order]]
        noise = self.method.draw(self._rngs["training"], self.bench, frames, len(order))
        return self.training.inputs[order], targets, noise

    def frames(self, inputs: np.ndarray, purpose: str = "inference") -> tuple[np.ndarray, Noise]:
        """Up to a validation set's worth of inputs, repeated to fill the same shape, with noise."""
        size = self.settings.training.batch_size
        batches = -(-len(self.validation.labels) // size)
        noise = Noise.draw(self._rngs[purpose], self.bench.layers, size, (batches,))
        return np.resize(inputs, (batches, size, inputs.shape[-1])), noise
