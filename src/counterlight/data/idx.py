"""IDX files, as MNIST and its relatives are published: images and labels, gzipped or not."""

import gzip
import re
import struct
import zlib
from io import BufferedIOBase
from pathlib import Path

import numpy as np

from counterlight.data.source import Part, require_size
from counterlight.errors import SettingsError

_NAME = re.compile(
    r"(?P<set>.*?)(?P<split>train|t10k|test|)[-_.]?(?P<role>images|labels)"
    r"([-_.](idx\d?|ubyte)){1,2}(\.gz)?",
    re.IGNORECASE,
)
_TYPES = {0x08: "u1", 0x09: "i1", 0x0B: ">i2", 0x0C: ">i4", 0x0D: ">f4", 0x0E: ">f8"}
_EXAMPLE = "train-images-idx3-ubyte and train-labels-idx1-ubyte"


def is_idx(path: Path) -> bool:
    """Whether a path is a folder, or is named as IDX files are."""
    return path.is_dir() or bool(re.search(r"(ubyte|[-_.]idx\d?)(\.gz)?$", path.name.lower()))


def idx_files(path: Path) -> list[Path]:
    """The training images and labels, then any test ones, from their folder or one of them."""
    folder = path if path.is_dir() else path.parent
    names = {file: _NAME.fullmatch(file.name) for file in sorted(folder.iterdir())}
    found = {file: name for file, name in names.items() if name and file.is_file()}
    sets = sorted({name["set"] for file, name in found.items() if path in (folder, file)})
    if not sets:
        raise SettingsError(
            f"{path}: found no IDX files with names such as {_EXAMPLE}, with or without .gz. "
            "Name them so, or give the path of a CSV or NPZ file."
        )
    if len(sets) > 1:
        raise SettingsError(
            f"{folder} holds several IDX sets, whose names start with "
            f"{', '.join(map(repr, sets))}. Give the path of one file from the set that you want."
        )
    splits: dict[bool, dict[str, Path]] = {}
    for file in sorted(found, key=lambda file: (file != path, file.suffix != path.suffix)):
        if (name := found[file])["set"] == sets[0]:
            is_test = name["split"].lower() in ("t10k", "test")
            splits.setdefault(is_test, {}).setdefault(name["role"].lower(), file)
    for roles in splits.values():
        if len(roles) == 1:
            raise SettingsError(
                f"{next(iter(roles.values()))} has no {'labels' if 'images' in roles else 'images'}"
                f" file beside it. IDX files come in pairs, such as {_EXAMPLE}."
            )
    return [splits[is_test][role] for is_test in sorted(splits) for role in ("images", "labels")]


def read_idx(files: list[Path]) -> list[Part]:
    pairs = zip(files[::2], files[1::2], strict=True)
    return [Part(str(images), _array(images), _array(labels)) for images, labels in pairs]


def _array(path: Path) -> np.ndarray:
    with path.open("rb") as file:
        stream = gzip.GzipFile(fileobj=file) if file.peek(2)[:2] == b"\x1f\x8b" else file
        try:
            return _parse(path, stream)
        except (EOFError, gzip.BadGzipFile, struct.error, zlib.error) as problem:
            raise SettingsError(f"{path} is cut short or damaged. Copy it again.") from problem


def _parse(path: Path, stream: BufferedIOBase) -> np.ndarray:
    zero, kind, rank = struct.unpack(">HBB", stream.read(4))
    if zero or kind not in _TYPES or not 1 <= rank <= 4:
        raise SettingsError(f"{path} does not start as an IDX file does. Check what it holds.")
    shape, dtype = struct.unpack(f">{rank}I", stream.read(4 * rank)), np.dtype(_TYPES[kind])
    size = require_size(str(path), shape, dtype)
    if len(content := stream.read(size + 1)) != size:
        fault = "is cut short of" if len(content) < size else "holds more than"
        raise SettingsError(f"{path} {fault} the shape {shape} in its header. Copy it again.")
    return np.frombuffer(content, dtype).reshape(shape)
