"""Ways to estimate the loss's gradient. Each has the same small interface."""

from abc import abstractmethod
from collections.abc import Sequence
from typing import Any, ClassVar, NamedTuple

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Float

from counterlight.bench.apparatus import Apparatus, Weights
from counterlight.bench.bench import Bench
from counterlight.bench.products import random_products
from counterlight.learning.activation import Activation
from counterlight.learning.losses import Loss, cross_entropy
from counterlight.optics.arrays import Array, Scalar, matmul

Vectors = Float[Array, "frame _"]
Estimate = tuple[Weights, Vectors]

_MATRICES, _VECTORS = 60, 5


class Batch(NamedTuple):
    """One step's examples, with one-hot targets, and how their outputs are scored."""

    inputs: Float[Array, "frame input"]
    targets: Float[Array, "frame output"]
    logit_gain: Scalar
    score: Loss = cross_entropy

    def loss(self, outputs: Float[Array, "frame output"]) -> Scalar:
        return jnp.mean(self.score(self.logit_gain * outputs, self.targets))

    def errors(self, outputs: Float[Array, "frame output"]) -> Float[Array, "frame output"]:
        """The outputs' δ = ∂loss/∂outputs, which electronics work out from the readings."""
        return jax.grad(self.loss)(outputs)


class Method(eqx.Module):
    rate_factor: ClassVar[float] = 1.0
    """Multiplies a task's learning rate, unless the user sets one. The paper's methods keep 1."""

    best_factor: ClassVar[float] = 2.0
    """The factor at which methods are compared. At twice this, some runs stall on Rings."""

    preparation: ClassVar[int] = 0
    """Optical measurements that `prepare` makes."""

    @classmethod
    def prepare(cls, bench: Any, rng: np.random.Generator) -> "Method":
        """Make whatever measurements and choices the method needs before training."""
        return cls()

    def draw(self, rng: np.random.Generator, bench: Apparatus, frames: int, steps: int) -> Any:
        """The random numbers for `steps` steps, which `estimate` gets one step of."""
        return bench.noise(rng.standard_normal, frames, (steps,))

    def exposures(self, bench: Apparatus) -> int:
        """Optical measurements for each sample of each step."""
        return 1

    @abstractmethod
    def estimate(self, bench: Apparatus, weights: Weights, batch: Batch, noise: Any) -> Estimate:
        """The gradients, and the outputs that they were estimated from."""


class Optical(Method):
    """The paper's method: gradients are read from the probe that crosses the train backwards."""

    def exposures(self, bench: Apparatus) -> int:
        return bench.exposures

    def estimate(self, bench: Apparatus, weights: Weights, batch: Batch, noise: Any) -> Estimate:
        bench = bench.showing(weights, noise)
        forward = bench.forward(batch.inputs, noise)
        return bench.gradients(batch.errors(forward.outputs), forward, noise), forward.outputs


class Exact(Method):
    """Autodiff through the wave model: a yardstick that no laboratory has."""

    rate_factor = Method.best_factor

    def estimate(self, bench: Apparatus, weights: Weights, batch: Batch, noise: Any) -> Estimate:
        def loss(weights: Weights) -> tuple[Scalar, Vectors]:
            outputs = bench.showing(weights, noise).forward(batch.inputs, noise).outputs
            return batch.loss(outputs), outputs

        return jax.grad(loss, has_aux=True)(weights)


def measure_activations(
    bench: Bench, rng: np.random.Generator, whole_mode: bool = False
) -> tuple[Activation, ...]:
    """Fit Eq. 5 to each hidden layer, over 300 random products, as in the paper's Fig. 2b.

    A layer's camera sees the middle of each mode, which saturates before its edges. With
    `whole_mode` the curve is fitted to the next camera, where the next layer has summed the mode.
    """
    (weights, inputs, _), readings = random_products(bench, rng, _MATRICES, _VECTORS)
    read, matrices = [inputs, *readings.values()], [each[:, 0] for each in weights]
    sums = [read[n] @ matrix.swapaxes(-1, -2) for n, matrix in enumerate(matrices[:-1])]
    if whole_mode:
        return tuple(Activation.fit(z, read[n + 2], matrices[n + 1]) for n, z in enumerate(sums))
    return tuple(Activation.fit(z, read[n + 1]) for n, z in enumerate(sums))


class Modelled(Method):
    """Computes Eq. 4 from curves that were fitted to the bench before training."""

    preparation = _MATRICES * _VECTORS
    curves: tuple[Activation, ...]

    @classmethod
    def prepare(cls, bench: Bench, rng: np.random.Generator) -> Method:
        return cls(measure_activations(bench, rng))

    def fed_back(self, layer: int, deltas: list[Vectors], weights: Weights) -> Vectors:
        """What reaches a hidden layer, counted from 0, of the `deltas` behind it."""
        return matmul(deltas[0], weights[layer + 1])

    def slope(self, curve: Activation, z: Vectors) -> Vectors:
        return curve.derivative(z)

    def backpropagate(
        self, weights: Weights, batch: Batch, activations: Sequence[Vectors], outputs: Vectors
    ) -> Weights:
        """Eqs. 3 and 4. No camera sees a hidden layer's z, so it is computed."""
        deltas, entering = [batch.errors(outputs)], (batch.inputs, *activations)
        for layer, curve in reversed(list(enumerate(self.curves))):
            slope = self.slope(curve, matmul(entering[layer], weights[layer].T))
            deltas.insert(0, self.fed_back(layer, deltas, weights) * slope)
        return tuple(
            matmul(delta.T, before) for delta, before in zip(deltas, entering, strict=True)
        )


class InSilico(Modelled):
    """The paper's baseline: Eqs. 1 to 4 on a computer, with the fitted curves.

    As in the paper, the probe's response stands in for g′, unless `true_slope` is set.
    """

    true_slope: bool = eqx.field(static=True, default=False)

    def exposures(self, bench: Apparatus) -> int:
        return 0

    def slope(self, curve: Activation, z: Vectors) -> Vectors:
        return curve.derivative(z) if self.true_slope else curve.transmission(z)

    def forward(self, weights: Weights, inputs: Vectors) -> tuple[list[Vectors], Vectors]:
        """The activations and outputs that the digital model expects."""
        values = [inputs]
        for curve, matrix in zip(self.curves, weights[:-1], strict=True):
            values.append(curve(matmul(values[-1], matrix.T)))
        return values[1:], matmul(values[-1], weights[-1].T)

    def estimate(self, bench: Apparatus, weights: Weights, batch: Batch, noise: Any) -> Estimate:
        activations, outputs = self.forward(weights, batch.inputs)
        return self.backpropagate(weights, batch, activations, outputs), outputs


class Hybrid(Modelled):
    """The forward pass is measured, and the backward pass is computed."""

    rate_factor = Method.best_factor

    def estimate(self, bench: Apparatus, weights: Weights, batch: Batch, noise: Any) -> Estimate:
        activations, outputs, *_ = bench.showing(weights, noise).forward(batch.inputs, noise)
        return self.backpropagate(weights, batch, activations, outputs), outputs


class DirectFeedback(Hybrid):
    """Direct feedback alignment: fixed random matrices take the outputs' δ to each layer."""

    matrices: tuple[Vectors, ...]

    @classmethod
    def prepare(cls, bench: Bench, rng: np.random.Generator) -> Method:
        _, *hidden, outputs = bench.layers
        curves = measure_activations(bench, rng)
        return cls(curves, tuple(rng.normal(0, 0.5, (outputs, count)) for count in hidden))

    def fed_back(self, layer: int, deltas: list[Vectors], weights: Weights) -> Vectors:
        return matmul(deltas[-1], self.matrices[layer])


class Perturbation(Method):
    """SPSA: every weight is nudged by ±`step` at once, and the loss is measured on both sides."""

    rate_factor = Method.best_factor
    step: Scalar = 0.03

    def draw(self, rng: np.random.Generator, bench: Apparatus, frames: int, steps: int) -> Any:
        either = np.array([-1, 1], np.float32)
        signs = tuple(rng.choice(either, (steps, *axes.values())) for axes in bench.axes)
        return signs, bench.noise(rng.standard_normal, frames, (steps, 2))

    def exposures(self, bench: Apparatus) -> int:
        return 2

    def estimate(self, bench: Apparatus, weights: Weights, batch: Batch, noise: Any) -> Estimate:
        signs, noises = noise

        def measure(side: tuple[Scalar, Any]) -> Vectors:
            nudged = bench.confined(jax.tree.map(lambda w, s: w + side[0] * s, weights, signs))
            return bench.showing(nudged, side[1]).forward(batch.inputs, side[1]).outputs

        outputs = jax.lax.map(measure, (jnp.array([self.step, -self.step]), noises))
        slope = (batch.loss(outputs[0]) - batch.loss(outputs[1])) / (2 * self.step)
        return tuple(slope * each for each in signs), outputs.mean(axis=0)


METHODS: dict[str, type[Method]] = {
    "optical": Optical,
    "exact": Exact,
    "in-silico": InSilico,
    "hybrid": Hybrid,
    "spsa": Perturbation,
    "dfa": DirectFeedback,
}
