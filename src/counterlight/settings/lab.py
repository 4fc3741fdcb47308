"""The settings that name a lab's measured files, and say how to read them."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from counterlight.settings.presets import PRESETS
from counterlight.settings.section import NO_FILE, Section, file_setting, setting

if TYPE_CHECKING:
    from counterlight.settings.model import Rule, Settings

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

_REPLACES = {
    "profile": ("beam_radius",),
    "response": ("grey_levels", "stroke", "nonlinearity"),
    "map": ("curvature",),
}


def lab_rules(settings: "Settings") -> Iterator["Rule"]:
    """Each file has the facts that it cannot state, and no setting contradicts it."""
    for name, section in settings:
        for file in ("zernike", *_REPLACES):
            if isinstance(getattr(section, file, None), str):
                yield from _file_rules(settings, name, file)
    dmd = settings.dmd
    yield (
        (dmd.profile_row is None) == (dmd.profile_column is None),
        "dmd.profile_row",
        "set both dmd.profile_row and dmd.profile_column, or neither",
    )


def _file_rules(settings: "Settings", name: str, file: str) -> Iterator["Rule"]:
    section, key = getattr(settings, name), f"{name}.{file}"
    needs = ", and ".join(
        f"{key}_{detail} ({meaning})"
        for detail, meaning in _needs(section, name, file).items()
        if getattr(section, f"{file}_{detail}") is None
    )
    yield not needs, key, f"nothing is guessed about this file, so set {needs}"
    yield settings.network.kind == "dense", key, "measured files need a network of dense layers"
    if file == "map":
        both = section.map_unit is not None and section.map_level_2pi is not None
        yield not both, f"{key}_unit", f"{key}_level_2pi gives the scale too, so set only one"
    for replaced in _REPLACES.get(file, ()):
        # A preset's assumed value gives way to the measurement, and a user's own is refused.
        assumed = PRESETS["paper"][f"{name}.{replaced}"][0]
        presets = type(section)(), type(section).model_validate({replaced: assumed})
        unchosen = getattr(section, replaced) in [getattr(each, replaced) for each in presets]
        yield unchosen, f"{name}.{replaced}", f"{key} takes its place, so remove one of them"


def _needs(section: Any, name: str, file: str) -> dict[str, str]:
    if file == "zernike":
        return {
            "radius": "the pupil's radius in this plane",
            "sign": '"delay" if a positive value is a longer path, or "lead" as in Zemax',
        }
    if file == "profile":
        return {"pitch": "the length on the DMD that one pixel sees"}
    if file == "response":
        return {}
    needs = {"kind": '"error" or "correction"'}
    if _may_state_its_scale(Path(section.map)):
        return needs
    needs["pitch"] = "the spacing of its samples on the panel"
    if section.map_unit is None:
        needs["level_2pi"] = f"its grey level for 2π, 1024 for Santec; or else {name}.map_unit"
    if section.map_unit not in ("nm", "um"):
        needs["wavelength"] = "the wavelength that it was made for"
    return needs


def _may_state_its_scale(path: Path) -> bool:
    """A wavefront sensor's export does. A result must open even when its file is gone."""
    if path.suffix.lower() != ".csv":
        return False
    try:
        with path.open("rb") as file:
            return b"*** wavefront ***" in file.read(100_000).replace(b"\0", b"").lower()
    except OSError:
        return True
