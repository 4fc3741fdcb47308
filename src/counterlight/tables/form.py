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
_UNIT = re.compile(r"|-|[(\[].*[)\]]|[cmuµμnk]?[mgsWV]|m?rad|deg|°C?|%|waves|λ|px|a\.u\.")


def find_separator(path: Path, lines: Sequence[str]) -> str:
    """The separator in most of the last rows, which lie clear of any titles."""
    filled = (line for line in reversed(lines) if line.strip(' \t,;"') and line[0] != "#")
    sample = [re.sub(r'"[^"]*"', "q", line[:10_000]).strip(" ") for line in islice(filled, 50)]
    numeric = [line for line in sample if is_number(re.split(r"[\s,;]", line.lstrip())[0])]
    rows = numeric if len(numeric) > 1 or len(sample) < 5 else sample
    rows = rows or sample

    def mostly(holds: Iterable[object]) -> bool:
        return 2 * sum(map(bool, holds)) > len(rows)

    if mostly(";" in row for row in rows):
        return ";"
    aligned = len({row.count("\t") for row in rows}) > 1 and mostly("\t\t" in row for row in rows)
    if mostly("\t" in row.strip() and ",\t" not in row for row in rows) and not aligned:
        return "\t"
    if all(re.fullmatch(r"[-+]?\d+(,\d+)?", row) for row in rows):
        return _one_column_or_two(path, rows, lines)
    # A comma that cannot be a decimal one.
    parting = re.compile(r"(?<!\d),|,(?!\d)|,\S*,|\.\d*,|,\d*\.")
    if mostly(parting.search(row) for row in rows):
        return ","
    if mostly(len(row.split()) > 1 for row in rows):
        return " "
    return next((mark for mark in "\t," if mostly(mark in row for row in rows)), ",")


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


def find_start(top: Sequence[Record], separator: str) -> tuple[int, Record | None]:
    """Where the data start among the top rows, and the header above them.

    The rows furthest down show which columns hold numbers. The first row with a number in each of
    those is data, and so is any row before it that is neither a title nor a header.
    """
    rows = [record.cells for record in top if not record.comment]
    rows = [cells for cells in rows if any(map(is_number, cells))]
    if not rows:
        return (1, top[0]) if top else (0, None)
    width = commonest(len(cells) for cells in reversed(rows[-_LOW_ROWS:]))
    rows = [cells for cells in rows if len(cells) == width]
    columns = list(zip(*rows[-_LOW_ROWS:], strict=True))
    numeric = [j for j, col in enumerate(columns) if 2 * sum(map(is_number, col)) >= len(col)]
    filled = sum(any(column) for column in columns)
    header, start = None, None
    for index, record in enumerate(top):
        cells = record.cells + [""] * (width - len(record.cells))
        numbers = [cells[j] for j in numeric if is_number(cells[j])]
        if len(numbers) == len(numeric) and not record.comment:
            return index if start is None else start, header
        if header and start is None and all(_UNIT.fullmatch(cell) for cell in cells):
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
            header, start = record, None
        elif start is None and not record.comment and (fits or not words):
            is_data = (wide and (header or labelled)) or (numbers and (wide or not words))
            start = index if is_data else None
    return len(top) if start is None else start, header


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
