"""Whole frames for the devices, and the files that their drivers read."""

from pathlib import Path

import numpy as np
from PIL import Image

from counterlight.devices.liquid_crystal import LiquidCrystal
from counterlight.lab.images import SANTEC_CORNER
from counterlight.lab.placement import Area, Placement

SANTEC_LEVELS = 1024


def top_level(panel: LiquidCrystal) -> int:
    return int(panel.response.levels.max()) if panel.response else (panel.grey_levels or 0) - 1


def slm_frame(
    panel: LiquidCrystal, phases: np.ndarray, area: Area, correction: np.ndarray
) -> np.ndarray:
    """The grey levels for `phases` in an `area`, on top of a `correction` of the whole panel."""
    wanted = correction + laid_on(correction.shape, area, phases)
    return panel.levels(wanted).astype(np.min_scalar_type(top_level(panel)))


def amplitude_frame(amplitudes: np.ndarray, levels: int, placement: Placement) -> np.ndarray:
    """The grey levels for amplitudes from 0 to 1. The rest of the device is dark."""
    laid = laid_on(placement.whole[2:], placement.used, amplitudes)
    return np.round(laid.clip(0, 1) * (levels - 1)).astype(np.min_scalar_type(levels - 1))


def laid_on(shape: tuple[int, ...], area: Area, values: np.ndarray) -> np.ndarray:
    """A whole frame that is zero but for `values` in an `area`, which may overhang it."""
    frame = np.zeros(shape, values.dtype)
    rows, columns = np.arange(area.height) + area.top, np.arange(area.width) + area.left
    down, along = (rows >= 0) & (rows < shape[0]), (columns >= 0) & (columns < shape[1])
    frame[np.ix_(rows[down], columns[along])] = values[np.ix_(down, along)]
    return frame


def file_names(name: str, panel: LiquidCrystal) -> list[str]:
    """The drivers' forms are left out if they cannot hold the levels."""
    drivers = ["csv", "bmp"] if top_level(panel) < SANTEC_LEVELS else []
    return [f"{name}.{suffix}" for suffix in ("png", *drivers, "npy")]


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
