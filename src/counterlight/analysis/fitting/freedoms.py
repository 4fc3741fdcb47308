"""The settings that a fit may move: which ones can be, their limits, and their coordinates."""

from collections.abc import Sequence
from math import log
from typing import NamedTuple, get_args

import numpy as np
from jaxtyping import Float

from counterlight.errors import SettingsError
from counterlight.optics.arrays import Array, Scalar, namespace
from counterlight.settings.kinds.optics import Dust
from counterlight.settings.loading import load_settings
from counterlight.settings.mask_rules import is_modelled
from counterlight.settings.model import MASK_KINDS, Settings
from counterlight.settings.section import NO_FILE
from counterlight.zernike import zernike_mode

STRIDE = 0.35
"""The change of coordinate for a typical error in a setting that may have either sign."""

_NOT_BENCH = "is no part of the bench"
_LAYOUT = "fixes the layout or the grids, so it must be measured directly"
_NOISE = "sets only the size of the noise, which the fit takes from its residuals"
_SPECKS = "sets specks that are drawn at random, so it must be measured directly"
_REFUSED_SECTIONS = "network", "training", "data", "sampling"
_REFUSED = {
    **dict.fromkeys(("wavelength", "pitch", "device_pitch", "pixel", "size", "spacing"), _LAYOUT),
    **dict.fromkeys(("fan_magnification", "sign_height", "map_spacing", "resonance"), _LAYOUT),
    **dict.fromkeys(("input_spacing", "input_length", "neuron_spacing", "neuron_length"), _LAYOUT),
    **dict.fromkeys(("size_along", "mode_spacing"), _LAYOUT),
    **dict.fromkeys(("dust", "dust_diameter"), _SPECKS),
    **dict.fromkeys(("lit_height", "lit_width", "planned_saturation", "profile_patch"), _NOT_BENCH),
    **dict.fromkeys(("power_noise", "flicker", "phase_drift", "read_noise", "emission"), _NOISE),
}
_MAGNITUDES = "distance", "focal_length"
"""These may have either sign, but no error turns one into the other."""
# Typical errors in SI, by key, by name or by unit. Other settings change by factors.
_TYPICAL = {
    "dmd.magnification": 0.02,
    "*.temperature": 3.0,
    "*.gain": 2.0,
    "probe.tilt_x": 1e-4,
    "probe.tilt_y": 1e-4,
    "shift_x": 150e-6,
    "shift_y": 150e-6,
    "um": 25e-6,
    "mm": 3e-3,
    "deg": 0.05,
    "mrad": 5e-3,
    "1/m": 0.03,
    "MHz": 10e6,
    "": 0.1,
}
_NEAR_ZERO = 1e-4
_TYPICAL_WAVES = 0.15


class Freedom(NamedTuple):
    """One free setting. Its coordinate is 0 at `start`, and 1 is a large change.

    With a `typical` error the coordinate is linear. Otherwise it is ln(value + `offset`), in which
    settings that act as a product trade off along a straight line.
    """

    key: str
    start: float
    low: float
    high: float
    typical: float | None
    offset: float

    def value(self, coordinate: Scalar) -> Scalar:
        if self.typical:
            return self.start + coordinate * (self.typical / STRIDE)
        return (self.start + self.offset) * namespace(coordinate).exp(coordinate) - self.offset

    def coordinate(self, value: float) -> float:
        if self.typical:
            return (value - self.start) * STRIDE / self.typical
        return log((value + self.offset) / (self.start + self.offset))

    def slope(self, coordinate: float) -> float:
        """The change of value for each unit of the coordinate."""
        return self.typical / STRIDE if self.typical else self.value(coordinate) + self.offset


class Freedoms:
    """The free settings of an experiment. A point is an array of their coordinates."""

    def __init__(self, settings: Settings, keys: str | Sequence[str]) -> None:
        named = [keys] if isinstance(keys, str) else keys
        self.keys = [_as_set(settings, key.strip().lower()) for key in named]
        if not self.keys:
            raise SettingsError("Name a setting to fit, as in --free slit.width.")
        self.each = []
        for key in self.keys:
            if key in (freedom.key for freedom in self.each) or _as_set(settings, key) != key:
                raise SettingsError(f"{key} is freed twice. Name it once.")
            self.each.append(_freedom(settings, key))
            settings = settings.with_values({key: self.each[-1].start})
        self.settings = settings
        self.signed = [n for n, each in enumerate(self.each) if each.low < 0 < each.high]
        # A mode is brightest behind a slit of middling width, and bins that follow it see little
        # else. So a narrow slit reads much as a wide one does, and the search must try both.
        follows = settings.kind == "dense" and settings.camera.binning is None
        self.turning = [n for n, key in enumerate(self.keys) if follows and key == "slit.width"]
        # A power's root has no slope at zero, so a limit of zero is only approached.
        self.low = np.array([e.coordinate(e.low + _NEAR_ZERO * e.offset) for e in self.each])
        self.high = np.array([each.coordinate(each.high) for each in self.each])
        # Refuses now what no other value could be, as when a measured file takes its place.
        load_settings(self.at(np.where(self.high > 0.01, 0.01, -0.01)))

    def values(self, point: Float[Array, " free"]) -> dict[str, Scalar]:
        """Each setting in SI. Plain values are kept from rounding past their limits."""
        values = {each.key: each.value(point[n]) for n, each in enumerate(self.each)}
        if namespace(point) is not np:
            return values
        return {e.key: float(np.clip(values[e.key], e.low, e.high)) for e in self.each}

    def at(self, point: Float[Array, " free"]) -> Settings:
        return self.settings.with_values(self.values(point))

    def first_point(self) -> np.ndarray:
        """The start, moved off zero, where a symmetric error has no slope and an effect is off."""
        return np.array([STRIDE / 3 if each.start == 0 else 0.0 for each in self.each])

    def mirrored(self, point: np.ndarray, places: Sequence[int]) -> np.ndarray:
        """The point with these settings' signs changed."""
        image = point.copy()
        for n in places:
            image[n] = self.each[n].coordinate(-self.each[n].value(point[n]))
        return image


def _as_set(settings: Settings, key: str) -> str:
    """The key, with a Zernike mode under the name that the settings already have for it."""
    section, name, *mode = settings.known.split(key)
    modes = settings.section(section).aberration if mode else ()
    same = (other for other in modes if zernike_mode(other) == zernike_mode(mode[0]))
    return ".".join([section, name, next(same, mode[0])]) if mode else key


def _freedom(settings: Settings, key: str) -> Freedom:
    known, wave = settings.known, settings.laser.wavelength
    (_, name, *mode), (low, high) = known.split(key), known.limits(key, wave)
    if mode:
        zernike_mode(mode[0])
        return Freedom(key, settings[key], low, high, _TYPICAL_WAVES * wave, 0.0)
    if reason := _why_not(settings, key):
        raise SettingsError(f"--free {key}: this setting {reason}.")
    usual = None if settings.parts else load_settings("paper")[key]
    start = _start(settings, key, usual)
    if name in _MAGNITUDES and start:
        low, high = (max(low, start / 100), high) if start > 0 else (low, start / 100)
        return Freedom(key, start, low, high, abs(start) / 10, 0.0)
    typical = _TYPICAL.get(key) or _TYPICAL.get(f"*.{name}")
    if low < 0:
        typical = typical or _TYPICAL.get(name) or _TYPICAL.get(known.unit(key), high / 100)
    offset = 0.0 if low != 0 else (start / 10 or usual or min(high, 1.0) / 10)
    return Freedom(key, start, low, high, typical, offset)


def _why_not(settings: Settings, key: str) -> str | None:
    (section, name), annotation = key.split("."), settings.known.annotation(key)
    if section in _REFUSED_SECTIONS or name.startswith("margin_"):
        return _NOT_BENCH
    if section == "drift":
        return _NOISE
    if isinstance(settings.section(section), Dust):
        return _SPECKS
    in_other_preset = section in MASK_KINDS and section != settings.kind and not settings.parts
    if in_other_preset or (settings.kind in MASK_KINDS and not is_modelled(settings.kind, key)):
        return f"is no part of a {settings.kind} bench"
    if settings.known.about(key)["origin"] == NO_FILE and name != "zernike_radius":
        return "says how to read a file, which happens before the bench is built"
    if name not in _REFUSED and float not in (annotation, *get_args(annotation)):
        return "is not continuous. Fit once for each of its values, and compare the residuals"
    return _REFUSED.get(name)


def _start(settings: Settings, key: str, usual: float | None) -> float:
    """The experiment's value. One that is turned off starts from 0, or from the paper preset's."""
    if settings[key] is not None:
        return settings[key]
    if key == "slit2.width" and not settings.parts:
        return settings.slit.width
    if key.endswith(".optical_depth"):
        raise SettingsError(
            f"--free {key}: {(other := key.split('.')[0])}.temperature derives it. Free "
            f"{other}.temperature instead, or give "
            "the depth a starting value in place of the temperature."
        )
    if key.endswith((".rotation", ".defocus")):
        return 0.0
    if usual is None:
        raise SettingsError(
            f"--free {key}: it is none, so the fit cannot start. Give it a value with --set."
        )
    return usual
