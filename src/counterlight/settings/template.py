"""Writes a preset as a commented experiment file."""

import json
from typing import Any

from counterlight.settings.derived import LAYERS, RULES, is_derived
from counterlight.settings.loading import FORMAT_VERSION, load_settings, require_preset
from counterlight.settings.model import SECTIONS, Settings, unit_of
from counterlight.settings.presets import PRESETS
from counterlight.settings.units import from_si


def shown(settings: Settings, key: str) -> Any:
    """A setting's value as a person would write it."""
    value, unit = settings[key], unit_of(key)
    if value is None:
        return "none"
    return f"{from_si(value, unit, settings.laser.wavelength):.9g} {unit}" if unit else value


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
    # Left to the preset, so that they follow a temperature, a data set or a shape that is set.
    follow = {"cell.optical_depth", LAYERS, *(RULES if is_derived(settings) else ())}
    unused = {"diffractive", "convolutional"} - {settings.network.kind}
    for section, kind in SECTIONS.items():
        if section in unused:
            continue
        lines += ["", f"# {Settings.model_fields[section].description}", f"[{section}]"]
        for name, info in kind.model_fields.items():
            key = f"{section}.{name}"
            if name == "aberration":
                lines.append(f'# aberration.astigmatism = "0.1 waves"  # {info.description}')
                continue
            mark = "# " if key in follow else ""
            assignment = f"{mark}{name} = {json.dumps(shown(settings, key))}"
            lines.append(f"{assignment:<32}  # {info.description} [{origin(preset, key)}]")
    return "\n".join(lines) + "\n"
