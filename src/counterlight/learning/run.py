"""One seeded run on the host: its data, first weights and random numbers."""

from typing import Any

import numpy as np

from counterlight.bench.apparatus import Apparatus, Weights
from counterlight.bench.bench import Bench
from counterlight.bench.noise import at_updates
from counterlight.bench.starts import balanced_matrix
from counterlight.errors import SettingsError
from counterlight.learning.datasets import TASKS, split_examples
from counterlight.learning.methods import METHODS
from counterlight.learning.trained import trained_run, weights_for
from counterlight.results import settings_of
from counterlight.settings.data import data_shape
from counterlight.settings.model import MAX_SAMPLES, MAX_UPDATES, Settings
from counterlight.settings.train_rules import has_matrix_layers

_REAL_RATE, _REAL_SAMPLES, _MASK_SAMPLES, _REAL_EPOCHS = 0.02, 30_000, 12_000, 100
_STREAMS = (
    "data",
    "weights",
    "method",
    "order",
    "training",
    "inference",
    "products",
    "maps",
    "drift",
)


def stream(settings: Settings, purpose: str) -> np.random.Generator:
    """Each purpose has its own stream, so changing the method or noise keeps data and weights."""
    seed = split_seed(settings) if purpose == "data" else settings.training.seed
    return np.random.default_rng([seed, _STREAMS.index(purpose)])


def split_seed(settings: Settings) -> int:
    """The seed that chose which examples are held out."""
    return settings.training.seed if settings.data.seed is None else settings.data.seed


def resolved(settings: Settings) -> Settings:
    """The settings with the data set's own sizes, epochs and learning rate filled in.

    A run that goes on from another holds out the same examples, whatever its own seed.
    """
    if settings.training.start and settings.data.seed is None:
        earlier = settings_of(trained_run(settings.training.start))
        settings = settings.with_values({"data.seed": split_seed(earlier)})
    training, layers = settings.training, settings.network.layers
    features, classes = data_shape(training.dataset, settings.data)
    if (layers[0], layers[-1]) != (features + 1, classes):
        raise SettingsError(
            f"network.layers = {list(layers)}: {training.dataset} has {features} features, a bias "
            f"and {classes} classes, so use {[features + 1, *layers[1:-1], classes]}."
        )
    points = len(split_examples(settings, stream(settings, "data"))[0].labels)
    if points < training.batch_size:
        raise SettingsError(
            f"training.batch_size = {training.batch_size}: there are only {points} examples to "
            "train on. Use a smaller batch."
        )
    if task := TASKS.get(training.dataset):
        epochs, rate = task.epochs, task.learning_rate * METHODS[training.gradient].rate_factor
    else:
        samples = _REAL_SAMPLES if has_matrix_layers(settings) else _MASK_SAMPLES
        epochs, rate = min(max(round(samples / points), 1), _REAL_EPOCHS), _REAL_RATE
    epochs = training.epochs or epochs
    if epochs * points > min(MAX_SAMPLES, MAX_UPDATES * training.batch_size):
        raise SettingsError(
            f"training.epochs = {epochs}: a run is limited to a million updates and 20 million "
            "samples."
        )
    return settings.with_values(
        {"training.epochs": epochs, "training.learning_rate": training.learning_rate or rate}
    )


def first_weights(settings: Settings, bench: Apparatus, inputs: np.ndarray) -> Weights:
    """Where every method starts, for this seed and these examples."""
    training, rng = settings.training, stream(settings, "weights")
    first, *later = bench.first_weights(inputs, training.initial_spread, rng)
    matrices = isinstance(bench, Bench) and bench.has_matrix_layers
    if matrices and later and training.first_layer == "balanced":
        first = balanced_matrix(len(first), inputs, rng)
    return first, *later


class Run:
    """The examples, first weights, method and random streams of one training on `bench`.

    Attributes:
        padded: Whether its programs are compiled for the bench's `padded` form.
    """

    padded = False

    def __init__(self, settings: Settings, bench: Apparatus) -> None:
        self.settings = resolved(settings)
        self.training, self.validation = split_examples(settings, stream(self.settings, "data"))
        if start := settings.training.start:
            shapes = [tuple(axes.values()) for axes in bench.axes]
            self.weights = weights_for(shapes, trained_run(start))
        else:
            self.weights = first_weights(settings, bench, self.training.inputs)
        self.method = METHODS[settings.training.gradient].prepare(bench, stream(settings, "method"))
        self.restart(bench)

    def restart(self, bench: Apparatus) -> None:
        """Go back to before the first step, on `bench`."""
        self.bench = bench
        self.orders: list[np.ndarray] = []
        purposes = "order", "training", "inference", "maps"
        self._rngs = {name: stream(self.settings, name) for name in purposes}
        updates = self.steps * (self.settings.training.epochs or 0)
        self.wander = bench.wander(stream(self.settings, "drift"), updates + 1)

    @property
    def compiled_bench(self) -> Apparatus:
        return self.bench.padded() if self.padded else self.bench

    @property
    def steps(self) -> int:
        """The updates in an epoch. Examples that do not fill a batch wait for the next shuffle."""
        return len(self.training.labels) // self.settings.training.batch_size

    def next_epoch(self) -> tuple[np.ndarray, np.ndarray, Any, np.ndarray]:
        """Shuffled inputs, one-hot targets, noise and the learning rate's share, step by step."""
        training, frames = self.settings.training, self.settings.training.batch_size
        order = self._rngs["order"].permutation(len(self.training.labels))
        order = order[: self.steps * frames].reshape(-1, frames)
        updates = len(self.orders) * self.steps + np.arange(self.steps)
        done = updates / (self.steps * (training.epochs or 1))
        shares = 1 - training.decay * np.sin(np.pi / 2 * done) ** 2
        self.orders.append(order)
        targets = np.eye(self.bench.layers[-1])[self.training.labels[order]]
        noise = self.method.draw(self._rngs["training"], self.bench, frames, len(order))
        return self.training.inputs[order], targets, at_updates(noise, self.wander, updates), shares

    def frames(self, inputs: np.ndarray, purpose: str = "inference") -> tuple[np.ndarray, Any]:
        """Up to a validation set's worth of inputs, repeated to fill the same shape, with noise.

        They meet the bench as it has drifted by the end of the epochs so far.
        """
        size = self.settings.training.batch_size
        batches = -(-len(self.validation.labels) // size)
        noise = self.bench.noise(self._rngs[purpose].standard_normal, size, (batches,))
        noise = at_updates(noise, self.wander, len(self.orders) * self.steps)
        return np.resize(inputs, (batches, size, inputs.shape[-1])), noise
