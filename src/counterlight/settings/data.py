"""The `[data]` section, and the shape that a data set gives the network."""

import os
from difflib import get_close_matches
from math import prod
from pathlib import Path
from typing import Any

from pydantic import field_validator

from counterlight.data.images import DEFAULT_SIDE, reduced_shape
from counterlight.data.loading import (
    DIGITS,
    DIGITS_CLASSES,
    DIGITS_SIDE,
    load_source,
    source_files,
)
from counterlight.data.source import Source
from counterlight.errors import SettingsError
from counterlight.settings.section import ASSUMED, Section, setting

GENERATED = ("rings", "xor", "arches")
BUILT_IN = (*GENERATED, DIGITS)

TRAINING_POINTS, VALIDATION_POINTS = 400, 200
"""How many examples the paper generates."""


class Data(Section):
    label: int | str | None = setting(
        None, "", ASSUMED, "a table's column of labels, by name or number; -1 is the last"
    )
    ignore: tuple[int | str, ...] = setting(
        (), "", ASSUMED, "a table's columns to leave out, by name or number", max_length=10_000
    )
    keep: tuple[int | str, ...] = setting(
        (),
        "",
        ASSUMED,
        "a table's columns that are features, though they look like identifiers",
        max_length=10_000,
    )
    side: int | None = setting(
        None,
        "",
        ASSUMED,
        f"pixels along a reduced image; by default, large images get {DEFAULT_SIDE}",
        ge=1,
        le=1024,
    )
    held_out: float = setting(
        0.2, "", ASSUMED, "each class's share, where the data have no test set", gt=0, lt=1
    )
    seed: int | None = setting(
        None,
        "",
        ASSUMED,
        "fixes which examples are held out; by default, as training.start had it, or training.seed",
        ge=0,
        lt=2**32,
    )

    @field_validator("ignore", "keep", mode="before")
    @classmethod
    def _listed(cls, value: Any) -> Any:
        """One column needs no brackets."""
        if value is None or str(value).strip().lower() == "none":
            return ()
        return (value,) if type(value) in (int, str) else value


def data_source(dataset: str, data: Data) -> Source:
    """The examples of `digits`, or of the data set at a path."""
    _require_known(dataset)
    return load_source(dataset, data.label, data.ignore, data.side, data.keep)


def data_shape(dataset: str, data: Data) -> tuple[int, int]:
    """The number of features, without the bias, and of classes. Built-in sets are not loaded."""
    if dataset == DIGITS:
        return prod(reduced_shape(DIGITS_SIDE, DIGITS_SIDE, data.side)), DIGITS_CLASSES
    if dataset in BUILT_IN:
        return 2, 2
    source = data_source(dataset, data)
    return source.features[0].size, len(source.classes)


def data_files(dataset: str) -> list[Path]:
    """Every file that a data set is read from. A built-in one has none."""
    _require_known(dataset)
    return [] if dataset in BUILT_IN else source_files(Path(dataset))


def _require_known(dataset: str) -> None:
    if dataset not in BUILT_IN and not os.path.exists(dataset):
        close = get_close_matches(Path(dataset).name.lower(), BUILT_IN, 1, 0.7)
        hint = f"Did you mean {close[0]}?" if close else f"Built in are: {', '.join(BUILT_IN)}."
        raise SettingsError(
            f"training.dataset = {dataset!r} is neither built in, nor a file or folder. {hint}"
        )
