"""An SLM's measured table of grey levels and phases."""

import re
from pathlib import Path

import numpy as np

from counterlight.devices.liquid_crystal import Response
from counterlight.errors import SettingsError
from counterlight.lab.files import WAVES, cached_by_file, log, named_unit
from counterlight.tables import Table, read_table

MAX_LEVEL = 65535
LEAST_WAVES, MOST_WAVES = 0.3, 5.0

_MAX_BYTES = 10_000_000
_SHORT = 0.9
_REVERSAL = 0.05
"""Noise may take the phase backwards by this share of its range."""

_NEEDED = "What is needed is a table of each grey level and the phase that it gives"
_POWER = (
    f"{_NEEDED}, unwrapped. Derive that from a measured power first: the first order of a binary "
    "grating goes as sin²(φ/2)."
)
_VOLTAGE = f"{_NEEDED}, measured with this voltage table loaded in the SLM's driver."


@cached_by_file
def read_response(
    path: Path, name: str, unit: str | None, measured_at: float | None, laser: float, inverted: bool
) -> Response:
    """The phase of every level that the table spans, at the `laser`'s wavelength.

    `name` is the SLM's section of the settings, and `unit` and `measured_at` are its settings.
    """
    table = read_table(path, _MAX_BYTES)
    columns = _columns(table)
    heading = table.header[columns[1]] if table.header else ""
    grey, phase = _sorted(table, columns)
    _refuse_other_quantities(path, heading, phase)
    own_unit, own_wavelength = named_unit(heading)
    if unit and own_unit and unit != own_unit:
        raise SettingsError(f"{name}.response_unit = {unit}, but {path} says {heading!r}.")
    if measured_at and own_wavelength and not np.isclose(measured_at / own_wavelength, 1):
        raise SettingsError(f"{name}.response_wavelength differs from {heading!r} in {path}.")
    if (unit := unit or own_unit or "") not in WAVES:
        raise SettingsError(
            f"{path} does not give its phases in {', '.join(WAVES)}. Set {name}.response_unit, "
            'or name the unit in its header, as in "grey, phase (rad)".'
        )
    waves = phase * WAVES[unit] * (measured_at or own_wavelength or laser) / laser
    if not LEAST_WAVES <= np.ptp(waves) <= MOST_WAVES:
        raise SettingsError(
            f"{path}, read in {unit}, spans {np.ptp(waves):.3g} waves, and an SLM spans "
            f"{LEAST_WAVES} to {MOST_WAVES:g}. Check {name}.response_unit, and that the table is "
            "whole and holds phases."
        )
    if np.ptp(waves) < _SHORT:
        log.warning(f"{path} spans only {np.ptp(waves):.2f} waves. Check that it is whole.")
    levels = np.arange(int(grey[0]), int(grey[-1]) + 1)
    return Response.measured(levels, np.interp(levels, grey, waves), inverted)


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
            f"{table.where(wrong[0], columns[0])} is no grey level. Give the whole numbers, from "
            f"0 to {MAX_LEVEL}, that the SLM is sent."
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
    if re.search("volt|dac|code", heading) or (codes and not named_unit(heading)[0]):
        raise SettingsError(f"{path} holds drive-voltage codes, and not phases. {_VOLTAGE}")
