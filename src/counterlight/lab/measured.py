"""What the files that the settings name add to the bench."""

from typing import Any

import numpy as np

from counterlight.devices.liquid_crystal import Response
from counterlight.errors import SettingsError
from counterlight.lab.beams import beam_filter
from counterlight.lab.maps import WavefrontMap, read_map
from counterlight.lab.placement import Placement
from counterlight.lab.response import Stated, read_response
from counterlight.lab.zernikes import read_zernikes
from counterlight.optics.arrays import namespace
from counterlight.optics.plates import LegendreFilter, ZernikePlate
from counterlight.settings.lab import DmdFiles
from counterlight.settings.model import Settings
from counterlight.settings.schema import Slm


def response_of(name: str, slm: Slm, settings: Settings) -> Response | None:
    """The measured response of the SLM called `name`, if it has one."""
    if slm.response is None:
        return None
    falls = slm.rising_grey and slm.rising_grey == "removes delay"
    stated = Stated(name, slm.response_unit, slm.response_wavelength, falls)
    wavelength = settings.laser.wavelength
    return read_response(slm.response, stated, wavelength, settings.calibration.response)


def delay_falls(name: str, slm: Slm, settings: Settings) -> bool:
    """Whether a rising grey level removes delay, as a rising voltage does in most panels."""
    if response := response_of(name, slm, settings):
        return response.falls
    return slm.rising_grey != "adds delay"


def map_of(name: str, slm: Slm, settings: Settings) -> WavefrontMap | None:
    """The wavefront error that the SLM's map gives, if it has one."""
    if slm.map is None:
        return None
    sign = -1 if slm.map_kind == "correction" else 1
    # A correction's grey levels are made to be added to a frame's, whichever way its phase runs.
    if sign < 0 and slm.map_level_2pi and delay_falls(name, slm, settings):
        sign = 1
    scale = slm.map_level_2pi, slm.map_unit, slm.map_wavelength
    return read_map(slm.map, f"{name}.map", sign, slm.map_pitch, *scale)


def require_whole_panel(measured: WavefrontMap, slm: Slm, placement: Placement) -> None:
    """A map that is made to be displayed, in the panel's own pixels, must have all of them."""
    (rows, columns), whole = measured.error.shape, placement.whole
    displayable = slm.map_kind == "correction" or measured.path.suffix.lower() == ".csv"
    if displayable and slm.map_pitch == placement.pitch and (rows, columns) != whole[2:]:
        raise SettingsError(
            f"{slm.map} has {columns} columns and {rows} rows of the SLM's own pixels, but the "
            f"panel has {whole.width} and {whole.height}. Set hologram.columns and hologram.rows, "
            "or a table's columns and rows, to the panel's size, or check that the file is whole."
        )


def map_is_displayed(slm: Slm, settings: Settings) -> bool:
    """Whether the SLM's frames cancel its map pixel by pixel."""
    chosen = settings.calibration.map
    return slm.map is not None and (slm.map_kind == "correction" if chosen is None else chosen)


def profile_of(
    source: DmdFiles, lit: tuple[float, float], patch: tuple[float, float], tolerance: float
) -> LegendreFilter:
    """A source's illumination over its `lit` height and width. A weight sums one `patch` of it."""
    row, column = source.profile_row, source.profile_column
    centre = None if row is None or column is None else (row, column)
    frame = source.profile or "", source.profile_pitch or 0.0, source.profile_background, centre
    return beam_filter(*frame, *lit, patch, tolerance)


def zernike_plate(section: Any, height: float, width: float) -> ZernikePlate:
    """A plane's Zernike file, on a pupil that is centred on the lit rectangle and holds it."""
    modes, radius = read_zernikes(section.zernike), section.zernike_radius
    corner = np.hypot(height, width) / 2
    if namespace(radius) is np and radius < 0.99 * corner:
        raise SettingsError(
            f"{section.zernike} says nothing beyond its zernike_radius of {radius * 1e3:.3g} mm, "
            f"but the light in its plane reaches {corner * 1e3:.3g} mm from the axis. Use "
            "coefficients for a larger pupil."
        )
    sign = 1 if section.zernike_sign == "delay" else -1
    sizes: dict = {mode: sign * size for mode, size in modes.items() if size}
    return ZernikePlate(sizes, radius, levelled=True)
