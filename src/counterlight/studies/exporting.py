"""The frames that put a trained network on real devices."""

import json
from collections.abc import Iterable, Mapping
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from counterlight.bench.optics import on_panel
from counterlight.bench.setup import Setup
from counterlight.devices.slm import GratingModulator
from counterlight.errors import SettingsError
from counterlight.lab.frames import SANTEC_LEVELS, dmd_frame, file_names, slm_frame, write_frame
from counterlight.lab.manifest import listed_frames, manifest
from counterlight.lab.measured import map_is_displayed, map_of
from counterlight.lab.placement import panel, weights_area
from counterlight.learning.datasets import split_examples, with_bias
from counterlight.learning.history import weights_of
from counterlight.learning.run import stream
from counterlight.results import file_hashes, file_notes, load_result, settings_of, versions
from counterlight.saving import claimed, refuse_to_overwrite, together, writing
from counterlight.settings.loading import load_settings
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
) -> Export:
    """Write each SLM's frame, a DMD frame for each example, and a manifest, into `folder`.

    `run` is a training result, its file or its folder. `examples` picks from its validation set,
    from 0, and by default the first ten. `inputs` gives rows of features from 0 to 1 instead,
    without the bias. The bench is calibrated again, with any `overrides`. With `overwrite`, the
    frames that an earlier manifest lists are replaced or removed, and other files are left.
    """
    result = _training_result(run)
    settings = _settings(result, overrides)
    weights = _weights(result, settings)
    shown, described = _examples(settings, examples, inputs)
    with claimed(folder := Path(folder)):
        if not overwrite:
            refuse_to_overwrite(folder / MANIFEST)
        earlier = listed_frames(folder / MANIFEST)
        paths = _write(Setup(settings), weights, shown, described, folder, overwrite)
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
    settings, layers = setup.settings, range(1, len(weights) + 1)
    slms: Any = [setup.plan.train[f"slm{layer}"] for layer in layers]
    dmd_names = [
        [f"dmd-{each['example']:04d}.{kind}" for kind in ("png", "bmp")] for each in described
    ]
    names = [*map(file_names, slms), *dmd_names]
    paths = [folder / name for forms in names for name in forms]
    for path in () if overwrite else paths:
        refuse_to_overwrite(path)
    contents = manifest(settings, slms)
    outputs = _outputs(setup, weights, shown)
    contents["examples"] = [
        {**each, "file": png, "bmp": bmp, "inputs": values.tolist(), "outputs": read.tolist()}
        for each, (png, bmp), values, read in zip(described, dmd_names, shown, outputs, strict=True)
    ]
    contents |= {
        "files": file_hashes(settings),
        "notes": file_notes(settings),
        "versions": versions(),
        "settings": settings.written(),
    }
    frames = chain(_slm_frames(setup, slms, weights), (dmd_frame(settings, row) for row in shown))
    with together():
        for frame, forms in zip(frames, names, strict=True):
            for name in forms:
                with writing(folder / name, overwrite) as temporary:
                    write_frame(frame, temporary)
        with writing(folder / MANIFEST, overwrite) as temporary:
            temporary.write_text(json.dumps(contents, indent=1) + "\n", encoding="utf-8")
    return paths


def _training_result(run: "str | Path | xr.Dataset") -> "xr.Dataset":
    if isinstance(run, str | Path):
        run = load_result(Path(run) / "training.nc" if Path(run).is_dir() else run)
    if (kind := run.attrs.get("kind")) != "training":
        raise SettingsError(
            f"This is a result of the kind {kind!r}, which holds no trained weights. "
            "Give the folder that `counterlight train` made, or its training.nc."
        )
    return run


def _settings(result: "xr.Dataset", overrides: Mapping[str, Any] | None) -> Settings:
    settings = load_settings(settings_of(result), overrides)
    if (kind := settings.network.kind) != "dense":
        raise SettingsError(
            f"network.kind = {kind}: frames are exported only for dense layers. This network's "
            "masks are the arrays w1, w2, … of its result."
        )
    recorded = json.loads(result.attrs.get("files", "{}"))
    for path, found in file_hashes(settings).items():
        if recorded.get(path, found) != found:
            raise SettingsError(
                f"{path} has changed since the weights were trained, so they may not suit it. "
                "Restore the file, or train again."
            )
    # A perfect panel has no grey levels, and is given those of the paper's SLM.
    perfect = (key for key in ("slm1.grey_levels", "slm2.grey_levels") if settings[key] is None)
    return settings.with_values(dict.fromkeys(perfect, SANTEC_LEVELS))


def _weights(result: "xr.Dataset", settings: Settings) -> tuple[np.ndarray, ...]:
    weights, layers = weights_of(result), settings.network.layers
    if [each.shape for each in weights] != list(zip(layers[1:], layers, strict=False)):
        raise SettingsError(f"network.layers = {list(layers)} does not fit the trained weights.")
    if not all(np.isfinite(each).all() for each in weights):
        raise SettingsError("The trained weights hold NaN. Train again, at a lower rate.")
    return weights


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


def _slm_frames(
    setup: Setup, slms: list[GratingModulator], weights: tuple[np.ndarray, ...]
) -> Iterable[np.ndarray]:
    """A map is cancelled here only if it was while the pistons were calibrated, and so once."""
    settings, corrections = setup.settings, setup.calibration.corrections
    whole = panel(settings).grid(settings)
    shown = zip(slms, corrections.commands(weights), corrections.pistons, strict=True)
    for layer, (slm, commands, pistons) in enumerate(shown, 1):
        correction = np.zeros(whole.shape)
        if map_is_displayed(settings, layer) and (measured := map_of(settings, layer)):
            correction = measured.correction(whole, settings.laser.wavelength)
        phases = slm.drawn(on_panel(commands, layer), on_panel(pistons, layer))
        area = weights_area(settings, layer, slm.rows, slm.columns)
        yield slm_frame(slm.panel, phases, area, correction)


def _outputs(setup: Setup, weights: tuple[np.ndarray, ...], inputs: np.ndarray) -> np.ndarray:
    """What the simulated bench reads for each row of inputs, without noise."""
    bench = setup.bench().with_ideal_sensors()
    quiet = bench.silence(1)
    bench = bench.showing(weights, quiet)
    batches = np.split(inputs, range(_BATCH, len(inputs), _BATCH))
    return np.concatenate([bench.forward(batch, quiet).outputs for batch in batches])
