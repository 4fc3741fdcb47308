"""Where light can be on each plane of a linear run, and at what angles.

Light is followed as regions of phase space, from the source forwards and from the far end
backwards. Smooth screens widen a region by their band. Hard edges send out waves at all angles,
whose amplitude falls as one over the number of fringes. Such a wave matters at any angle if it
meets bright light from the other end, and only for so many fringes if it meets another such wave.
"""

from itertools import pairwise
from math import hypot, inf, log, pi

from counterlight.engine.phase_space import Region, Span, common, widened
from counterlight.engine.run import Run
from counterlight.engine.stations import Station, find_stations
from counterlight.optics.angular_spectrum import (
    Transfer,
)
from counterlight.optics.element import power_fringes
from counterlight.optics.grid import DIRECTIONS, Direction

_MOST_EVANESCENT = 8.0


class Light:
    """The stations of a run, and the light that reaches them as they now stand.

    If the run has no end yet, the window that the light would fill if no screen bent it stands in,
    to say which part of each plate matters.

    Attributes:
        stations: For each axis, both ends and the planes between that must be sampled.
    """

    def __init__(self, run: Run) -> None:
        self.run, self.accuracy, self.wavelength = run, run.accuracy, run.accuracy.wavelength
        self.widest_angle = self._widest_angle()
        self._regions: dict[tuple, list[Region]] = {}
        self.find_stations(ignored=set())
        bright, faint = self.accuracy.refinement, power_fringes(self.accuracy.negligible * 2)
        self._fringe_pairs = (inf, bright), (bright, inf), (faint, faint)
        if run.end is None:
            few = min(self.accuracy.at_effort(0).window_fringes, self.accuracy.window_fringes)
            self._fringe_pairs = ((few, few),)
            for direction, stations in self.stations.items():
                stations[-1].limits = self.arriving(direction, few)[-1].positions
            self.forget()

    def find_stations(self, ignored: set[int]) -> None:
        """Start afresh, without the screens at the `ignored` indices."""
        self.stations: dict[Direction, list[Station]] = {
            d: find_stations(self.run, d, ignored) for d in DIRECTIONS
        }
        for station in (each for stations in self.stations.values() for each in stations):
            if station.exact:
                station.limits = -2 * self.widest_angle, 2 * self.widest_angle
        self.forget()

    def forget(self) -> None:
        """Call this whenever a station has changed."""
        self._regions.clear()

    def place_of(self, direction: Direction, index: int) -> int:
        """The place among the stations of the screen at `index` among the parts."""
        return next(p for p, each in enumerate(self.stations[direction]) if index in each.screens)

    def arriving(
        self, direction: Direction, fringes: float, backward: bool = False, rays_only: bool = False
    ) -> list[Region]:
        """The light that reaches each station from one end. At that end, what its grid holds.

        Args:
            fringes: How many fringes of each hard edge's pattern to follow.
            rays_only: Leave out the faint orders of smooth screens, and the plan's own windows.
        """
        key = direction, fringes, backward, rays_only
        if key not in self._regions:
            stations = self.stations[direction][:: -1 if backward else 1]
            regions = [self._emitted(direction, stations[0], backward, rays_only)]
            for here, there in pairwise(stations):
                systems = self.run.systems(direction, *sorted((here.index, there.index)))
                leaving = self.leaving(here, regions[-1], fringes, rays_only)
                regions.append(leaving.through(systems, backward))
            self._regions[key] = regions[:: -1 if backward else 1]
        return self._regions[key]

    def leaving(
        self, station: Station, region: Region, fringes: float, rays_only: bool = False
    ) -> Region:
        """What a station makes of the light in `region`."""
        frequency = station.spread if rays_only else station.band
        if station.taper and not rays_only:
            frequency += station.taper.band
        angle = self.wavelength * frequency
        if station.lit_edges(region.positions):
            fringes = min(fringes, self.accuracy.most_fringes * self.accuracy.refinement**2)
            angle += min(fringes * self.wavelength / station.feature, self.widest_angle)
        limits = station.interval if station.taper and not rays_only else self.useful(station)
        return region.cropped(*limits).scattered(angle)

    def pairs(
        self, direction: Direction, place: int, leaving: bool = False, most: float | None = None
    ) -> list[tuple[Region, Region]]:
        """The light from both ends at a station, in each way that can matter.

        With `leaving`, the light from the source is that which the station has acted on. `most`
        limits the fringes that are followed.
        """
        station, found = self.stations[direction][place], []
        if most is None:
            windowed = station.shaded and not station.edges and not leaving
            most = (
                self.accuracy.window_fringes * (2 * self.accuracy.refinement - 1)
                if windowed
                else inf
            )
        for forward, backward in dict.fromkeys(
            (min(f, most), min(b, most)) for f, b in self._fringe_pairs
        ):
            ahead = self.arriving(direction, forward)[place]
            ahead = self.leaving(station, ahead, forward) if leaving else ahead
            found.append((ahead, self.arriving(direction, backward, backward=True)[place]))
        return found

    def useful(self, station: Station) -> Span:
        """An exact gap's spectrum has room for a taper beyond the waves that can cross it."""
        crossing = (-self.widest_angle, self.widest_angle) if station.exact else station.limits
        return common(crossing, station.limits) or station.limits

    def bright(self, direction: Direction, place: int) -> Span | None:
        """The part of a plane that bright light reaches from both ends."""
        ends = (self.arriving(direction, self.accuracy.refinement, back) for back in (False, True))
        useful = self.useful(self.stations[direction][place])
        return common(useful, *(end[place].positions for end in ends))

    def _emitted(
        self, direction: Direction, end: Station, backward: bool, rays_only: bool
    ) -> Region:
        """The light that an end's values stand for. A point is met by rays at every angle."""
        known = None if backward or self.run.light is None else self.run.light[direction]
        axis = end.axis
        if axis is None:
            return Region.box(end.limits, (-self.widest_angle, self.widest_angle))
        if axis.fill is not None:  # Pixels diffract as the light leaves them.
            return Region.box(known.positions if known else axis.edges, (-1e-9, 1e-9))
        if backward and self.run.reading != "band":
            points = widened(axis.edges, self.wavelength - axis.pitch / 2)
            return Region.box(points, (-self.widest_angle, self.widest_angle))
        angle = self.wavelength * axis.nyquist
        if rays_only and not backward and self.run.steepest_rays:
            angle = min(angle, self.run.steepest_rays[direction])
        return known or Region.box(axis.edges, (-angle, angle))

    def _widest_angle(self) -> float:
        """The sine of the steepest wave that is followed. Past 1, it must outlast an exact gap."""
        grids = self.run.start, self.run.end if self.run.reading == "band" else None
        axes = (grid[d] for grid in grids if grid for d in DIRECTIONS)
        sines = [self.wavelength * axis.nyquist for axis in axes if axis.fill is None]
        decay = self.wavelength * log(1 / self.accuracy.negligible) / (2 * pi)
        for part in (part for parts in self.run.variants for part in parts):
            if isinstance(part, Transfer):
                sines.append(hypot(1, decay / max(abs(part.distance), decay / _MOST_EVANESCENT)))
        return max([1.0, *sines])
