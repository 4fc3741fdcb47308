"""Rectangular sampling grids, with their own size, pitch and centre on each axis."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from jaxtyping import Bool, Float, Int

from counterlight.errors import SamplingError
from counterlight.optics.arrays import Array, namespace

type Direction = Literal["y", "x"]
DIRECTIONS: tuple[Direction, Direction] = ("y", "x")

MAX_SAMPLES = 2**26
"""The most samples that one plane may hold: 8192 × 8192."""


@dataclass(frozen=True)
class Axis:
    """Equally spaced positions: xₙ = centre + (n − (size − 1) / 2) · pitch.

    Without `fill`, a value is the field at its point. Light that starts from such values is the
    band-limited field through them, Σ Eₙ sinc((x − xₙ) / pitch). With `fill`, the values are flat
    pixels with dark gaps between them. Light that ends on such pixels is read as its mean over
    each.

    Args:
        size: The number of values.
        pitch: From one to the next, in metres.
        centre: The middle of the axis, in metres.
        fill: The lit share of each pixel's width, up to 1.
    """

    size: int
    pitch: float
    centre: float = 0.0
    fill: float | None = None

    def __post_init__(self) -> None:
        if self.size < 1 or not 0 < self.pitch < np.inf:
            raise SamplingError(
                f"An axis needs a positive size and pitch, not {self.size} and {self.pitch}."
            )
        if self.fill is not None and not 0 < self.fill <= 1:
            raise SamplingError(f"A fill must be above 0 and at most 1, not {self.fill}.")

    @property
    def coordinates(self) -> np.ndarray:
        """Each value's position, in metres."""
        return self.centre + (np.arange(self.size) - (self.size - 1) / 2) * self.pitch

    @property
    def width(self) -> float:
        """size × pitch, in metres."""
        return self.size * self.pitch

    @property
    def edges(self) -> tuple[float, float]:
        """Where the first value's pitch begins and the last one's ends, in metres."""
        return self.centre - self.width / 2, self.centre + self.width / 2

    @property
    def sample_width(self) -> float:
        """The length that one value stands for."""
        return self.pitch * (self.fill or 1.0)

    @property
    def nyquist(self) -> float:
        """The highest spatial frequency that point samples hold, in cycles per metre."""
        return 0.5 / self.pitch

    def overlaps(self, other: "Axis", width: float | None = None) -> np.ndarray:
        """The length that each pixel, or a strip of `width` on it, shares with each of `other`."""
        width = self.sample_width if width is None else width
        apart = np.abs(self.coordinates[:, None] - other.coordinates)
        return np.clip((width + other.pitch) / 2 - apart, 0, min(width, other.pitch))

    def index_at(self, positions: Float[Array, "..."]) -> Int[Array, "..."]:
        """The index of the sample or pixel nearest to each position."""
        xp = namespace(positions)
        place = xp.floor((positions - self.edges[0]) / self.pitch)
        return xp.clip(place, 0, self.size - 1).astype(int)

    def is_lit(self, positions: Float[Array, "..."]) -> Bool[Array, "..."]:
        """Whether each position lies on the lit part of a pixel."""
        centres = self.edges[0] + (self.index_at(positions) + 0.5) * self.pitch
        return abs(positions - centres) <= self.sample_width / 2 * (1 + 1e-6)


@dataclass(frozen=True)
class Grid:
    """Two axes. Arrays on a grid end in `(y, x)`.

    Args:
        y: Along the rows' index.
        x: Along the columns' index.

    Example:
        >>> cl.Grid(y=cl.Axis(96, 60e-6), x=cl.Axis(128, 50e-6)).shape
        (96, 128)
    """

    y: Axis
    x: Axis

    def __post_init__(self) -> None:
        if self.y.size * self.x.size > MAX_SAMPLES:
            raise SamplingError(
                f"A grid of {self.y.size} × {self.x.size} is past the limit of "
                f"{MAX_SAMPLES} samples. Use a smaller window or a larger pitch."
            )

    @classmethod
    def square(cls, size: int, pitch: float, fill: float | None = None) -> "Grid":
        """The same centred `Axis` along y and x, with its `pitch` in metres."""
        axis = Axis(size, pitch, fill=fill)
        return cls(axis, axis)

    def __getitem__(self, direction: Direction) -> Axis:
        return self.y if direction == "y" else self.x

    @property
    def shape(self) -> tuple[int, int]:
        """The sizes along (y, x)."""
        return self.y.size, self.x.size

    @property
    def sample_area(self) -> float:
        """The area that one value stands for, in m²."""
        return self.y.sample_width * self.x.sample_width

    @property
    def coordinates(self) -> tuple[np.ndarray, np.ndarray]:
        """A column of y and a row of x, which broadcast to the grid's shape."""
        return self.y.coordinates[:, None], self.x.coordinates[None, :]


def require_direction(direction: str) -> None:
    if direction not in DIRECTIONS:
        raise SamplingError(f'A direction must be "x" or "y", not {direction!r}.')


def round_size(count: float) -> int:
    """Round up to 1 to 8, then to four sizes an octave, so that similar plans share shapes."""
    whole = max(1, int(np.ceil(count - 1e-6)))
    step = 2 ** max(0, whole.bit_length() - 3)
    return -(-whole // step) * step
