"""The sections of a Thorlabs wavefront sensor's CSV export."""

import re
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from counterlight.errors import SettingsError
from counterlight.lab.headings import METRES, Heading, read_heading
from counterlight.optics.grid import Axis, Grid

_MICROMETRE = METRES["um"]


class SensorExport:
    """Each section's rows of cells, in lower case, by the name between its asterisks."""

    def __init__(self, path: Path, text: str) -> None:
        self.path = path
        _, *parts = re.split(r"\*\*\* ([a-z ]+) \*\*\*", text.casefold().replace('"', ""))
        self.sections = {
            name: [cells for line in body.split("\n") if any(cells := _cells(line))]
            for name, body in zip(parts[::2], parts[1::2], strict=True)
        }

    @staticmethod
    def wrote(text: str) -> bool:
        return bool(re.search(r"\*\*\* (zernike fit|wavefront) \*\*\*", text, re.IGNORECASE))

    def zernikes(self) -> Iterator[tuple[tuple[int, int], float]]:
        """Each (n, m) with its RMS in metres, from rows of index, n, m and value.

        The index is not trusted.
        """
        rows, orders = self._section("zernike fit"), []
        words = " ".join(" ".join(row) for row in rows if not row[0].isdigit())
        if re.search(r"\b(waves?|nm|rad)\b", words):
            raise SettingsError(f"{self.path} is not in µm. Save it from the sensor in µm.")
        for row in (row for row in rows if row[0].isdigit()):
            values = self._numbers(row)
            if len(values) != 4 or not np.isfinite(values).all() or (values[:3] % 1).any():
                raise self._cut_short(f"{', '.join(row)[:60]!r} is not an index, n, m and a value")
            orders.append(int(values[1]))
            yield (orders[-1], int(values[2])), float(values[3]) * self._unit("zernike fit")
        if not orders or orders.count(max(orders)) != max(orders) + 1:
            raise self._cut_short("its last Zernike order is not whole")

    def wavefront(self) -> tuple[np.ndarray, Grid]:
        """The wavefront in metres, with NaN where no spot was seen, and its grid on the sensor.

        Positions are from the pupil's centre. The file labels its rows with a y that runs upwards,
        but its pupil and Zernike terms fit the grid only with y running down the rows, as here.
        """
        rows = self._section("wavefront")
        top = next((n for n, row in enumerate(rows) if row[0].startswith("y / x")), None)
        if top is None or rows[top][0] != "y / x [mm]":
            raise self._cut_short("its wavefront has no row that starts with y / x [mm]")
        if (kind := self._entry("wavefront", "type")) not in ("measured", "reconstructed"):
            raise SettingsError(
                f"{self.path} holds the {kind} wavefront. Save the measured or reconstructed one."
            )
        x, lines = self._numbers(rows[top][1:]), [self._numbers(row) for row in rows[top + 1 :]]
        spots = [self._numbers([self._entry("wavefront", f"spots {axis}")])[0] for axis in "yx"]
        if [len(lines), len(x)] != spots or any(len(line) != len(x) + 1 for line in lines):
            raise self._cut_short(f"its wavefront does not have {spots[0]:g} × {spots[1]:g} spots")
        table = np.array(lines)
        order = np.ix_(np.argsort(-table[:, 0]), np.argsort(x))
        grid = Grid(self._axis("y", -table[:, 0]), self._axis("x", x))
        return table[:, 1:][order] * self._unit("wavefront"), grid

    def _axis(self, name: str, millimetres: np.ndarray) -> Axis:
        steps = np.diff(millimetres)
        if len(steps) < 3 or not np.abs(steps - steps.mean()).max() < 0.02 * abs(steps.mean()):
            raise self._cut_short(f"its spots are not evenly spaced along {name}")
        pupil = self._numbers([self._entry("pupil", f"pupil center {name} [mm]")])[0]
        pitch, centre = abs(float(steps.mean())), float(millimetres.mean() - pupil)
        return Axis(len(millimetres), pitch * METRES["mm"], centre * METRES["mm"])

    def _unit(self, section: str) -> float:
        stated = next((row[-1] for row in self.sections[section] if row[0] == "unit"), "um")
        if read_heading(stated, (), str(self.path), "µm") != Heading("um"):
            raise SettingsError(f"{self.path} is not in µm. Save it from the sensor in µm.")
        return _MICROMETRE

    def _section(self, name: str) -> list[list[str]]:
        if name not in self.sections:
            raise self._cut_short(f"it has no section *** {name.upper()} ***")
        return self.sections[name]

    def _entry(self, section: str, name: str) -> str:
        found = (row[1] for row in self._section(section) if row[0] == name and len(row) > 1)
        if (entry := next(found, None)) is None:
            raise self._cut_short(f"its section *** {section.upper()} *** lacks {name!r}")
        return entry

    def _numbers(self, cells: list[str]) -> np.ndarray:
        try:
            return np.array([cell.replace(",", ".").replace("−", "-") for cell in cells], float)
        except ValueError:
            raise self._cut_short(f"{', '.join(cells)[:60]!r} is not all numbers") from None

    def _cut_short(self, sign: str) -> SettingsError:
        return cut_short(self.path, sign)


def cut_short(path: Path, sign: str) -> SettingsError:
    return SettingsError(f"{path} is cut short or was edited: {sign}. Save it again.")


def _cells(line: str) -> list[str]:
    """Where the decimal mark is a comma, the sensor's software parts cells by something else."""
    line = line.strip(" \t,;")
    separator = next((mark for mark in ";\t" if mark in line), ",")
    return [" ".join(cell.split()) for cell in line.split(separator)]
