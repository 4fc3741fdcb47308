"""How well the probe's gradients agree with autodiff through the same wave model."""

from functools import partial
from typing import Any

import jax
import numpy as np
from jaxtyping import Float, Int

from counterlight.bench.apparatus import Apparatus, Weights, precision_of
from counterlight.bench.drift import Wander
from counterlight.bench.noise import Noise, at_updates
from counterlight.learning.losses import Loss, cross_entropy
from counterlight.learning.methods import Batch, Exact, Optical
from counterlight.optics.arrays import Array, cast


def both_gradients(
    bench: Apparatus,
    weights: Weights,
    inputs: Float[Array, "step frame input"],
    labels: Int[Array, "step frame"],
    logit_gain: float,
    rng: np.random.Generator,
    loss: Loss = cross_entropy,
    wander: Wander | None = None,
) -> tuple[Weights, Weights]:
    """Optical gradients with their noise, and exact ones with none. Arrays start with the step.

    Both are of the bench as it has drifted, if `wander` says how far at each step.
    """
    steps, frames = labels.shape
    noise = at_updates(bench.noise(rng.standard_normal, frames, (steps,)), wander, np.arange(steps))
    batches = weights, inputs, np.eye(bench.layers[-1])[labels], noise
    with precision_of(bench):
        return jax.device_get(_both(loss, bench, *cast((logit_gain, batches), bench.dtype)))


@partial(jax.jit, static_argnums=0)
def _both(
    loss: Loss, bench: Apparatus, logit_gain: Float[Array, "..."], batches: Any
) -> tuple[Weights, Weights]:
    def step(batch: Any) -> tuple[Weights, Weights]:
        weights, inputs, targets, noise = batch
        examples, silence = Batch(inputs, targets, logit_gain, loss), bench.silence(len(inputs))
        silence = silence._replace(wander=noise.wander) if isinstance(noise, Noise) else silence
        optical = Optical().estimate(bench, weights, examples, noise)[0]
        return optical, Exact().estimate(bench.with_ideal_sensors(), weights, examples, silence)[0]

    return jax.lax.map(step, batches)


def cosines(first: Float[Array, "... i j"], second: Float[Array, "... i j"]) -> np.ndarray:
    """The cosine between two stacks of matrices, or zero where one of a pair vanishes."""
    first, second = np.asarray(first, float), np.asarray(second, float)
    sizes = np.linalg.norm(first, axis=(-2, -1)) * np.linalg.norm(second, axis=(-2, -1))
    return (first * second).sum(axis=(-2, -1)) / np.where(sizes > 0, sizes, 1)
