"""Ways to estimate the loss's gradient. Each has the same small interface."""

from abc import abstractmethod
from typing import Any, ClassVar, NamedTuple

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np

from counterlight.bench.bench import Bench
from counterlight.bench.noise import Noise
from counterlight.bench.products import random_products
from counterlight.learning.activation import Activation
from counterlight.optics.arrays import Scalar, Values, matmul

Weights = tuple[Values, Values]

_MATRICES, _VECTORS = 60, 5


class Batch(NamedTuple):
    inputs: Values
    targets: Values  # One-hot.
    logit_gain: Scalar

    def loss(self, z2: Values) -> Scalar:
        """Mean softmax cross-entropy."""
        return -(self.targets * jax.nn.log_softmax(self.logit_gain * z2)).sum(axis=-1).mean()

    def errors(self, z2: Values) -> Values:
        """δ2 = y − t."""
        return jax.nn.softmax(self.logit_gain * z2) - self.targets

    def gradients(self, delta1: Values, a1: Values, delta2: Values) -> Weights:
        """Eq. 3, averaged over the batch."""
        scale = self.logit_gain / len(self.inputs)
        return scale * matmul(delta1.T, self.inputs), scale * matmul(delta2.T, a1)


class Method(eqx.Module):
    rate_factor: ClassVar[float] = 1.0
    """Multiplies a task's learning rate, unless the user sets one. The paper's methods keep 1."""

    best_factor: ClassVar[float] = 2.0
    """The factor that `scripts/tune_rates.py` scores highest, at which methods are compared."""

    preparation: ClassVar[int] = 0
    """Optical measurements that `prepare` makes."""

    @classmethod
    def prepare(cls, bench: Bench, rng: np.random.Generator) -> "Method":
        """Make whatever measurements and choices the method needs before training."""
        return cls()

    def draw(self, rng: np.random.Generator, bench: Bench, frames: int, steps: int) -> Any:
        """The random numbers for `steps` steps, which `estimate` gets one step of."""
        return Noise.draw(rng, bench.layers, frames, (steps,))

    def exposures(self, bench: Bench) -> int:
        """Optical measurements for each sample of each step."""
        return 1

    @abstractmethod
    def estimate(
        self, bench: Bench, weights: Weights, batch: Batch, noise: Any
    ) -> tuple[Weights, Values]:
        """The gradients, and the z2 that they were estimated from."""


class Optical(Method):
    """The paper's method: δ1 is read from the probe that has crossed the cell backwards."""

    def exposures(self, bench: Bench) -> int:
        return 2 + bench.protocol.subtract

    def estimate(
        self, bench: Bench, weights: Weights, batch: Batch, noise: Any
    ) -> tuple[Weights, Values]:
        bench = bench.showing(weights, noise)
        forward = bench.forward(batch.inputs, noise)
        delta2 = batch.errors(forward.z2)
        delta1 = bench.backward(delta2, forward, noise)
        return batch.gradients(delta1, forward.a1, delta2), forward.z2


class Exact(Method):
    """Autodiff through the wave model: a yardstick that no laboratory has."""

    rate_factor = best_factor = 4.0

    def estimate(
        self, bench: Bench, weights: Weights, batch: Batch, noise: Any
    ) -> tuple[Weights, Values]:
        def loss(weights: Weights) -> tuple[Scalar, Values]:
            z2 = bench.showing(weights, noise).forward(batch.inputs, noise).z2
            return batch.loss(z2), z2

        return jax.grad(loss, has_aux=True)(weights)


def measure_activation(
    bench: Bench, rng: np.random.Generator, whole_mode: bool = False
) -> Activation:
    """Fit Eq. 5 to a1 against W1·x, over 300 random products, as in the paper's Fig. 2b.

    The a1 camera sees the middle of each mode, which saturates before its edges. With
    `whole_mode` the curve is fitted to z2 instead, in which the second layer has summed the mode.
    """
    products = random_products(bench, rng, _MATRICES, _VECTORS)
    if whole_mode:
        return Activation.fit(products.ideal_z1, products.z2, products.second)
    return Activation.fit(products.ideal_z1, products.a1)


class Modelled(Method):
    """Computes Eq. 4 from a curve that was fitted to the bench before training."""

    preparation = _MATRICES * _VECTORS
    activation: Activation

    @classmethod
    def prepare(cls, bench: Bench, rng: np.random.Generator) -> Method:
        return cls(measure_activation(bench, rng))

    def feedback(self, weights: Weights) -> Values:
        return weights[1]

    def slope(self, z1: Values) -> Values:
        return self.activation.derivative(z1)

    def backpropagate(self, weights: Weights, batch: Batch, a1: Values, z2: Values) -> Weights:
        """Eqs. 3 and 4. No camera sees z1, so it is computed."""
        delta2, z1 = batch.errors(z2), matmul(batch.inputs, weights[0].T)
        delta1 = matmul(delta2, self.feedback(weights)) * self.slope(z1)
        return batch.gradients(delta1, a1, delta2)


class InSilico(Modelled):
    """The paper's baseline: Eqs. 1 to 4 on a computer, with the fitted curve.

    As in the paper, the probe's response stands in for g′, unless `true_slope` is set.
    """

    true_slope: bool = eqx.field(static=True, default=False)

    def exposures(self, bench: Bench) -> int:
        return 0

    def slope(self, z1: Values) -> Values:
        return super().slope(z1) if self.true_slope else self.activation.transmission(z1)

    def forward(self, weights: Weights, inputs: Values) -> tuple[Values, Values]:
        """The a1 and z2 that the digital model expects."""
        a1 = self.activation(matmul(inputs, weights[0].T))
        return a1, matmul(a1, weights[1].T)

    def estimate(
        self, bench: Bench, weights: Weights, batch: Batch, noise: Any
    ) -> tuple[Weights, Values]:
        a1, z2 = self.forward(weights, batch.inputs)
        return self.backpropagate(weights, batch, a1, z2), z2


class Hybrid(Modelled):
    """The forward pass is measured, and the backward pass is computed."""

    rate_factor = Method.best_factor

    def estimate(
        self, bench: Bench, weights: Weights, batch: Batch, noise: Any
    ) -> tuple[Weights, Values]:
        forward = bench.showing(weights, noise).forward(batch.inputs, noise)
        return self.backpropagate(weights, batch, forward.a1, forward.z2), forward.z2


class DirectFeedback(Hybrid):
    """Direct feedback alignment: as `Hybrid`, with a fixed random matrix in place of W2."""

    matrix: Values

    @classmethod
    def prepare(cls, bench: Bench, rng: np.random.Generator) -> Method:
        _, hidden, outputs = bench.layers
        return cls(measure_activation(bench, rng), rng.normal(0, 0.5, (outputs, hidden)))

    def feedback(self, weights: Weights) -> Values:
        return self.matrix


class Perturbation(Method):
    """SPSA: every weight is nudged by ±`step` at once, and the loss is measured on both sides."""

    rate_factor = Method.best_factor
    step: Scalar = 0.03

    def draw(self, rng: np.random.Generator, bench: Bench, frames: int, steps: int) -> Any:
        inputs, hidden, outputs = bench.layers
        shapes = (steps, hidden, inputs), (steps, outputs, hidden)
        signs = tuple(rng.choice(np.array([-1, 1], np.float32), shape) for shape in shapes)
        return signs, Noise.draw(rng, bench.layers, frames, (steps, 2))

    def exposures(self, bench: Bench) -> int:
        return 2

    def estimate(
        self, bench: Bench, weights: Weights, batch: Batch, noise: Any
    ) -> tuple[Weights, Values]:
        signs, noises = noise

        def measure(side: tuple[Scalar, Noise]) -> Values:
            nudged = jax.tree.map(lambda w, s: jnp.clip(w + side[0] * s, -1, 1), weights, signs)
            return bench.showing(nudged, side[1]).forward(batch.inputs, side[1]).z2

        z2 = jax.lax.map(measure, (jnp.array([self.step, -self.step]), noises))
        slope = (batch.loss(z2[0]) - batch.loss(z2[1])) / (2 * self.step)
        return (slope * signs[0], slope * signs[1]), z2.mean(axis=0)


METHODS: dict[str, type[Method]] = {
    "optical": Optical,
    "exact": Exact,
    "in-silico": InSilico,
    "hybrid": Hybrid,
    "spsa": Perturbation,
    "dfa": DirectFeedback,
}
