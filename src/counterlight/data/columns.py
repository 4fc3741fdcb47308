"""A table of examples: which column holds the labels, and which ones are features."""

import re
from collections.abc import Sequence
from math import isqrt
from pathlib import Path
from typing import NamedTuple
from unicodedata import normalize

import numpy as np

from counterlight.data.bookkeeping import DOUBTFUL, role_of
from counterlight.data.images import as_images
from counterlight.data.source import Part
from counterlight.errors import SettingsError
from counterlight.notes import note
from counterlight.tables import Table, is_missing, is_number, read_table

Column = int | str
"""A column's name, or its number from 1. Negative numbers count from the last."""

_LABEL = re.compile(r"(class|target)[ _]?(label|name|id)?|labels?|classes|targets|category|species")
_PIXEL = re.compile(r"(pixel|px)[ _]?\d+(_\d+)?|\d+x\d+")
_SAMPLE_ROWS = 100


class Choices(NamedTuple):
    """What the user has said of a table's columns."""

    label: Column | None = None
    ignore: tuple[Column, ...] = ()
    keep: tuple[Column, ...] = ()


def read_columns(path: Path, choices: Choices) -> Part:
    """Every column but the labels, identifiers, remarks and those that are ignored is a feature."""
    table = read_table(path)
    if table.header is None and len(table) > 1 and _starts_with_names(table):
        table = table.with_first_row_as_header()
    names = table.header or ("?",) * table.width
    named = None if choices.label is None else _find(table, "data.label", choices.label)
    ignored, kept = (
        {_find(table, key, column) for column in columns}
        for key, columns in (("data.ignore", choices.ignore), ("data.keep", choices.keep))
    )
    if twice := (ignored & kept) or (ignored | kept) & {named}:
        raise SettingsError(
            f"{path}: {table.describe(twice.pop())} is in two of data.label, data.ignore and "
            "data.keep. Name it in one."
        )
    sample = [table.row(row) for row in range(0, len(table), -(-len(table) // _SAMPLE_ROWS))]
    cells = list(zip(*sample, strict=True))
    open_to_doubt = (
        j
        for j in range(table.width)
        if j not in {named, *ignored, *kept} and not _LABEL.fullmatch(names[j])
    )
    roles = {j: role_of(table, j, cells[j], _is_text(cells[j])) for j in open_to_doubt}
    if doubtful := [j for j, role in roles.items() if role == DOUBTFUL]:
        leave, take = (sorted(table.number(j) for j in {*s, doubtful[0]}) for s in (ignored, kept))
        raise SettingsError(
            f"{path}: {table.describe(doubtful[0])} may be a measurement, or may only tell the "
            f"rows apart, which could give the labels away. Use it with data.keep = {take}, or "
            f"leave it out with data.ignore = {leave}."
        )
    left_out = {j: role for j, role in roles.items() if role} | dict.fromkeys(
        ignored, "it is in data.ignore"
    )
    columns = [j for j in range(table.width) if j not in left_out]
    texts = [j for j in columns if _is_text(cells[j])]
    candidates = ([j for j in each if j not in kept] for each in (columns, texts))
    chosen = _label_column(table, names, *candidates) if named is None else named
    features = [j for j in columns if j != chosen]
    if not features:
        raise SettingsError(f"{path} has labels, but no column of features. Add one.")
    if stray := [j for j in texts if j != chosen]:
        numbers = [table.number(j) for j in sorted({*ignored, *stray})]
        raise SettingsError(
            f"{path}: {table.describe(stray[0])} holds text, and features must be numbers. "
            f"Leave it out with data.ignore = {numbers}."
        )
    origin = f"{path}, with labels in {table.describe(chosen)}"
    part = Part(origin, table.numbers(features), _labels(table, chosen, chosen in texts))
    for column, reason in sorted(left_out.items()):
        note(f"{path}: {table.describe(column)} is left out, as {reason}.")
    square = isqrt(len(features)) ** 2 == len(features)
    return as_images(part) if square and all(_PIXEL.fullmatch(names[j]) for j in features) else part


def _starts_with_names(table: Table) -> bool:
    """Whether the first row is a header made of numbers: `400,410,label`, or `0,1,2,3`."""
    first, second = table.row(0), table.row(1)
    if any(_LABEL.fullmatch(a.lower()) and _occurs_once(table, j) for j, a in enumerate(first)):
        return True
    counts = first == [str(index) for index in range(table.width)]
    return counts and (table.width > 3 or not all(cell.isdigit() for cell in second))


def _occurs_once(table: Table, column: int) -> bool:
    first, *others = table.texts(column)
    return first not in others


def _find(table: Table, key: str, column: Column) -> int:
    if isinstance(column, str):
        try:
            return table.column(column)
        except SettingsError as problem:
            raise SettingsError(f"{key} = {column!r}: {problem}") from None
    numbers = [table.number(index) for index in range(table.width)]
    if column in numbers:
        return numbers.index(column)
    if -table.width <= column < 0:
        return table.width + column
    raise SettingsError(
        f"{key} = {column}: {table.path} has data in columns {numbers[0]} to {numbers[-1]}. "
        "Count from 1, or use -1 for the last."
    )


def _is_text(cells: Sequence[str]) -> bool:
    filled = [cell for cell in cells if not is_missing(cell)]
    # Formatted numbers, such as "12 %" and "(0.5)", are faulty features and not labels.
    bare = (re.sub(r"[ ()%'$€£]|-$", "", cell) for cell in filled)
    return 2 * sum(map(is_number, bare)) < len(filled)


def _label_column(table: Table, names: Sequence[str], columns: list[int], texts: list[int]) -> int:
    """The first kind of evidence that fits any column must fit only one."""
    found = [j for j in columns if _LABEL.fullmatch(names[j])] or texts
    if not found and columns:
        values = table.numbers(columns).T
        classlike = ((column == column.round()).all() and _repeats(column) for column in values)
        found = [j for j, fits in zip(columns, classlike, strict=True) if fits]
        if "x" not in names:
            found = [j for j in found if names[j] == "y"] or found
        if len(found) == 1 and names[found[0]] != "y" and found[0] not in (columns[0], columns[-1]):
            found = []
    if len(found) == 1:
        return found[0]
    cause = (
        f"both {table.describe(found[0])} and {table.describe(found[-1])} could hold the labels"
        if found
        else "no column clearly holds the labels"
    )
    raise SettingsError(
        f"{table.path}: {cause}. Set data.label to a column's name or number, as in "
        "data.label = 1 for the first or data.label = -1 for the last."
    )


def _repeats(values: np.ndarray) -> bool:
    return 2 <= len(np.unique(values)) <= len(values) / 2


def _labels(table: Table, column: int, is_text: bool) -> np.ndarray:
    if not is_text:
        return table.numbers([column])[:, 0]
    cells = table.texts(column)
    for row, cell in enumerate(cells):
        if (is_missing(cell) and cell != "-") or len(cell) > 100:
            fault = "has over 100 characters" if len(cell) > 100 else f"holds {cell!r}"
            raise SettingsError(
                f"{table.where(row, column)} {fault if cell else 'is empty'}. "
                "Give it a class's name, or remove the row."
            )
    return np.array([normalize("NFKC", cell) for cell in cells])
