"""A worker's own copies of the data sets and lab files that lie on the client's disk."""

import os
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from counterlight.analysis.sweeps.outcomes import Outcome
from counterlight.analysis.sweeps.points import Point


class Copies(NamedTuple):
    """`places` holds the worker's path for each of the client's files, and for their folders."""

    places: dict[str, str]

    def point(self, point: Point) -> Point:
        """The same point, with its settings naming the copies."""
        named = (item for item in point.settings.items() if point.base.known.names_file(*item))
        return point._replace(changes=point.changes | {k: self.places[path] for k, path in named})

    def outcome(self, outcome: Outcome) -> Outcome:
        """The same outcome, with its messages naming the client's files."""

        def restored(text: str) -> str:
            for theirs, ours in sorted(self.places.items(), key=lambda pair: -len(pair[1])):
                text = text.replace(ours, theirs)
            return text

        return outcome._replace(
            error=restored(outcome.error), notes=list(map(restored, outcome.notes))
        )


@contextmanager
def local_copies(files: Mapping[str, bytes]) -> Iterator[Copies]:
    """Files keep their names and their neighbours, by which IDX files are paired."""
    with TemporaryDirectory(prefix="counterlight-") as root:
        places: dict[str, str] = {}
        for path, contents in files.items():
            # The client may run Windows, whatever the worker does.
            folder, name = re.split(r"[/\\](?=[^/\\]*$)", path)
            ours = Path(places.setdefault(folder, os.path.join(root, str(len(places)))))
            ours.mkdir(exist_ok=True)
            (ours / name).write_bytes(contents)
            places[path] = str(ours / name)
        yield Copies(places)
