"""Convex regions of position and angle along one axis: where light can be, and where it heads."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from math import inf

import numpy as np

from counterlight.optics.rays import Rays

Point = tuple[float, float]
"""A position and an angle."""

Span = tuple[float, float]
"""The low and high ends of an interval."""

EVERYWHERE: Span = (-inf, inf)


def common(*spans: Span) -> Span | None:
    """The interval that all the spans share, if there is one."""
    low, high = max(low for low, _ in spans), min(high for _, high in spans)
    return (low, high) if low <= high else None


def enclosing(spans: Iterable[Span | None]) -> Span | None:
    """The shortest interval that holds all the spans, if there are any."""
    ends = [end for span in spans if span is not None for end in span]
    return (min(ends), max(ends)) if ends else None


def length(span: Span) -> float:
    return span[1] - span[0]


def widened(span: Span, margin: float) -> Span:
    return span[0] - margin, span[1] + margin


@dataclass(frozen=True)
class Region:
    """A convex polygon of (position, angle), anticlockwise. Angles are those of forward rays."""

    corners: tuple[Point, ...]

    @classmethod
    def hull(cls, points: Iterable[Point]) -> "Region":
        ordered = sorted(set(points))
        return cls((*_chain(ordered)[:-1], *_chain(ordered[::-1])[:-1]) or tuple(ordered))

    @classmethod
    def box(cls, positions: Span, angles: Span) -> "Region":
        return cls.hull((position, angle) for position in positions for angle in angles)

    @cached_property
    def positions(self) -> Span:
        return min(p for p, _ in self.corners), max(p for p, _ in self.corners)

    @cached_property
    def angles(self) -> Span:
        return min(a for _, a in self.corners), max(a for _, a in self.corners)

    @property
    def steepest(self) -> float:
        return max(map(abs, self.angles))

    @property
    def sides(self) -> Iterable[tuple[Point, Point]]:
        return zip(self.corners, (*self.corners[1:], self.corners[0]), strict=True)

    def angles_at(self, positions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The lowest and the highest angle at each position, or at the nearest that has light."""
        starts, ends = np.array(list(self.sides)).transpose(1, 2, 0)[..., None]
        positions = np.clip(positions, *self.positions)
        run, rounding = ends[0] - starts[0], 1e-9 * length(self.positions)
        share = np.clip((positions - starts[0]) / np.where(run == 0, inf, run), 0, 1)
        crossed = abs(starts[0] + share * run - positions) <= rounding
        angles = np.where(crossed, starts[1] + share * (ends[1] - starts[1]), np.nan)
        return np.nanmin(angles, axis=0), np.nanmax(angles, axis=0)

    def through(self, systems: Sequence[Rays], backward: bool = False) -> "Region":
        """Where the region goes through any of `systems`, or where it came from."""
        moved: list[Point] = []
        for rays in systems:
            a, b, c, d, height, slope = map(float, rays[:6])
            if backward:
                centred = ((p - height, angle - slope) for p, angle in self.corners)
                moved += [(d * p - b * angle, a * angle - c * p) for p, angle in centred]
            else:
                moved += [(a * p + b * t + height, c * p + d * t + slope) for p, t in self.corners]
        return Region.hull(moved)

    def scattered(self, angle: float) -> "Region":
        """With every ray bent by up to `angle` either way."""
        if not angle:
            return self
        return Region.hull((p, a + change) for p, a in self.corners for change in (-angle, angle))

    def cropped(self, low: float, high: float) -> "Region":
        """The part between two positions. If there is none, only stray light gets there."""
        first, last = self.positions
        if low <= first and last <= high:
            return self
        if last <= low or high <= first:
            return Region.box((low, high), self.angles)
        low, high = max(low, first), min(high, last)
        corners = _clip(_clip(self.corners, (low, 1.0), (low, 0.0)), (high, 0.0), (high, 1.0))
        return Region.hull(corners) if len(corners) > 2 else Region.box((low, high), self.angles)

    def overlap(self, other: "Region") -> "Region | None":
        """The part that is also in `other`, if there is one."""
        corners = self.corners
        for start, end in other.sides:
            corners = _clip(corners, start, end)
        return Region.hull(corners) if corners else None


def _chain(points: Sequence[Point]) -> list[Point]:
    """Half of a convex hull, from points in order of position."""
    chain: list[Point] = []
    for x, y in points:
        while len(chain) > 1:
            (x0, y0), (x1, y1) = chain[-2:]
            if (x1 - x0) * (y - y0) > (y1 - y0) * (x - x0):
                break
            chain.pop()
        chain.append((x, y))
    return chain


def _clip(corners: tuple[Point, ...], start: Point, end: Point) -> tuple[Point, ...]:
    """Keep what lies left of the line from `start` to `end`."""
    run, rise = end[0] - start[0], end[1] - start[1]
    if abs(run) + abs(rise) < 1e-12:
        return corners  # Rounding alone gives so short an edge its direction.
    sides = [run * (y - start[1]) - rise * (x - start[0]) for x, y in corners]
    kept: list[Point] = []
    for place, (x, y) in enumerate(corners):
        before, here = sides[place - 1], sides[place]
        if before * here < 0:
            (x0, y0), share = corners[place - 1], before / (before - here)
            kept.append((x0 + share * (x - x0), y0 + share * (y - y0)))
        if here >= 0:
            kept.append((x, y))
    return tuple(kept)
