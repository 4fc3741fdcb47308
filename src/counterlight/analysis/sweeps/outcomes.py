"""What a point gave, and the folder that keeps finished points."""

import json
from collections.abc import Generator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from counterlight.analysis.measurements import save_measurements
from counterlight.analysis.sweeps.points import Point
from counterlight.errors import CounterlightError
from counterlight.results import code_version
from counterlight.saving import require_writable, writing

if TYPE_CHECKING:
    import xarray as xr

FORMAT_VERSION = 1

Variables = dict[str, tuple[Any, Any, dict[str, str]]]
"""Each name's dimensions, values and attributes."""


class Outcome(NamedTuple):
    """What one point gave.

    Attributes:
        frames: A whole characterisation, which is written out and then dropped.
        texts: A training's `status` and `diagnosis`.
    """

    variables: Variables
    error: str = ""
    frames: "xr.Dataset | None" = None
    notes: Sequence[str] = ()
    texts: Mapping[str, str] = {}

    @classmethod
    def failure(cls, problem: BaseException) -> "Outcome":
        expected = isinstance(problem, CounterlightError)
        return cls({}, str(problem) if expected else f"{type(problem).__name__}: {problem}")


Finished = Generator[tuple[Point, Outcome]]


def measurements_path(folder: Path, fingerprint: str) -> Path:
    return folder / "points" / f"{fingerprint}.csv"


class Store:
    """One file to a point, named by its fingerprint. A file is whole or absent."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def prepare(self) -> None:
        require_writable(self.folder / "points")

    def load(self, point: Point) -> Outcome | None:
        """The finished point, unless its files are missing, damaged or of another format."""
        try:
            stored = json.loads(self._path(point).read_text(encoding="utf-8"))
            if (stored["format"], stored["fingerprint"]) != (FORMAT_VERSION, point.fingerprint):
                return None
            if stored["frames"] and not measurements_path(self.folder, point.fingerprint).is_file():
                return None
            items = stored["variables"].items()
            variables = {k: (dims, np.array(v, float), attrs) for k, (dims, v, attrs) in items}
            return Outcome(variables, notes=stored["notes"], texts=stored["texts"])
        except OSError, ValueError, KeyError, TypeError, AttributeError:
            return None

    def save(self, point: Point, outcome: Outcome) -> None:
        """Failures are not kept, so the next run tries them again."""
        if outcome.error:
            return
        if outcome.frames is not None:
            table = measurements_path(self.folder, point.fingerprint)
            save_measurements(outcome.frames, table, overwrite=True)
        stored = {
            "format": FORMAT_VERSION,
            "fingerprint": point.fingerprint,
            "code": code_version(),
            "settings": point.settings.written(),
            "frames": outcome.frames is not None,
            "notes": outcome.notes,
            "texts": outcome.texts,
            "variables": outcome.variables,
        }
        with writing(self._path(point), overwrite=True) as temporary:
            temporary.write_text(json.dumps(stored, default=np.ndarray.tolist), encoding="utf-8")

    def _path(self, point: Point) -> Path:
        return measurements_path(self.folder, point.fingerprint).with_suffix(".json")
