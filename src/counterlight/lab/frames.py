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
    """The drivers' forms are left out if they cannot hold the levels."""
    drivers = ["csv", "bmp"] if top_level(slm.panel) < SANTEC_LEVELS else []
    return [f"{slm.name}.{suffix}" for suffix in ("png", *drivers, "npy")]


def bitmap_form(panel: LiquidCrystal) -> str | None:
    """How an SLM's BMP holds its levels."""
    top = top_level(panel)
    return "8-bit grey" if top < 256 else "Santec 10-bit RGB" if top < SANTEC_LEVELS else None


def write_frame(frame: np.ndarray, path: Path) -> None:
    """As the suffix says: NPY, Santec's CSV, a PNG of 1, 8 or 16 bits, or a BMP of 1, 8 or 10."""
    if path.suffix == ".npy":
        np.save(path, frame)
    elif path.suffix == ".csv":
        header = ",".join([SANTEC_CORNER, *map(str, range(frame.shape[1]))])
        numbered = np.column_stack([np.arange(len(frame)), frame])
        with path.open("w", newline="\r\n", encoding="ascii") as file:
            np.savetxt(file, numbered, "%d", ",", header=header, comments="")
    elif path.suffix == ".bmp" and frame.dtype == np.uint16:
        # Santec's driver takes the top three bits of red and of green, and the top four of blue.
        channels = (frame >> 7) << 5, (frame >> 4 & 7) << 5, (frame & 15) << 4
        Image.fromarray(np.stack(channels, axis=-1).astype(np.uint8)).save(path)
    else:
        Image.fromarray(frame).save(path)
