"""Rewrites the table of settings at the end of docs/settings.md from the schema."""

from pathlib import Path

from counterlight.settings.loading import load_settings
from counterlight.settings.model import SECTIONS
from counterlight.settings.template import origin, shown

PAGE = Path(__file__).resolve().parent.parent / "docs" / "settings.md"
HEADER = "| Setting | Meaning | `clean` | `paper`, where it differs |\n|---|---|---|---|\n"


def page():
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
    return PAGE.read_text(encoding="utf-8").split(HEADER)[0] + HEADER + "".join(rows)


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
