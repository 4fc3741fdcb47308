"""Says where everything lies in a set of exported frames."""

import json
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from counterlight.devices.slm import Blocks, GratingModulator
from counterlight.errors import SettingsError
from counterlight.lab.frames import bitmap_form, file_names, top_level
from counterlight.lab.measured import map_is_displayed, slm_section
from counterlight.lab.placement import mirror_areas, sign_area, weights_area
from counterlight.settings.model import Settings

FORMAT_VERSION = 1

_FRAME = re.compile(r"(slm\d+|dmd-\d+)\.(png|bmp|csv|npy)")


def manifest(settings: Settings, slms: Sequence[GratingModulator]) -> dict[str, Any]:
    dmd, (first, second) = settings.dmd, mirror_areas(settings)
    chip = {"rows": dmd.rows, "columns": dmd.columns, "mirrors": dmd.mirrors}
    return {
        "format": FORMAT_VERSION,
        "dmd": {**chip, "dmd1": first._asdict(), "dmd2": second._asdict()},
        "slms": {slm.name: _panel(settings, layer, slm) for layer, slm in enumerate(slms, 1)},
    }


def _panel(settings: Settings, layer: int, slm: GratingModulator) -> dict[str, Any]:
    section = slm_section(settings, layer)[1]
    area = weights_area(settings, layer, slm.rows, slm.columns)
    blocks = area.inset(slm.rows.guard)
    spans = {"rows": _spans(slm.rows, area.top), "columns": _spans(slm.columns, area.left)}
    own, summed = ("rows", "columns") if layer % 2 else ("columns", "rows")
    by_block = "by block" if settings.calibration.wavefront else None
    corrected = "by pixel" if map_is_displayed(settings, layer) else by_block
    sine = settings.laser.wavelength / (slm.period * slm.pitch)
    described = {
        "files": file_names(slm),
        "rows": settings.hologram.rows,
        "columns": settings.hologram.columns,
        "top_level": top_level(slm.panel),
        "bmp": bitmap_form(slm.panel),
        "rising_grey": "removes delay" if slm.panel.falls else "adds delay",
        # The wanted delay rises along each row and down each column, and light bends towards it.
        "first_order": {
            "towards": "higher columns and higher rows",
            "sine_x": sine,
            "sine_y": sine,
        },
        "response": section.response,
        "map": section.map and {"file": section.map, "corrected": corrected},
        "weights": blocks._asdict(),
        "to": {own: spans[own]},
        # The relays have inverted the neurons that light every SLM but the first.
        "from": {summed: spans[summed][:: 1 if layer == 1 else -1]},
    }
    return described | ({"sign_area": sign_area(settings, blocks)._asdict()} if layer == 1 else {})


def _spans(blocks: Blocks, start: int) -> list[list[int]]:
    """Each block's first pixel, and the one past its last."""
    pixels = (start + np.flatnonzero(blocks.owners == block) for block in range(blocks.count))
    return [[int(each[0]), int(each[-1]) + 1] for each in pixels]


def listed_frames(path: Path) -> set[str]:
    """The names of the frames that an earlier export's manifest lists, if there is one."""
    if not path.exists():
        return set()
    try:
        contents = json.loads(path.read_text(encoding="utf-8"))
        names = [name for slm in contents["slms"].values() for name in slm["files"]]
        names += [
            each[key] for each in contents["examples"] for key in ("file", "bmp") if key in each
        ]
        return {name for name in names if _FRAME.fullmatch(name)}
    except (ValueError, KeyError, TypeError, AttributeError):
        raise SettingsError(
            f"{path} is not the whole manifest of an export, so its frames cannot be told from "
            "other files. Remove it and them, or choose another folder."
        ) from None
