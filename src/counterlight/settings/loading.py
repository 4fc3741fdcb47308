"""Reads settings from presets, experiment files and overrides."""

import json
import os
import tomllib
from collections.abc import Iterable, Mapping
from difflib import get_close_matches
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from pydantic import ValidationError

from counterlight.errors import SettingsError
from counterlight.notes import log
from counterlight.settings.derived import following
from counterlight.settings.idle import idle_settings
from counterlight.settings.migrating import from_format_1
from counterlight.settings.model import Settings, names_file, shown, split_key, unit_of
from counterlight.settings.presets import DEFAULT_PRESET, PRESETS
from counterlight.settings.schema import Laser
from counterlight.settings.units import from_si
from counterlight.tables import read_text

FORMAT_VERSION = 2
MAX_FILE_BYTES = 1_000_000
_DEPTH, _TEMPERATURE = "cell.optical_depth", "cell.temperature"

Experiment = str | Path | Settings

_warn_once = cache(log.warning)


class Loaded(NamedTuple):
    """Settings, the keys that were `changed` for them, and what would make `idle` ones count."""

    settings: Settings
    changed: set[str]
    idle: dict[str, str]

    def idle_changes(self) -> dict[str, str]:
        """A sentence for each key that was changed to no effect."""
        return {
            key: f"{key} = {_as_text(self.settings, key)} has no effect: {fix}."
            for key, fix in self.idle.items()
            if key in self.changed
        }


def load_settings(
    experiment: Experiment = DEFAULT_PRESET, overrides: Mapping[str, Any] | None = None
) -> Settings:
    """Settings from a preset's name, a TOML file or other settings, with `overrides` on top.

    Overrides are written as in a file: `{"slit.width": "30 um", "training.seed": 3}`. A change that
    would have no effect is refused.
    """
    found = loaded(experiment, overrides)
    if sentences := found.idle_changes():
        raise SettingsError(next(iter(sentences.values())))
    return found.settings


def recorded_settings(record: Mapping[str, Any]) -> Settings:
    """The settings that a result holds, in any format. The files that they name may be gone."""
    is_format_1 = "slm1.rising_grey" not in record
    return _combined({}, from_format_1(record) if is_format_1 else dict(record), None)


def loaded(experiment: Experiment, overrides: Mapping[str, Any] | None = None) -> Loaded:
    """As `load_settings`, but leaving it to the caller to refuse changes that have no effect."""
    version, stored = FORMAT_VERSION, {}
    if isinstance(experiment, Settings):
        base, earlier = experiment.written(), experiment
    else:
        preset = str(experiment)
        if experiment not in PRESETS:
            version, preset, stored = _read_file(Path(experiment))
        base, earlier = {key: value for key, (value, _) in PRESETS[preset].items()}, None
    added = _located(_flatten(overrides or {}), Path())
    chosen = stored | added
    settings = _combined(base, chosen, earlier)
    # What `Settings.written` gives is a record of every setting, and no choice of any.
    if not chosen or chosen.keys() >= settings.written().keys():
        return Loaded(settings, set(), {})
    before, perfect = earlier or _validate(base), Settings()
    # To turn a preset's imperfection off is never a mistake, even if another change has done so.
    changed = {key for key in chosen if settings[key] not in (before[key], perfect[key])}
    found = Loaded(settings, changed, idle_settings(settings, before, chosen))
    if version == 1:  # Such a file has always opened, so it still does.
        for key, sentence in found.idle_changes().items():
            if key not in added:
                changed.remove(key)
                _warn_once(f"{experiment}: {sentence}")
    return found


def _as_text(settings: Settings, key: str) -> str:
    return json.dumps(shown(settings, key), ensure_ascii=False)


def _combined(base: dict[str, Any], chosen: dict[str, Any], before: Settings | None) -> Settings:
    given = [key for key in (_DEPTH, _TEMPERATURE) if str(chosen.get(key)).lower() != "none"]
    if len(given) == 2:
        raise SettingsError(
            f"{_DEPTH} = {chosen[_DEPTH]} and {_TEMPERATURE} = {chosen[_TEMPERATURE]}: "
            "the temperature derives the depth, so set only one of them."
        )
    if given:
        base = base | {_DEPTH: None, _TEMPERATURE: None}
    stated = _validate(base | chosen)
    settings = following(stated, chosen, before)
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


def _read_file(path: Path) -> tuple[int, str, dict[str, Any]]:
    """An experiment file's format, its preset, and its settings."""
    if not path.is_file():
        close = get_close_matches(str(path).lower(), PRESETS, 1)
        hint = f"Did you mean {close[0]}?" if close else f"The presets are: {', '.join(PRESETS)}."
        raise SettingsError(f"{str(path)!r} is neither a preset nor a file. {hint}")
    try:
        chosen = _flatten(tomllib.loads(read_text(path, MAX_FILE_BYTES)))
    except tomllib.TOMLDecodeError as problem:
        raise SettingsError(
            f'{path} is not valid TOML: {problem}. Quote values with units, as in width = "60 um".'
        ) from problem
    if not chosen:
        raise SettingsError(f"{path} holds no settings. `counterlight init` prints a whole file.")
    if (version := chosen.pop("format", FORMAT_VERSION)) not in (1, FORMAT_VERSION):
        raise SettingsError(
            f"{path} has format = {version!r}, and this release reads formats 1 and "
            f"{FORMAT_VERSION}. Upgrade counterlight."
        )
    preset = require_preset(chosen.pop("preset", DEFAULT_PRESET))
    return version, preset, _located(from_format_1(chosen) if version == 1 else chosen, path.parent)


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
    texts = (f"{key} = {json.dumps(flat[key], ensure_ascii=False, default=str)}" for key in keys)
    return f"{', '.join(texts)}: {reason}."
