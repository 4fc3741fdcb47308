"""A data set as its source holds it, and the checks that every format shares."""

from collections.abc import Sequence
from math import prod
from typing import NamedTuple

import numpy as np

from counterlight.errors import SettingsError

MAX_ARRAY_BYTES = 1_000_000_000
MAX_EXAMPLES = 2_000_000


class Part(NamedTuple):
    """Features and labels of any type. `origin` says where they are, for messages."""

    origin: str
    features: np.ndarray
    labels: np.ndarray


class Source(NamedTuple):
    """Unscaled `features`, of shape (examples, columns) or (examples, height, width).

    `labels` index `classes`. The last `held_out` examples are the source's own test set.
    """

    features: np.ndarray
    labels: np.ndarray
    classes: tuple[str, ...]
    held_out: int


def require_size(origin: str, shape: Sequence[int], dtype: np.dtype) -> int:
    """The bytes that an array will take, if that is within the limits."""
    size = prod(shape) * dtype.itemsize
    if size > MAX_ARRAY_BYTES or (shape and shape[0] > MAX_EXAMPLES):
        raise SettingsError(
            f"{origin} takes {size:,} bytes in memory, with shape {tuple(shape)}. The limits are "
            f"{MAX_ARRAY_BYTES:,} bytes and {MAX_EXAMPLES:,} examples, so use part of it."
        )
    if size <= 0 or min(shape, default=1) < 1:
        raise SettingsError(f"{origin} is empty: its shape is {tuple(shape)}.")
    return size


def checked(part: Part) -> Part:
    """The part with finite features, and one label to an example."""
    origin, features, labels = part
    if features.dtype.kind not in "buif" or not 1 <= features.ndim <= 4:
        raise SettingsError(
            f"{origin}: the features are {features.dtype}, with shape {features.shape}. "
            "They must be real numbers, with one row or image to an example."
        )
    if labels.ndim == 2 and labels.shape[1] == 1:
        labels = labels[:, 0]
    elif labels.ndim == 2 and _is_one_hot(labels):
        labels = labels.argmax(axis=1)
    if labels.dtype.kind not in "buifSU" or labels.shape != features.shape[:1]:
        raise SettingsError(
            f"{origin}: there are {len(features)} examples, but the labels are {labels.dtype}, "
            f"with shape {labels.shape}. Give each example one number, text or one-hot row."
        )
    for name, values in (("features", features), ("labels", labels)):
        if values.dtype.kind == "f" and not (finite := np.isfinite(values)).all():
            place = ", ".join(map(str, np.unravel_index(finite.argmin(), values.shape)))
            raise SettingsError(
                f"{origin}: {name}[{place}] is not a finite number. Fill it in, or remove it."
            )
    if labels.dtype.kind == "S":
        labels = np.strings.decode(np.asarray(labels, np.bytes_), "utf-8", "replace")
    return Part(origin, features[:, None] if features.ndim == 1 else features, labels)


def joined(training: Part, test: Part | None = None) -> Source:
    """One source, whose classes are its distinct labels in order."""
    parts = [training, test] if test else [training]
    if test and test.features.shape[1:] != training.features.shape[1:]:
        raise SettingsError(
            f"{test.origin} has examples of shape {test.features.shape[1:]}, but "
            f"{training.origin} has {training.features.shape[1:]}. They must match."
        )
    if len({part.labels.dtype.kind == "U" for part in parts}) > 1:
        raise SettingsError(f"{parts[1].origin}: label both splits with text, or with numbers.")
    values, labels = np.unique(np.concatenate([part.labels for part in parts]), return_inverse=True)
    if len(values) < 2:
        raise SettingsError(
            f"{training.origin}: every label is {values[0]}. Give examples of two classes or more."
        )
    if 2 * len(values) > len(labels):
        raise SettingsError(
            f"{training.origin}: {len(labels)} examples have {len(values)} different labels. "
            "Labels must name classes, with two examples or more to a class. "
            "In a table, data.label chooses their column."
        )
    classes = tuple(str(value).removesuffix(".0") for value in values)
    if values.dtype.kind == "U":
        classes = tuple(values.tolist())
        _refuse_twins(training.origin, classes)
    features = np.concatenate([part.features for part in parts])
    features.flags.writeable = labels.flags.writeable = False
    return Source(features, labels, classes, len(test.labels) if test else 0)


def _is_one_hot(labels: np.ndarray) -> bool:
    if labels.dtype.kind not in "buif":
        return False
    return bool(((labels == 0) | (labels == 1)).all() and (labels.sum(axis=1) == 1).all())


def _refuse_twins(origin: str, classes: Sequence[str]) -> None:
    """Letters are classes in their own case, but "Cat" beside "cat" is likely a slip."""
    seen: dict[str, str] = {}
    for second in classes:
        first = seen.setdefault(second.casefold().rstrip("."), second)
        if first != second and len(second) > 1:
            raise SettingsError(
                f"{origin}: the labels {first!r} and {second!r} are nearly alike. "
                "Spell them alike if they are one class, or rename one if they are two."
            )
