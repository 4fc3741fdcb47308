"""The table of displayed values and camera readings, one frame to a row."""

import csv
import re
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from counterlight.cameras import cameras, peaks, sees_probe
from counterlight.errors import SettingsError
from counterlight.saving import writing
from counterlight.tables import Table, is_missing, read_table

if TYPE_CHECKING:
    import xarray as xr

    from counterlight.bench.network import Network

FORMAT_VERSION = 1
MAX_BYTES, MAX_FRAMES = 100_000_000, 20_000

_INDEXED = re.compile(r"(x|w\d+|a\d+|z\d+|delta\d+|outputs)(_\d+)+")
_PLAIN = re.compile(_INDEXED.pattern + r"(_(-|a\.u\.))?")
_ROUNDING = 1e-6
_PEAKS = 20  # A reading this many times its camera's peak was never calibrated.


class Measurements(NamedTuple):
    """Frames, along the first axis of every array. What the readings do not depend on may be 0."""

    cell_in: np.ndarray
    weights: tuple[np.ndarray, ...]
    inputs: np.ndarray
    errors: np.ndarray
    readings: np.ndarray
    channels: tuple[str, ...]
    """The column behind each reading, such as `a1_3`."""
    where: Callable[[int], str]
    """A frame's place in its source, for a message."""
    remarks: tuple[str, ...] = ()


class Columns(NamedTuple):
    """What a network's table holds.

    Attributes:
        shown: The shape of the inputs `x`, of each modulator's weights `w<n>`, and of the errors.
        read: The number of readings of each detector, by its name.
        reach: For each detector, how many of the modulators its light has met.
        peak: The largest reading that the bench is set up for.
    """

    shown: dict[str, tuple[int, ...]]
    read: dict[str, int]
    reach: dict[str, int]
    peak: float

    @classmethod
    def of(cls, network: "Network") -> "Columns":
        depth, outputs = len(network.displays), network.output.count
        weights = {f"w{n}": each.shape for n, each in enumerate(network.displays, 1)}
        shown = {"x": (network.source.count,), **weights, f"delta{depth}": (outputs,)}
        read = {each.name: each.count for each in network.detectors}
        if not network.output.on_arm:
            return cls(shown, read, dict.fromkeys(read, depth), float(outputs))
        reach = {name: depth if sees_probe(name) else n for name, n in cameras(depth).items()}
        layers = network.source.count, *(shape[0] for shape in weights.values())
        return cls(shown, read, reach, max(peaks(layers).values()))

    @property
    def names(self) -> dict[str, list[str]]:
        """The columns of each thing that is displayed, and then of each detector."""
        shapes = self.shown | {name: (count,) for name, count in self.read.items()}
        return {name: _indexed(name, shape) for name, shape in shapes.items()}

    @property
    def outline(self) -> str:
        """For a message."""
        shapes = (" × ".join(map(str, s)) for name, s in self.shown.items() if name[0] == "w")
        return f"this network, with weights of {' and '.join(shapes)},"


def _indexed(name: str, shape: tuple[int, ...]) -> list[str]:
    return ["_".join([name, *(str(n + 1) for n in index)]) for index in np.ndindex(shape)]


def camera_of(channel: str) -> str:
    return channel.partition("_")[0]


def save_measurements(result: "xr.Dataset", path: str | Path, overwrite: bool = False) -> Path:
    """Write a characterisation's frames as CSV. `w1_2_3` is row 2, column 3 of W1, from 1."""
    ranked = (name for role in ("shown", "read") for name in result.filter_by_attrs(role=role))
    names = {name: _indexed(str(name), result[name].shape[2:]) for name in ranked}
    values = np.concatenate(
        [result[name].values.reshape(*result.x.shape[:2], -1) for name in names], -1
    )
    with (
        writing(path, overwrite) as temporary,
        temporary.open("w", newline="", encoding="utf-8") as file,
    ):
        writer = csv.writer(file)
        writer.writerow(["format", "cell", *(name for group in names.values() for name in group)])
        for cell, rows in zip(result.cell.values, values, strict=True):
            writer.writerows([FORMAT_VERSION, cell, *(f"{v:.7g}" for v in row)] for row in rows)
    return Path(path)


def load_measurements(path: str | Path, layout: Columns) -> Measurements:
    """Read a table for a network. Any of its readings may be left out."""
    table, names = read_table(path, MAX_BYTES), layout.names
    places = _places(table, layout)
    read = [name for camera in layout.read for name in names[camera] if name in places]
    channels = tuple(name for name in read if not all(map(is_missing, table.texts(places[name]))))
    if not channels:
        firsts = ", ".join(names[camera][0] for camera in layout.read)
        raise SettingsError(f"{path} has no readings. Add a camera's columns, such as {firsts}.")
    watched = set(map(camera_of, channels))
    reached = max(layout.reach[camera] for camera in watched)

    def shown(name: str, needed: bool, lowest: int) -> np.ndarray:
        if not needed:
            return np.zeros((len(table), len(names[name])))
        if absent := [column for column in names[name] if column not in places]:
            raise SettingsError(
                f"{path} has no column {absent[0]}, which {layout.outline} needs. "
                "Add it, or set network.layers to the shape that was measured."
            )
        fix = f"Displayed values run from {lowest} to 1."
        return _within(table, [places[column] for column in names[name]], lowest, 1, fix)

    inputs, (_, *masks, errors) = shown("x", True, 0), layout.shown
    weights = tuple(
        shown(name, n <= reached, -1).reshape(-1, *layout.shown[name])
        for n, name in enumerate(masks, 1)
    )
    errors, most = shown(errors, any(map(sees_probe, watched)), -1), _PEAKS * layout.peak
    fix = "Give calibrated values, in which a1 reads W1·x with the cell out, and not counts."
    readings = _within(table, [places[name] for name in channels], -most, most, fix)
    cell_in, remarks = _cell_in(table)
    known = {*places.values(), table.find("cell"), table.find("format")}
    others = (column for column in range(table.width) if column not in known)
    remarks += tuple(f"{path}: {table.describe(column)} is left out." for column in others)
    return Measurements(cell_in, weights, inputs, errors, readings, channels, table.where, remarks)


def _places(table: Table, layout: Columns) -> dict[str, int]:
    """Where each known column is, in a table of this format and of this network's shape."""
    if len(table) > MAX_FRAMES:
        raise SettingsError(
            f"{table.path} has {len(table):,} rows, and the limit is {MAX_FRAMES:,}. Keep fewer."
        )
    if (version := table.find("format")) is not None:
        fix = f"This release reads format {FORMAT_VERSION}."
        _within(table, [version], FORMAT_VERSION, FORMAT_VERSION, fix)
    known, places = {name for group in layout.names.values() for name in group}, {}
    header = list(table.header or [])
    for place, name in enumerate(text.replace(" ", "_") for text in header):
        if name in known and places.setdefault(name, place) != place:
            table.find(header[place], header[places[name]])  # Refuses two names for one thing.
        if _INDEXED.match(name) and not _PLAIN.fullmatch(table.heading(place).replace(" ", "_")):
            raise SettingsError(
                f"{table.path}: {table.heading(place)!r} is not understood. Values are calibrated "
                "and have no unit, so give a column its name alone, such as a1_1."
            )
        if name not in known and _INDEXED.fullmatch(name):
            raise SettingsError(
                f"{table.path} has a column {name}, which {layout.outline} has "
                "not. Count from 1, and set network.layers to the shape that was measured."
            )
    if not places:
        raise SettingsError(
            f"{table.path} is no table of measurements: it needs a header with x_1, w1_1_1, a1_1 "
            "and so on. `counterlight characterize` writes an example."
        )
    return places


def _within(table: Table, places: list[int], low: float, high: float, fix: str) -> np.ndarray:
    values = table.numbers(places)
    if len(outside := np.argwhere((values < low - _ROUNDING) | (values > high + _ROUNDING))):
        row, column = outside[0].tolist()
        raise SettingsError(
            f"{table.where(row, places[column])} holds {values[row, column]:g}. {fix}"
        )
    return values.clip(low, high)


def _cell_in(table: Table) -> tuple[np.ndarray, tuple[str, ...]]:
    if (place := table.find("cell")) is None:
        remark = "The table has no column named cell, so the cell is taken to be in throughout."
        return np.ones(len(table), bool), (remark,)
    states = [text.casefold() for text in table.texts(place)]
    for row, state in enumerate(states):
        if state not in ("in", "out"):
            raise SettingsError(f"{table.where(row, place)} holds {state!r}. Write in or out.")
    return np.array(states) == "in", ()
