"""Writes presets and settings as commented experiment files."""

import json
import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from counterlight.settings.derived import LAYERS, RULES, is_derived
from counterlight.settings.idle import idle_settings
from counterlight.settings.loading import FORMAT_VERSION, load_settings, loaded, require_preset
from counterlight.settings.model import MASK_KINDS, SECTIONS, SHARED, Settings, shown
from counterlight.settings.part import automatic_name
from counterlight.settings.presets import LISTED, PRESETS
from counterlight.settings.section import NO_FILE
from counterlight.settings.validating import blank


def origin(preset: str, key: str) -> str:
    section, name = key.split(".")[:2]
    if key in RULES and PRESETS[preset].get("network.layout", ("",))[0] == "derived":
        return f"derived, and a departure from the paper: {RULES[key].origin}"
    return (
        PRESETS[preset][key][1]
        if key in PRESETS[preset]
        else SECTIONS[section].about(name)["origin"]
    )


def experiment_file(preset: str) -> str:
    """The preset as TOML, with every value's meaning and origin."""
    preset = require_preset(preset)
    settings = load_settings(preset)
    lines = [
        "# A counterlight experiment. Whatever you delete keeps the preset's value.",
        '# Quantities need units. "none" turns an option off, or leaves it to its default.',
        f"format = {FORMAT_VERSION}",
        f'preset = "{preset}"',
    ]
    # Left to the preset, so that they follow a temperature, a line, a data set or a shape.
    follow = {"cell.optical_depth", "cell.saturation_irradiance", LAYERS}
    follow |= set(RULES if is_derived(settings) else ())
    unused = set(MASK_KINDS) - {settings.network.kind}
    for section, kind in SECTIONS.items():
        if section in unused:
            continue
        lines += ["", f"# {Settings.model_fields[section].description}", f"[{section}]"]
        for name, info in kind.model_fields.items():
            key = f"{section}.{name}"
            if name == "aberration":
                lines.append(f'# aberration.astigmatism = "0.1 waves"  # {info.description}')
                continue
            if origin(preset, key) == NO_FILE and "file" not in kind.about(name):
                continue  # It describes a file, and is asked for once that file is named.
            mark = "# " if key in follow else ""
            assignment = f"{mark}{name} = {json.dumps(shown(settings, key))}"
            lines.append(f"{assignment:<32}  # {info.description} [{origin(preset, key)}]")
    return "\n".join(lines) + "\n"


def settings_file(
    settings: Settings, folder: Path, heading: Sequence[str], remarks: Mapping[str, str]
) -> str:
    """TOML for `folder` that gives these settings: the nearest preset, and what differs from it.

    Each key in `remarks` is stated whatever its value, with its remark beside it. A change that has
    no effect is left out, since the file would be refused.
    """
    if settings.parts:
        return train_file(settings, folder, heading, remarks)
    wanted = _as_shown(settings)

    def differing(preset: str, stated: dict[str, Any]) -> dict[str, Any]:
        given = _as_shown(loaded(preset, stated).settings)
        return {key: value for key, value in wanted.items() if given.get(key, ...) != value}

    preset = min(PRESETS, key=lambda name: len(differing(name, {})))
    stated = differing(preset, {}) | {key: wanted[key] for key in remarks}
    # A derived layout would follow what is stated, and the bench's other parts have not moved.
    while (moved := differing(preset, stated)).keys() - stated.keys():
        stated |= moved
    idle = loaded(preset, stated).idle_changes()
    stated = {key: value for key, value in stated.items() if key not in idle}
    lines = [*map(_comment, heading), f"format = {FORMAT_VERSION}", f'preset = "{preset}"']
    for section in SECTIONS:
        keys = [key for key in wanted if key in stated and key.startswith(f"{section}.")]
        lines += ["", f"[{section}]"] if keys else []
        lines += [_line(settings, key, stated[key], folder, remarks.get(key)) for key in keys]
    return "\n".join(lines) + "\n"


def train_file(
    settings: Settings, folder: Path, heading: Sequence[str], remarks: Mapping[str, str]
) -> str:
    """A listed train as TOML for `folder`, with the fields that differ from their defaults.

    Each key in `remarks` is stated whatever its value, with its remark beside it. A change that has
    no effect is left out, since the file would be refused.
    """
    usual = blank(tuple((name, type(part)) for name, part in settings.parts.items()))
    usual = usual.with_values({key: value for key, (value, _) in LISTED.items()})
    values = dict(settings.items())
    stated = {key for key, value in values.items() if value != usual[key] or ".aberration." in key}
    stated = (stated | set(remarks)) - set(idle_settings(settings, usual, values))
    stated -= {LAYERS}  # Left to follow the data.

    def fields(section: str) -> list[str]:
        keys = (key for key in values if key in stated and key.startswith(f"{section}."))
        return [_line(settings, k, shown(settings, k, 13), folder, remarks.get(k)) for k in keys]

    lines = [*map(_comment, heading), f"format = {FORMAT_VERSION}"]
    for section in SHARED:
        lines += ["", f"[{section}]", *own] if (own := fields(section)) else []
    for number, (name, part) in enumerate(settings.parts.items(), 1):
        named = [] if name == automatic_name(part.kind, number) else [f'name = "{name}"']
        lines += ["", "[[train]]", f'kind = "{part.kind}"', *named, *fields(name)]
    return "\n".join(lines) + "\n"


def _line(settings: Settings, key: str, value: Any, folder: Path, remark: str | None) -> str:
    value = _seen_from(folder, value) if settings.known.names_file(key, value) else value
    line = f"{key.partition('.')[2]} = {json.dumps(value, ensure_ascii=False)}"
    return f"{line:<32}  {_comment(remark)}" if remark else line


def _as_shown(settings: Settings) -> dict[str, Any]:
    return {key: shown(settings, key) for key, _ in settings.items()}


def _comment(text: str) -> str:
    return "# " + "".join(letter if letter.isprintable() else "?" for letter in text)


def _seen_from(folder: Path, file: str) -> str:
    """A relative path, unless a link would lead it astray or the two share no folder."""
    start = Path(os.path.abspath(folder))
    if start != start.resolve() or start.parts[:2] != Path(file).parts[:2]:
        return str(file)
    return Path(os.path.relpath(file, start)).as_posix()
