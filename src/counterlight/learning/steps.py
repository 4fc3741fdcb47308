"""The compiled parts of training. Every argument has a leading axis of independent runs."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import optax

from counterlight.bench.bench import Bench
from counterlight.bench.noise import Noise
from counterlight.learning.methods import Batch, Method, Weights
from counterlight.optics.arrays import Scalar, Values


class Learner(NamedTuple):
    """All that stays the same through one run."""

    bench: Bench
    method: Method
    learning_rate: Scalar
    logit_gain: Scalar


class Record(NamedTuple):
    """One step: the weights that it started from, and what it measured."""

    weights: Weights
    gradients: Weights
    z2: Values


def _each_run(function: Callable[..., Any], *runs: Any) -> Any:
    if len(jax.tree.leaves(runs)[0]) > 1:
        return jax.vmap(function)(*runs)
    alone = function(*jax.tree.map(lambda leaf: leaf[0], runs))
    return jax.tree.map(lambda leaf: leaf[None], alone)


@partial(jax.jit, static_argnums=0)
def first_states(optimiser: optax.GradientTransformation, weights: Weights) -> Any:
    return weights, jax.vmap(optimiser.init)(weights)


@partial(jax.jit, static_argnums=0)
def train_epoch(
    optimiser: optax.GradientTransformation, learners: Learner, states: Any, batches: Any
) -> tuple[Any, Record]:
    """`states` holds (weights, optimiser state), and `batches` (inputs, targets, noise) by step."""

    def run(learner: Learner, state: Any, batches: Any) -> tuple[Any, Record]:
        def step(state: Any, batch: Any) -> tuple[Any, Record]:
            (weights, memory), (inputs, targets, noise) = state, batch
            examples = Batch(inputs, targets, learner.logit_gain)
            gradients, z2 = learner.method.estimate(learner.bench, weights, examples, noise)
            updates, memory = optimiser.update(gradients, memory, weights)
            moved = jax.tree.map(
                lambda w, u: jnp.clip(w + learner.learning_rate * u, -1, 1), weights, updates
            )
            return (moved, memory), Record(weights, gradients, z2)

        return jax.lax.scan(step, state, batches)

    return _each_run(run, learners, states, batches)


@jax.jit
def infer(benches: Bench, weights: Weights, inputs: Values, noise: Noise) -> Values:
    """z2 for inputs indexed [run, batch, frame, input]."""

    def run(bench: Bench, weights: Weights, inputs: Values, noise: Noise) -> Values:
        def batch(frames: tuple[Values, Noise]) -> Values:
            return bench.showing(weights, frames[1]).forward(*frames).z2

        return jax.lax.map(batch, (inputs, noise))

    return _each_run(run, benches, weights, inputs, noise)
