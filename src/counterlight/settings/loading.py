"""Reads settings from presets, experiment files and overrides."""

import json
import os
import tomllib
from collections.abc import Callable, Iterable, Mapping
from difflib import get_close_matches
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from counterlight.errors import SettingsError
from counterlight.notes import note, remembered
from counterlight.settings import schema
from counterlight.settings.derived import following
from counterlight.settings.idle import idle_settings
from counterlight.settings.keys import Keys
from counterlight.settings.migrating import DEFAULTS_IN_FORMAT_1, PRESETS_IN_FORMAT_1, from_format_1
from counterlight.settings.model import Settings, keys_for, shown
from counterlight.settings.presets import DEFAULT_PRESET, LISTED, PRESETS
from counterlight.settings.rules import check_consistency
from counterlight.settings.tables import Outline, read_tables
from counterlight.settings.validating import blank, validated
from counterlight.tables import read_text

FORMAT_VERSION = 2
MAX_FILE_BYTES = 1_000_000

Experiment = str | Path | Settings | Mapping[str, Any]
"""A preset's name, a TOML file, settings, or a dictionary that holds what such a file would."""

_note_once = remembered(note, most=256)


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


class _Stated(NamedTuple):
    """An experiment before any overrides: what it starts from, and what its author `chose`."""

    outline: Outline
    base: dict[str, Any]
    chose: dict[str, Any]
    version: int = FORMAT_VERSION


def load_settings(
    experiment: Experiment = DEFAULT_PRESET, overrides: Mapping[str, Any] | None = None
) -> Settings:
    """Check an experiment, and return its settings in SI units.

    Args:
        experiment: A preset's name, a TOML file, other settings, or a dictionary that holds what
            such a file would, as in `{"train": [{"kind": "input", ...}, ...]}`.
        overrides: Dotted keys and their values, written as in a file. A change that would have no
            effect is refused.

    Example:
        >>> cl.load_settings("paper", {"slit.width": "30 um", "training.seed": 3}).slit.width
        3e-05
    """
    found = loaded(experiment, overrides)
    if sentences := found.idle_changes():
        raise SettingsError(next(iter(sentences.values())))
    return found.settings


def known_keys(experiment: Experiment) -> Keys:
    """The keys that an experiment has, whatever their values."""
    return keys_for(_stated(experiment).outline)


def recorded_settings(record: Mapping[str, Any]) -> Settings:
    """The settings that `Settings.written` recorded. The files that they name may be gone."""
    outline, values = _with_tables(record)
    return _combined(outline, {}, values, None)


def loaded(experiment: Experiment, overrides: Mapping[str, Any] | None = None) -> Loaded:
    """As `load_settings`, but leaving it to the caller to refuse changes that have no effect."""
    return loader(experiment)(overrides)


def loader(experiment: Experiment) -> Callable[[Mapping[str, Any] | None], Loaded]:
    """`loaded` for any overrides. The file is read now, so that later edits to it do not count."""
    return partial(_overridden, experiment, _stated(experiment))


def _overridden(
    experiment: Experiment, stated: _Stated, overrides: Mapping[str, Any] | None
) -> Loaded:
    outline, base, stored, version = stated
    earlier = experiment if isinstance(experiment, Settings) else None
    added = _flatten(overrides or {})
    if "train" in added and read_tables(added.pop("train")).outline != outline:
        raise SettingsError("train cannot be overridden. Set a table's field, as <name>.<field>.")
    added = _located(outline, added, Path())
    chosen = stored | added
    settings = _combined(outline, base, chosen, earlier)
    # What `Settings.written` gives is a record of every setting, and no choice of any.
    if not chosen or chosen.keys() >= dict(settings.items()).keys():
        return Loaded(settings, set(), {})
    perfect = blank(outline)
    before = earlier or (perfect if outline else validated(outline, base))
    # To turn a preset's imperfection off is never a mistake, even if another change has done so.
    changed = {key for key in chosen if settings[key] not in (before[key], perfect[key])}
    found = Loaded(settings, changed, idle_settings(settings, before, chosen))
    if version == 1:  # Such a file has always opened, so it still does.
        for key, sentence in found.idle_changes().items():
            if key not in added:
                changed.remove(key)
                _note_once(f"{experiment}: {sentence}")
    return found


def _as_text(settings: Settings, key: str) -> str:
    return json.dumps(shown(settings, key), ensure_ascii=False)


def _combined(
    outline: Outline, base: dict[str, Any], chosen: dict[str, Any], before: Settings | None
) -> Settings:
    for name, kind in keys_for(outline).sections.items():
        if issubclass(kind, schema.Cell):
            base = base | _depth_or_temperature(name, chosen)
    stated = validated(outline, base | chosen)
    settings = following(stated, chosen, before)
    if settings != stated:
        settings = validated(outline, _with_tables(settings.written())[1])
    check_consistency(settings)
    return settings


def _depth_or_temperature(cell: str, chosen: dict[str, Any]) -> dict[str, None]:
    """To choose either of the two clears both, before the choice is put in."""
    depth, temperature = keys = f"{cell}.optical_depth", f"{cell}.temperature"
    given = [key for key in keys if str(chosen.get(key)).lower() != "none"]
    if len(given) == 2:
        raise SettingsError(
            f"{depth} = {chosen[depth]} and {temperature} = {chosen[temperature]}: "
            "the temperature derives the depth, so set only one of them."
        )
    return dict.fromkeys(keys if given else ())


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


def _stated(experiment: Experiment) -> _Stated:
    if isinstance(experiment, Settings):
        return _Stated(*_with_tables(experiment.written()), {})
    if isinstance(experiment, Mapping):
        return _from_contents(experiment, "The experiment", Path())
    if experiment in PRESETS:
        return _Stated((), _values(PRESETS[str(experiment)]), {})
    return _from_contents(_read_file(path := Path(experiment)), str(path), path.parent)


def _values(preset: dict[str, tuple[Any, str]]) -> dict[str, Any]:
    return {key: value for key, (value, _) in preset.items()}


def _read_file(path: Path) -> dict[str, Any]:
    if not path.is_file():
        close = get_close_matches(str(path).lower(), PRESETS, 1)
        hint = f"Did you mean {close[0]}?" if close else f"The presets are: {', '.join(PRESETS)}."
        raise SettingsError(f"{str(path)!r} is neither a preset nor a file. {hint}")
    try:
        return tomllib.loads(read_text(path, MAX_FILE_BYTES))
    except tomllib.TOMLDecodeError as problem:
        raise SettingsError(
            f'{path} is not valid TOML: {problem}. Quote values with units, as in width = "60 um".'
        ) from problem


def _from_contents(contents: Mapping[str, Any], source: str, folder: Path) -> _Stated:
    outline, chosen = _with_tables(contents)
    if not chosen and not outline:
        raise SettingsError(f"{source} holds no settings. `counterlight init` prints a whole file.")
    if (version := chosen.pop("format", FORMAT_VERSION)) not in (1, FORMAT_VERSION):
        raise SettingsError(
            f"{source} has format = {version!r}, and this release reads formats 1 and "
            f"{FORMAT_VERSION}. Write one of those, with no quotes, or upgrade counterlight."
        )
    if outline and "preset" in chosen:
        raise SettingsError(
            f"{source} has both a preset and [[train]] tables. Remove the preset. "
            "`counterlight init --train PRESET` writes a preset out as tables."
        )
    preset = "" if outline else require_preset(chosen.pop("preset", DEFAULT_PRESET))
    base = _values(PRESETS.get(preset, LISTED))
    if version == 1:
        base = base | DEFAULTS_IN_FORMAT_1 | PRESETS_IN_FORMAT_1.get(preset, {})
        chosen = from_format_1(chosen)
    return _Stated(outline, base, _located(outline, chosen, folder), version)


def _with_tables(contents: Mapping[str, Any]) -> tuple[Outline, dict[str, Any]]:
    """A train's outline, if there is one, and every other value under its dotted key."""
    flat = _flatten(contents)
    if "train" not in flat and not any(key.startswith("train.") for key in flat):
        return (), flat
    outline, fields = read_tables(flat.pop("train", None))
    return outline, _joined(_flatten(fields), flat)


def _located(outline: Outline, chosen: dict[str, Any], folder: Path) -> dict[str, Any]:
    """Make paths absolute, so that the settings mean the same wherever they are used."""
    known = keys_for(outline)
    paths = (key for key in chosen if key in known and known.names_file(key, chosen[key]))
    return chosen | {k: os.path.abspath(folder / Path(chosen[k]).expanduser()) for k in paths}


def _flatten(tree: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    flat: dict[str, Any] = {}
    for name, value in tree.items():
        key = prefix + name.strip().lower()
        _joined(flat, _flatten(value, key + ".") if isinstance(value, Mapping) else {key: value})
    return flat


def _joined(flat: dict[str, Any], more: dict[str, Any]) -> dict[str, Any]:
    if twice := [key for key in more if key in flat]:
        raise SettingsError(f"{twice[0]} is set twice. Keep one.")
    flat.update(more)
    return flat
