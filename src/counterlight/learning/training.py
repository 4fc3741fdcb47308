"""Trains networks on the bench, and gathers what happened into a data set."""

from collections.abc import Callable, Sequence
from operator import itemgetter
from pathlib import Path
from typing import TYPE_CHECKING, Any

import jax
import numpy as np
import optax

from counterlight.bench.apparatus import Apparatus, precision_of
from counterlight.designs.setup import Edit, Setup
from counterlight.errors import SettingsError
from counterlight.learning.checkpoints import remove_checkpoints
from counterlight.learning.diagnosis import verdict
from counterlight.learning.history import History, training_result
from counterlight.learning.loop import Loop, Progress, Recipe
from counterlight.learning.losses import Loss
from counterlight.learning.run import Run, resolved
from counterlight.learning.sampling import bench_to_repeat_on, error_in_use
from counterlight.notes import collected
from counterlight.results import with_notes
from counterlight.settings.loading import Experiment, load_settings
from counterlight.settings.presets import DEFAULT_PRESET

if TYPE_CHECKING:
    import xarray as xr


def train(
    experiment: Experiment = DEFAULT_PRESET,
    overrides: dict[str, Any] | None = None,
    *,
    edit: Edit | None = None,
    bench: Apparatus | None = None,
    optimiser: optax.GradientTransformation | None = None,
    schedule: Callable[[Any], Any] | None = None,
    loss: Loss | None = None,
    map_epochs: Sequence[int] = (-1,),
    folder: str | Path | None = None,
    progress: Progress | None = None,
) -> "xr.Dataset":
    """Train one network. `result.accuracy[-1]` is the last validation accuracy on the bench.

    `result.status` is "learned", "stalled" or "diverged", and `result.diagnosis` says why.

    Args:
        experiment: A preset's name, a TOML file, or settings.
        overrides: Changes to the settings, as for `load_settings`.
        edit: Changes the train before it is planned. The result notes that it was changed.
        bench: Stands in for the one that the settings describe.
        optimiser: Any from optax, with its own learning rate. One that searches along a line
            measures the loss on the bench, and gets its gradients by `training.gradient`.
        schedule: Takes the step's number to its learning rate, as optax's schedules do. It stands
            in for `training.learning_rate` and `training.decay`.
        loss: A differentiable function of the logits and the one-hot targets, both of the shape
            (frames, outputs), whose mean is descended. The logits are the outputs times
            `training.logit_gain`.
        map_epochs: With two features, the decision regions are measured after each of these
            epochs, where −1 is the last.
        folder: A long training saves a checkpoint there as it goes. After a kill, the same call
            resumes from it, to the same result. It is removed at the end.
        progress: Is called with the epochs done and their total.

    Example:
        >>> result = cl.train("clean", {"training.epochs": 2}, optimiser=optax.adam(0.01))
    """
    if edit and bench:
        raise SettingsError("Give either edit or bench. `set_up` takes an edit for its bench.")
    with collected() as notes:
        settings = resolved(load_settings(experiment, overrides))
        run = Run(settings, bench or Setup.for_training(settings, edit).bench())
    recipe, folder = Recipe(optimiser, loss, schedule), Path(folder) if folder else None
    (result,) = train_together([run], recipe, map_epochs, progress, folder)
    if folder:
        remove_checkpoints(folder, settings)
    return with_notes(result, notes)


def train_together(
    runs: Sequence[Run],
    recipe: Recipe | None = None,
    map_epochs: Sequence[int] = (),
    progress: Progress | None = None,
    folder: Path | None = None,
) -> list["xr.Dataset"]:
    """Train runs whose `signature`s are equal, side by side in one compiled program.

    A run whose last weights take its bench past the tolerance is repeated on a finer one.
    """
    recipe = recipe or Recipe()

    def histories(runs: Sequence[Run]) -> list[History]:
        with precision_of(runs[0].bench):
            together = Loop(runs, recipe, map_epochs).run(progress, folder)
        return [jax.tree.map(itemgetter(place), together) for place in range(len(runs))]

    def finished(run: Run, history: History) -> "xr.Dataset":
        in_use = error_in_use(run, history.final)
        with collected() as notes:
            finer = bench_to_repeat_on(run, in_use)
        if finer:
            run.restart(finer)
            return finished(run, histories([run])[0])
        given = [name for name, value in recipe._asdict().items() if value]
        given += ["train"] * (run.bench.gauge is None or run.bench.gauge.edited)
        marks = dict.fromkeys(given, "given from Python, in place of the settings' own")
        result = training_result(run, history, recipe.loss)
        marks["status"], marks["diagnosis"] = verdict(run, result)
        result = result.assign(sampling_error=in_use.error).assign_attrs(marks)
        return with_notes(result, [*notes, marks["diagnosis"]])

    return list(map(finished, runs, histories(runs), strict=True))


def summary(result: "xr.Dataset") -> dict[str, Any]:
    """The last validation, as plain numbers, and the run's status."""
    last = result.isel(epoch=-1)
    scalars = {name: float(last[name]) for name in ("accuracy", "loss", "sampling_error")}
    texts = {name: result.attrs[name] for name in ("status", "diagnosis")}
    return {**scalars, "epochs": int(last.epoch), **texts}


def signature(run: Run) -> tuple:
    """Runs with equal signatures can be trained together, and share one compilation."""
    training = run.settings.training
    leaves, structure = jax.tree.flatten((run.compiled_bench, run.method))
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
        training.loss,
        run.settings.sampling.precision,
    )
