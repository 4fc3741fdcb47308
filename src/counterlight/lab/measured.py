"""What the files that the settings name add to the bench."""

from typing import Any

import numpy as np

from counterlight.devices.liquid_crystal import Response
from counterlight.errors import SettingsError
from counterlight.lab.beams import beam_filter
from counterlight.lab.maps import WavefrontMap, read_map
from counterlight.lab.response import Stated, read_response
from counterlight.lab.zernikes import read_zernikes
from counterlight.optics.arrays import namespace
from counterlight.optics.plates import LegendreFilter, ZernikePlate
from counterlight.settings.model import Settings
from counterlight.settings.schema import Slm


def slm_section(settings: Settings, layer: int) -> tuple[str, Slm]:
    """The name and settings of a layer's SLM. Those past the second are made as the second is."""
    return ("slm1", settings.slm1) if layer == 1 else ("slm2", settings.slm2)


def response_of(settings: Settings, layer: int) -> Response | None:
    name, slm = slm_section(settings, layer)
    if slm.response is None:
        return None
    falls = slm.rising_grey and slm.rising_grey == "removes delay"
    stated = Stated(name, slm.response_unit, slm.response_wavelength, falls)
    wavelength = settings.laser.wavelength
    return read_response(slm.response, stated, wavelength, settings.calibration.response)


def delay_falls(settings: Settings, layer: int) -> bool:
    """Whether a rising grey level removes delay, as a rising voltage does in most panels."""
    if response := response_of(settings, layer):
        return response.falls
    return slm_section(settings, layer)[1].rising_grey != "adds delay"


def map_of(settings: Settings, layer: int) -> WavefrontMap | None:
    name, slm = slm_section(settings, layer)
    if slm.map is None:
        return None
    sign = -1 if slm.map_kind == "correction" else 1
    # A correction's grey levels are made to be added to a frame's, whichever way its phase runs.
    if sign < 0 and slm.map_level_2pi and delay_falls(settings, layer):
        sign = 1
    scale = slm.map_level_2pi, slm.map_unit, slm.map_wavelength
    measured = read_map(slm.map, f"{name}.map", sign, slm.map_pitch, *scale)
    hologram, (rows, columns) = settings.hologram, measured.error.shape
    displayable = slm.map_kind == "correction" or measured.path.suffix.lower() == ".csv"
    native = displayable and slm.map_pitch == hologram.pitch
    if native and (rows, columns) != (hologram.rows, hologram.columns):
        raise SettingsError(
            f"{slm.map} has {columns} columns and {rows} rows of the SLM's own pixels, but "
            f"hologram.columns = {hologram.columns} and hologram.rows = {hologram.rows}. Set those "
            "to the panel's size, or check that the file is whole."
        )
    return measured


def map_is_displayed(settings: Settings, layer: int) -> bool:
    """Whether the SLM's frames cancel its map pixel by pixel."""
    slm, chosen = slm_section(settings, layer)[1], settings.calibration.map
    return slm.map is not None and (slm.map_kind == "correction" if chosen is None else chosen)


def profile_of(settings: Settings, height: float, width: float) -> LegendreFilter:
    dmd = settings.dmd
    row, column = dmd.profile_row, dmd.profile_column
    centre = None if row is None or column is None else (row, column)
    hologram = settings.hologram
    # A weight sums one row's height of its input's mirrors, of which about half are on.
    patch = (
        hologram.row_height * hologram.pitch / hologram.magnification(dmd),
        dmd.mirrors * dmd.pitch / 2,
    )
    frame = dmd.profile or "", dmd.profile_pitch or 0.0, dmd.profile_background, centre
    return beam_filter(*frame, height, width, patch, settings.sampling.tolerance)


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
    return ZernikePlate({mode: sign * size for mode, size in modes.items() if size}, radius)
