"""A table of examples: which column holds the labels, and which ones are features."""

import re
from collections.abc import Sequence
from math import isqrt
from pathlib import Path
from unicodedata import normalize

import numpy as np

from counterlight.data.images import as_images
from counterlight.data.source import Part
from counterlight.errors import SettingsError
from counterlight.tables import Table, is_missing, is_number, read_table

Column = int | str
"""A column's name, or its number from 1. Negative numbers count from the last."""

_LABEL = re.compile(r"(class|target)[ _]?(label|name|id)?|labels?|classes|targets|category|species")
_IDENTIFIER = re.compile(r"|#|(.*[ _.])?id|idx|index|row|n[or]\.?|unnamed: 0")
_REMARKS = re.compile(r"(note|remark|comment)s?")
_PIXEL = re.compile(r"(pixel|px)[ _]?\d+(_\d+)?|\d+x\d+")
_WHOLE = re.compile(r"\d+([.,]0*)?|\d[.,]\d*[eE]\+?\d+")
_SAMPLE_ROWS = 100


def read_columns(path: Path, label: Column | None, ignore: Sequence[Column]) -> Part:
    """Every column but the labels, identifiers, remarks and those in `ignore` is a feature."""
    table = read_table(path)
    if table.header is None and len(table) > 1 and _starts_with_names(table):
        table = table.with_first_row_as_header()
    names = table.header or ("?",) * table.width
    named = None if label is None else _find(table, "data.label", label)
    ignored = {_find(table, "data.ignore", column) for column in ignore} - {named}
    sample = [table.row(row) for row in range(0, len(table), -(-len(table) // _SAMPLE_ROWS))]
    cells = list(zip(*sample, strict=True))
    columns = [
        j
        for j in range(table.width)
        if j == named or not (j in ignored or _is_bookkeeping(table, j, names[j], cells[j]))
    ]
    texts = [j for j in columns if _is_text(cells[j])]
    chosen = _label_column(table, names, columns, texts) if named is None else named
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


def _is_bookkeeping(table: Table, column: int, name: str, cells: Sequence[str]) -> bool:
    """Whether a column holds remarks or identifiers, or numbers the rows in any order.

    In a file sorted by class, the row numbers would give the labels away.
    """
    if _LABEL.fullmatch(name):
        return False
    if _REMARKS.fullmatch(name):
        return _is_text(cells) or not any(cells)
    named, distinct = _IDENTIFIER.fullmatch(name), len(set(cells)) == len(cells)
    if named and (name.endswith("id") or (distinct and _is_text(cells))):
        return True
    if not (distinct and all(map(_WHOLE.fullmatch, cells))):
        return False
    values = np.sort(table.numbers([column])[:, 0])
    counts = len(table) >= 10 and (np.diff(values) == 1).all()
    return bool(counts or (named and (values == values.round()).all()))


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
