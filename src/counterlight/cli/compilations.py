"""Keeps compiled programs between commands."""

import os
import re
import warnings
from contextlib import suppress
from pathlib import Path
from typing import Any

from platformdirs import user_cache_path

_FOLDER = "JAX_COMPILATION_CACHE_DIR"
_DAMAGED = re.compile(r"Error (?:reading|writing) persistent compilation cache entry for '(.+?)'")


def cache_compilations() -> None:
    """Keep them in a private folder, unless JAX has been told otherwise."""
    folder = user_cache_path("counterlight")
    # On a cluster's read-only home, everything still works, and compiles afresh.
    with suppress(OSError):
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        os.environ.setdefault(_FOLDER, str(folder))
        os.environ.setdefault("JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS", "0.1")
    if _FOLDER in os.environ:
        _replace_damaged_entries(Path(os.environ[_FOLDER]))


def _replace_damaged_entries(folder: Path) -> None:
    """JAX warns of an entry that it cannot read, and compiles anew, but never writes over one.

    Its warning names only the program, so all that program's entries are removed.
    """
    show = warnings.showwarning

    def remove_or_show(message: Warning | str, *details: Any, **options: Any) -> None:
        if not (damaged := _DAMAGED.match(str(message))):
            show(message, *details, **options)
            return
        with suppress(OSError):
            for entry in folder.iterdir():
                if entry.name.rsplit("-", 2)[0] == damaged[1]:
                    entry.unlink()

    warnings.filterwarnings("always", _DAMAGED.pattern)
    warnings.showwarning = remove_or_show
