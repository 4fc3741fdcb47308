"""Finds a table's separator, and where its header and data start."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import islice
from pathlib import Path

import numpy as np

from counterlight.errors import SettingsError
from counterlight.tables.cells import Record, as_floats, is_missing, is_number

TOP_ROWS = 200
_LOW_ROWS = 15
_PARTING = re.compile(r"[;\t]|(?<!\d),|,(?!\d)|,\S*,|\.\d*,|,\d*\.")
"""A separator, and no decimal comma."""

_UNIT = re.compile(
    r"|-|[(\[].*[)\]]|([cmuµμnk]?[mgsWV]|m?rad|radians?|deg|degrees?|°C?|%|waves?|λ|pi|π|px|a\.u\.|"
    r"microns?|(nano|micro)met(re|er)s?)(\W.*)?",
    re.IGNORECASE,
)


def find_separator(path: Path, lines: Sequence[str]) -> str:
    """The separator in most of the last rows, which lie clear of any titles."""
    filled = (line for line in reversed(lines) if line.strip(' \t,;"') and line[0] != "#")
    sample = [re.sub(r'"[^"]*"', "q", line[:10_000]).strip(" ") for line in islice(filled, 50)]
    numeric = [line for line in sample if is_number(re.split(r"[\s,;]", line.lstrip())[0])]
    rows = numeric if len(numeric) > 1 or len(sample) < 5 else sample
    rows = rows or sample

    if all(re.fullmatch(r"[-+]?\d+(,\d+)?", row) for row in rows):
        return _one_column_or_two(path, rows, lines)
    # Two forms that CleverCSV misreads: tabs that only line columns up, and "1,5 2,5".
    aligned = len({row.count("\t") for row in rows}) > 1 and all("\t\t" in row for row in rows)
    if aligned or all(" " in row and not _PARTING.search(row) for row in rows):
        return " "
    from clevercsv import Detector  # Slow to import.

    dialect = Detector().detect("\n".join(rows), delimiters=[";", "\t", ",", " "])
    return (dialect and dialect.delimiter) or ","


def _one_column_or_two(path: Path, rows: Sequence[str], lines: Sequence[str]) -> str:
    """The separator for rows such as `3,14`: two whole numbers, or one with a decimal comma."""
    above = [line for line in lines[:TOP_ROWS] if re.match(r"\s*[^-+\d\s#]", line)]
    if above and "," in above[-1]:
        return ","
    if any(re.search(r",0\d|^-0,", row) for row in rows) or not any("," in row for row in rows):
        return ";"
    if above or not all("," in row for row in rows[1:]):
        raise SettingsError(
            f"{path}: {next(row for row in rows if ',' in row)!r} may be one number or two. "
            "Add the first line sep=; if it is one, or sep=, if it is two."
        )
    return ","


def find_start(top: Sequence[Record], separator: str) -> tuple[int, Record | None, Record | None]:
    """Where the data start among the top rows, the header above them, and any row of units.

    The rows furthest down show which columns hold numbers. The first row with a number in each of
    those is data, and so is any row before it that is neither a title nor a header.
    """
    rows = [record.cells for record in top if not record.comment]
    rows = [cells for cells in rows if any(map(is_number, cells))]
    if not rows:
        return (1, top[0], None) if top else (0, None, None)
    width = commonest(len(cells) for cells in reversed(rows[-_LOW_ROWS:]))
    rows = [cells for cells in rows if len(cells) == width]
    columns = list(zip(*rows[-_LOW_ROWS:], strict=True))
    numeric = [j for j, col in enumerate(columns) if 2 * sum(map(is_number, col)) >= len(col)]
    filled = sum(any(column) for column in columns)
    header, units, start = None, None, None
    for index, record in enumerate(top):
        cells = record.cells + [""] * (width - len(record.cells))
        numbers = [cells[j] for j in numeric if is_number(cells[j])]
        if len(numbers) == len(numeric) and not record.comment:
            return index if start is None else start, header, units
        if header and not units and start is None and all(map(_UNIT.fullmatch, cells)):
            units = record
            continue
        words = any(not is_number(cells[j]) and not is_missing(cells[j]) for j in numeric)
        wide = 2 * sum(map(bool, cells)) >= filled and (filled == 1 or any(cells[1:]))
        labelled = _has_a_label(cells, rows)
        fits = len(record.cells) == width or (separator != " " and not record.comment)
        if numbers:
            names = (
                _counts(numbers) and not is_number(cells[0]) and (not header or start is not None)
            )
        else:
            names = words and not labelled
        if names and wide and fits:
            header, units, start = record, None, None
        elif start is None and not record.comment and (fits or not words):
            is_data = (wide and (header or labelled)) or (numbers and (wide or not words))
            start = index if is_data else None
    return len(top) if start is None else start, header, units


def _counts(cells: Sequence[str]) -> bool:
    """Whether the cells count up from 0 or 1."""
    values = as_floats([cell.replace(",", ".") for cell in cells], [0])
    if values is None or len(values) < 2:
        return False
    return values[0, 0] in (0, 1) and bool((np.diff(values[:, 0]) == 1).all())


def _has_a_label(cells: Sequence[str], rows: Sequence[Sequence[str]]) -> bool:
    """Whether a cell's text recurs in its column of data, as a name in a header would not."""
    pairs = (pair for row in rows if row != cells for pair in zip(cells, row, strict=False))
    return any(cell and cell == other and not is_number(cell) for cell, other in pairs)


def commonest(values: Iterable[int]) -> int:
    return Counter(values).most_common(1)[0][0]
