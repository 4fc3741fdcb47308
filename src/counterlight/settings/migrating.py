"""Makes settings that were stored in an earlier format mean what they did."""

from collections.abc import Mapping
from typing import Any


def from_format_1(stored: Mapping[str, Any]) -> dict[str, Any]:
    """Format 1 took rising grey levels to add delay, which gave a correction map its sign."""
    migrated = dict(stored)

    def given(key: str) -> str | None:
        text = str(stored.get(key)).strip().lower()
        return None if text == "none" else text

    for slm in ("slm1", "slm2"):
        in_levels = given(f"{slm}.map_kind") == "correction" and given(f"{slm}.map_level_2pi")
        if given(f"{slm}.map") and in_levels and not given(f"{slm}.response"):
            migrated.setdefault(f"{slm}.rising_grey", "adds delay")
    return migrated
