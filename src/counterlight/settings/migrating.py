"""Makes settings that were stored in an earlier format mean what they did."""

from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from counterlight.atoms import RUBIDIUM_D2, d_line_at
from counterlight.errors import SettingsError
from counterlight.settings.units import to_si


def from_format_1(stored: Mapping[str, Any]) -> dict[str, Any]:
    """In format 1, rising grey levels added delay, and any laser met rubidium's D2 line."""
    migrated = dict(stored)

    def given(key: str) -> str | None:
        text = str(stored.get(key)).strip().lower()
        return None if text == "none" else text

    for slm in ("slm1", "slm2"):
        in_levels = given(f"{slm}.map_kind") == "correction" and given(f"{slm}.map_level_2pi")
        if given(f"{slm}.map") and in_levels and not given(f"{slm}.response"):
            migrated.setdefault(f"{slm}.rising_grey", "adds delay")
    if given("laser.wavelength") and (given("cell.temperature") or given("cell.detuning")):
        with suppress(SettingsError):  # Loading the settings reports it.
            if d_line_at(to_si(stored["laser.wavelength"], "nm", 0.0)) != RUBIDIUM_D2:
                migrated.setdefault("cell.resonance", f"{RUBIDIUM_D2.wavelength} m")
    return migrated
