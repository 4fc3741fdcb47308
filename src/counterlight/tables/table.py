"""A rectangle of cells, and its numbers whichever marks they are written with."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

import numpy as np

from counterlight.errors import SettingsError
from counterlight.tables.cells import JOIN, as_floats, as_name, is_number, shortened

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
    units: tuple[str, ...] | None
    """The row of units under the header, if there is one."""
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
        wanted = {as_name(name) for name in names}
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
            has = f"Its header is: {shortened(', '.join(self.header))}" if self.header else ""
            raise SettingsError(
                f"{self.path} has no column named {' or '.join(map(repr, names))}. "
                f"{has or 'Add a header row'}."
            )
        return found

    def unit(self, column: int) -> str:
        return self.units[column] if self.units else ""

    def heading(self, column: int) -> str:
        """All that stands over a column: its name, and any unit under that."""
        return f"{self.header[column] if self.header else ''} {self.unit(column)}".strip()

    def row(self, row: int) -> list[str]:
        """One row's cells, without their quotes and outer spaces."""
        return self._rows[row].split(JOIN)

    def texts(self, column: int) -> list[str]:
        """One column's cells, which may be empty."""
        column = range(self.width)[column]
        return [row.split(JOIN, column + 1)[column] for row in self._rows]

    def numbers(self, columns: Iterable[int] | None = None) -> np.ndarray:
        """Finite floats, of shape (rows, columns). The first cell that is not one is named."""
        chosen = list(range(self.width) if columns is None else columns)
        marks = self._marks
        rows = [row.translate(marks) for row in self._rows] if marks else self._rows
        blocks = []
        for start in range(0, len(rows), 256):
            block = rows[start : start + 256]
            if (values := as_floats(block, chosen)) is None:
                row = next(i for i, text in enumerate(block) if as_floats([text], chosen) is None)
                cells = block[row].split(JOIN)
                column = next(j for j in chosen if as_floats([cells[j]], [0]) is None)
                cell = self.row(start + row)[column]
                fault = f"holds {shortened(cell)!r}, which is not a number" if cell else "is empty"
                raise SettingsError(
                    f"{self.where(start + row, column)} {fault}. Enter one, or remove the row."
                )
            blocks.append(values)
        return np.concatenate(blocks)

    def with_first_row_as_header(self) -> "Table":
        """For a header that looks like data, as `400,410,420` does."""
        header = tuple(map(as_name, self.row(0)))
        return replace(self, header=header, _lines=self._lines[1:], _rows=self._rows[1:])

    def number(self, column: int) -> int:
        """A column's place in the file, from 1."""
        return self._columns[column] + 1

    def describe(self, column: int) -> str:
        """A column, for a message: "column 3 (phase)"."""
        name = f" ({shortened(self.header[column])})" if self.header and self.header[column] else ""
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
                for column, cell in enumerate(text.split(JOIN)):
                    if any(mark in cell for mark in unsettled) and is_number(cell):
                        yield (row, column), cell
