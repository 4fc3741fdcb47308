"""Zernike coefficients from Zemax, from a Thorlabs wavefront sensor, or from a table."""

import re
from collections.abc import Iterable, Iterator
from math import hypot, sqrt
from pathlib import Path

import webencodings

from counterlight.errors import SettingsError
from counterlight.lab.files import METRES, cached_by_file, named_unit, optical_path
from counterlight.tables import Table, read_table
from counterlight.zernike import zernike_mode

Mode = tuple[int, int]
Terms = Iterator[tuple[Mode | str, float]]

MAX_BYTES = 10_000_000
MOST_PATH = 100e-6

_NUMBER = r"[-+]?\d+(?:[.,]\d+)?(?:[eE][-+]?\d+)?"
_ZEMAX = re.compile(r"Zernike (\w+) (?:Coefficient|polynomials)", re.IGNORECASE)
_THORLABS = re.compile(r"\*\*\* ZERNIKE FIT \*\*\*", re.IGNORECASE)


@cached_by_file
def read_zernikes(path: Path) -> dict[Mode, float]:
    """Each mode's RMS over the pupil, in metres, with the sign that the file gives it."""
    if (size := path.stat().st_size) > MAX_BYTES:
        raise SettingsError(f"{path} has {size:,} bytes, and the limit is {MAX_BYTES:,}.")
    # Both programs may write µ in a Windows code page, and nothing else of theirs needs it.
    text = "\n".join(webencodings.decode(path.read_bytes(), "utf-8", "replace")[0].splitlines())
    if found := _THORLABS.search(text):
        terms = _thorlabs(path, text[found.end() :].partition("***")[0])
    elif (found := _ZEMAX.search(text)) and re.search(r"^Wavelength\s*:", text, re.MULTILINE):
        terms = _zemax(path, text, found[1].lower())
    else:
        terms = _tabulated(read_table(path))
    return _by_mode(path, terms)


def _by_mode(path: Path, terms: Iterable[tuple[Mode | str, float]]) -> dict[Mode, float]:
    modes: dict[Mode, float] = {}
    for name, size in terms:
        if (mode := _mode(path, name)) in modes:
            raise SettingsError(f"{path} lists (n, m) = {mode} twice. Keep one.")
        if not abs(size) <= MOST_PATH:
            raise SettingsError(
                f"{path} gives (n, m) = {mode} {size * 1e6:.4g} µm. Check its unit."
            )
        modes[mode] = size
    return modes


def _mode(path: Path, name: Mode | str) -> Mode:
    try:
        return zernike_mode(name)
    except SettingsError as problem:
        raise SettingsError(f"{path}: {problem}") from None


def _float(text: str) -> float:
    return float(text.replace(",", "."))


def _cut_short(path: Path, sign: str) -> SettingsError:
    return SettingsError(f"{path} is cut short or was edited: {sign}. Save it again.")


def _zemax(path: Path, text: str, kind: str) -> Terms:
    if kind not in ("standard", "fringe"):
        raise SettingsError(f"{path} lists {kind} polynomials. Save the Standard coefficients.")
    light = re.search(rf"^Wavelength\s*:\s*({_NUMBER})\s*(\S+)", text, re.MULTILINE)
    if not light or (unit := named_unit(light[2])[0]) not in METRES:
        raise _cut_short(path, "its wavelength has no unit")
    rows = re.findall(r"^[ \t]*Z[ \t]*(\d+)(.*)", text, re.MULTILINE)
    found = [re.match(rf"\s+({_NUMBER})\s*:", rest) for _, rest in rows]
    waves = [_float(each[1]) for each in found if each]
    if not waves or [int(index) for index, _ in rows] != list(range(1, len(waves) + 1)):
        raise _cut_short(path, "its terms do not run whole from Z 1")
    total = re.search(rf"fitted coefficients:\s*RMS \(to chief\)\s*:\s*({_NUMBER})", text)
    if kind == "standard" and total and abs(_float(total[1]) - hypot(*waves[1:])) > 1e-6:
        raise _cut_short(path, f"its terms do not add up to its RMS of {total[1]} waves")
    for index, size in enumerate(waves, 1):
        n, m = _mode(path, f"{'noll' if kind == 'standard' else 'fringe'}_{index}")
        # Fringe terms are 1 at the rim, where standard ones have unit RMS.
        rms = 1.0 if kind == "standard" else 1 / sqrt((n + 1) * (2 if m else 1))
        yield (n, m), size * rms * _float(light[1]) * METRES[unit]


def _thorlabs(path: Path, section: str) -> Terms:
    """Rows of index, n, m and µm. The index is not trusted."""
    lines = [line.replace('"', "").strip(" \t,;") for line in section.split("\n")]
    rows = [line for line in lines if line[:1].isdigit()]
    heading = " ".join(line for line in lines if not line[:1].isdigit())
    if named_unit(heading)[0] not in (None, "um"):
        raise SettingsError(f"{path} is not in µm. Save it from the sensor's software in µm.")
    orders = []
    for row in rows:
        mark = next((mark for mark in ";\t" if mark in row), ",")
        cells = rf"\s*{mark}\s*".join([r"\d+", r"(\d+)", r"([-+]?\d+)", f"({_NUMBER})"])
        if not (found := re.fullmatch(cells, row)):
            raise _cut_short(path, f"{row[:60]!r} is not an index, n, m and a value")
        orders.append(int(found[1]))
        yield (orders[-1], int(found[2])), _float(found[3]) * METRES["um"]
    if not orders or orders.count(max(orders)) != max(orders) + 1:
        raise _cut_short(path, "its last Zernike order is not whole")


def _tabulated(table: Table) -> Terms:
    orders = [table.find("n", "order"), table.find("m", "frequency")]
    scheme = next((name for name in ("noll", "ansi") if table.find(name) is not None), None)
    names = table.header or ()
    values = [j for j, name in enumerate(names) if re.match("value|coef|rms|amplitude", name)]
    if (None in orders and not scheme) or len(values) != 1:
        raise SettingsError(
            f"{table.path} is not a whole listing from Zemax or Thorlabs, so it needs a header "
            'such as "n, m, value (nm)". An index scheme is never guessed: a column named "noll" '
            'or "ansi" may stand for n and m.'
        )
    indices = table.numbers([table.column(scheme or "")] if None in orders else orders)  # type: ignore[arg-type]
    units = table.find("unit", "units")
    for row, size in enumerate(table.numbers(values)[:, 0]):
        unit, wavelength = named_unit(names[values[0]] if units is None else table.row(row)[units])
        if not unit or not (scale := optical_path(unit, wavelength)):
            raise SettingsError(
                f"{table.where(row, values[0])} needs a unit, and a phase needs its wavelength. "
                'Name the column as in "value (nm)" or "value (waves at 633 nm)".'
            )
        if (indices[row] % 1).any():
            raise SettingsError(f"{table.where(row)} must name its mode by whole numbers.")
        first, last = int(indices[row, 0]), int(indices[row, -1])
        yield f"{scheme}_{first}" if None in orders else (first, last), float(size) * scale
