"""Zernike coefficients from Zemax, from a Thorlabs wavefront sensor, or from a table."""

import re
from collections.abc import Iterable, Iterator
from math import hypot, sqrt
from pathlib import Path

from counterlight.errors import SettingsError
from counterlight.lab.files import cached_by_file, read_export
from counterlight.lab.headings import METRES, read_heading, unused_columns
from counterlight.lab.thorlabs import SensorExport, cut_short
from counterlight.notes import note
from counterlight.tables import Table, read_table
from counterlight.zernike import zernike_mode

Mode = tuple[int, int]
Terms = Iterator[tuple[Mode | str, float]]

MOST_PATH = 100e-6

_NUMBER = r"[-+]?\d+(?:[.,]\d+)?(?:[eE][-+]?\d+)?"
_ZEMAX = re.compile(r"Zernike (\w+) (?:Coefficient|polynomials)", re.IGNORECASE)
_VALUE_WORDS = "values?", r"coef\w*", "rms", "amplitude", "zernike", "opd", "wavefront", "error"
_NOT_RMS = re.compile(
    r"\b(p[-.]?(to-)?v|ptv|peak\w*|un-?normali[sz]ed|not normali[sz]ed|fringe|wyant|surface)\b",
    re.I,
)
_EXAMPLE = "value (waves at 633 nm)"


@cached_by_file
def read_zernikes(path: Path) -> dict[Mode, float]:
    """Each mode's RMS over the pupil, in metres, with the sign that the file gives it."""
    if SensorExport.wrote(text := read_export(path)):
        terms = SensorExport(path, text).zernikes()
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


def _zemax(path: Path, text: str, kind: str) -> Terms:
    if kind not in ("standard", "fringe"):
        raise SettingsError(f"{path} lists {kind} polynomials. Save the Standard coefficients.")
    light = re.search(rf"^Wavelength\s*:\s*({_NUMBER})\s*(\S+)", text, re.MULTILINE)
    unit = light and read_heading(light[2], (), str(path), "µm").unit
    if not light or unit not in METRES:
        raise cut_short(path, "its wavelength has no unit")
    rows = re.findall(r"^[ \t]*Z[ \t]*(\d+)(.*)", text, re.MULTILINE)
    found = [re.match(rf"\s+({_NUMBER})\s*:", rest) for _, rest in rows]
    waves = [_float(each[1]) for each in found if each]
    if not waves or [int(index) for index, _ in rows] != list(range(1, len(waves) + 1)):
        raise cut_short(path, "its terms do not run whole from Z 1")
    total = re.search(rf"fitted coefficients:\s*RMS \(to chief\)\s*:\s*({_NUMBER})", text)
    if kind == "standard" and total and abs(_float(total[1]) - hypot(*waves[1:])) > 1e-6:
        raise cut_short(path, f"its terms do not add up to its RMS of {total[1]} waves")
    for index, size in enumerate(waves, 1):
        n, m = _mode(path, f"{'noll' if kind == 'standard' else 'fringe'}_{index}")
        # Fringe terms are 1 at the rim, where standard ones have unit RMS.
        rms = 1.0 if kind == "standard" else 1 / sqrt((n + 1) * (2 if m else 1))
        yield (n, m), size * rms * _float(light[1]) * METRES[unit]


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
    by_index = None in orders
    modes = [table.column(scheme or "")] if by_index else [j for j in orders if j is not None]
    units = table.find("unit", "units")
    for text in (
        *table.titles,
        table.heading(values[0]),
        *(() if units is None else table.texts(units)),
    ):
        _require_rms(table.path, text)
    for text in unused_columns(table, [*modes, *values, units]):
        note(text)
    sizes = table.numbers(values)[:, 0]
    for row, (indices, size) in enumerate(zip(table.numbers(modes), sizes, strict=True)):
        text = f"{table.heading(values[0])} {'' if units is None else table.row(row)[units]}"
        if not (scale := read_heading(text, _VALUE_WORDS, str(table.path), _EXAMPLE).optical_path):
            raise SettingsError(
                f"{table.where(row, values[0])} needs a unit, and a phase needs its wavelength. "
                f'Name the column as in "value (nm)" or "{_EXAMPLE}".'
            )
        if (indices % 1).any():
            raise SettingsError(f"{table.where(row)} must name its mode by whole numbers.")
        first, last = int(indices[0]), int(indices[-1])
        yield f"{scheme}_{first}" if by_index else (first, last), float(size) * scale


def _require_rms(path: Path, text: str) -> None:
    """Programs differ in what they mean by these words, by factors of two, so none is guessed."""
    if found := _NOT_RMS.search(text.replace("_", " ")):
        raise SettingsError(
            f"{path} says {text!r}, but Zernike values must be the RMS of the optical path, and "
            f"not {found[0].upper() if len(found[0]) < 4 else found[0]!r} values. Convert them: a "
            "term that is 1 at the rim has an RMS of 1/√(n + 1) if m = 0, and 1/√(2n + 2) if not."
        )
