"""Checks each written value by itself, and explains one that will not do."""

import json
from typing import Any

from pydantic import ValidationError

from counterlight.errors import SettingsError
from counterlight.settings.keys import Keys
from counterlight.settings.model import Settings, keys_for
from counterlight.settings.section import USUAL_WAVELENGTH, Section
from counterlight.settings.tables import Outline, table_title
from counterlight.settings.units import from_si


def validated(outline: Outline, flat: dict[str, Any]) -> Settings:
    """Settings from values that are written under dotted keys. What is left out has its default."""
    known, tree = keys_for(outline), {}
    for key, value in flat.items():
        try:
            *branches, leaf = known.split(key)
        except SettingsError as problem:
            title = table_title(outline, key.partition(".")[0])
            raise SettingsError(f"{title}{problem}") from None
        node = tree
        for branch in branches:
            node = node.setdefault(branch, {})
        node[leaf] = value

    def section(name: str, wavelength: float) -> Any:
        try:
            context = {"wavelength": wavelength}
            return known.sections[name].model_validate(tree.get(name, {}), context=context)
        except ValidationError as problem:
            reason = _explain(problem.errors()[0], known, name, flat)
            raise SettingsError(table_title(outline, name) + reason) from None

    wavelength = section("laser", USUAL_WAVELENGTH).wavelength
    sections = {name: section(name, wavelength) for name in known.sections}
    parts = {name: sections.pop(name) for name, _ in outline}
    return Settings.model_construct(**sections, parts=parts)


def blank(outline: Outline) -> Settings:
    """Every setting at its default, and at `None` if it has none."""

    def table(kind: type[Section]) -> Section:
        required = (name for name, info in kind.model_fields.items() if info.is_required())
        return kind.model_construct(**dict.fromkeys(required))

    return Settings.model_construct(parts={name: table(kind) for name, kind in outline})


def _explain(error: Any, known: Keys, section: str, flat: dict[str, Any]) -> str:
    reason = (
        error["msg"].removeprefix("Value error, ").replace("Input should", "it should").rstrip(".")
    )
    if not error["loc"]:
        return f"{section}: {reason}."
    stem = f"{section}.{error['loc'][0]}"
    if error["type"] == "missing":
        meaning = known.sections[section].model_fields[error["loc"][0]].description
        return f"{stem} is missing ({meaning}). Add it to the table."
    keys = [key for key in flat if f"{key}.".startswith(f"{stem}.")]
    limits = [v for k, v in error.get("ctx", {}).items() if k in ("gt", "ge", "lt", "le")]
    if limits and (unit := known.unit(keys[0])):
        reason = f"{reason.rsplit(' ', 1)[0]} {from_si(float(limits[0]), unit, 1.0):.6g} {unit}"
    texts = (f"{key} = {json.dumps(flat[key], ensure_ascii=False, default=str)}" for key in keys)
    return f"{', '.join(texts)}: {reason}."
