"""The data of Fig. 3, of the training curves, and of the comparison between methods."""

from collections.abc import Sequence

import jax
import numpy as np
import xarray as xr

from counterlight.bench.apparatus import Weights
from counterlight.learning.comparison import both_gradients, cosines
from counterlight.learning.datasets import TASKS
from counterlight.learning.losses import LOSSES
from counterlight.learning.methods import METHODS, Batch, Hybrid, Modelled
from counterlight.learning.run import stream
from counterlight.paper.runs import Runs, Trained, tabulate

_PAPERS_METHODS = ("optical", "in-silico")
_COSINES = 30


def fig3(runs: Runs) -> xr.Dataset:
    """Curves and steps for every seed, and the first seed's decision regions."""
    seed, task = runs.seeds[0], runs.settings.training.dataset

    def steps(seed: int) -> xr.Dataset:
        fitted = runs.train(task, "in-silico", seed).run.method
        assert isinstance(fitted, Modelled)
        return _steps(runs.train(task, "optical", seed), Hybrid(fitted.curves))

    def regions(gradient: str, task: str) -> xr.Dataset:
        return runs.train(task, gradient, seed).result[["map_z2"]].isel(map_epoch=-1, drop=True)

    def examples(task: str) -> xr.Dataset:
        return runs.train(task, "optical", seed).result[["training_inputs", "training_labels"]]

    return runs.labelled(
        "fig3",
        _histories(runs, _PAPERS_METHODS),
        tabulate(regions, gradient=_PAPERS_METHODS, task=list(TASKS)).rename(map_z2="final_z2"),
        tabulate(examples, task=list(TASKS)),
        runs.train(task, "optical", seed).result[["map_z2"]],
        tabulate(steps, seed=runs.seeds),
    )


def curves(runs: Runs) -> xr.Dataset:
    """Validation on every task, and the cosine between optical and exact gradients on the way."""
    agreement = tabulate(
        lambda task, seed: run_cosines(runs.train(task, "optical", seed)),
        task=list(TASKS),
        seed=runs.seeds,
    )
    return runs.labelled("curves", _histories(runs, _PAPERS_METHODS), agreement)


def methods(runs: Runs) -> xr.Dataset:
    """Every method at its own best learning rate, unless the user has set one for all."""
    tuned = runs.settings.training.learning_rate is None
    return runs.labelled("methods", _histories(runs, list(METHODS), tuned))


def _histories(runs: Runs, names: Sequence[str], tuned: bool = False) -> xr.Dataset:
    def history(gradient: str, task: str, seed: int) -> xr.Dataset:
        rate = TASKS[task].learning_rate * METHODS[gradient].best_factor if tuned else None
        run, result = runs.train(task, gradient, seed, rate)
        return result[["accuracy", "loss", "updates"]].assign(
            measurements=result.exposures + run.method.preparation,
            learning_rate=run.settings.training.learning_rate,
        )

    return tabulate(history, gradient=names, task=list(TASKS), seed=runs.seeds)


def _batches(result: xr.Dataset) -> tuple[Weights, np.ndarray, np.ndarray]:
    """The weights, inputs and labels of each step."""
    order = result.step_example.values
    weights = result.step_w1.values, result.step_w2.values
    return weights, result.training_inputs.values[order], result.training_labels.values[order]


def _steps(trained: Trained, digital: Hybrid) -> xr.Dataset:
    """Minibatch means for each class, and W1's gradients from the probe and from Eq. 4.

    Both gradients start from the same measured δ2, so they differ in the backward pass alone.
    """
    run, result = trained
    weights, inputs, labels = _batches(result)
    z2, targets = result.step_z2.values, np.eye(2)[labels]
    gain, score = run.settings.training.logit_gain, LOSSES[run.settings.training.loss]

    def gradient(
        weights: Weights, inputs: np.ndarray, targets: np.ndarray, z2: np.ndarray
    ) -> tuple:
        batch = Batch(inputs, targets, gain, score)
        unused = np.zeros((len(z2), len(weights[0])))  # a1 enters only W2's gradient.
        # The paper's δ2 is y − t: the loss's slope for one sample, and in its logits.
        delta2 = batch.errors(z2) * len(z2) / gain
        return digital.backpropagate(weights, batch, [unused], z2)[0], delta2

    def class_means(values: np.ndarray) -> tuple:
        counts = targets.sum(axis=1)[..., None]
        means = targets.swapaxes(1, 2) @ values / np.where(counts > 0, counts, np.nan)
        return ("step", "label", "output"), means

    computed, delta2 = jax.vmap(gradient)(weights, inputs, targets, z2)
    return xr.Dataset(
        {
            "mean_z2": class_means(z2),
            "mean_delta2": class_means(np.asarray(delta2)),
            "optical_gradient": result.step_gradient1,
            "digital_gradient": (result.step_gradient1.dims, np.asarray(computed)),
        }
    )


def run_cosines(trained: Trained) -> xr.Dataset:
    """A noisy optical gradient against the noiseless exact one, at evenly spaced steps."""
    run, result = trained
    steps = np.linspace(0, result.sizes["step"] - 1, _COSINES).round().astype(int)
    gain, rng = run.settings.training.logit_gain, stream(run.settings, "products")
    batches, loss = _batches(result.isel(step=steps)), LOSSES[run.settings.training.loss]
    wander = jax.tree.map(lambda path: path[result.step_number.values[steps]], run.wander)
    optical, exact = both_gradients(run.bench, *batches, gain, rng, loss, wander)
    return xr.Dataset(
        {
            "cosine": (("layer", "sample"), list(map(cosines, optical, exact, strict=True))),
            "cosine_epoch": ("sample", steps / int(result.updates[1])),
        },
        {"layer": [1, 2]},
    )
