"""Rewrites the manual's tables of settings and of kinds, from their schemas."""

import inspect
from pathlib import Path

from counterlight.settings import lab, schema
from counterlight.settings.kinds import devices, optics
from counterlight.settings.loading import load_settings
from counterlight.settings.model import SECTIONS
from counterlight.settings.part import KINDS
from counterlight.settings.section import USUAL_WAVELENGTH
from counterlight.settings.template import origin, shown
from counterlight.settings.units import from_si

REFERENCE = Path(__file__).resolve().parent.parent / "docs" / "reference"
SETTINGS = "| Setting | Meaning | `clean` | `paper`, where it differs |\n|---|---|---|---|\n"
FIELDS = "| Field | Meaning | Default | Unit, or any like it |\n|---|---|---|---|\n"
GROUPS = {
    "Wavefront": optics.Aberrated,
    "Mount": optics.Centred,
    "Placement": devices.Placed,
    "Illumination": lab.DmdFiles,
    "Panel": schema.Slm,
    "Sensor": schema.Sensor,
}
"""Fields that many kinds share are listed once."""


def settings_table():
    presets = {name: load_settings(name) for name in ("clean", "paper")}
    groups = {}
    for section, kind in SECTIONS.items():
        groups.setdefault(kind, []).append(section)
    rows = []
    for kind, sections in groups.items():
        stem = sections[0] if len(sections) == 1 else "{" + ",".join(sections) + "}"
        for name, info in kind.model_fields.items():
            key = f"{sections[0]}.{name}"
            cells = ["", ""]
            if name != "aberration":
                clean, paper = (f"{shown(s, key)} ({origin(p, key)})" for p, s in presets.items())
                cells = [clean, paper if paper != clean else ""]
            rows.append(f"| `{stem}.{name}` | {' | '.join([info.description, *cells])} |\n")
    return "".join(rows)


def field_row(kind, name):
    info, unit = kind.model_fields[name], kind.about(name)["unit"]
    if info.is_required() or info.default in (None, {}):
        default = "**required**" if info.is_required() else "none"
    elif unit:
        default = f"{from_si(info.default, unit, USUAL_WAVELENGTH):.4g}"
    else:
        default = str(info.default).lower() if isinstance(info.default, bool) else info.default
    return f"| `{name}` | {info.description} | {default} | {unit} |\n"


def fields_of(kind, groups):
    """A table of the fields that are in none of the groups, and then links to those groups."""
    shared = {title: group for title, group in groups.items() if issubclass(kind, group)}
    own = (n for n in kind.model_fields if not any(n in g.model_fields for g in shared.values()))
    own = sorted(own, key=lambda name: not kind.model_fields[name].is_required())
    rows = "".join(field_row(kind, name) for name in own)
    links = ", ".join(f"[{title}](#{title.lower()})" for title in shared)
    return (rows and f"\n{FIELDS}{rows}") + (links and f"\nAlso: {links}.\n")


def kinds_table():
    built_in = {n: k for n, k in KINDS.items() if k.__module__.startswith("counterlight.")}
    text = "".join(
        f"\n### `{name}`\n\n{inspect.getdoc(kind)}\n{fields_of(kind, GROUPS)}"
        for name, kind in built_in.items()
    )
    text += "\n## Shared fields\n"
    for title, group in GROUPS.items():
        inherited = group.model_fields.keys() & lab.ZernikeFile.model_fields.keys()
        bases = {"Wavefront": lab.ZernikeFile} if inherited and title != "Wavefront" else {}
        bases |= {"Wavefront": optics.Aberrated} if title == "Mount" else {}
        text += f"\n### {title}\n{fields_of(group, bases)}"
    return text


def pages():
    """Each page's path, with its text: what was written by hand, and then its table."""
    tables = {"settings.md": (SETTINGS, settings_table), "kinds.md": ("## Kinds\n", kinds_table)}
    return {
        REFERENCE / name: (REFERENCE / name).read_text("utf-8").split(start)[0] + start + table()
        for name, (start, table) in tables.items()
    }


if __name__ == "__main__":
    for path, text in pages().items():
        path.write_text(text, encoding="utf-8")
