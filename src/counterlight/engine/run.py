"""A linear run of elements between two grids, and what is asked of it."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from math import inf
from typing import Literal, NamedTuple

import jax

from counterlight.engine.phase_space import Region
from counterlight.optics.element import Element, Gap, trace
from counterlight.optics.grid import Direction, Grid
from counterlight.optics.rays import Rays

Parts = tuple[Element, ...]

Reading = Literal["points", "band", "irradiance"]
"""What the last grid of a run holds, along an axis that has no fill.

`points` is the field at each point. `band` is the field within the grid's band, with the rest
dropped, so that the samples can carry light onwards. With a fill, both are each pixel's mean
field, and `irradiance` is the field at enough points in each pixel to integrate |E|².
"""


@contextmanager
def planning() -> Iterator[None]:
    """A plate that is written in JAX is then evaluated at once, and in double precision."""
    with jax.ensure_compile_time_eval(), jax.enable_x64():
        yield


class Effort(NamedTuple):
    """Steps up from a first guess at the grids. Each about halves the error that it acts on.

    Attributes:
        overall: Widens every window, and refines the media in every way.
        pitch: Refines only the media's pitch.
        slices: Adds only to their slices.
        window: Widens only their windows.
    """

    overall: int = 0
    pitch: int = 0
    slices: int = 0
    window: int = 0

    @classmethod
    def of(cls, effort: "int | Effort") -> "Effort":
        """A plain number stands for so many steps `overall`."""
        return effort if isinstance(effort, Effort) else cls(effort)


@dataclass(frozen=True)
class Accuracy:
    """A wavelength in metres, and how finely to follow light at it.

    Attributes:
        refinement: Above 1, it relaxes every assumption of the plan by about that factor.
        media: The factor on the tolerance for which media choose their grids.
        media_points, media_slices, media_fringes: Factors on those grids' points along each axis,
            on their slices, and on the fringes of hard edges that they hold.
        window_fringes: A plate's window holds no more than so many fringes of any edge wave.
        most_fringes: Nor does anything else follow more than so many.

    With the defaults, all the light that could matter is followed. The last six are guesses at
    what does matter, so whoever changes them must measure the error.
    """

    wavelength: float
    tolerance: float
    refinement: int = 1
    media: float = 1.0
    media_points: float = 1.0
    media_slices: float = 1.0
    media_fringes: float = 1.0
    window_fringes: float = inf
    most_fringes: float = inf

    def at_effort(self, effort: "int | Effort") -> "Accuracy":
        """A guess at what will do."""
        overall, pitch, slices, window = Effort.of(effort)
        return replace(
            self,
            media=0.5**overall,
            media_points=2 ** (pitch / 2),
            media_slices=2 ** (slices / 2),
            media_fringes=2.25**window,
            window_fringes=max(max(3.0, 0.4 / self.tolerance**0.5) * 1.5**overall, 2.0),
        )

    @property
    def negligible(self) -> float:
        """The amplitude that any one window, band or rule may lose."""
        return self.tolerance / (10 * self.refinement**2)

    @property
    def widening(self) -> float:
        """The factor on bands and on numbers of points."""
        return (3 + self.refinement) / 4


@dataclass(frozen=True)
class Run:
    """Linear elements from `start` to `end`, which is `None` while it is being chosen.

    Attributes:
        variants: The elements, at each corner of the range of values that is planned for.
        labels: The names of the two ends, for messages.
        light: For each axis, the positions and angles that the field on `start` keeps to, if it
            is known to fill less than the grid could hold.
        steepest_rays: For each axis, the angle past which the field on `start` is only faint.
    """

    variants: Sequence[Parts]
    start: Grid
    end: Grid | None
    labels: tuple[str, str]
    accuracy: Accuracy
    reading: Reading = "points"
    light: Mapping[Direction, Region] | None = None
    steepest_rays: Mapping[Direction, float] | None = None
    _systems: dict[tuple, list[Rays]] = field(default_factory=dict, init=False, compare=False)

    @property
    def parts(self) -> Parts:
        return self.variants[0]

    def systems(self, direction: Direction, first: int, last: int) -> list[Rays]:
        """The ray matrix of each variant, from just before one part to just before another."""
        key = direction, first, last
        if key not in self._systems:
            self._systems[key] = [trace(parts[first:last], direction) for parts in self.variants]
        return self._systems[key]

    def has_gap(self, first: int, last: int) -> bool:
        return any(isinstance(part, Gap) for part in self.parts[first:last])
