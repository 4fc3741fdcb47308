"""The base of every group of settings: units, origins and strictness."""

from math import inf, isnan
from typing import Any, get_args

from pydantic import BaseModel, ConfigDict, Field, ValidationInfo, field_validator

from counterlight.errors import SettingsError
from counterlight.settings.units import Limits, to_si
from counterlight.zernike import zernike_mode

PAPER = "from the paper"
ASSUMED = "assumed"
PERFECT = "a perfect device"
TUNED = "assumed, and tuned for accuracy on seeds from 100"
NO_FILE = "no file"
LAB_CODE = "from the first author's code for the previous rig"

USUAL_WAVELENGTH, MOST_WAVES = 780.2413e-9, 20

Rule = tuple[bool, str, str]
"""What must hold, the key to blame, and the fix."""


def setting(default: Any, unit: str, origin: str, description: str, **limits: Any) -> Any:
    """Declare a setting. `default` and `limits` are in SI; `unit` is the one it is shown in."""
    extra: dict[str, Any] = {"unit": unit, "origin": origin}
    return Field(default, description=description, json_schema_extra=extra, **limits)


def file_setting(description: str, default: Any = None) -> Any:
    """Declare a file. It is named relative to the experiment file, and results record its hash."""
    extra: dict[str, Any] = {"unit": "", "origin": NO_FILE, "file": True}
    return Field(default, description=description, json_schema_extra=extra)


def aberration() -> Any:
    return setting({}, "waves", PERFECT, "Zernike modes, each as its RMS over the lit area")


class Section(BaseModel):
    """Values are held in SI. They are read from text with units, and "none" turns one off."""

    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True)

    @classmethod
    def about(cls, name: str) -> dict[str, Any]:
        extra = cls.model_fields[name].json_schema_extra
        return dict(extra) if isinstance(extra, dict) else {}

    @classmethod
    def limits(cls, name: str, wavelength: float = USUAL_WAVELENGTH) -> Limits:
        """A setting's lowest and highest values in SI, just inside any that is itself excluded."""
        if name == "aberration":
            return -MOST_WAVES * wavelength, MOST_WAVES * wavelength
        found = {
            kind: getattr(constraint, kind)
            for constraint in cls.model_fields[name].metadata
            for kind in ("ge", "gt", "le", "lt")
            if hasattr(constraint, kind)
        }
        low = found["gt"] * (1 + 1e-6) + 1e-12 if "gt" in found else found.get("ge", -inf)
        return low, found["lt"] * (1 - 1e-6) if "lt" in found else found.get("le", inf)

    @field_validator("*", mode="before")
    @classmethod
    def _read(cls, value: Any, info: ValidationInfo) -> Any:
        name = info.field_name or ""
        unit = cls.about(name).get("unit")
        wavelength = (info.context or {}).get("wavelength", USUAL_WAVELENGTH)
        if value is None or (isinstance(value, str) and value.strip().lower() == "none"):
            return None
        if name == "aberration" and isinstance(value, dict):
            return _read_modes(value, wavelength, cls.limits(name, wavelength))
        if unit:
            return to_si(value, unit, wavelength, cls.limits(name, wavelength))
        choices = _choices(cls.model_fields[name].annotation)
        if isinstance(value, bool) and bool not in choices:
            raise SettingsError("this setting is not a switch")
        if isinstance(value, float) and isnan(value):
            raise SettingsError("it must be a number")
        if isinstance(value, str):
            return next((c for c in choices if str(c).lower() == value.strip().lower()), value)
        return value


def _choices(annotation: Any) -> list[Any]:
    """The types and literal values in an annotation, through any unions."""
    parts = get_args(annotation)
    return [choice for part in parts for choice in _choices(part)] if parts else [annotation]


def _read_modes(modes: dict[str, Any], wavelength: float, limits: Limits) -> dict[str, float]:
    seen: dict[tuple[int, int], str] = {}
    paths = {}
    for mode, text in sorted(modes.items()):
        if (twin := seen.setdefault(zernike_mode(mode), mode)) != mode:
            raise SettingsError(f"{mode} and {twin} are the same mode; keep one")
        paths[mode] = to_si(text, "waves", wavelength, limits)
        if not abs(paths[mode]) <= limits[1] * (1 + 1e-7):
            raise SettingsError(f"{mode} must be at most {MOST_WAVES} waves")
    return paths
