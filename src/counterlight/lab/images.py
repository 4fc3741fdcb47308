"""One two-dimensional array of numbers, from an image, an NPY file or a CSV file."""

import warnings
from pathlib import Path
from tokenize import TokenError

import numpy as np
from PIL import Image

from counterlight.errors import SettingsError
from counterlight.tables import read_table

MAX_PIXELS = 25_000_000
LEAST_SIDE = 4
SANTEC_CORNER = "Y/X"

_FORMATS = ("BMP", "PNG", "TIFF", "PPM")
_GREY = ("L", "I", "F", "I;16", "I;16B", "I;16L")


def read_image(path: Path) -> np.ndarray:
    """The file's own values, as floats indexed (row, column). They may hold NaN."""
    read = {".npy": _read_npy, ".csv": _read_csv}.get(path.suffix.lower(), _read_picture)
    values = read(path).astype(float)
    if np.isinf(values).any() or np.isnan(values).all():
        raise SettingsError(f"{path} holds infinities, or no numbers. Mark gaps with NaN.")
    return values


def _require_shape(path: Path, shape: tuple[int, ...]) -> None:
    if len(shape) != 2 or min(shape) < LEAST_SIDE:
        raise SettingsError(
            f"{path} has the shape {shape}. It must be one image, with at least {LEAST_SIDE} rows "
            "and columns."
        )
    if shape[0] * shape[1] > MAX_PIXELS:
        raise SettingsError(_too_large(path))


def _too_large(path: Path) -> str:
    return f"{path} has more than the limit of {MAX_PIXELS:,} pixels. Crop it or bin it."


def _read_npy(path: Path) -> np.ndarray:
    try:
        values = np.lib.format.open_memmap(path, mode="r")
    except (ValueError, EOFError, OverflowError, SyntaxError, TokenError) as problem:
        raise SettingsError(
            f"{path} is not a whole NPY file of numbers. Save it again with numpy.save."
        ) from problem
    _require_shape(path, values.shape)
    if values.dtype.kind not in "uif":
        raise SettingsError(f"{path} holds {values.dtype}. Save it as real numbers.")
    return np.array(values)


def _read_csv(path: Path) -> np.ndarray:
    table = read_table(path)
    santec = table.header is not None and table.header[0] == SANTEC_CORNER.casefold()
    if not santec and (table.header or table.titles):
        raise SettingsError(
            f"{path} must start with {SANTEC_CORNER}, as Santec's files do, or hold only numbers. "
            "Save a map that has gaps as NPY or TIFF."
        )
    _require_shape(path, (len(table), table.width - santec))
    values = table.numbers()
    if santec and (skipped := np.flatnonzero(np.diff(values[:, 0]) != 1)).size:
        raise SettingsError(
            f"{table.where(int(skipped[0]) + 1)} is out of order, or follows a gap."
        )
    return values[:, santec:]


def _read_picture(path: Path) -> np.ndarray:
    try:
        with warnings.catch_warnings(action="ignore"), Image.open(path, formats=_FORMATS) as image:
            _require_shape(path, (image.height, image.width))
            if (frames := getattr(image, "n_frames", 1)) > 1:
                raise SettingsError(f"{path} holds {frames} frames. Save one, or their mean.")
            return _grey(path, image)
    except SettingsError:
        raise
    except Image.DecompressionBombError as problem:
        raise SettingsError(_too_large(path)) from problem
    except (OSError, ValueError, SyntaxError, EOFError, TypeError) as problem:
        raise SettingsError(
            f"{path} is not a whole BMP, PNG, TIFF or PGM image. Copy it again, or save it as one "
            "of those, or as NPY."
        ) from problem


def _grey(path: Path, image: Image.Image) -> np.ndarray:
    decoder, _, _, details = getattr(image, "tile")[0]  # noqa: B009
    if image.mode in _GREY:
        values = np.asarray(image)
        # Pillow stretches a PGM whose top value is not 255 or 65535.
        top = 255 if image.mode == "L" else 65535
        return np.round(values * (details[-1] / top)) if decoder.startswith("ppm") else values
    channels = np.asarray(image.convert("RGBA"))
    red, alpha = channels[..., :1], channels[..., 3]
    if (channels[..., 1:3] != red).any() or np.ptp(alpha) or ";16" in str(details):
        raise SettingsError(
            f"{path} has colour, transparency or 16-bit channels. Save it as one grey channel."
        )
    return red[..., 0]
