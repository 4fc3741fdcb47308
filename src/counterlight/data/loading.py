"""Finds a data set's files, and reads them once for each process."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import numpy as np

from counterlight.data.columns import Choices, Column, read_columns
from counterlight.data.idx import idx_files, is_idx, read_idx
from counterlight.data.images import as_images, reduced
from counterlight.data.npz import read_npz
from counterlight.data.source import Part, Source, checked, joined, require_size
from counterlight.errors import SettingsError
from counterlight.notes import remembered
from counterlight.stamps import stamp

DIGITS = "digits"
DIGITS_SIDE = 8
DIGITS_CLASSES = 10


def source_files(path: Path) -> list[Path]:
    """Every file that the data set at this path is read from."""
    with _reading(path):
        return idx_files(path) if is_idx(path) else [path]


def is_table(path: str | Path) -> bool:
    return not is_idx(Path(path)) and Path(path).suffix.lower() != ".npz"


def load_source(
    dataset: str,
    label: Column | None = None,
    ignore: Sequence[Column] = (),
    side: int | None = None,
    keep: Sequence[Column] = (),
) -> Source:
    """`digits`, or the data set at a path. It is read again only if one of its files changes."""
    with _reading(dataset):
        files = [] if dataset == DIGITS else source_files(Path(dataset))
        stamps = tuple((file, *stamp(file)) for file in files)
        return _load(stamps, Choices(label, tuple(ignore), tuple(keep)), side)


@partial(remembered, most=4)
def _load(stamps: tuple[tuple[Path, int, int], ...], choices: Choices, side: int | None) -> Source:
    parts = _read([file for file, *_ in stamps], choices)
    return joined(*(_at_size(checked(part), side) for part in parts))


def _read(files: list[Path], choices: Choices) -> list[Part]:
    if len(files) == 1 and is_table(files[0]):
        return [read_columns(files[0], choices)]
    if choices != Choices():
        raise SettingsError(
            "data.label, data.ignore and data.keep name a table's columns, and "
            f"{next(iter(files), DIGITS)} is not a table. Leave them unset."
        )
    if not files:
        return [_digits()]
    return read_npz(files[0]) if len(files) == 1 else read_idx(files)


def _digits() -> Part:
    try:
        from sklearn.datasets import load_digits  # Optional, and slow to import.
    except ImportError as problem:
        raise SettingsError(
            'The digits come with scikit-learn. Install it with: pip install ".[digits]"'
        ) from problem
    pixels, labels = load_digits(return_X_y=True)
    return as_images(Part(DIGITS, np.asarray(pixels), np.asarray(labels)))


def _at_size(part: Part, side: int | None) -> Part:
    if part.features.ndim > 2:
        return reduced(part, side)
    if side is not None:
        return reduced(as_images(part), side)
    require_size(part.origin, part.features.shape, np.dtype(float))
    return part._replace(features=part.features.astype(float, copy=False))


@contextmanager
def _reading(dataset: str | Path) -> Iterator[None]:
    try:
        yield
    except OSError as problem:
        raise SettingsError(
            f"{problem.filename or dataset} cannot be read: {problem.strerror or problem}."
        ) from problem
