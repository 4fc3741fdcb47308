"""Trains networks on the bench, and gathers what happened into a data set."""

from collections.abc import Callable, Sequence
from functools import cache
from typing import TYPE_CHECKING, Any

import jax
import numpy as np
import optax
from scipy.special import log_softmax

from counterlight.bench.bench import Bench, precision_of
from counterlight.bench.setup import Setup
from counterlight.learning.datasets import with_bias
from counterlight.learning.run import Run, resolved
from counterlight.learning.steps import Learner, Record, infer, train_epoch
from counterlight.optics.arrays import cast, stack
from counterlight.results import labelled
from counterlight.settings.loading import Experiment, load_settings
from counterlight.settings.presets import DEFAULT_PRESET

if TYPE_CHECKING:
    import xarray as xr

Progress = Callable[[int, int], None]
"""Called with the work done so far and the total."""

MAP_POINTS = 31


def train(
    experiment: Experiment = DEFAULT_PRESET,
    overrides: dict[str, Any] | None = None,
    *,
    bench: Bench | None = None,
    optimiser: optax.GradientTransformation | None = None,
    map_epochs: Sequence[int] = (-1,),
    progress: Progress | None = None,
) -> "xr.Dataset":
    """Train one network. `result.accuracy[-1]` is the last validation accuracy on the bench.

    `bench` stands in for the one that the settings describe. `optimiser` brings its own learning
    rate. The decision regions are measured after each of `map_epochs`, where −1 is the last.
    """
    settings = resolved(load_settings(experiment, overrides))
    run = Run(settings, bench or Setup(settings).bench())
    return train_together([run], optimiser=optimiser, map_epochs=map_epochs, progress=progress)[0]


def train_together(
    runs: Sequence[Run],
    *,
    optimiser: optax.GradientTransformation | None = None,
    map_epochs: Sequence[int] = (),
    progress: Progress | None = None,
) -> list["xr.Dataset"]:
    """Train runs whose `signature`s are equal, side by side in one compiled program."""
    training, dtype = runs[0].settings.training, runs[0].bench.optics.signs.dtype
    epochs = training.epochs or 0
    mapped = sorted({epochs if epoch < 0 else epoch for epoch in map_epochs if epoch <= epochs})
    axis = np.linspace(0, 1, MAP_POINTS)
    grid = with_bias(np.stack(np.meshgrid(axis, axis), axis=-1).reshape(-1, 2))
    with precision_of(runs[0].bench):
        learners = [
            Learner(
                r.bench,
                r.method,
                1.0 if optimiser else r.settings.training.learning_rate,
                r.settings.training.logit_gain,
            )
            for r in runs
        ]
        learner = jax.device_put(cast(stack(learners), dtype))
        chosen = optimiser or _named_optimiser(training.optimiser)
        first = [cast(run.weights, dtype) for run in runs]
        state = stack(
            [(weights, jax.device_get(jax.jit(chosen.init)(weights))) for weights in first]
        )

        def measure(inputs: list[np.ndarray]) -> Any:
            frames = cast(stack([r.frames(x) for r, x in zip(runs, inputs, strict=True)]), dtype)
            return infer(learner.bench, state[0], *frames)

        records, validations, maps = [], [], []
        for epoch in range(epochs + 1):
            if epoch:
                batches = cast(stack([run.next_epoch() for run in runs]), dtype)
                state, record = train_epoch(chosen, learner, state, batches)
                records.append(record)
            validations.append(measure([run.validation.inputs for run in runs]))
            if progress:
                jax.block_until_ready(validations[max(epoch - 1, 0)])
                progress(epoch, epochs)
            if epoch in mapped:
                size = validations[0].shape[1] * validations[0].shape[2]
                maps.append(
                    [measure([grid[i : i + size]] * len(runs)) for i in range(0, len(grid), size)]
                )
        records, validations, maps, final = jax.device_get((records, validations, maps, state[0]))

    steps = jax.tree.map(lambda *leaves: np.concatenate(leaves, axis=1), *records)
    validated = np.stack(validations, axis=1).reshape(len(runs), epochs + 1, -1, 2)
    regions = (
        np.array(maps).reshape(len(mapped), -1, len(runs), validated.shape[2], 2) if maps else None
    )
    results = []
    for place, run in enumerate(runs):
        result = _dataset(
            run, validated[place], *jax.tree.map(lambda leaf, p=place: leaf[p], (steps, final))
        )
        if regions is not None:
            z2 = regions[:, :, place].reshape(len(mapped), -1, 2)[:, : len(grid)]
            result = result.assign_coords(map_epoch=mapped, x1=axis, x2=axis)
            result["map_z2"] = (
                ("map_epoch", "x2", "x1", "output"),
                z2.reshape(-1, MAP_POINTS, MAP_POINTS, 2),
            )
        if optimiser:
            result.attrs["optimiser"] = "given from Python, in place of the settings' own"
        results.append(result)
    return results


def summary(result: "xr.Dataset") -> dict[str, Any]:
    """The last validation, as plain numbers."""
    last = result.isel(epoch=-1)
    return {"accuracy": float(last.accuracy), "loss": float(last.loss), "epochs": int(last.epoch)}


def signature(run: Run) -> tuple:
    """Runs with equal signatures can be trained together, and share one compilation."""
    training, (leaves, structure) = run.settings.training, jax.tree.flatten((run.bench, run.method))
    sizes = (
        training.epochs,
        training.batch_size,
        training.training_points,
        training.validation_points,
    )
    return (
        structure,
        tuple(map(np.shape, leaves)),
        sizes,
        training.optimiser,
        run.settings.sampling.precision,
    )


@cache
def _named_optimiser(name: str) -> optax.GradientTransformation:
    """At a rate of 1, so that runs with different learning rates share one compilation."""
    return getattr(optax, name)(1.0)


def _dataset(run: Run, validated: np.ndarray, steps: Record, final: Any) -> "xr.Dataset":
    training, labels = run.settings.training, run.validation.labels
    z2 = validated[:, : len(labels)]
    chances = log_softmax(training.logit_gain * z2.astype(float), axis=-1)
    order, epochs = np.concatenate(run.orders), np.arange(len(z2))
    first, second = ("hidden", "input"), ("output", "hidden")
    variables = {
        "accuracy": ("epoch", (z2.argmax(axis=-1) == labels).mean(axis=1)),
        "loss": ("epoch", -chances[:, np.arange(len(labels)), labels].mean(axis=1)),
        "updates": ("epoch", epochs * len(run.orders[0])),
        "exposures": ("epoch", epochs * training.training_points * run.method.exposures(run.bench)),
        "w1": (first, final[0]),
        "w2": (second, final[1]),
        "step_w1": (("step", *first), steps.weights[0]),
        "step_w2": (("step", *second), steps.weights[1]),
        "step_gradient1": (("step", *first), steps.gradients[0]),
        "step_gradient2": (("step", *second), steps.gradients[1]),
        "step_z2": (("step", "frame", "output"), steps.z2),
        "step_example": (("step", "frame"), order),
        "training_inputs": (("example", "input"), run.training.inputs),
        "training_labels": ("example", run.training.labels),
    }
    return labelled("training", run.settings, variables, {"epoch": epochs})
