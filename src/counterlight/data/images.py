"""Images, made grey and reduced by exact area averaging."""

from math import isqrt

import numpy as np

from counterlight.data.source import Part, require_size
from counterlight.errors import SettingsError

DEFAULT_SIDE = 10
_BLOCK_VALUES = 500_000


def reduced_shape(height: int, width: int, side: int | None) -> tuple[int, int]:
    """By default, only images of more than `DEFAULT_SIDE`² pixels are reduced."""
    if side is None:
        large = height * width > DEFAULT_SIDE**2
        return (DEFAULT_SIDE, DEFAULT_SIDE) if large else (height, width)
    if side**2 > height * width:
        raise SettingsError(
            f"data.side = {side}: the images have {height} × {width} pixels, and are never "
            f"enlarged. Use {isqrt(height * width)} or less."
        )
    return side, side


def as_images(part: Part) -> Part:
    """Rows of features as the square images that they were flattened from."""
    side = isqrt(count := part.features.shape[1])
    if side**2 != count:
        raise SettingsError(
            f"{part.origin}: data.side reduces images, but {count} features do not make a square "
            "one. Leave data.side unset."
        )
    return part._replace(features=part.features.reshape(-1, side, side))


def reduced(part: Part, side: int | None) -> Part:
    """Each new pixel is the mean over the area that it covers, and over the colours."""
    images = _channels_first(part)
    count, _, height, width = images.shape
    shape = (count, *reduced_shape(height, width, side))
    require_size(part.origin, shape, np.dtype(float))
    down, across = _overlaps(height, shape[1]), _overlaps(width, shape[2])
    result, step = np.empty(shape), max(1, _BLOCK_VALUES // images[0].size)
    for start in range(0, count, step):
        grey = images[start : start + step].mean(axis=1, dtype=float)
        result[start : start + step] = down @ grey @ across.T
    return part._replace(features=result)


def _channels_first(part: Part) -> np.ndarray:
    images = part.features
    if images.ndim == 3:
        return images[:, None]
    if images.shape[3] in (1, 3, 4):
        return np.moveaxis(images[..., :3], 3, 1)
    if images.shape[1] in (1, 3, 4):
        return images[:, :3]
    raise SettingsError(
        f"{part.origin} has shape {images.shape}. Images need 1, 3 or 4 colour channels, "
        "on their first or last axis."
    )


def _overlaps(old: int, new: int) -> np.ndarray:
    """Entry (i, j) is the share of new pixel i that old pixel j covers."""
    starts = np.arange(new)[:, None] * old - np.arange(old) * new
    return (np.clip(starts + old, 0, new) - np.clip(starts, 0, new)) / old
