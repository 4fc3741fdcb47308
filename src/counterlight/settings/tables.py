"""Turns `[[train]]` tables into names, kinds and dotted keys."""

import re
from collections.abc import Mapping
from typing import Any, NamedTuple

from counterlight.errors import SettingsError
from counterlight.settings.model import SHARED
from counterlight.settings.part import Part, automatic_name, kind_of

MAX_TABLES = 500

Outline = tuple[tuple[str, type[Part]], ...]
"""Each table's name and kind, in order."""

_NAME = re.compile(r"[^\W\d_][\w -]{0,39}")
_RESERVED = *SHARED, "train", "format", "preset"
_SUFFIXES = "_entrance", "_centre"


class Tables(NamedTuple):
    """A train's outline, and what each table says besides its kind and name."""

    outline: Outline
    fields: dict[str, dict[str, Any]]


def read_tables(tables: Any) -> Tables:
    is_list = isinstance(tables, list | tuple) and all(isinstance(t, Mapping) for t in tables)
    if not is_list or not tables:
        raise SettingsError("Write each part of a train as its own [[train]] table, with a kind.")
    if len(tables) > MAX_TABLES:
        raise SettingsError(f"The train has {len(tables)} tables, past the limit of {MAX_TABLES}.")
    kinds: dict[str, type[Part]] = {}
    fields: dict[str, dict[str, Any]] = {}
    for number, table in enumerate(tables, 1):
        own = {str(key).strip().lower(): value for key, value in table.items()}
        try:
            if len(own) < len(table):
                raise SettingsError("a field is set twice. Keep one.")
            if "kind" not in own:
                raise SettingsError('kind is missing. Add one, as in kind = "lens".')
            kind = kind_of(own.pop("kind"))
            name = _name(own.pop("name", automatic_name(kind.kind, number)), kinds)
        except SettingsError as problem:
            raise SettingsError(f"[[train]] table {number}: {problem}") from None
        kinds[name], fields[name] = kind, own
    return Tables(tuple(kinds.items()), fields)


def table_title(outline: Outline, name: str) -> str:
    """How a message points to the table called `name`. It is empty if there is none."""
    found = ((n, kind) for n, (each, kind) in enumerate(outline, 1) if each == name)
    return next((f"[[train]] table {number} ({kind.kind}): " for number, kind in found), "")


def _name(given: Any, taken: Mapping[str, Any]) -> str:
    name = str(given).strip().lower()
    if not _NAME.fullmatch(name):
        fix = "start it with a letter, and use up to 40 letters, digits, spaces, - and _"
    elif name in taken:
        fix = f"table {list(taken).index(name) + 1} has that name. Choose another"
    elif name in _RESERVED or name.endswith(_SUFFIXES):
        fix = f"choose one that is none of {', '.join(_RESERVED)}, and does not end in "
        fix += " or ".join(_SUFFIXES)
    else:
        return name
    raise SettingsError(f"name = {given!r}: {fix}.")
