"""What every reader of a lab's files shares."""

from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import Any, Concatenate

from counterlight.errors import SettingsError
from counterlight.notes import remembered
from counterlight.stamps import stamp
from counterlight.tables import read_text

MAX_EXPORT_BYTES = 10_000_000


def cached_by_file[**Details, Contents](
    read: Callable[Concatenate[Path, Details], Contents],
) -> Callable[Concatenate[str | Path, Details], Contents]:
    """Keep what `read` makes of a file until the file's size or time changes."""

    @remembered
    def kept(when: tuple[int, int], *arguments: Any, **options: Any) -> Contents:
        return read(*arguments, **options)

    @wraps(read)
    def reader(file: str | Path, /, *details: Details.args, **options: Details.kwargs) -> Contents:
        if not (path := Path(file)).is_file():
            raise SettingsError(f"{path} is not a file. Check the path.")
        if not path.stat().st_size:
            raise SettingsError(f"{path} is empty.")
        return kept(stamp(path), path, *details, **options)

    return reader


def read_export(path: Path) -> str:
    """The text that an instrument or a design program saved.

    They may write µ in a Windows code page, and nothing else of theirs needs it.
    """
    return read_text(path, MAX_EXPORT_BYTES, errors="replace")
