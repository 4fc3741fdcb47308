"""Whole frames for the devices, and the files that their drivers read."""

from pathlib import Path

import numpy as np
from PIL import Image

from counterlight.devices.dmd import Micromirrors
from counterlight.devices.liquid_crystal import LiquidCrystal
from counterlight.devices.slm import GratingModulator
from counterlight.lab.images import SANTEC_CORNER
from counterlight.lab.placement import Area, mirror_areas
from counterlight.settings.model import Settings

SANTEC_LEVELS = 1024


def top_level(panel: LiquidCrystal) -> int:
    return int(panel.response.levels.max()) if panel.response else (panel.grey_levels or 0) - 1


def slm_frame(
    panel: LiquidCrystal, phases: np.ndarray, area: Area, correction: np.ndarray
) -> np.ndarray:
    """The grey levels for `phases` in an `area`, on top of a `correction` of the whole panel."""
    wanted = correction.copy()
    rows, columns = np.arange(area.height) + area.top, np.arange(area.width) + area.left
    down, along = (rows >= 0) & (rows < len(wanted)), (columns >= 0) & (columns < wanted.shape[1])
    wanted[np.ix_(rows[down], columns[along])] += phases[np.ix_(down, along)]
    return panel.levels(wanted).astype(np.min_scalar_type(top_level(panel)))


def dmd_frame(settings: Settings, inputs: np.ndarray) -> np.ndarray:
    """The mirrors that are on. The relay inverts, so the first input is on the right."""
    dmd, area = settings.dmd, mirror_areas(settings)[0]
    frame = np.zeros((dmd.rows, dmd.columns), bool)
    stripes = Micromirrors(dmd.mirrors).pattern(inputs[::-1]) > 0
    frame[area.top : area.top + area.height, area.left : area.left + area.width] = stripes
    return frame


def file_names(slm: GratingModulator) -> list[str]:
    """Santec's form is left out if it cannot hold the levels."""
    santec = ["csv"] if top_level(slm.panel) < SANTEC_LEVELS else []
    return [f"{slm.name}.{suffix}" for suffix in ("png", *santec, "npy")]


def write_frame(frame: np.ndarray, path: Path) -> None:
    """As the suffix says: NPY, Santec's CSV, or an image of 1, 8 or 16 bits."""
    if path.suffix == ".npy":
        np.save(path, frame)
    elif path.suffix == ".csv":
        header = ",".join([SANTEC_CORNER, *map(str, range(frame.shape[1]))])
        numbered = np.column_stack([np.arange(len(frame)), frame])
        with path.open("w", newline="\r\n", encoding="ascii") as file:
            np.savetxt(file, numbered, "%d", ",", header=header, comments="")
    else:
        Image.fromarray(frame).save(path)
