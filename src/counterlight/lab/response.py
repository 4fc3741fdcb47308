"""An SLM's measured table of grey levels and phases."""

import re
from pathlib import Path
from typing import NamedTuple

import numpy as np

from counterlight.devices.liquid_crystal import Response
from counterlight.errors import SettingsError
from counterlight.lab.files import cached_by_file
from counterlight.lab.headings import (
    WAVES,
    Heading,
    read_heading,
    same_wavelength,
    unused_columns,
    wavelengths_in,
)
from counterlight.notes import note
from counterlight.tables import Table, read_table

MAX_LEVEL = 65535
LEAST_WAVES, MOST_WAVES = 0.3, 5.0

_MAX_BYTES = 10_000_000
_SHORT = 0.9
_LEAST_PITCH = 3e-6
"""In a title, a longer length is taken for the pixels' size, and not a wavelength."""

_REVERSAL = 0.05
"""Noise may take the phase backwards by this share of its range."""

_NEEDED = "What is needed is a table of each grey level and the phase that it gives"
_POWER = (
    f"{_NEEDED}, unwrapped. Derive that from a measured power first: the first order of a binary "
    "grating goes as sin²(φ/2)."
)
_VOLTAGE = f"{_NEEDED}, measured with this voltage table loaded in the SLM's driver."


_GREY_WORDS = (
    r"gr[ae]y[- ]?(scale|level|value)?s?", "levels?", "values?", "gl", "gv", "g", "x", "index",
    "input", "pixel", "slm", r"\d+[- ]?bits?", r"0 ?(-|–|\.\.|to) ?\d+", r"a\.u\.", "counts", "dn",
)  # fmt: skip
_PHASE_WORDS = (
    "phases?", "δ?[φϕ]", "phi", "retard(ance|ation)", "delay", "shift", "modulation", "response",
    "unwrapped", "values?", "slm", "y",
)  # fmt: skip


class Stated(NamedTuple):
    """What the SLM called `name` says of its table in the settings, or `None` for nothing."""

    name: str
    unit: str | None
    wavelength: float | None
    falls: bool | None


@cached_by_file
def read_response(path: Path, stated: Stated, laser: float, inverted: bool) -> Response:
    """The phase of every level that the table spans, at the `laser`'s wavelength."""
    table, name = read_table(path, _MAX_BYTES), stated.name
    columns = _columns(table)
    grey, phase = _sorted(table, columns)
    _refuse_other_quantities(path, table.heading(columns[1]), phase)
    unit, wavelength = _scale(table, columns, stated, laser)
    waves = phase * WAVES[unit] * wavelength / laser
    if stated.falls is not None and stated.falls != (waves[-1] < waves[0]):
        waves = -waves
    if not LEAST_WAVES <= np.ptp(waves) <= MOST_WAVES:
        raise SettingsError(
            f"{path}, read in {unit}, spans {np.ptp(waves):.3g} waves, and an SLM spans "
            f"{LEAST_WAVES} to {MOST_WAVES:g}. Check {name}.response_unit, and that the table is "
            "whole and holds phases."
        )
    if np.ptp(waves) < _SHORT:
        note(f"{path} spans only {np.ptp(waves):.2f} waves. Check that it is whole.")
    for text in unused_columns(table, columns):
        note(text)
    levels = np.arange(int(grey[0]), int(grey[-1]) + 1)
    return Response.measured(levels, np.interp(levels, grey, waves), inverted)


def _scale(table: Table, columns: list[int], stated: Stated, laser: float) -> tuple[str, float]:
    """The phases' unit and wavelength. The header, the titles and the settings must agree."""
    path, name, (grey, text) = table.path, stated.name, map(table.heading, columns)
    if read_heading(grey, _GREY_WORDS, str(path), "grey") != Heading():
        raise SettingsError(f"{path}: {grey!r} is no heading for grey levels. {_NEEDED}.")
    own = read_heading(text, _PHASE_WORDS, str(path), "phase (rad at 633 nm)")
    if stated.unit and own.unit and stated.unit != own.unit:
        raise SettingsError(f"{name}.response_unit = {stated.unit}, but {path} says {text!r}.")
    if stated.wavelength and not same_wavelength(
        stated.wavelength, own.wavelength or stated.wavelength
    ):
        raise SettingsError(f"{name}.response_wavelength differs from {text!r} in {path}.")
    if (unit := stated.unit or own.unit or "") not in WAVES:
        raise SettingsError(
            f"{path} does not give its phases in rad, pi, deg or waves. Set {name}.response_unit, "
            'or name the unit in its header, as in "grey, phase (rad)".'
        )
    wavelength = stated.wavelength or own.wavelength or laser
    for title in () if stated.wavelength else table.titles:
        named = (each for each in wavelengths_in(title) if each < _LEAST_PITCH)
        if not all(same_wavelength(each, wavelength) for each in named):
            raise SettingsError(
                f"{path} says {title!r} above its table. Set {name}.response_wavelength to the "
                "wavelength at which its phases were measured."
            )
    return unit, wavelength


def _columns(table: Table) -> list[int]:
    """The columns of the grey level and of the phase."""
    names = table.header or ()
    grey, phase = (
        [column for column, name in enumerate(names) if re.search(words, name)]
        for words in ("gr[ae]y|level", "phase|φ|phi|retard")
    )
    if len(grey) == len(phase) == 1 and grey != phase:
        return grey + phase
    if table.width != 2:
        raise SettingsError(
            f"{table.path} has {table.width} columns. {_NEEDED}: two columns, or a header that "
            'names one "grey" and one "phase".'
        )
    return [1, 0] if grey == [1] or phase == [0] else [0, 1]


def _sorted(table: Table, columns: list[int]) -> tuple[np.ndarray, np.ndarray]:
    grey, phase = table.numbers(columns).T
    if (wrong := np.flatnonzero((grey % 1 != 0) | (grey < 0) | (grey > MAX_LEVEL))).size:
        raise SettingsError(
            f"{table.where(int(wrong[0]), columns[0])} is no grey level. Give the whole numbers, "
            f"from 0 to {MAX_LEVEL}, that the SLM is sent."
        )
    levels, rows = np.unique(grey, return_index=True)
    if len(levels) < max(len(grey), 2):
        raise SettingsError(f"{table.path} must list at least two grey levels, and each once.")
    return levels, phase[rows]


def _refuse_other_quantities(path: Path, heading: str, values: np.ndarray) -> None:
    rising = values if values[-1] >= values[0] else -values
    reversal = (np.maximum.accumulate(rising) - rising).max()
    if re.search("power|intensity|signal|counts", heading) or reversal > _REVERSAL * np.ptp(values):
        raise SettingsError(f"{path} looks like a measured power, or a wrapped phase. {_POWER}")
    codes = not (values % 1).any() and (
        path.suffix.lower() == ".lut" or np.ptp(values) > 360 * MOST_WAVES
    )
    if re.search("volt|dac|code", heading) or (codes and not re.search("rad|deg|°", heading)):
        raise SettingsError(f"{path} holds drive-voltage codes, and not phases. {_VOLTAGE}")
