"""The compiled parts of training. Every argument has a leading axis of independent runs."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import jax
import optax

from counterlight.bench.apparatus import Apparatus, Weights
from counterlight.learning.methods import Batch, Method
from counterlight.optics.arrays import Scalar, Values


class Learner(NamedTuple):
    """All that stays the same through one run."""

    bench: Apparatus
    method: Method
    learning_rate: Scalar
    logit_gain: Scalar


class Record(NamedTuple):
    """One step: the weights that it started from, and what it measured."""

    weights: Weights
    gradients: Weights
    outputs: Values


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
    """`states` holds (weights, optimiser state), and `batches` what `Run.next_epoch` gives."""

    def run(learner: Learner, state: Any, batches: Any) -> tuple[Any, Record]:
        def step(state: Any, batch: Any) -> tuple[Any, Record]:
            (weights, memory), (inputs, targets, noise, share) = state, batch
            examples = Batch(inputs, targets, learner.logit_gain)
            gradients, outputs = learner.method.estimate(learner.bench, weights, examples, noise)
            updates, memory = optimiser.update(gradients, memory, weights)
            rate = share * learner.learning_rate
            moved = learner.bench.confined(
                jax.tree.map(lambda w, u: w + rate * u, weights, updates)
            )
            return (moved, memory), Record(weights, gradients, outputs)

        return jax.lax.scan(step, state, batches)

    return _each_run(run, learners, states, batches)


@jax.jit
def infer(benches: Apparatus, weights: Weights, inputs: Values, noise: Any) -> Values:
    """The outputs for inputs indexed [run, batch, frame, input]."""

    def run(bench: Apparatus, weights: Weights, inputs: Values, noise: Any) -> Values:
        def batch(frames: tuple[Values, Any]) -> Values:
            return bench.showing(weights, frames[1]).forward(*frames).outputs

        return jax.lax.map(batch, (inputs, noise))

    return _each_run(run, benches, weights, inputs, noise)
