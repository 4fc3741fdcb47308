"""Trains networks on the bench, and gathers what happened into a data set."""

from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from functools import cache, partial
from operator import itemgetter
from typing import TYPE_CHECKING, Any

import jax
import numpy as np
import optax

from counterlight.bench.apparatus import Apparatus, precision_of
from counterlight.bench.kinds import set_up
from counterlight.learning.history import MAP_INPUTS, History, recorded_steps, training_result
from counterlight.learning.run import Run, resolved
from counterlight.learning.sampling import bench_to_repeat_on, error_in_use
from counterlight.learning.steps import Learner, Record, first_states, infer, train_epoch
from counterlight.optics.arrays import cast, stack
from counterlight.settings.loading import Experiment, load_settings
from counterlight.settings.presets import DEFAULT_PRESET

if TYPE_CHECKING:
    import xarray as xr

Progress = Callable[[int, int], None]
"""Called with the work done so far and the total."""


def train(
    experiment: Experiment = DEFAULT_PRESET,
    overrides: dict[str, Any] | None = None,
    *,
    bench: Apparatus | None = None,
    optimiser: optax.GradientTransformation | None = None,
    map_epochs: Sequence[int] = (-1,),
    progress: Progress | None = None,
) -> "xr.Dataset":
    """Train one network. `result.accuracy[-1]` is the last validation accuracy on the bench.

    `bench` stands in for the one that the settings describe. `optimiser` brings its own learning
    rate. With two features, the decision regions are measured after each of `map_epochs`, where −1
    is the last.
    """
    settings = resolved(load_settings(experiment, overrides))
    run = Run(settings, bench or set_up(settings, effort=0).fit_to_train().bench())
    return train_together([run], optimiser=optimiser, map_epochs=map_epochs, progress=progress)[0]


def train_together(
    runs: Sequence[Run],
    *,
    optimiser: optax.GradientTransformation | None = None,
    map_epochs: Sequence[int] = (),
    progress: Progress | None = None,
) -> list["xr.Dataset"]:
    """Train runs whose `signature`s are equal, side by side in one compiled program.

    A run whose last weights take its bench past the tolerance is repeated on a finer one.
    """

    def histories(runs: Sequence[Run]) -> list[History]:
        with precision_of(runs[0].bench):
            together = _train(runs, optimiser, map_epochs, progress)
        return [jax.tree.map(itemgetter(place), together) for place in range(len(runs))]

    def finished(run: Run, history: History) -> "xr.Dataset":
        error = error_in_use(run, history.final)
        if finer := bench_to_repeat_on(run, error):
            run.restart(finer)
            return finished(run, histories([run])[0])
        return training_result(run, history).assign(sampling_error=error)

    results = list(map(finished, runs, histories(runs)))
    for result in results if optimiser else ():
        result.attrs["optimiser"] = "given from Python, in place of the settings' own"
    return results


def _train(
    runs: Sequence[Run],
    optimiser: optax.GradientTransformation | None,
    map_epochs: Sequence[int],
    progress: Progress | None,
) -> History:
    training, dtype = runs[0].settings.training, runs[0].bench.dtype
    epochs = training.epochs or 0
    in_plane = runs[0].bench.layers[0] == MAP_INPUTS.shape[1]
    mapped = {epochs if epoch < 0 else epoch for epoch in map_epochs if in_plane}
    kept = recorded_steps(runs[0])

    def gathered(part: Callable[[Run], Any]) -> Any:
        return cast(stack([part(run) for run in runs]), dtype)

    def learner_of(run: Run) -> Learner:
        own = run.settings.training
        return Learner(
            run.bench, run.method, 1.0 if optimiser else own.learning_rate, own.logit_gain
        )

    def measure(weights: Any, frames: list[Any]) -> list[Any]:
        with precision_of(runs[0].bench):
            return [infer(learners.bench, weights, *each) for each in frames]

    learners = jax.device_put(gathered(learner_of))
    chosen = optimiser or _named_optimiser(training.optimiser)
    state = first_states(chosen, gathered(lambda run: run.weights))
    records, validations, maps = [], [], {}
    # Measurements have a thread of their own, so that their program compiles beside training's.
    with ThreadPoolExecutor(1) as pool:
        for epoch in range(epochs + 1):
            if epoch:
                state, record = train_epoch(chosen, learners, state, gathered(Run.next_epoch))
                steps = kept[kept // runs[0].steps == epoch - 1] % runs[0].steps
                whole = len(steps) == runs[0].steps
                records.append(record if whole else _thinned(record, steps))
                jax.block_until_ready(validations[-1].result())
            frames = [gathered(lambda run: run.frames(run.validation.inputs))]
            validations.append(pool.submit(measure, state[0], frames))
            if epoch in mapped:
                size = np.prod(frames[0][0].shape[1:3])
                pieces = np.split(MAP_INPUTS, range(size, len(MAP_INPUTS), size))
                frames = [
                    gathered(partial(Run.frames, inputs=piece, purpose="maps")) for piece in pieces
                ]
                maps[epoch] = pool.submit(measure, state[0], frames)
            if progress:
                progress(epoch, epochs)

    def outputs(measured: Future) -> np.ndarray:
        batches = np.concatenate(measured.result(), axis=1)
        return batches.reshape(len(runs), -1, batches.shape[-1])

    return History(
        jax.tree.map(lambda *leaves: np.concatenate(leaves, axis=1), *records),
        jax.device_get(state[0]),
        np.stack([outputs(each) for each in validations], axis=1),
        {epoch: outputs(each) for epoch, each in maps.items()},
    )


def _thinned(record: Record, steps: np.ndarray) -> Record:
    return jax.tree.map(lambda leaf: np.asarray(leaf)[:, steps], record)


def summary(result: "xr.Dataset") -> dict[str, Any]:
    """The last validation, as plain numbers."""
    last = result.isel(epoch=-1)
    scalars = {name: float(last[name]) for name in ("accuracy", "loss", "sampling_error")}
    return {**scalars, "epochs": int(last.epoch)}


def signature(run: Run) -> tuple:
    """Runs with equal signatures can be trained together, and share one compilation."""
    training, (leaves, structure) = run.settings.training, jax.tree.flatten((run.bench, run.method))
    sizes = (
        training.epochs,
        training.batch_size,
        len(run.training.labels),
        len(run.validation.labels),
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
