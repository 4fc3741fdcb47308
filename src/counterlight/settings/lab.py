"""The settings that name a lab's measured files, and say how to read them."""

from typing import Any, Literal

from counterlight.settings.section import NO_FILE, Section, file_setting, setting

_LIGHT = {"ge": 200e-9, "le": 12e-6}
_PITCH = {"ge": 0.1e-6, "le": 5e-3}
_PIXEL = {"ge": 0, "le": 100_000}


def _detail(unit: str, description: str, **limits: Any) -> Any:
    return setting(None, unit, NO_FILE, description, **limits)


# fmt: off
class ZernikeFile(Section):
    zernike: str | None = file_setting("a file of Zernike coefficients, which add to the aberration")
    zernike_radius: float | None = _detail("mm", "of their pupil, in this plane", ge=10e-6, le=1)
    zernike_sign: Literal["delay", "lead"] | None = _detail("", "a positive value is a delay, or a lead as in Zemax")


class DmdFiles(ZernikeFile):
    profile: str | None = file_setting("a camera frame of the illumination, in place of beam_radius")
    profile_pitch: float | None = _detail("um", "the length on the DMD that one of its pixels sees", **_PITCH)
    profile_background: float | None = _detail("", "its value with no light; by default, that of its corners", ge=-1e12, le=1e12)
    profile_column: float | None = _detail("", "the pixel, from 0, at DMD-1's centre; by default, the beam's centre", **_PIXEL)
    profile_row: float | None = _detail("", "that pixel's row", **_PIXEL)


class SlmFiles(ZernikeFile):
    response: str | None = file_setting("a table of grey level and phase, in place of grey_levels, stroke and nonlinearity")
    response_unit: Literal["rad", "pi", "deg", "waves"] | None = _detail("", "rad, pi, deg or waves, if its header does not say")
    response_wavelength: float | None = _detail("nm", "at which it was measured; by default, the laser's", **_LIGHT)
    map: str | None = file_setting("a wavefront map, centred on the panel, in place of curvature")
    map_kind: Literal["error", "correction"] | None = _detail("", "the panel's error, or the correction that cancels it")
    map_pitch: float | None = _detail("um", "of its samples, on the panel", **_PITCH)
    map_level_2pi: float | None = _detail("", "its grey level for 2π; 1024 in Santec's files", ge=2, le=65536)
    map_unit: Literal["rad", "pi", "deg", "waves", "nm", "um"] | None = _detail("", "rad, pi, deg, waves, nm or um, if it holds no grey levels")
    map_wavelength: float | None = _detail("nm", "at which its phases hold", **_LIGHT)
# fmt: on


DETAILS = {
    file: [
        name.removeprefix(f"{file}_") for name in kind.model_fields if name.startswith(f"{file}_")
    ]
    for kind, file in (
        (SlmFiles, "zernike"),
        (SlmFiles, "response"),
        (SlmFiles, "map"),
        (DmdFiles, "profile"),
    )
}
"""The settings that describe each kind of file."""
