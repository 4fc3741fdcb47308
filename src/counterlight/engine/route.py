"""The planned route of light along one axis: its quadrature planes and the steps between them.

Every step is one Collins integral. Where two planes are images of each other, or nearly, the
route goes by way of the first one's angular spectrum, which is a plane like any other.
"""

from dataclasses import dataclass, replace
from itertools import pairwise
from math import ceil
from typing import Literal

import numpy as np

from counterlight.engine.phase_space import Point
from counterlight.engine.quadrature import polynomial_degree
from counterlight.engine.survey import Station, Survey
from counterlight.errors import SamplingError
from counterlight.optics.arrays import Values
from counterlight.optics.element import GRID_SLACK, Element, Plate, Screen, trace
from counterlight.optics.grid import Axis, Direction, round_size
from counterlight.optics.rays import FROM_SPECTRUM, TO_SPECTRUM, Rays

MAX_POINTS = 16384
"""The most quadrature points along one axis of one plane."""

Kind = Literal["samples", "pixels", "opening", "window", "spectrum"]


@dataclass(frozen=True)
class Waypoint:
    """One plane on the route. `count` is its number of points, in each pixel if it has pixels."""

    kind: Kind
    index: int
    label: str
    interval: Point
    screens: tuple[int, ...] = ()
    axis: Axis | None = None
    margin: float = 0.0
    count: int = 1
    smooth_count: int = 0  # The points for smooth plates that lie on these pixels.
    cutoff: float | None = None  # Steeper rays than this would alias on these samples.

    @property
    def size(self) -> int:
        return self.count * (self.axis.size if self.axis else 1)


def step_rays(
    parts: tuple[Element, ...], direction: Direction, start: Waypoint, end: Waypoint
) -> Rays:
    if end.kind == "spectrum":
        return TO_SPECTRUM
    first = FROM_SPECTRUM if start.kind == "spectrum" else None
    return trace(parts[start.index : end.index], direction, first)


def passed_angles(
    rays: Rays, start: Waypoint, end: Waypoint, source: Values, target: Values
) -> tuple[Values, Values]:
    """Which targets the start's samples can reach unaliased, and which sources the end's can."""
    leaving = abs(rays.angles(np.mean(start.interval), target)[0]) <= (start.cutoff or np.inf)
    arriving = abs(rays.angles(source, np.mean(end.interval))[1]) <= (end.cutoff or np.inf)
    return leaving, arriving


class Router:
    """Turns a survey into a route. With `exact_end`, the last grid must work in both directions."""

    def __init__(self, survey: Survey, direction: Direction, exact_end: bool) -> None:
        self.survey, self.exact_end = survey, exact_end
        self.direction: Direction = direction
        self.wavelength = survey.wavelength
        self._systems: dict[tuple, list[Rays]] = {}

    def route(self, refinement: int, intensity: bool) -> tuple[Waypoint, ...]:
        """`intensity` asks for enough points in the last pixels to integrate |E|² over them."""
        survey, stations = self.survey, self.survey.stations[self.direction]
        survey.refuse_steep_light(self.direction)
        ahead = survey.arriving(self.direction, survey.fringes)
        behind = survey.arriving(self.direction, survey.fringes, backward=True)
        stops: list[Waypoint] = [self._stop(stations[0], True)]
        owners: list[Station | None] = [stations[0]]
        for place, (here, there) in enumerate(pairwise(stations)):
            sent = survey.leaving(here, ahead[place], survey.fringes, place == 0).angles
            wanted = behind[place].angles
            band = max(sent[0], wanted[0]), min(sent[1], wanted[1])
            spectrum = Waypoint(
                "spectrum", here.index, here.label, band if band[0] < band[1] else sent
            )
            end = self._stop(there, self.exact_end)
            if self._needs_spectrum(stops[-1], spectrum, end):
                stops.append(spectrum)
                owners.append(None)
            stops.append(end)
            owners.append(there)
        return tuple(
            self._counted(stops, place, owner, refinement, intensity)
            for place, owner in enumerate(owners)
        )

    def finest_pitch(self, route: tuple[Waypoint, ...]) -> float | None:
        """The pitch that the last grid needs to launch light backwards, if it is too coarse."""
        last = route[-1]
        if last.axis is None or last.kind != "samples" or last.cutoff is not None:
            return None
        angle = self.survey.end_angle.get(self.direction, 0.0)
        if route[-2].kind != "spectrum":
            angle = np.abs(self._angles(route[-2], last)[1]).max()
        pitch = self.wavelength / (2 * angle) if angle else np.inf
        return pitch if pitch * GRID_SLACK < last.axis.pitch else None

    def _stop(self, station: Station, limited: bool) -> Waypoint:
        kind: Kind = "window" if station.windowed else "opening"
        cutoff = None
        if station.axis is not None:
            kind = "samples" if station.uniform else "pixels"
            if station.uniform and limited:
                cutoff = self.wavelength * station.axis.nyquist * (1 + 1e-5)
        return Waypoint(
            kind,
            station.index,
            station.label,
            station.bounds,
            station.screens,
            station.axis,
            station.margin,
            cutoff=cutoff,
        )

    def _angles(self, start: Waypoint, end: Waypoint) -> np.ndarray:
        """Ray slopes, indexed [leaving or arriving, variant, start corner, end corner]."""
        key = start.index, end.index, start.kind == "spectrum", end.kind == "spectrum"
        if key not in self._systems:
            self._systems[key] = [
                step_rays(v, self.direction, start, end) for v in self.survey.variants
            ]
        systems = self._systems[key]
        spans = [rays.b for rays in systems]
        if min(spans) < 1e-9 and max(spans) > -1e-9:
            return np.full((2, len(systems), 2, 2), np.inf)
        corners = np.array(start.interval)[:, None], np.array(end.interval)[None, :]
        return np.array([rays.angles(*corners) for rays in systems]).swapaxes(0, 1)

    def _cost(self, start: Waypoint, end: Waypoint) -> float:
        """The periods of a step's kernel across both planes; infinite if samples would alias."""
        angles, cost = self._angles(start, end), 0.0
        if np.isinf(angles).any():
            return np.inf
        for side, stop in enumerate((start, end)):
            steepest = np.abs(angles[side]).max()
            if stop.cutoff is not None and steepest > stop.cutoff * GRID_SLACK:
                # In the far field each point sees one angle, so the steep ones can be cut off.
                far_field = np.ptp(angles[side], axis=1 + side).max() <= stop.cutoff / 2
                cost += 0 if far_field else np.inf
            if stop.kind != "samples":
                cost += steepest * np.ptp(stop.interval) / self.wavelength
        return cost

    def _needs_spectrum(self, start: Waypoint, spectrum: Waypoint, end: Waypoint) -> bool:
        direct = self._cost(start, end)
        indirect = self._cost(start, spectrum) + self._cost(spectrum, replace(end, cutoff=None))
        if np.isinf(direct) and np.isinf(indirect):
            raise SamplingError(
                f"Between {start.label} and {end.label}, the planned range spans both an image "
                f"and a Fourier transform along {self.direction}. Plan narrower ranges."
            )
        return direct > indirect

    def _counted(
        self,
        stops: list[Waypoint],
        place: int,
        owner: Station | None,
        refinement: int,
        intensity: bool,
    ) -> Waypoint:
        stop, is_last = stops[place], place == len(stops) - 1
        if stop.kind == "samples":
            return stop
        # Both indexed [variant, corner here, corner of the neighbour].
        none = np.zeros((1, 2, 1))
        arriving = self._angles(stops[place - 1], stop)[1].swapaxes(1, 2) if place else none
        leaving = none if is_last else self._angles(stop, stops[place + 1])[0]
        spread = owner.spread if owner else {}
        tolerance = self.survey.tolerance / 10
        screens = [s for i in stop.screens if isinstance(s := self.survey.variants[0][i], Screen)]
        least = max((screen.least_nodes(self.survey.tolerance) for screen in screens), default=1)

        def degree(angles: np.ndarray, extra: float, width: float) -> float:
            cycles = (np.abs(angles).max() / self.wavelength + extra) * width
            return refinement * polynomial_degree(cycles, tolerance)

        both = arriving[:, :, :, None] - leaving[:, :, None, :]
        width = stop.interval[1] - stop.interval[0]
        if stop.axis is None:
            count = max(degree(both, sum(spread.values()), width) / 2, least * refinement)
            stop = replace(stop, count=round_size(count))
        else:
            both = both * (2 if intensity and is_last else 1)
            count = ceil(degree(both, sum(spread.values()), stop.axis.sample_width) / 2)
            stop = replace(stop, count=count)
            plates = [screen for screen in screens if isinstance(screen, Plate)]
            if plates and not any(plate.pixels(self.direction) for plate in plates):
                smooth = degree(arriving if is_last else leaving, spread[Plate], width)
                stop = replace(stop, smooth_count=round_size(smooth + least * refinement))
        if max(stop.size, stop.smooth_count) > MAX_POINTS:
            raise SamplingError(
                f"The plane {stop.label} needs {max(stop.size, stop.smooth_count)} points along "
                f"{self.direction}, past the limit of {MAX_POINTS}. Put a smaller stop before or "
                "after it, weaken its aberrations, or loosen the tolerance."
            )
        return stop
