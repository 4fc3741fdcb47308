"""The command that writes a trained network's frames."""

import json
import re
from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from counterlight.cli.common import DEFAULTS, Options, progress_bar
from counterlight.errors import SettingsError
from counterlight.settings.loading import parse_assignments
from counterlight.tables import read_table


def export(
    run: Annotated[Path, Parameter(help="The folder that train made, or its training.nc.")],
    /,
    *,
    examples: Annotated[
        str | None,
        Parameter(help='The validation examples to draw, as in "0-9,15". By default, ten.'),
    ] = None,
    inputs: Annotated[
        Path | None, Parameter(help="A table of features from 0 to 1 to draw instead, one a row.")
    ] = None,
    options: Options = DEFAULTS,
) -> None:
    """Write each device's frames for trained weights, at the devices' own sizes."""
    overrides = parse_assignments(options.set)
    chosen = None if examples is None else _indices(examples)
    rows = None if inputs is None else read_table(inputs).numbers()
    with options.folder("export", "manifest.json") as folder, progress_bar("Exporting"):
        from counterlight.analysis.exporting import export

        frames, manifest = export(
            run, folder, overrides, examples=chosen, inputs=rows, overwrite=options.overwrite
        )
    options.report(
        {
            "frames": frames,
            "manifest": manifest,
            "notes": json.loads(manifest.read_bytes())["notes"],
        },
        f"Saved {len(frames)} frames in {folder}. {manifest.name} says what lies where.",
    )


def _indices(text: str) -> Iterator[int]:
    found = [re.fullmatch(r"\s*(\d{1,9})(?:-(\d{1,9}))?\s*", part) for part in text.split(",")]
    spans = [range(int(each[1]), int(each[2] or each[1]) + 1) for each in found if each]
    if len(spans) < len(found) or not all(spans):
        raise SettingsError(f'--examples {text}: give numbers from 0 and ranges, as in "0-9,15".')
    return chain(*spans)
