"""The faults of a liquid-crystal panel, from its table and its measured files."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from counterlight.designs.place import Place, Size
from counterlight.devices.liquid_crystal import LiquidCrystal
from counterlight.lab.maps import WavefrontMap, plate_and_detail, require_cover
from counterlight.lab.measured import (
    delay_falls,
    map_is_displayed,
    map_of,
    require_whole_panel,
    response_of,
)
from counterlight.lab.placement import Placement
from counterlight.notes import remembered
from counterlight.optics.element import Element
from counterlight.optics.grid import Grid
from counterlight.optics.paraxial import CurvedMirror
from counterlight.settings.kinds.devices import Panel

_FINE_LEVELS = 1024
_FLAWS = "fringing", "nonlinearity", "flicker", "reflection", "response"


class Face(NamedTuple):
    """A panel's response, the smooth `errors` in front of it, and any `maps` of its pixels.

    `maps` holds the `error` and the `correction` of each pixel in radians, or nothing.
    """

    panel: LiquidCrystal
    errors: list[Element]
    maps: dict[str, np.ndarray]


def face_of(part: Panel, place: Place, lit: Size, placement: Callable[[], Placement]) -> Face:
    """For a panel whose weights light the size `lit`. Only a map asks for its `placement`."""
    described = place.name, part, place.settings
    panel = LiquidCrystal(
        part.grey_levels,
        part.stroke,
        part.nonlinearity,
        part.fringing,
        part.fill,
        part.reflection,
        response_of(*described),
        delay_falls(*described),
    )
    smooth: list[Element] = [CurvedMirror(part.curvature)]
    maps = {}
    if measured := map_of(*described):
        smooth, maps = _mapped(measured, part, place, placement())
    return Face(panel, [*smooth, *place.plates(lit)], maps)


def is_perfect(part: Panel) -> bool:
    """Whether the panel shows each phase as it is asked to, over its whole area."""
    return not _shows_its_wraps(part) and part.grey_levels is None and part.fill == 1


def _mapped(
    measured: WavefrontMap, part: Panel, place: Place, placement: Placement
) -> tuple[list[Element], dict[str, np.ndarray]]:
    require_whole_panel(measured, part, placement)
    require_cover(measured, placement.grid(placement.used.inset(placement.guard)))
    pixels = placement.grid(placement.used)
    if not map_is_displayed(part, place.settings):
        plate, detail = plate_and_detail(measured, pixels, place.wavelength)
        maps = {} if detail is None else {"error": detail, "correction": np.zeros_like(detail)}
        return [plate], maps
    if not _shows_its_wraps(place.nominal):
        return [], {}
    correction = _wrapped_correction(measured, pixels, place.wavelength)
    return [], {"error": -correction, "correction": correction}


def _shows_its_wraps(part: Panel) -> bool:
    """Whether it matters where phases wrap. On a perfect panel, a correction leaves no trace."""
    coarse = (part.grey_levels or _FINE_LEVELS) < _FINE_LEVELS
    return coarse or part.stroke != 1 or any(getattr(part, flaw) for flaw in _FLAWS)


@remembered
def _wrapped_correction(measured: WavefrontMap, pixels: Grid, wavelength: float) -> np.ndarray:
    return measured.correction(pixels, wavelength) % (2 * np.pi)
