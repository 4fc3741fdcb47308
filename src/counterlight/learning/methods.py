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
    """Multiplies a task's learning rate, unless the user sets one."""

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

    def estimate(
        self, bench: Bench, weights: Weights, batch: Batch, noise: Any
    ) -> tuple[Weights, Values]:
        def loss(weights: Weights) -> tuple[Scalar, Values]:
            z2 = bench.showing(weights, noise).forward(batch.inputs, noise).z2
            return batch.loss(z2), z2

        return jax.grad(loss, has_aux=True)(weights)


def measure_activation(bench: Bench, rng: np.random.Generator) -> Activation:
    """Fit Eq. 5 to a1 against W1·x, over 300 random products."""
    products = random_products(bench, rng)
    return Activation.fit(products.ideal_z1, products.a1)


class _Modelled(Method):
    activation: Activation

    @classmethod
    def prepare(cls, bench: Bench, rng: np.random.Generator) -> Method:
        return cls(measure_activation(bench, rng))


class InSilico(_Modelled):
    """The paper's baseline: Eqs. 1 to 4 on a computer, with the fitted curve and probe response."""

    def exposures(self, bench: Bench) -> int:
        return 0

    def estimate(
        self, bench: Bench, weights: Weights, batch: Batch, noise: Any
    ) -> tuple[Weights, Values]:
        z1 = matmul(batch.inputs, weights[0].T)
        a1 = self.activation(z1)
        z2 = matmul(a1, weights[1].T)
        delta2 = batch.errors(z2)
        delta1 = matmul(delta2, weights[1]) * self.activation.transmission(z1)
        return batch.gradients(delta1, a1, delta2), z2


class Hybrid(_Modelled):
    """The forward pass is measured, and Eq. 4 is computed from the fitted curve."""

    def feedback(self, weights: Weights) -> Values:
        return weights[1]

    def estimate(
        self, bench: Bench, weights: Weights, batch: Batch, noise: Any
    ) -> tuple[Weights, Values]:
        forward = bench.showing(weights, noise).forward(batch.inputs, noise)
        delta2 = batch.errors(forward.z2)
        slope = self.activation.derivative(matmul(batch.inputs, weights[0].T))
        delta1 = matmul(delta2, self.feedback(weights)) * slope
        return batch.gradients(delta1, forward.a1, delta2), forward.z2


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

    step: Scalar = 0.05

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
