"""The table of displayed values and camera readings, one frame to a row."""

import csv
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from counterlight.bench.layout import cameras
from counterlight.results import settings_of, writing

if TYPE_CHECKING:
    import xarray as xr

FORMAT_VERSION = 1


def columns(depth: int) -> list[str]:
    """What is displayed, and then what is read, on a bench of `depth` weight layers."""
    return ["x", *(f"w{n + 1}" for n in range(depth)), f"delta{depth}", *cameras(depth)]


def save_measurements(result: "xr.Dataset", path: str | Path, overwrite: bool = False) -> Path:
    """Write a characterisation's frames as CSV. `w1_2_3` is row 2, column 3 of W1, from 1."""
    names = columns(len(settings_of(result).network.layers) - 1)
    header = [
        "_".join([name, *(str(place + 1) for place in index)])
        for name in names
        for index in np.ndindex(result[name].shape[2:])
    ]
    values = np.concatenate(
        [result[name].values.reshape(*result.x.shape[:2], -1) for name in names], -1
    )
    with (
        writing(path, overwrite) as temporary,
        temporary.open("w", newline="", encoding="utf-8") as file,
    ):
        writer = csv.writer(file)
        writer.writerow(["format", "cell", *header])
        for cell, rows in zip(result.cell.values, values, strict=True):
            writer.writerows([FORMAT_VERSION, cell, *(f"{v:.7g}" for v in row)] for row in rows)
    return Path(path)
