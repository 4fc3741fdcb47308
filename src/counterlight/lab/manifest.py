"""Reads the manifest that an earlier export left beside its frames."""

import json
import re
from pathlib import Path

from counterlight.errors import SettingsError

FORMAT_VERSION = 1

_FRAME = re.compile(r"[a-z][a-z0-9_ -]*\.(png|bmp|csv|npy)")


def listed_frames(path: Path) -> set[str]:
    """The names of the frames that an earlier export's manifest lists, if there is one."""
    if not path.exists():
        return set()
    try:
        contents = json.loads(path.read_text(encoding="utf-8"))
        names = [name for slm in contents["slms"].values() for name in slm["files"]]
        names += [
            each[key]
            for each in contents["examples"]
            for key in ("file", "bmp", "npy")
            if key in each
        ]
        return {name for name in names if _FRAME.fullmatch(name)}
    except ValueError, KeyError, TypeError, AttributeError:
        raise SettingsError(
            f"{path} is not the whole manifest of an export, so its frames cannot be told from "
            "other files. Remove it and them, or choose another folder."
        ) from None
