"""The table of displayed values and camera readings, one frame to a row."""

import csv
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from counterlight.results import writing

if TYPE_CHECKING:
    import xarray as xr

FORMAT_VERSION = 1
COLUMNS = ("x", "w1", "w2", "delta2", "a1", "z2", "delta1")


def save_measurements(result: "xr.Dataset", path: str | Path, overwrite: bool = False) -> Path:
    """Write a characterisation's frames as CSV. `w1_2_3` is row 2, column 3 of W1, from 1."""
    header = [
        "_".join([name, *(str(place + 1) for place in index)])
        for name in COLUMNS
        for index in np.ndindex(result[name].shape[2:])
    ]
    values = np.concatenate(
        [result[name].values.reshape(*result.x.shape[:2], -1) for name in COLUMNS], -1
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
