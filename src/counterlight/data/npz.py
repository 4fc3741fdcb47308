"""NumPy's NPZ files, under the usual names for features and labels. Pickles are refused."""

import re
import zlib
from collections.abc import Sequence
from pathlib import Path
from tokenize import TokenError
from zipfile import BadZipFile, ZipFile

import numpy as np
from numpy.lib import format as npy

from counterlight.data.source import Part, require_size
from counterlight.errors import SettingsError

_FEATURES = ("x", "images", "data", "features", "inputs", "arr0")
_LABELS = ("y", "labels", "label", "target", "targets", "arr1")
_TRAINING = ("train", "training", "")
_HELD_OUT = ("test", "val", "valid", "validation")
_DAMAGE = (BadZipFile, EOFError, RuntimeError, SyntaxError, TokenError, ValueError, zlib.error)


def read_npz(path: Path) -> list[Part]:
    """The training part, then the test part or else the validation part, if there is one."""
    try:
        with ZipFile(path) as archive:
            keys = [name.removesuffix(".npy") for name in archive.namelist()]
            training, test = (_pair(path, keys, splits) for splits in (_TRAINING, _HELD_OUT))
            if training is None:
                raise SettingsError(
                    f"{path} holds {', '.join(keys[:20]) or 'nothing'}. Name its arrays x and y, "
                    "or x_train, y_train, x_test and y_test."
                )
            return [
                Part(f"{path} ({x}, {y})", _array(path, archive, x), _array(path, archive, y))
                for x, y in filter(None, (training, test))
            ]
    except SettingsError:
        raise
    except (KeyError, *_DAMAGE) as problem:
        raise SettingsError(
            f"{path} is not a whole NPZ file. Save it again with numpy.savez(path, x=x, y=y)."
        ) from problem


def _pair(path: Path, keys: Sequence[str], splits: Sequence[str]) -> tuple[str, str] | None:
    """The keys of the features and labels, for the first of these splits that is there."""
    for split in splits:
        features, labels = (_key(path, keys, names, split) for names in (_FEATURES, _LABELS))
        if features and labels:
            return features, labels
        if split and (features or labels):
            lacking = f"y_{split}" if features else f"x_{split}"
            raise SettingsError(f"{path} has {features or labels}, but no {lacking}. Add it.")
    return None


def _key(path: Path, keys: Sequence[str], names: Sequence[str], split: str) -> str | None:
    spellings = {name + split for name in names} | {split + name for name in names}
    found = [key for key in keys if re.sub(r"[-_ ]", "", key.lower()) in spellings]
    if sorted(found) == ["data", "images"]:  # scikit-learn's `data` are its `images`, flattened.
        return "images"
    if len(found) > 1:
        raise SettingsError(f"{path} has both {found[0]} and {found[1]}. Rename or remove one.")
    return found[0] if found else None


def _array(path: Path, archive: ZipFile, key: str) -> np.ndarray:
    with archive.open(f"{key}.npy") as stream:
        first = npy.read_magic(stream) == (1, 0)
        # NumPy reads a header whole before it checks its length.
        if not first and int.from_bytes(stream.read(4), "little") > 10_000:
            raise ValueError("the header is too long")
        stream.seek(npy.MAGIC_LEN)
        shape, _, dtype = (npy.read_array_header_1_0 if first else npy.read_array_header_2_0)(
            stream
        )
        if dtype.hasobject:
            raise SettingsError(
                f"{path}: {key} holds Python objects, which are not safe to load. Save it as "
                f"numbers or text, with {key}.astype(float) or {key}.astype(str)."
            )
        require_size(f"{path} ({key})", shape, dtype)
        stream.seek(0)
        return npy.read_array(stream, allow_pickle=False)
