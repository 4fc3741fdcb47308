"""The frames that put a trained network on real devices."""

import json
from collections.abc import Iterable, Mapping
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from counterlight.analysis.drawing import FrameMaker
from counterlight.analysis.evaluating import trained_and_changed
from counterlight.bench.bench import Bench
from counterlight.designs.setup import Edit, Setup, network_of
from counterlight.errors import SettingsError
from counterlight.lab.frames import SANTEC_LEVELS, write_frame
from counterlight.lab.manifest import FORMAT_VERSION, listed_frames
from counterlight.learning.datasets import split_examples, with_bias
from counterlight.learning.run import stream
from counterlight.learning.trained import trained_run, weights_for
from counterlight.results import file_hashes, file_notes, versions
from counterlight.saving import claimed, refuse_to_overwrite, together, writing
from counterlight.settings.model import Settings

if TYPE_CHECKING:
    import xarray as xr

MANIFEST = "manifest.json"
DEFAULT_EXAMPLES, MAX_EXAMPLES = 10, 10_000

_BATCH = 20


class Export(NamedTuple):
    frames: list[Path]
    manifest: Path


def export(
    run: "str | Path | xr.Dataset",
    folder: str | Path,
    overrides: Mapping[str, Any] | None = None,
    *,
    examples: Iterable[int] | None = None,
    inputs: np.ndarray | None = None,
    overwrite: bool = False,
    edit: Edit | None = None,
) -> Export:
    """Write each modulator's frame, the source's for each example, and a manifest.

    Args:
        run: A training's result, its file or its folder.
        folder: Where the files go.
        overrides: Changes to the run's settings. The bench is calibrated again with them.
        examples: Which of the validation set to draw, from 0. By default, the first ten.
        inputs: Rows of features from 0 to 1, without the bias, to draw instead.
        overwrite: Replace or remove the frames that an earlier manifest lists. Other files stay.
        edit: Changes the train, as it did for the training.
    """
    result = trained_run(run)
    settings = trained_and_changed(result, overrides, edit)[1]
    # A perfect panel has no grey levels, and is given those of the paper's SLM.
    perfect = (k for k, levels in settings.items() if k.endswith(".grey_levels") and levels is None)
    settings = settings.with_values(dict.fromkeys(perfect, SANTEC_LEVELS))
    weights = weights_for([each.shape for each in network_of(settings).displays], result)
    shown, described = _examples(settings, examples, inputs)
    with claimed(folder := Path(folder)):
        if not overwrite:
            refuse_to_overwrite(folder / MANIFEST)
        earlier = listed_frames(folder / MANIFEST)
        paths = _write(Setup(settings, edit=edit), weights, shown, described, folder, overwrite)
        for name in earlier - {path.name for path in paths}:
            (folder / name).unlink(missing_ok=True)
    return Export(paths, folder / MANIFEST)


def _write(
    setup: Setup,
    weights: tuple[np.ndarray, ...],
    shown: np.ndarray,
    described: list[dict[str, int]],
    folder: Path,
    overwrite: bool,
) -> list[Path]:
    """Write the frames and their manifest, all or none, and return the frames' paths."""
    settings, bench = setup.settings, setup.bench()
    maker = FrameMaker(settings, bench)
    drawn = maker.modulators(weights)
    frames = {name: frame for each in drawn.values() for name, frame in each.frames.items()}
    files = [maker.example_files(each["example"]) for each in described]
    paths = [folder / name for name in chain(frames, *(each.values() for each in files))]
    for path in () if overwrite else paths:
        refuse_to_overwrite(path)
    rows = zip(
        described, files, shown.tolist(), _outputs(bench, weights, shown).tolist(), strict=True
    )
    contents = {
        "format": FORMAT_VERSION,
        **maker.source(),
        "slms": {name: each.entry for name, each in drawn.items()},
        "examples": [a | b | {"inputs": x, "outputs": z} for a, b, x, z in rows],
        "files": file_hashes(settings),
        "notes": file_notes(settings),
        "versions": versions(),
        "settings": settings.written(),
    }
    examples = (
        (name, frame)
        for names, frame in zip(files, map(maker.example, shown), strict=True)
        for name in names.values()
    )
    with together():
        for name, frame in chain(frames.items(), examples):
            with writing(folder / name, overwrite) as temporary:
                write_frame(frame, temporary)
        with writing(folder / MANIFEST, overwrite) as temporary:
            temporary.write_text(json.dumps(contents, indent=1) + "\n", encoding="utf-8")
    return paths


def _examples(
    settings: Settings, examples: Iterable[int] | None, inputs: np.ndarray | None
) -> tuple[np.ndarray, list[dict[str, int]]]:
    """Each frame's inputs with the bias, and what the manifest says of it."""
    if inputs is not None:
        inputs, features = np.asarray(inputs, float), settings.network.layers[0] - 1
        if examples is not None:
            raise SettingsError("Give either examples or inputs, and not both.")
        fits = inputs.ndim == 2 and inputs.shape[1] == features and len(inputs) <= MAX_EXAMPLES
        if not fits or not inputs.size or not ((inputs >= 0) & (inputs <= 1)).all():
            raise SettingsError(
                f"The inputs, of shape {inputs.shape}, must be up to {MAX_EXAMPLES:,} rows of "
                f"{features} features from 0 to 1, without the bias."
            )
        return with_bias(inputs), [{"example": row} for row in range(len(inputs))]
    held = split_examples(settings, stream(settings, "data"))[1]
    count = len(held.labels)
    chosen: dict[int, None] = {}
    for index in range(min(count, DEFAULT_EXAMPLES)) if examples is None else examples:
        if index not in range(count) or len(chosen) == MAX_EXAMPLES:
            raise SettingsError(
                f"Example {index} cannot be exported: the validation set runs from 0 to "
                f"{count - 1}, and the limit is {MAX_EXAMPLES:,} frames."
            )
        chosen[int(index)] = None
    if not chosen:
        raise SettingsError("Choose at least one example to export.")
    described = [{"example": index, "label": int(held.labels[index])} for index in chosen]
    return held.inputs[list(chosen)], described


def _outputs(bench: Bench, weights: tuple[np.ndarray, ...], inputs: np.ndarray) -> np.ndarray:
    """What the simulated bench reads for each row of inputs, without noise."""
    bench = bench.with_ideal_sensors().showing(weights, bench.silence(1))
    batches = np.split(inputs, range(_BATCH, len(inputs), _BATCH))
    return np.concatenate(
        [bench.forward(each, bench.silence(len(each))).outputs for each in batches]
    )
