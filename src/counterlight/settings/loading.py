"""Reads settings from presets, experiment files and overrides."""

import json
import os
import tomllib
from collections.abc import Iterable, Mapping
from difflib import get_close_matches
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from counterlight.errors import SettingsError
from counterlight.settings.derived import following
from counterlight.settings.model import Settings, names_file, split_key, unit_of
from counterlight.settings.presets import DEFAULT_PRESET, PRESETS
from counterlight.settings.schema import Laser
from counterlight.settings.units import from_si

FORMAT_VERSION = 1
MAX_FILE_BYTES = 1_000_000
_DEPTH, _TEMPERATURE = "cell.optical_depth", "cell.temperature"

Experiment = str | Path | Settings


def load_settings(
    experiment: Experiment = DEFAULT_PRESET, overrides: Mapping[str, Any] | None = None
) -> Settings:
    """Settings from a preset's name, a TOML file or other settings, with `overrides` on top.

    Overrides are written as in a file: `{"slit.width": "30 um", "training.seed": 3}`.
    """
    if isinstance(experiment, Settings):
        base, chosen = experiment.written(), {}
    else:
        preset, chosen = (experiment, {}) if experiment in PRESETS else _read_file(Path(experiment))
        base = {key: value for key, (value, _) in PRESETS[str(preset)].items()}
    chosen |= _located(_flatten(overrides or {}), Path())
    given = [key for key in (_DEPTH, _TEMPERATURE) if str(chosen.get(key)).lower() != "none"]
    if len(given) == 2:
        raise SettingsError(
            f"{_DEPTH} = {chosen[_DEPTH]} and {_TEMPERATURE} = {chosen[_TEMPERATURE]}: "
            "the temperature derives the depth, so set only one of them."
        )
    if given:
        base |= {_DEPTH: None, _TEMPERATURE: None}
    stated = _validate(base | chosen)
    settings = following(stated, chosen, experiment if isinstance(experiment, Settings) else None)
    settings = stated if settings == stated else _validate(settings.written())
    settings.check_consistency()
    return settings


def parse_assignments(assignments: Iterable[str]) -> dict[str, Any]:
    """Turn `KEY=VALUE` texts into overrides."""
    overrides = {}
    for assignment in assignments:
        key, equals, text = assignment.partition("=")
        if not equals:
            raise SettingsError(
                f'{assignment!r} needs the form KEY=VALUE, as in "slit.width=30um".'
            )
        overrides[key.strip()] = parse_value(text)
    return overrides


def parse_value(text: str) -> Any:
    """A TOML value, or else the text itself, so that a shell need not pass quotes on."""
    try:
        return tomllib.loads(f"value = {text}")["value"]
    except tomllib.TOMLDecodeError:
        return text.strip()


def require_preset(name: Any) -> str:
    if (preset := str(name).strip().lower()) not in PRESETS:
        raise SettingsError(f"{name!r} is not a preset. Use one of: {', '.join(PRESETS)}.")
    return preset


def _read_file(path: Path) -> tuple[str, dict[str, Any]]:
    if not path.is_file():
        close = get_close_matches(str(path).lower(), PRESETS, 1)
        hint = f"Did you mean {close[0]}?" if close else f"The presets are: {', '.join(PRESETS)}."
        raise SettingsError(f"{str(path)!r} is neither a preset nor a file. {hint}")
    if path.stat().st_size > MAX_FILE_BYTES:
        raise SettingsError(f"{path} is over {MAX_FILE_BYTES} bytes, so it is no experiment file.")
    try:
        chosen = _flatten(tomllib.loads(path.read_text(encoding="utf-8-sig")))
    except UnicodeDecodeError as problem:
        raise SettingsError(f"{path} is not UTF-8 text. Save it as UTF-8.") from problem
    except tomllib.TOMLDecodeError as problem:
        raise SettingsError(
            f'{path} is not valid TOML: {problem}. Quote values with units, as in width = "60 um".'
        ) from problem
    if not chosen:
        raise SettingsError(f"{path} holds no settings. `counterlight init` prints a whole file.")
    if (version := chosen.pop("format", FORMAT_VERSION)) != FORMAT_VERSION:
        raise SettingsError(
            f"{path} has format = {version!r}, and this release reads format {FORMAT_VERSION}. "
            "Upgrade counterlight."
        )
    return require_preset(chosen.pop("preset", DEFAULT_PRESET)), _located(chosen, path.parent)


def _located(chosen: dict[str, Any], folder: Path) -> dict[str, Any]:
    """Make paths absolute, so that the settings mean the same wherever they are used."""
    return {
        key: os.path.abspath(folder / Path(value).expanduser()) if names_file(key, value) else value
        for key, value in chosen.items()
    }


def _flatten(tree: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    flat: dict[str, Any] = {}
    for name, value in tree.items():
        key = prefix + name.strip().lower()
        entries = _flatten(value, key + ".") if isinstance(value, Mapping) else {key: value}
        if twice := entries.keys() & flat.keys():
            raise SettingsError(f"{twice.pop()} is set twice. Keep one.")
        flat |= entries
    return flat


def _validate(flat: dict[str, Any]) -> Settings:
    tree: dict[str, Any] = {}
    for key, value in flat.items():
        *branches, leaf = split_key(key)
        node = tree
        for branch in branches:
            node = node.setdefault(branch, {})
        node[leaf] = value
    prefix = ("laser",)
    try:
        wavelength = Laser.model_validate(tree.get("laser", {})).wavelength
        prefix = ()
        settings = Settings.model_validate(tree, context={"wavelength": wavelength})
    except ValidationError as problem:
        raise SettingsError(_explain(problem.errors()[0], prefix, flat)) from None
    return settings


def _explain(error: Any, prefix: tuple[str, ...], flat: dict[str, Any]) -> str:
    stem = ".".join((*prefix, *error["loc"])[:2])
    keys = [key for key in flat if f"{key}.".startswith(f"{stem}.")]
    reason = (
        error["msg"].removeprefix("Value error, ").replace("Input should", "it should").rstrip(".")
    )
    limits = [v for k, v in error.get("ctx", {}).items() if k in ("gt", "ge", "lt", "le")]
    if limits and (unit := unit_of(keys[0])):
        reason = f"{reason.rsplit(' ', 1)[0]} {from_si(float(limits[0]), unit, 1.0):.6g} {unit}"
    shown = (f"{key} = {json.dumps(flat[key], ensure_ascii=False, default=str)}" for key in keys)
    return f"{', '.join(shown)}: {reason}."
