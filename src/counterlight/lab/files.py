"""What every reader of a lab's files shares."""

import logging
import re
from collections.abc import Callable
from functools import lru_cache, wraps
from math import pi
from pathlib import Path
from typing import Any, Concatenate, ParamSpec, TypeVar

from counterlight.errors import SettingsError
from counterlight.stamps import stamp

Details = ParamSpec("Details")
Contents = TypeVar("Contents")

log = logging.getLogger("counterlight")
"""Told of whatever a file holds that the simulation leaves out."""

WAVES = {"rad": 1 / (2 * pi), "pi": 0.5, "deg": 1 / 360, "waves": 1.0}
METRES = {"nm": 1e-9, "um": 1e-6, "mm": 1e-3}

_SPELLINGS = {
    "waves": r"waves?|λ|lambda|cycles?|2 ?(?:pi|π)(?: rad)?",
    "pi": r"(?:pi|π)(?: rad)?",
    "rad": r"rad|radians?",
    "deg": r"deg|degrees?|°",
    "nm": r"nm",
    "um": r"[uµμ\ufffd]m|microns?",
    "mm": r"mm",
}


def cached_by_file(
    read: Callable[Concatenate[Path, Details], Contents],
) -> Callable[Concatenate[str | Path, Details], Contents]:
    """Keep what `read` makes of a file until the file's size or time changes."""

    @lru_cache(maxsize=16)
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


def named_unit(text: str) -> tuple[str | None, float | None]:
    """The unit and the wavelength in a column's name, such as "phase (waves at 633 nm)"."""
    at = re.search(r"(?:at|@)[ _]?(\d+(?:\.\d+)?)[ _]?nm", text := text.casefold())
    text = text.replace(at[0], "") if at else text
    for unit, spelling in _SPELLINGS.items():
        if re.search(rf"(?<![^\W_])(?:{spelling})(?![^\W_])", text):
            return unit, at and float(at[1]) * 1e-9
    return None, None


def optical_path(unit: str, wavelength: float | None) -> float:
    """The metres in one unit. A unit of phase needs its wavelength."""
    return METRES[unit] if unit in METRES else WAVES[unit] * (wavelength or 0.0)
