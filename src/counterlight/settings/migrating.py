"""Makes settings that were stored in an earlier format mean what they did."""

from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from counterlight.atoms import RUBIDIUM_D2, d_line_at
from counterlight.errors import SettingsError
from counterlight.settings.units import to_si

DEFAULTS_IN_FORMAT_1 = {"training.first_layer": "random"}
"""What every file and result of format 1 took for granted."""

_EARLIER = {"camera.binning": 6, "training.initial_spread": 0.1}

PRESETS_IN_FORMAT_1: dict[str, dict[str, Any]] = {
    "clean": _EARLIER,
    "paper": {
        **_EARLIER,
        "laser.drive": "75 uW",
        "cell.atoms": "two-level",
        "cell.memory": "26.2 ns",
        "probe.subtraction": "readings",
        "calibration.frames": None,
        "drift.phase": "0 rad",
        "drift.pointing": "0 rad",
        "drift.power": 0,
        "drift.temperature": "0 K",
        "windows.reflectance": 0,
    },
    "wide": {"camera.binning": 4},
    "deep": {"camera.binning": 4},
}
"""Where each preset differed from today's. A format 1 file starts from that."""


def from_format_1(stored: Mapping[str, Any]) -> dict[str, Any]:
    """Add the settings that format 1 took for granted.

    Rising grey levels added delay, any laser met rubidium's D2 line, and readings were subtracted.
    """
    migrated = dict(stored)

    def given(key: str) -> str | None:
        text = str(stored.get(key)).strip().lower()
        return None if text == "none" else text

    if given("probe.subtract") == "true":
        migrated.setdefault("probe.subtraction", "readings")
    for slm in ("slm1", "slm2"):
        in_levels = given(f"{slm}.map_kind") == "correction" and given(f"{slm}.map_level_2pi")
        if given(f"{slm}.map") and in_levels and not given(f"{slm}.response"):
            migrated.setdefault(f"{slm}.rising_grey", "adds delay")
    if given("laser.wavelength") and (given("cell.temperature") or given("cell.detuning")):
        with suppress(SettingsError):  # Loading the settings reports it.
            if d_line_at(to_si(stored["laser.wavelength"], "nm", 0.0)) != RUBIDIUM_D2:
                migrated.setdefault("cell.resonance", f"{RUBIDIUM_D2.wavelength} m")
    return migrated
