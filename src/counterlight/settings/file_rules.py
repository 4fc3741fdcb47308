"""What must be said about each of a lab's measured files, and what may not be."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from counterlight.settings.lab import DmdFiles
from counterlight.settings.model import Settings
from counterlight.settings.presets import PRESETS
from counterlight.settings.section import Rule

_REPLACES = {
    "profile": ("dmd.beam_radius",),
    "response": ("slm1.grey_levels", "slm1.stroke", "slm1.nonlinearity"),
    "map": ("slm1.curvature",),
}
"""The settings that each kind of file takes the place of, as the paper preset names them."""


def file_rules(settings: Settings) -> Iterator[Rule]:
    """Each file has the facts that it cannot state, and no setting contradicts it."""
    for name, section in settings.sections().items():
        for file in ("zernike", *_REPLACES):
            if isinstance(getattr(section, file, None), str):
                yield from _rules_of(section, name, file)
        if isinstance(section, DmdFiles):
            yield (
                (section.profile_row is None) == (section.profile_column is None),
                f"{name}.profile_row",
                f"set both {name}.profile_row and {name}.profile_column, or neither",
            )


def _rules_of(section: Any, name: str, file: str) -> Iterator[Rule]:
    key = f"{name}.{file}"
    needs = ", and ".join(
        f"{key}_{detail} ({meaning})"
        for detail, meaning in _needs(section, name, file).items()
        if getattr(section, f"{file}_{detail}") is None
    )
    yield not needs, key, f"nothing is guessed about this file, so set {needs}"
    if file == "map":
        both = section.map_unit is not None and section.map_level_2pi is not None
        yield not both, f"{key}_unit", f"{key}_level_2pi gives the scale too, so set only one"
    for replaced in _REPLACES.get(file, ()):
        # A preset's assumed value gives way to the measurement, and a user's own is refused.
        usual, field = replaced.split(".")
        perfect = Settings().section(usual)
        assumed = perfect.model_validate({field: PRESETS["paper"][replaced][0]})
        unchosen = getattr(section, field) in (getattr(perfect, field), getattr(assumed, field))
        yield unchosen, f"{name}.{field}", f"{key} takes its place, so remove one of them"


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
