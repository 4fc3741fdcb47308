"""Runs saved weights on the bench that trained them, or on a changed one."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from counterlight.bench.apparatus import precision_of
from counterlight.bench.noise import at_updates
from counterlight.designs.setup import Edit, Setup, network_of
from counterlight.errors import SettingsError
from counterlight.learning.history import scores
from counterlight.learning.run import Run, split_seed, stream
from counterlight.learning.sampling import bench_to_repeat_on, error_in_use
from counterlight.learning.steps import infer
from counterlight.learning.trained import trained_run, weights_for
from counterlight.notes import collected
from counterlight.optics.arrays import cast, stack
from counterlight.results import file_hashes, labelled, settings_of
from counterlight.settings.loading import load_settings
from counterlight.settings.model import Settings

if TYPE_CHECKING:
    import xarray as xr


def evaluate(
    run: "str | Path | xr.Dataset",
    overrides: Mapping[str, Any] | None = None,
    *,
    hold_calibration: bool = False,
    edit: Edit | None = None,
) -> "xr.Dataset":
    """The `accuracy` and `loss` of a run's last weights, on its held-out examples, with noise.

    With nothing changed, they are the run's own last figures: any `drift` is that at its end.

    Args:
        run: A training's result, its file or its folder.
        overrides: Changes to the run's settings, as for `load_settings`. Another `training.seed`
            draws other noise, for the same examples.
        hold_calibration: Keep the calibration of the bench that trained them, so that the changes
            are a drift. By default the changed bench is calibrated afresh.
        edit: Changes the train, as it did for the training.

    Example:
        >>> trained = cl.train("clean", {"training.epochs": 2})
        >>> drifted = cl.evaluate(trained, {"slit.decentre": "20 um"}, hold_calibration=True)
    """
    with collected() as notes:
        result = trained_run(run)
        trained, changed = trained_and_changed(result, overrides, edit)
    weights = weights_for([each.shape for each in network_of(changed).displays], result)
    held = Setup.for_training(trained, edit).calibration if hold_calibration else None
    # Nothing is trained, so no method need prepare itself.
    scored = changed.with_values({"training.gradient": "optical"})
    trial = Run(scored, Setup.for_training(changed, edit, calibration=held).bench())
    while finer := bench_to_repeat_on(trial, in_use := error_in_use(trial, weights)):
        trial.restart(finer)
    # The training drew one set of noise before its first epoch, and one after each.
    for _ in range(result.sizes["epoch"] - 1):
        trial.frames(trial.validation.inputs)
    inputs, noise = trial.frames(trial.validation.inputs)
    path = trial.bench.wander(stream(scored, "drift"), int(result.updates[-1]) + 1)
    frames = inputs, at_updates(noise, path, -1)
    with precision_of(trial.bench):
        read = infer(*cast(stack([(trial.bench, weights, *frames)]), trial.bench.dtype))
    outputs = np.asarray(read).reshape(-1, read.shape[-1])[: len(trial.validation.labels)]
    accuracy, loss = scores(trial, outputs)
    variables = {
        "accuracy": accuracy,
        "loss": loss,
        "sampling_error": in_use.error,
        "trained_accuracy": float(result.accuracy[-1]),
        "outputs": (("held_out", "output"), outputs),
        "validation_labels": ("held_out", trial.validation.labels),
    }
    found = labelled("evaluation", changed, variables, notes=notes)
    return found.assign_attrs(calibration="held" if held else "made afresh")


def trained_and_changed(
    result: "xr.Dataset", overrides: Mapping[str, Any] | None, edit: Edit | None
) -> tuple[Settings, Settings]:
    """A run's own settings, and those with `overrides`. Both hold out the examples that it did."""
    if "train" in result.attrs and edit is None:
        raise SettingsError(
            "This run's train was changed in Python, so its settings describe another bench. Pass "
            "the same `edit`, or train on the optics written as [[train]] tables."
        )
    trained = settings_of(result)
    trained = trained.with_values({"training.start": None})
    changed = load_settings(trained, overrides)
    if changed.data.seed is None and changed.training.seed != trained.training.seed:
        changed = changed.with_values({"data.seed": split_seed(trained)})
    recorded = json.loads(result.attrs.get("files", "{}"))
    for path, found in file_hashes(changed).items():
        if recorded.get(path, found) != found:
            raise SettingsError(
                f"{path} has changed since the weights were trained, so they may not suit it. "
                "Restore the file, or train again."
            )
    return trained, changed
