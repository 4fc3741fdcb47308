"""Exact scalar propagation, for angles beyond the paraxial range.

The light is taken to its angular spectrum, where free space is a plate like any other, and back.
Positions on that plane are direction sines, s = λ × spatial frequency.
"""

from collections.abc import Sequence
from itertools import pairwise
from math import ceil, hypot, log, pi, sqrt
from typing import ClassVar, NamedTuple

import equinox as eqx
import numpy as np

from counterlight.optics.arrays import Scalar, Values, erfc, matmul, namespace
from counterlight.optics.element import Element, Gap, Interval, Plate, Profile, Window
from counterlight.optics.grid import DIRECTIONS, Direction, Grid
from counterlight.optics.quadrature import gauss_points, polynomial_degree
from counterlight.optics.rays import Rays
from counterlight.optics.train import Plane

STEEPEST_SINE = 0.97
"""Steeper light walks so far that only a finite window can follow it."""


class AngularSpectrum(Element):
    """Free space by H = exp(i (kz − k) z), the Rayleigh–Sommerfeld integral. Nothing wraps round.

    Args:
        distance: z, in metres. Evanescent waves decay whatever its sign.
        grid: A window to keep to at both faces. What lies outside is lost, over a soft edge of
            about two pitches. It is also the output's grid, if the train ends here and has no
            other.
    """

    distance: Scalar
    grid: Grid | None = eqx.field(static=True, default=None)

    def parts(self) -> tuple[Element, ...]:
        window = () if self.grid is None else (KeptWindow(self.grid),)
        crossing = _Fourier(1), Transfer(self.distance), _Fourier(-1)
        return *window, *crossing, *window, Plane(name=self.name)


class _Fourier(Gap):
    paraxial: ClassVar[bool] = False

    sign: int = eqx.field(static=True)

    def advance(self, rays: Rays, direction: Direction) -> Rays:
        return rays.to_spectrum(self.sign)


class KeptWindow(Profile):
    """The soft edge of a grid's window. It has nothing to do on a plane that is no wider."""

    grid: Grid = eqx.field(static=True)

    def most_gain(self) -> Scalar:
        return 1.0

    def profile(self, direction: Direction, position: Values) -> Values:
        axis = self.grid[direction]
        return erfc((abs(position - axis.centre) - axis.width / 2) / (2 * axis.pitch)) / 2

    def extent(self, direction: Direction, negligible: float) -> Interval:
        (low, high), tail = self.grid[direction].edges, 10 * self.grid[direction].pitch
        return low - tail, high + tail

    def band(
        self, direction: Direction, window: Window, wavelength: float, tolerance: float
    ) -> float:
        dimmest = self.profile(direction, np.array(window[direction])).min()
        softness = 2 * self.grid[direction].pitch
        return sqrt(log(1 / tolerance)) / (pi * softness) if dimmest < 1 - tolerance else 0.0


Panels = tuple[tuple[float, float, int], ...]
"""Intervals that follow one another, each with its number of Gauss points."""


class Truncation(NamedTuple):
    """How far sideways the kernel is followed along y and along x, and on what points."""

    y: Panels
    x: Panels

    def reach(self, direction: Direction) -> float:
        return getattr(self, direction)[-1][1]


class Transfer(Plate):
    """H in the spectrum. Its Fresnel part acts there as a lens, and the rest as a plate.

    H oscillates ever faster towards grazing angles. But light that walks further sideways than
    the planes on either side are wide cannot matter. With a `truncation`, H is therefore the
    transform of the kernel cut off at that distance, which is smooth, and as exact.
    """

    distance: Scalar
    detour: Scalar = 0.0  # A further path, out and back, over which evanescent waves decay.
    truncation: Truncation | None = eqx.field(static=True, default=None)

    @property
    def label(self) -> str:
        return "AngularSpectrum"

    def most_gain(self) -> Scalar:
        return 1.0

    def advance(self, rays: Rays, direction: Direction) -> Rays:
        return rays.focus(self.distance, 0.0)

    def transmission(self, y: Values, x: Values, wavelength: float) -> Values:
        xp, squared = namespace(self, y, x, wavelength), y**2 + x**2
        if self.truncation is not None:
            fresnel = xp.exp(-1j * np.pi / wavelength * self.distance * squared)
            return self.whole(y, x, wavelength) / fresnel
        cosine = namespace(squared).sqrt(1 - squared + 0j)
        # cos θ − 1 + s²/2, in a form that does not cancel.
        return self._wave(-(squared**2) / (2 * (1 + cosine) ** 2), wavelength)

    def whole(self, y: Values, x: Values, wavelength: float) -> Values:
        """H itself, at a column and a row of sines."""
        if self.truncation is None:
            squared = y**2 + x**2
            cosine = namespace(squared).sqrt(1 - squared + 0j)
            return self._wave(-squared / (1 + cosine), wavelength)
        xp, k = namespace(self, y, x, wavelength), 2 * np.pi / wavelength

        def transform(sines: Values, panels: Panels) -> tuple[np.ndarray, Values]:
            rules = [gauss_points(*panel) for panel in panels]
            points, weights = (np.concatenate(each) for each in zip(*rules, strict=True))
            phase = k * sines.reshape(-1, 1) * points
            return points, 2 * weights * namespace(phase).cos(phase)

        (down, rows), (along, columns) = map(transform, (y, x), self.truncation, strict=True)
        z, squared = xp.abs(self.distance), down[:, None] ** 2 + along**2
        r, turn = xp.sqrt(squared + z**2), 1j * k * xp.sign(self.distance)
        kernel = z / r * (1 - turn * r) / (2 * np.pi * r**2) * xp.exp(turn * squared / (r + z))
        return matmul(matmul(rows, kernel), columns.T)

    def band(
        self, direction: Direction, window: Window, wavelength: float, tolerance: float
    ) -> float:
        if self.truncation is not None:
            fresnel = abs(self.distance) * max(map(abs, window[direction]))
            return max(self.truncation.reach(direction), fresnel) / wavelength
        sines = {d: max(map(abs, window[d])) for d in DIRECTIONS}
        fresnel = abs(self.distance) * sines[direction]
        return abs(self.walk(direction, sines) - fresnel) / wavelength

    def walk(self, direction: Direction, sines: dict) -> float:
        """How far sideways light goes, at up to the given sines along y and x."""
        steepest = min(hypot(*sines.values()), STEEPEST_SINE)
        return abs(self.distance) * min(sines[direction], steepest) / sqrt(1 - steepest**2)

    def _wave(self, lag: Values, wavelength: float) -> Values:
        """exp(ikz × lag), but decaying for either sign of z where the lag is complex."""
        xp = namespace(self, lag, wavelength)
        path = 1j * lag.real * self.distance - lag.imag * (xp.abs(self.distance) + self.detour)
        return xp.exp(2 * np.pi / wavelength * path)


def joined(parts: Sequence[Element]) -> tuple[Element, ...]:
    """The same parts, with exact gaps that follow one another crossed in one step."""
    result, last = list(parts), None
    for index, part in enumerate(parts):
        if isinstance(part, Transfer):
            if last is not None:
                gap, between = result[last], range(last + 1, index + 1)
                assert isinstance(gap, Transfer)
                distance = gap.distance + part.distance
                detour = gap.detour + abs(gap.distance) + abs(part.distance) - abs(distance)
                result[last] = Transfer(distance, detour)
                for n in between:
                    result[n] = result[n] if result[n].passive else Plane()
            last = index if last is None else last
        elif not part.passive and not isinstance(part, _Fourier):
            last = None
    return tuple(result)


def plan_truncation(
    transfers: Sequence[Transfer], sines: dict, reaches: dict, wavelength: float, tolerance: float
) -> Truncation | None:
    """Where to cut the kernel off, if H would otherwise be too fine to follow.

    Args:
        transfers: The gap at each end of its planned range.
        sines: For y and x, the steepest sine at which H is needed.
        reaches: For y and x, the furthest sideways that light can go and still matter, in metres.
    """
    distances = [float(each.distance) for each in transfers]
    nearest = min(map(abs, distances))
    if nearest < 1e-3 * wavelength or min(distances) * max(distances) < 0:
        return None
    walks_off = any(t.walk(d, sines) > 1.5 * reaches[d] for t in transfers for d in DIRECTIONS)
    if hypot(*sines.values()) < STEEPEST_SINE and not walks_off:
        return None

    def panels(direction: Direction) -> Panels:
        # The kernel has a peak as wide as the gap is long, so the panels double from there.
        doublings = max(0, ceil(log(reaches[direction] / nearest, 2)))
        limits = [0.0, *(reaches[direction] / 2**n for n in range(doublings, -1, -1))]

        def count(low: float, high: float) -> int:
            cycles = (sines[direction] + high / hypot(high, nearest)) * (high - low) / wavelength
            return ceil(polynomial_degree(cycles, tolerance) / 2 + log(1 / tolerance) / 2)

        return tuple((float(low), float(high), count(low, high)) for low, high in pairwise(limits))

    return Truncation(panels("y"), panels("x"))
