"""What one cell of a table holds."""

import re
from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

import numpy as np

# A row is kept as one string, as a string for each cell takes twenty times the memory.
JOIN = "\x01"
_NUMBER = re.compile(r"[-+−]?(?:\d[\d.,]*|[.,]\d+)(?:[eE][-+−]?\d+)?", re.ASCII)
_MISSING = re.compile(r"|[-?]|n/?a|null|[-+]?(?:nan|inf)|#n/a|#[a-z/0]+[!?]", re.IGNORECASE)


class Record(NamedTuple):
    line: int
    cells: list[str]
    comment: bool


def is_number(cell: str) -> bool:
    """Whether a cell is written as a number, with either decimal mark."""
    return _NUMBER.fullmatch(cell) is not None


def is_missing(cell: str) -> bool:
    """Whether a cell is empty, or stands for a missing value as NA, nan and #DIV/0! do."""
    return _MISSING.fullmatch(cell) is not None


def as_floats(rows: Sequence[str], columns: Sequence[int]) -> np.ndarray | None:
    if all(rows):
        with suppress(ValueError):
            values = np.loadtxt(rows, delimiter=JOIN, usecols=columns, comments=None, ndmin=2)
            return values if np.isfinite(values).all() else None
    return None


def as_name(cell: str) -> str:
    return " ".join(cell.split()).casefold()


def shortened(text: str) -> str:
    return text if len(text) <= 80 else f"{text[:80]}…"
