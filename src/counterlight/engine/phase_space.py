"""Convex regions of position and angle along one axis: where light can be, and where it heads."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from counterlight.optics.grid import Axis
from counterlight.optics.rays import Rays

Point = tuple[float, float]

WIDEST_ANGLE = 1.0
"""The sine of the steepest edge wave that is followed. Steeper ones are evanescent."""


def diffraction_angle(width: float, wavelength: float, fringes: float) -> float:
    """The angle that holds `fringes` fringes of an opening's pattern on each side."""
    return min(fringes * wavelength / width, WIDEST_ANGLE)


@dataclass(frozen=True)
class Region:
    """A convex polygon of (position, angle), anticlockwise. Angles are those of forward rays."""

    corners: tuple[Point, ...]

    @classmethod
    def hull(cls, points: Iterable[Point]) -> "Region":
        ordered = sorted(set(points))
        return cls((*_chain(ordered)[:-1], *_chain(ordered[::-1])[:-1]) or tuple(ordered))

    @classmethod
    def box(cls, positions: Point, angles: Point) -> "Region":
        return cls.hull((position, angle) for position in positions for angle in angles)

    @classmethod
    def of_axis(cls, axis: Axis, wavelength: float, fringes: float) -> "Region":
        """All the light that values on `axis` can stand for."""
        angle = wavelength * axis.nyquist
        if axis.fill is not None:
            angle = diffraction_angle(axis.sample_width, wavelength, fringes)
        return cls.box(axis.edges, (-angle, angle))

    @property
    def positions(self) -> Point:
        return min(p for p, _ in self.corners), max(p for p, _ in self.corners)

    @property
    def angles(self) -> Point:
        return min(a for _, a in self.corners), max(a for _, a in self.corners)

    @property
    def steepest(self) -> float:
        return max(map(abs, self.angles))

    def through(self, systems: Sequence[Rays], backward: bool = False) -> "Region":
        """Where the region goes through any of `systems`, or where it came from."""

        def move(rays: Rays, position: float, angle: float) -> Point:
            a, b, c, d, height, slope = map(float, rays[:6])
            if backward:
                position, angle = position - height, angle - slope
                return d * position - b * angle, a * angle - c * position
            return a * position + b * angle + height, c * position + d * angle + slope

        return Region.hull(move(rays, *corner) for rays in systems for corner in self.corners)

    def scattered(self, angle: float) -> "Region":
        if not angle:
            return self
        return Region.hull((p, a + change) for p, a in self.corners for change in (-angle, angle))

    def cropped(self, low: float, high: float) -> "Region":
        """The part between two positions. If there is none, only stray light gets there."""
        corners = _clip(_clip(self.corners, (low, 1.0), (low, 0.0)), (high, 0.0), (high, 1.0))
        return Region.hull(corners) if len(corners) > 2 else Region.box((low, high), self.angles)

    def overlap(self, other: "Region") -> "Region":
        """The part that is also in `other`, or all of this region if they miss each other."""
        corners = self.corners
        for start, end in zip(other.corners, (*other.corners[1:], other.corners[0]), strict=True):
            corners = _clip(corners, start, end)
        return Region.hull(corners) if len(corners) > 2 else self


def _side(start: Point, end: Point, point: Point) -> float:
    return (end[0] - start[0]) * (point[1] - start[1]) - (end[1] - start[1]) * (point[0] - start[0])


def _chain(points: Sequence[Point]) -> list[Point]:
    chain: list[Point] = []
    for point in points:
        while len(chain) > 1 and _side(chain[-2], chain[-1], point) <= 0:
            chain.pop()
        chain.append(point)
    return chain


def _clip(corners: tuple[Point, ...], start: Point, end: Point) -> tuple[Point, ...]:
    """Keep what lies left of the line from `start` to `end`."""
    if abs(end[0] - start[0]) + abs(end[1] - start[1]) < 1e-12:
        return corners  # Rounding alone gives so short an edge its direction.
    kept: list[Point] = []
    for first, second in zip(corners, (*corners[1:], *corners[:1]), strict=True):
        here, there = _side(start, end, first), _side(start, end, second)
        if here >= 0:
            kept.append(first)
        if here * there < 0:
            share = here / (here - there)
            kept.append(
                (
                    first[0] + share * (second[0] - first[0]),
                    first[1] + share * (second[1] - first[1]),
                )
            )
    return tuple(kept)
