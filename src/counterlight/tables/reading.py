"""Reads delimited text into a table."""

import csv
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import chain, islice
from pathlib import Path

from counterlight.errors import SettingsError
from counterlight.tables.cells import JOIN, Record, as_name
from counterlight.tables.form import TOP_ROWS, commonest, find_separator, find_start
from counterlight.tables.table import Table
from counterlight.tables.text import MAX_BYTES, read_text

MAX_ROWS = 2_000_000
MAX_COLUMNS = 100_000
MAX_CELLS = 100_000_000


def read_table(path: str | Path, max_bytes: int = MAX_BYTES) -> Table:
    """Read a table whose cells are separated by commas, semicolons, tabs or spaces.

    The header is the row of names above the first row of numbers. Names may count the columns, as
    in `Y/X,0,1,2`. Empty rows, empty unnamed columns and `# comments` are left out.
    """
    path = Path(path)
    lines = read_text(path, max_bytes).split("\n", MAX_ROWS + 1)
    if any(lines[MAX_ROWS:]):
        raise SettingsError(f"{path} has more than the limit of {MAX_ROWS:,} rows.")
    if declared := re.match(r'"?sep=([^\w"])', lines[0], re.IGNORECASE):
        separator, lines[0] = declared[1], ""
    else:
        separator = find_separator(path, lines)
    records = _records(path, lines, separator)
    top = list(islice(records, TOP_ROWS))
    start, header, units = find_start(top, separator)
    if all(record.comment for record in top[start:]):
        raise SettingsError(f"{path} has no rows of data.")
    above = [record for record in top[:start] if record not in (header, units)]
    titles = tuple(" ".join(filter(None, record.cells)) for record in above)
    body = (record for record in chain(top[start:], records) if not record.comment)
    width = len(header.cells) if header else commonest(len(r.cells) for r in top[start:])
    numbers, rows, used = _rectangle(path, body, width, separator)
    names = [as_name(cell) for cell in header.cells] if header else [""] * width
    columns = [index for index in range(width) if index in used or names[index]]
    if len(columns) < width:
        split = (row.split(JOIN) for row in rows)
        rows = [JOIN.join([cells[index] for index in columns]) for cells in split]
    named = tuple(names[index] for index in columns) if header else None
    under = units and tuple(as_name([*units.cells, *[""] * width][index]) for index in columns)
    return Table(path, named, under, titles, len(columns), separator, columns, numbers, rows)


def _records(path: Path, lines: Sequence[str], separator: str) -> Iterator[Record]:
    """The rows that hold anything. A space as the separator means any run of white space."""
    comments = set()

    def prepared() -> Iterator[str]:
        for number, line in enumerate(lines, 1):
            if line.startswith("#") and (line[1:2] in "# " or separator not in line):
                comments.add(number)
                line = line.lstrip("# ").replace('"', "")
            if separator == " ":
                line = " ".join(line.split(maxsplit=MAX_COLUMNS))
            if line.count(separator) >= MAX_COLUMNS:
                raise SettingsError(f"{path}, row {number} has over {MAX_COLUMNS:,} columns.")
            yield line + "\n"
        yield JOIN  # Only a quote that was left open draws this into a cell.

    reader, line = csv.reader(prepared(), delimiter=separator, skipinitialspace=True), 1
    with suppress(csv.Error):
        for cells in reader:
            if reader.line_num > len(lines):
                break
            joined = "".join(cells)
            if any(space in joined for space in " \t\n\xa0"):
                cells = [" ".join(cell.split()) for cell in cells]
            if any(cells):
                yield Record(line, cells, line in comments)
            line = reader.line_num + 1
    if line <= len(lines):
        raise SettingsError(
            f"{path}, row {line} has a cell that does not end. Close its quote, or check that "
            "the file is a whole table."
        )


def _rectangle(
    path: Path, body: Iterable[Record], width: int, separator: str
) -> tuple[list[int], list[str], set[int]]:
    """Each row's number, its cells joined at one width, and the columns that hold anything."""
    lines, rows, unused = [], [], set(range(width))
    shortest = count = width
    for line, cells, _ in body:
        shortest, count = min(shortest, count), len(cells)
        if any(cells[width:]) or (separator == " " and count < width):
            hint = " Quote any cell that holds a comma." if separator == "," else ""
            raise SettingsError(
                f"{path}, row {line} has {count} cells, where the table has {width} columns. "
                f"Give every row, and the header, one cell for each column.{hint}"
            )
        if (len(rows) + 1) * width > MAX_CELLS:
            raise SettingsError(f"{path} has more than the limit of {MAX_CELLS:,} cells.")
        cells = cells[:width] + [""] * (width - count)
        unused = {index for index in unused if not cells[index]}
        lines.append(line)
        rows.append(JOIN.join(cells))
    if len(rows) > 1 and count < shortest and not unused.issuperset(range(count, shortest)):
        raise SettingsError(
            f"{path} ends with {count} of {width} cells in row {lines[-1]}, so it may be cut "
            "short. Copy it again, or complete or remove that row."
        )
    return lines, rows, set(range(width)) - unused
