"""Saves a long training as it goes, so that it can resume after a kill."""

import hashlib
import json
import time
from contextlib import suppress
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import jax
import numpy as np

from counterlight.results import code_version, file_hashes
from counterlight.saving import writing
from counterlight.settings.model import Settings

FORMAT_VERSION = 1

_LEAST_INTERVAL, _WORK_PER_SAVE = 2.0, 30
"""A save comes at least so many seconds after the last, and so many times what that one took."""


def checkpoint_pattern(settings: Settings) -> str:
    """Matches the checkpoints of runs with these resolved settings, files and source code."""
    return (
        f"checkpoint-{_digest([settings.written(), file_hashes(settings), code_version()])}-*.npz"
    )


def remove_checkpoints(folder: Path, settings: Settings) -> None:
    for path in folder.glob(checkpoint_pattern(settings)):
        path.unlink(missing_ok=True)


class Checkpoint:
    """One run's file in `folder`.

    Args:
        settings: Resolved.
        inputs: Arrays and texts that fix whatever else the run depends on, such as its bench.
    """

    def __init__(self, folder: Path, settings: Settings, inputs: Any) -> None:
        self.path = folder / checkpoint_pattern(settings).replace("*", _digest(inputs))
        self._due = time.monotonic() + _LEAST_INTERVAL

    def load(self) -> dict[str, np.ndarray] | None:
        """What was last saved, unless there is nothing, or it is damaged."""
        with (
            suppress(OSError, ValueError, KeyError, EOFError, BadZipFile),
            np.load(self.path) as file,
        ):
            if file["format"] == FORMAT_VERSION:
                return dict(file)
        return None

    def is_due(self, last: bool) -> bool:
        """A run that has been saved is saved at its end too, in case it is then repeated finer."""
        return self.path.exists() if last else time.monotonic() >= self._due

    def save(self, arrays: dict[str, Any]) -> None:
        started = time.monotonic()
        with writing(self.path, overwrite=True) as temporary:
            np.savez(temporary, format=FORMAT_VERSION, **arrays)
        now = time.monotonic()
        self._due = now + max(_LEAST_INTERVAL, _WORK_PER_SAVE * (now - started))


def _digest(contents: Any) -> str:
    digest = hashlib.sha256()
    for leaf in jax.tree.leaves(contents):
        is_array = isinstance(leaf, np.ndarray | np.generic | jax.Array)
        digest.update(np.asarray(leaf).tobytes() if is_array else json.dumps(leaf).encode())
    return digest.hexdigest()[:16]
