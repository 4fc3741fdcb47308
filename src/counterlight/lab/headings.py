"""What a column's heading says of its values. All of it is understood, or it is refused."""

import re
from collections.abc import Collection
from math import isclose, pi
from typing import NamedTuple
from unicodedata import normalize

from counterlight.errors import SettingsError
from counterlight.tables import Table

WAVES = {"rad": 1 / (2 * pi), "mrad": 1e-3 / (2 * pi), "pi": 0.5, "deg": 1 / 360, "waves": 1.0}
METRES = {"nm": 1e-9, "um": 1e-6, "mm": 1e-3}

_SPELLINGS = {
    "waves": r"waves?|wavelengths|λ|lambdas?|cycles?|2 ?\*? ?(?:pi|π)(?: ?\*? ?rad(?:ians?)?)?",
    "pi": r"(?:pi|π)(?: ?\*? ?rad(?:ians?)?)?",
    "rad": r"rads?|radians?",
    "mrad": r"mrad|milliradians?",
    "deg": r"degs?|degrees?|°",
    "nm": r"nm|nanomet(?:re|er)s?",
    "um": r"[uµμ\ufffd]m|microns?|micromet(?:re|er)s?",
    "mm": r"mm",
}
_LENGTH = re.compile(
    r"(?<![\d.,])(\d+(?:[.,]\d+)?) ?("
    + "|".join(_SPELLINGS[unit] for unit in ("nm", "um"))
    + r")\b"
)
_BEFORE_A_WAVELENGTH = r"(?:\b(?:at|for)\b|@)? ?(?:(?:λ|\blambda|\bwavelength|\bwl) ?[=:]? ?)?"
_FILLERS = ("in", "of", "unit", "units", "measured", "mean", "average")
_LIGHT = 200e-9, 12e-6
_SAME_LINE = 1e-3
"""632.8 nm is often written as 633 nm."""


class Heading(NamedTuple):
    """`unit` is a key of `WAVES` or `METRES`, and `wavelength` is in metres."""

    unit: str | None = None
    wavelength: float | None = None

    @property
    def optical_path(self) -> float | None:
        """The metres in one unit. A unit of phase needs its wavelength."""
        if self.unit in WAVES and self.wavelength:
            return WAVES[self.unit] * self.wavelength
        return METRES.get(self.unit or "")


def read_heading(text: str, words: Collection[str], where: str, example: str) -> Heading:
    """Read a heading such as "phase (waves at 633 nm)".

    Args:
        words: Patterns for all that it may say besides a unit and a wavelength.
        where, example: Its place and a heading that would do, for a message.
    """

    def refuse(fault: str) -> SettingsError:
        return SettingsError(f'{where}: in {text.strip()!r}, {fault}. Write it as in "{example}".')

    rest = " ".join(normalize("NFKC", text).casefold().replace("_", " ").split())
    lengths = wavelengths_in(rest)
    if not all(same_wavelength(each, lengths[0]) for each in lengths):
        raise refuse("there is more than one wavelength")
    if len(lengths) < len(_LENGTH.findall(rest)):
        raise refuse("the length is not a wavelength of light")
    rest, units = re.sub(_BEFORE_A_WAVELENGTH + _LENGTH.pattern, " ", rest), []
    for unit, spelling in _SPELLINGS.items():
        rest, count = re.subn(rf"(?<!\w)(?:{spelling})(?!\w)", " ", rest)
        units += [unit] * bool(count)
    if len(units) > 1:
        raise refuse(f"the unit is both {units[0]} and {units[1]}")
    rest = re.sub(rf"(?<!\w)(?:{'|'.join([*words, *_FILLERS])})(?!\w)", " ", rest)
    # A dash before a word may be a minus sign, and one by itself means that there is no unit.
    if unknown := re.sub(r"[()\[\]{},;:/]|(?<=.)-(?= |$|[)\]])", " ", rest).split():
        raise refuse(f"{' '.join(unknown)!r} is not understood")
    return Heading(next(iter(units), None), next(iter(lengths), None))


def wavelengths_in(text: str) -> list[float]:
    """Each length in a text that could be a wavelength of light, in metres."""
    found = _LENGTH.findall(text.casefold().replace("_", " "))
    lengths = (float(n.replace(",", ".")) * (1e-9 if unit[0] == "n" else 1e-6) for n, unit in found)
    return [each for each in lengths if _LIGHT[0] <= each <= _LIGHT[1]]


def same_wavelength(first: float, second: float) -> bool:
    return isclose(first, second, rel_tol=_SAME_LINE)


def unused_columns(table: Table, used: Collection[int | None]) -> list[str]:
    """A note on the other columns. One that seems to qualify the values is refused."""
    others = [column for column in range(table.width) if column not in used]
    for column in others:
        name = table.header[column] if table.header else ""
        if re.match(r"(wavelength|lambda|λ|wl|units?|scale|sign|norm\w*|type)\b", name):
            raise SettingsError(
                f"{table.path}: {table.describe(column)} is not understood, and may change what "
                "the values mean. Say that in their own heading, and remove the column."
            )
    return [f"{table.path}: {table.describe(column)} is left out." for column in others]
