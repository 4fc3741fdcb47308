"""The planned route of light along one axis: its quadrature planes and the steps between them.

Every step is one Collins integral. Where two planes are images of each other, or nearly, the
route goes by way of the first one's angular spectrum, which is a plane like any other.
"""

from dataclasses import replace
from itertools import pairwise, takewhile
from math import ceil

import numpy as np

from counterlight.engine.phase_space import Region, Span, common, length, widened
from counterlight.engine.ranges import SLACK
from counterlight.engine.stations import Station, edges_of
from counterlight.engine.survey import Survey
from counterlight.engine.waypoint import Waypoint, step_rays
from counterlight.engine.windows import Taper, both_reach, fit_taper, light_that_matters, rays_meet
from counterlight.errors import SamplingError, TooLargeError
from counterlight.optics.element import Modulator, Plate, Screen
from counterlight.optics.grid import Direction, round_size
from counterlight.optics.quadrature import polynomial_degree
from counterlight.optics.rays import Rays

MAX_POINTS = 16384
"""The most quadrature points along one axis of one plane."""

Route = tuple[Waypoint, ...]


class Router:
    """Turns a survey into a route along one axis."""

    def __init__(self, survey: Survey, direction: Direction) -> None:
        self.survey, self.run, self.accuracy = survey, survey.run, survey.accuracy
        self.direction: Direction = direction
        self.stations, self.wavelength = survey.stations[direction], survey.wavelength
        self._systems: dict[tuple, list[Rays]] = {}

    def route(self) -> Route:
        first_image = self._first_image()
        stops = [self._stop(station) for station in self.stations]
        end = replace(stops[-1], images=tuple(stops[max(first_image, 1) : -1]))
        if first_image == 0:
            return self._on_one_plane(stops[0], end)
        route = [stops[0]]
        for place, (here, there) in enumerate(pairwise([*stops[:first_image], end])):
            spectrum = self._spectrum(place, here, there)
            route += [spectrum, there] if self._needs_spectrum(here, spectrum, there) else [there]
        route = [self._softened(route, place) for place in range(len(route))]
        counted = [self._counted(route, place) for place in range(len(route))]
        if len(counted) == 2 and all(stop.cuts for stop in counted):
            counted = self._with_one_band(counted)
        return self._within_limit(
            [stop for place, stop in enumerate(counted) if not self._is_sinc(counted, place)]
        )

    def _softened(self, route: list[Waypoint], place: int) -> Waypoint:
        """A spectrum that fades out, if only smooth screens lie between it and another.

        One spectrum may be cut off sharply where the light from either end is dark. But that cut
        sends out an edge wave, which a second cut would scatter into the result.
        """
        stop = route[place]
        if stop.kind != "spectrum" or route[place - 1].cutoff or route[place + 1].cutoff:
            return stop
        for side in (route[place - 1 :: -1], route[place + 1 :]):
            if any(each.kind == "spectrum" for each in takewhile(lambda w: not w.hard, side)):
                margin = length(stop.interval) / 2 * self.accuracy.widening
                taper = stop.taper or Taper(stop.interval, margin, self.accuracy.negligible)
                return replace(stop, taper=taper, interval=taper.outer)
        return stop

    def _with_one_band(self, ends: list[Waypoint]) -> list[Waypoint]:
        """A direct step between two grids of samples, cut to only the narrower of their bands.

        The ripples of two cuts would multiply into a wave that the samples fold back. That leaves
        only a Fourier plane, whose cuts are sharp, with both.
        """
        idle = self._idle_band(*ends)
        return [replace(stop, cuts=side != idle) for side, stop in enumerate(ends)]

    def _idle_band(self, start: Waypoint, end: Waypoint) -> int | None:
        """The side, 0 or 1, whose band holds all the light that the other side's lets through."""
        for side, stop in ((1, end), (0, start)):
            light = self.survey.arriving(self.direction, 1, backward=not side)[-side]
            if stop.cutoff and light.cropped(*stop.interval).steepest <= stop.cutoff * (1 + 1e-9):
                return side
        return None

    def _stop(self, station: Station) -> Waypoint:
        interval, cutoff, bounded = station.interval, None, False
        if station.axis is not None and station.uniform:
            backward = station is self.stations[-1]
            interval = self.survey.arriving(self.direction, 1, backward)[-backward].positions
            if not backward or self.run.reading == "band":
                cutoff = self.wavelength * station.axis.nyquist
        elif edges := edges_of([self.run.parts[i] for i in station.screens], self.direction):
            # Leave the edges room to move as far as any scalar may.
            roomy = widened(station.limits, SLACK * max(map(abs, station.limits)))
            interval = (station.taper and common(roomy, station.taper.outer)) or roomy
            bounded = not station.pixels and common(interval, edges[0]) == edges[0]
        return Waypoint(
            "samples" if station.uniform else "cells",
            station.index,
            station.label,
            interval,
            station.screens,
            station.axis,
            station.pixels,
            station.taper,
            station.band,
            cutoff,
            bool(station.edges),
            bounded,
        )

    def _first_image(self) -> int:
        """The place of the first station that the output's own points can stand in for.

        On a plane that is imaged to the output, a hard edge would need points without end. But
        there the field is simply multiplied, point by point.
        """
        last, end = len(self.stations) - 1, self.stations[-1]
        if not end.uniform:
            shared = self.stations[0].pixels and not self.run.has_gap(0, end.index)
            return 0 if shared and self.run.reading != "irradiance" else last
        first = last
        for place in reversed(range(self.stations[0].uniform, last)):
            station = self.stations[place]
            systems = self.run.systems(self.direction, station.index, end.index)
            if self.run.reading == "band" or not all(r.images(self.wavelength) for r in systems):
                break
            if station.edges or not self.run.has_gap(station.index, end.index):
                first = place
        return first

    def _on_one_plane(self, start: Waypoint, end: Waypoint) -> Route:
        """Flat pixels that are read on their own plane, or on its image."""
        if end.kind == "samples":
            return replace(start, imaged=True), end
        rays = self.run.systems(self.direction, 0, end.index)
        slope = max(abs(each.c * x + each.slope) for each in rays for x in start.interval)
        shared = replace(start, pixels=start.pixels + end.pixels, imaged=True)
        if not len(shared.cells):
            raise SamplingError(
                f"{start.label.capitalize()} and {end.label} share a plane, but do not overlap "
                f"along {self.direction}. Move or widen the output's grid."
            )
        shared = self._with_count(shared, slope)
        return self._within_limit(
            [shared, replace(shared, index=end.index, label=end.label, axis=end.axis, screens=())]
        )

    def _spectrum(self, place: int, here: Waypoint, there: Waypoint) -> Waypoint:
        """The part of the angular spectrum that matters, just after a station."""
        pairs = self.survey.pairs(self.direction, place, leaving=True)
        curvature = 0.0 if here.cutoff else _flattest(pairs)
        turn = [Rays().focus(curvature, 0.0).to_spectrum()]
        pairs = [(ahead.through(turn), behind.through(turn)) for ahead, behind in pairs]
        limits = both_reach(pairs) or pairs[-1][0].positions

        def core_for(blur: float) -> Span:
            return light_that_matters(rays_meet(pairs, blur), None, limits, pairs)

        taper = fit_taper(pairs, core_for, 0.0, limits, self.accuracy)
        interval = (taper and common(limits, taper.outer)) or limits
        return Waypoint(
            "spectrum", here.index, here.label, interval, taper=taper, curvature=curvature
        )

    def _angles(self, start: Waypoint, end: Waypoint) -> np.ndarray:
        """Ray slopes, indexed [leaving or arriving, variant, start corner, end corner]."""
        key = start.index, end.index, start.kind, end.kind
        if key not in self._systems:
            self._systems[key] = [
                step_rays(parts, self.direction, start, end) for parts in self.run.variants
            ]
        systems = self._systems[key]
        spans = [rays.b for rays in systems]
        if min(spans) < 1e-9 and max(spans) > -1e-9:
            return np.full((2, len(systems), 2, 2), np.inf)
        corners = np.array(start.interval)[:, None], np.array(end.interval)[None, :]
        return np.array([rays.angles(*corners) for rays in systems]).swapaxes(0, 1)

    def _needs_spectrum(self, start: Waypoint, spectrum: Waypoint, end: Waypoint) -> bool:
        """Whether going by way of the spectrum takes fewer points than one direct step."""
        direct = self._angles(start, end)
        into, out = self._angles(start, spectrum), self._angles(spectrum, end)
        if np.isinf(out).any():
            if np.isinf(direct).any():
                raise SamplingError(
                    f"Between {start.label} and {end.label}, the planned range spans both an image "
                    f"and a Fourier transform along {self.direction}. Plan narrower ranges."
                )
            return False
        if np.isinf(direct).any():
            return True
        if start.cutoff and end.cutoff and self._idle_band(start, end) is None:
            return True
        # In periods of the kernels across the planes. The light's own curvature costs nothing.
        costs = np.array(
            [0.0, (np.abs(into[1]).max() + np.abs(out[0]).max()) * length(spectrum.interval)]
        )
        for side, (stop, indirect) in enumerate(((start, into[0]), (end, out[1]))):
            # Nearer to a grid of samples than this, its band cuts off almost all of the kernel.
            if stop.cutoff and np.ptp(direct[side], axis=1 + side).max() > 2 * stop.cutoff:
                return True
            if stop.kind != "samples":
                middle = indirect.mean(axis=2 - side, keepdims=True) * bool(spectrum.curvature)
                costs += [
                    np.abs(a - middle).max() * length(stop.interval)
                    for a in (direct[side], indirect)
                ]
        return bool(costs[0] > costs[1])

    def _is_sinc(self, route: list[Waypoint], place: int) -> bool:
        """Whether a spectrum holds a grid's whole band between two sets of points on one plane."""
        if route[place].kind != "spectrum" or route[place].taper or route[place].curvature:
            return False
        start, spectrum, end = route[place - 1 : place + 2]
        if self.run.has_gap(start.index, end.index) or (start.cutoff is None) == (
            end.cutoff is None
        ):
            return False
        backward = start.cutoff is None
        band = self.survey.arriving(self.direction, 1, backward)[-backward].angles
        return bool(np.allclose(spectrum.interval, band, rtol=1e-9, atol=0))

    def _counted(self, route: list[Waypoint], place: int) -> Waypoint:
        stop, is_last = route[place], place == len(route) - 1
        # Both indexed [variant, corner here, corner of the neighbour].
        none = np.zeros((1, 2, 1))
        arriving = self._angles(route[place - 1], stop)[1].swapaxes(1, 2) if place else none
        leaving = none if is_last else self._angles(stop, route[place + 1])[0]
        if stop.kind == "samples":
            steepest = np.abs(arriving if is_last else leaving).max()
            return replace(stop, cuts=bool(stop.cutoff and steepest > stop.cutoff * (1 + 1e-9)))
        slope = np.abs(arriving[:, :, :, None] - leaving[:, :, None, :]).max()
        stop = self._with_count(
            stop, slope * (2 if is_last and self.run.reading == "irradiance" else 1)
        )
        screens = self._screens(stop)
        plates = [screen for screen in screens if isinstance(screen, Plate)]
        smooth = plates and not any(each.pixels(self.direction) or each.rims() for each in plates)
        if (
            not smooth
            or not stop.pixels
            or (is_last and any(isinstance(s, Modulator) for s in screens))
        ):
            return stop
        # Smooth plates, and the kernel beyond them, need fewer points than the pixels under them.
        carriers = sum(
            s.spread(self.direction, {}, self.wavelength)
            for s in screens
            if isinstance(s, Modulator)
        )
        frequency = np.abs(arriving if is_last else leaving).max() / self.wavelength
        count = round_size(
            self._degree((frequency + stop.band - carriers) * length(stop.interval)) + 1
        )
        return replace(stop, smooth_count=count) if count < stop.size else stop

    def _with_count(self, stop: Waypoint, slope: float) -> Waypoint:
        """With enough points in each cell for light whose rays turn by `slope` there."""
        if not len(stop.cells):
            raise SamplingError(
                f"No lit part of a pixel at {stop.label} is open along {self.direction}, so no "
                "light passes. Move or widen the stop there."
            )
        frequency = slope / self.wavelength + stop.band + (stop.taper.band if stop.taper else 0.0)
        width = np.ptp(stop.cells, axis=1).max() / (1 + SLACK * stop.hard * (not stop.pixels))
        degree = self._degree(frequency * width)
        # To integrate up to a round edge, the points must interpolate, and not only integrate.
        count = degree + 1 if any(screen.rims() for screen in self._screens(stop)) else degree / 2
        return replace(stop, count=ceil(count) if stop.pixels else round_size(count))

    def _degree(self, cycles: float) -> float:
        return self.accuracy.widening * polynomial_degree(cycles, self.accuracy.negligible)

    def _screens(self, stop: Waypoint) -> list[Screen]:
        return [s for index in stop.screens if isinstance(s := self.run.parts[index], Screen)]

    def _within_limit(self, route: list[Waypoint]) -> Route:
        for stop in route:
            if stop.kind != "samples" and stop.size > MAX_POINTS * self.accuracy.refinement**2:
                raise TooLargeError(
                    f"The plane {stop.label} needs {stop.size} points along {self.direction}, "
                    f"past the limit of {MAX_POINTS}."
                )
        return tuple(route)


def _flattest(pairs: list[tuple[Region, Region]]) -> float:
    """The lens power that would leave the light that matters with the narrowest spectrum."""
    overlaps = [region for ahead, behind in pairs if (region := ahead.overlap(behind))]
    if not overlaps:
        return 0.0
    light = Region.hull(corner for region in overlaps for corner in region.corners)
    rounding = 1e-6 * length(light.positions)
    powers = [(b[1] - a[1]) / (b[0] - a[0]) for a, b in light.sides if abs(b[0] - a[0]) > rounding]

    def width(power: float) -> float:
        return float(np.ptp([angle - power * position for position, angle in light.corners]))

    best = min(powers, key=width, default=0.0)
    return best if width(best) < 0.7 * width(0.0) else 0.0
