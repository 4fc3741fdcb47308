"""The compiled parts of training. Every argument has a leading axis of independent runs."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import jax
import optax
from jaxtyping import Float

from counterlight.bench.apparatus import Apparatus, Weights
from counterlight.learning.losses import Loss
from counterlight.learning.methods import Batch, Method
from counterlight.optics.arrays import Array, Scalar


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
    outputs: Float[Array, "... frame output"]


def _each_run(function: Callable[..., Any], *runs: Any) -> Any:
    if len(jax.tree.leaves(runs)[0]) > 1:
        return jax.vmap(function)(*runs)
    alone = function(*jax.tree.map(lambda leaf: leaf[0], runs))
    return jax.tree.map(lambda leaf: leaf[None], alone)


@partial(jax.jit, static_argnums=0)
def first_states(optimiser: optax.GradientTransformation, weights: Weights) -> Any:
    return weights, jax.vmap(optimiser.init)(weights)


@partial(jax.jit, static_argnums=(0, 1))
def train_epoch(
    optimiser: optax.GradientTransformation,
    loss: Loss,
    learners: Learner,
    states: Any,
    batches: Any,
) -> tuple[Any, Record]:
    """`states` holds (weights, optimiser state), and `batches` what `Run.next_epoch` gives."""

    def run(learner: Learner, state: Any, batches: Any) -> tuple[Any, Record]:
        def step(state: Any, batch: Any) -> tuple[Any, Record]:
            (weights, memory), (inputs, targets, noise, share) = state, batch
            examples = Batch(inputs, targets, learner.logit_gain, loss)
            gradients, outputs = learner.method.estimate(learner.bench, weights, examples, noise)
            updates, memory = optax.with_extra_args_support(optimiser).update(
                gradients,
                memory,
                weights,
                value=examples.loss(outputs),
                grad=gradients,
                value_fn=_measured_loss(learner, examples, noise),
            )
            rate = share * learner.learning_rate
            moved = learner.bench.confined(
                jax.tree.map(lambda w, u: w + rate * u, weights, updates)
            )
            return (moved, memory), Record(weights, gradients, outputs)

        return jax.lax.scan(step, state, batches)

    return _each_run(run, learners, states, batches)


def _measured_loss(learner: Learner, examples: Batch, noise: Any) -> Callable[[Weights], Scalar]:
    """The loss for an optimiser's line search. Its gradient is the method's, and not autodiff's."""

    def measured(weights: Weights) -> tuple[Scalar, Weights]:
        shown = learner.bench.confined(weights)
        gradients, outputs = learner.method.estimate(learner.bench, shown, examples, noise)
        return examples.loss(outputs), gradients

    loss = jax.custom_vjp(lambda weights: measured(weights)[0])
    loss.defvjp(measured, lambda gradients, scale: (tuple(scale * each for each in gradients),))
    return loss


@jax.jit
def infer(
    benches: Apparatus, weights: Weights, inputs: Float[Array, "run batch frame input"], noise: Any
) -> Float[Array, "run batch frame output"]:
    """The outputs for inputs indexed [run, batch, frame, input]."""

    def run(bench: Apparatus, weights: Weights, inputs: Array, noise: Any) -> Array:
        def batch(frames: tuple[Array, Any]) -> Array:
            return bench.showing(weights, frames[1]).forward(*frames).outputs

        return jax.lax.map(batch, (inputs, noise))

    return _each_run(run, benches, weights, inputs, noise)
