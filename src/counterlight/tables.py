"""Delimited text, as people and spreadsheets save it, read into cells and numbers.

    table = read_table("response.csv")
    grey, phase = table.numbers([table.column("grey"), table.column("phase")]).T

Rows and columns are indexed from 0 here. Messages number them as the file does, from 1.
"""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import chain, islice
from pathlib import Path
from typing import NamedTuple

import numpy as np
import webencodings

from counterlight.errors import SettingsError

MAX_BYTES = 256_000_000
MAX_ROWS = 2_000_000
MAX_COLUMNS = 100_000
MAX_CELLS = 100_000_000

# A row is kept as one string, as a string for each cell takes twenty times the memory.
_JOIN = "\x01"
_TOP_ROWS = 200
_LOW_ROWS = 15
_BINARY = [chr(code) for code in (*range(9), *range(14, 26))]
_NUMBER = re.compile(r"[-+−]?(?:\d[\d.,]*|[.,]\d+)(?:[eE][-+−]?\d+)?", re.ASCII)
_MISSING = re.compile(r"|[-?]|n/?a|null|[-+]?(?:nan|inf)|#n/a|#[a-z/0]+[!?]", re.IGNORECASE)
_UNIT = re.compile(r"|-|[(\[].*[)\]]|[cmuµμnk]?[mgsWV]|m?rad|deg|°C?|%|waves|λ|px|a\.u\.")
_GROUPED = {
    mark: re.compile(rf"[-+−]?[1-9]\d{{0,2}}(?:[{mark}]\d{{3}})+(?:[{other}]\d*)?")
    for mark, other in (".,", ",.")
}


@dataclass(frozen=True, eq=False)
class Table:
    """The rows of data in a file, all of one width, with the header and titles above them."""

    path: Path
    header: tuple[str, ...] | None
    """Each column's name, in lower case and with single spaces. None if there is no header."""
    titles: tuple[str, ...]
    """The rows above the header, as text."""
    width: int
    _separator: str
    _columns: Sequence[int] = field(repr=False)
    _lines: Sequence[int] = field(repr=False)
    _rows: Sequence[str] = field(repr=False)

    def __len__(self) -> int:
        return len(self._rows)

    def find(self, *names: str) -> int | None:
        """The column that has one of these names, in any letter case. Two are refused."""
        wanted = {_name(name) for name in names}
        found = [index for index, name in enumerate(self.header or ()) if name in wanted]
        if len(found) > 1:
            raise SettingsError(
                f"{self.path}: {self.describe(found[0])} and {self.describe(found[1])} "
                "name the same thing. Rename or remove one."
            )
        return found[0] if found else None

    def column(self, *names: str) -> int:
        """As `find`, for a column that must be there."""
        if (found := self.find(*names)) is None:
            has = f"Its header is: {_short(', '.join(self.header))}" if self.header else ""
            raise SettingsError(
                f"{self.path} has no column named {' or '.join(map(repr, names))}. "
                f"{has or 'Add a header row'}."
            )
        return found

    def row(self, row: int) -> list[str]:
        """One row's cells, without their quotes and outer spaces."""
        return self._rows[row].split(_JOIN)

    def texts(self, column: int) -> list[str]:
        """One column's cells, which may be empty."""
        column = range(self.width)[column]
        return [row.split(_JOIN, column + 1)[column] for row in self._rows]

    def numbers(self, columns: Iterable[int] | None = None) -> np.ndarray:
        """Finite floats, of shape (rows, columns). The first cell that is not one is named."""
        chosen = list(range(self.width) if columns is None else columns)
        marks = self._marks
        rows = [row.translate(marks) for row in self._rows] if marks else self._rows
        blocks = []
        for start in range(0, len(rows), 256):
            block = rows[start : start + 256]
            if (values := _floats(block, chosen)) is None:
                row = next(i for i, text in enumerate(block) if _floats([text], chosen) is None)
                cells = block[row].split(_JOIN)
                column = next(j for j in chosen if _floats([cells[j]], [0]) is None)
                cell = self.row(start + row)[column]
                fault = f"holds {_short(cell)!r}, which is not a number" if cell else "is empty"
                raise SettingsError(
                    f"{self.where(start + row, column)} {fault}. Enter one, or remove the row."
                )
            blocks.append(values)
        return np.concatenate(blocks)

    def with_first_row_as_header(self) -> "Table":
        """For a header that looks like data, as `400,410,420` does."""
        header = tuple(map(_name, self.row(0)))
        return replace(self, header=header, _lines=self._lines[1:], _rows=self._rows[1:])

    def number(self, column: int) -> int:
        """A column's place in the file, from 1."""
        return self._columns[column] + 1

    def describe(self, column: int) -> str:
        """A column, for a message: "column 3 (phase)"."""
        name = f" ({_short(self.header[column])})" if self.header and self.header[column] else ""
        return f"column {self.number(column)}{name}"

    def where(self, row: int, column: int | None = None) -> str:
        """A row or a cell, for a message: "table.csv, row 7, column 3 (phase)"."""
        place = f"{self.path}, row {self._lines[row]}"
        return place if column is None else f"{place}, {self.describe(column)}"

    @cached_property
    def _marks(self) -> dict[int, str | None]:
        """The translation that gives every number a decimal point and no thousands marks."""
        present = {mark for mark in ",.−" if any(mark in row for row in self._rows)}
        marks: dict[int, str | None] = {ord("−"): "-"} if "−" in present else {}
        if "," not in present and self._separator != ";":
            return marks
        decimal: dict[str, tuple[int, int]] = {}
        doubtful: dict[str, tuple[int, int]] = {}
        grouping = set()
        for place, cell in self._numbers_with(present - {"−"}, settled=decimal):
            mark = next(letter for letter in cell if letter in ".,")
            several = cell.count(".") + cell.count(",") > 1
            if not _GROUPED[mark].fullmatch(cell):
                if not several:
                    decimal.setdefault(mark, place)
            elif several:
                grouping.add(mark)
                decimal.setdefault("." if mark == "," else ",", place)
            else:
                doubtful.setdefault(mark, place)
        usual = "," if self._separator == ";" else "."
        if len(decimal) == 2:
            raise SettingsError(
                f"{self.where(*decimal[','])} has a decimal comma, but "
                f"{self.where(*decimal['.'])} has a decimal point. Use one or the other."
            )
        point = next(iter(decimal), usual)
        other = "." if point == "," else ","
        if other in doubtful and other not in grouping:
            row, column = doubtful[other]
            raise SettingsError(
                f"{self.where(row, column)} holds {self.row(row)[column]!r}, where {other!r} may "
                "mark decimals or thousands. Save it with no thousands marks, or four decimals."
            )
        return marks | {ord(point): "."} | ({ord(other): None} if other in grouping else {})

    def _numbers_with(
        self, marks: set[str], settled: dict[str, tuple[int, int]]
    ) -> Iterator[tuple[tuple[int, int], str]]:
        """The numbers that hold any of these marks, less rows whose marks are all `settled`."""
        for row, text in enumerate(self._rows):
            if unsettled := [mark for mark in marks if mark not in settled and mark in text]:
                for column, cell in enumerate(text.split(_JOIN)):
                    if any(mark in cell for mark in unsettled) and is_number(cell):
                        yield (row, column), cell


def is_number(cell: str) -> bool:
    """Whether a cell is written as a number, with either decimal mark."""
    return _NUMBER.fullmatch(cell) is not None


def is_missing(cell: str) -> bool:
    """Whether a cell is empty, or stands for a missing value as NA, nan and #DIV/0! do."""
    return _MISSING.fullmatch(cell) is not None


def read_text(path: str | Path, max_bytes: int = MAX_BYTES) -> str:
    """A text file, with "\\n" ending its lines. It is UTF-8, or has a byte-order mark."""
    path = Path(path)
    try:
        if not path.is_file():
            raise SettingsError(f"{path} is not a file. Check the path.")
        if (size := path.stat().st_size) > max_bytes:
            raise SettingsError(f"{path} has {size:,} bytes, and the limit is {max_bytes:,}.")
        text, _ = webencodings.decode(path.read_bytes(), "utf-8", errors="strict")
    except OSError as problem:
        raise SettingsError(f"{path} cannot be read: {problem.strerror}.") from problem
    except UnicodeDecodeError as problem:
        raise SettingsError(f"{path} is not UTF-8 text. Save it as UTF-8 text or CSV.") from problem
    if any(control in text for control in _BINARY):
        raise SettingsError(f"{path} is binary, not text. Save it as UTF-8 text or CSV.")
    if not text or text.isspace():
        raise SettingsError(f"{path} is empty.")
    return text.replace("\r\n", "\n").replace("\r", "\n")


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
        separator = _find_separator(path, lines)
    records = _records(path, lines, separator)
    top = list(islice(records, _TOP_ROWS))
    start, header = _find_start(top, separator)
    if all(record.comment for record in top[start:]):
        raise SettingsError(f"{path} has no rows of data.")
    above = [record for record in top[:start] if record is not header]
    titles = tuple(" ".join(filter(None, record.cells)) for record in above)
    body = (record for record in chain(top[start:], records) if not record.comment)
    width = len(header.cells) if header else _commonest(len(r.cells) for r in top[start:])
    numbers, rows, used = _rectangle(path, body, width, separator)
    names = [_name(cell) for cell in header.cells] if header else [""] * width
    columns = [index for index in range(width) if index in used or names[index]]
    if len(columns) < width:
        split = (row.split(_JOIN) for row in rows)
        rows = [_JOIN.join([cells[index] for index in columns]) for cells in split]
    named = tuple(names[index] for index in columns) if header else None
    return Table(path, named, titles, len(columns), separator, columns, numbers, rows)


class _Record(NamedTuple):
    line: int
    cells: list[str]
    comment: bool


def _records(path: Path, lines: Sequence[str], separator: str) -> Iterator[_Record]:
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
        yield _JOIN  # Only a quote that was left open draws this into a cell.

    reader, line = csv.reader(prepared(), delimiter=separator, skipinitialspace=True), 1
    with suppress(csv.Error):
        for cells in reader:
            if reader.line_num > len(lines):
                break
            joined = "".join(cells)
            if any(space in joined for space in " \t\n\xa0"):
                cells = [" ".join(cell.split()) for cell in cells]
            if any(cells):
                yield _Record(line, cells, line in comments)
            line = reader.line_num + 1
    if line <= len(lines):
        raise SettingsError(
            f"{path}, row {line} has a cell that does not end. Close its quote, or check that "
            "the file is a whole table."
        )


def _find_separator(path: Path, lines: Sequence[str]) -> str:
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
    above = [line for line in lines[:_TOP_ROWS] if re.match(r"\s*[^-+\d\s#]", line)]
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


def _find_start(top: Sequence[_Record], separator: str) -> tuple[int, _Record | None]:
    """Where the data start among the top rows, and the header above them.

    The rows furthest down show which columns hold numbers. The first row with a number in each of
    those is data, and so is any row before it that is neither a title nor a header.
    """
    rows = [record.cells for record in top if not record.comment]
    rows = [cells for cells in rows if any(map(is_number, cells))]
    if not rows:
        return (1, top[0]) if top else (0, None)
    width = _commonest(len(cells) for cells in reversed(rows[-_LOW_ROWS:]))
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
    values = _floats([cell.replace(",", ".") for cell in cells], [0])
    if values is None or len(values) < 2:
        return False
    return values[0, 0] in (0, 1) and bool((np.diff(values[:, 0]) == 1).all())


def _has_a_label(cells: Sequence[str], rows: Sequence[Sequence[str]]) -> bool:
    """Whether a cell's text recurs in its column of data, as a name in a header would not."""
    pairs = (pair for row in rows if row != cells for pair in zip(cells, row, strict=False))
    return any(cell and cell == other and not is_number(cell) for cell, other in pairs)


def _rectangle(
    path: Path, body: Iterable[_Record], width: int, separator: str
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
        rows.append(_JOIN.join(cells))
    if len(rows) > 1 and count < shortest and not unused.issuperset(range(count, shortest)):
        raise SettingsError(
            f"{path} ends with {count} of {width} cells in row {lines[-1]}, so it may be cut "
            "short. Copy it again, or complete or remove that row."
        )
    return lines, rows, set(range(width)) - unused


def _floats(rows: Sequence[str], columns: Sequence[int]) -> np.ndarray | None:
    if all(rows):
        with suppress(ValueError):
            values = np.loadtxt(rows, delimiter=_JOIN, usecols=columns, comments=None, ndmin=2)
            return values if np.isfinite(values).all() else None
    return None


def _commonest(values: Iterable[int]) -> int:
    return Counter(values).most_common(1)[0][0]


def _name(cell: str) -> str:
    return " ".join(cell.split()).casefold()


def _short(text: str) -> str:
    return text if len(text) <= 80 else f"{text[:80]}…"
