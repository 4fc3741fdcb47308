"""Tells whether a file is still the same: quickly for caches, and surely for results."""

import hashlib
from functools import cache
from pathlib import Path


def stamp(path: Path) -> tuple[int, int]:
    """A file's size and time."""
    status = path.stat()
    return status.st_size, status.st_mtime_ns


def sha256(path: Path) -> str:
    return _digest(path, stamp(path))


@cache
def _digest(path: Path, stamp: tuple[int, int]) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
