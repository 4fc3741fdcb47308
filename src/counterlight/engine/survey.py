"""Finds which planes of a linear run must be sampled, and over what interval."""

from functools import partial
from itertools import pairwise
from math import hypot, inf

from counterlight.engine.bands import Bands
from counterlight.engine.light import Light
from counterlight.engine.phase_space import common, length
from counterlight.engine.run import Run
from counterlight.engine.stations import Station
from counterlight.engine.windows import both_reach, fit_taper
from counterlight.optics.element import Rim, Screen
from counterlight.optics.grid import DIRECTIONS, Direction


class Survey(Light):
    """The light in a run, once bands are measured, idle stops are gone and windows are placed.

    Without `tapers`, or if the run has no end yet, only the bands are measured.
    """

    def __init__(self, run: Run, tapers: bool = True) -> None:
        super().__init__(run)
        self.bands = Bands(self)
        self.bands.settle()
        if run.end is None or not tapers:
            return
        self._drop_unlit_stops()
        self._place_tapers()
        # One window's blur widens the next, on which a plate may then bend light further.
        if self.bands.grow_to_cores():
            self._place_tapers()
        self.bands.measure(
            {d: [s.interval for s in self.stations[d]] for d in DIRECTIONS}, truncate=True
        )

    def _drop_unlit_stops(self) -> None:
        """Leave out each stop whose edges lie clear of the light that matters.

        They go one at a time. Two stops that image each other each look idle while the other stays.
        A relaxed survey leaves out only such a repeat, which rests on no reasoning about the light.
        """
        relaxed = self.accuracy.refinement > 1
        if not relaxed:
            self._drop_unlit_irises()
        for direction in DIRECTIONS:
            for station in self.stations[direction][1:-1]:
                place = self.stations[direction].index(station)
                if station.shaded or (relaxed and not self._images_a_neighbour(direction, place)):
                    continue
                lit = both_reach(self.pairs(direction, place))
                if lit and common(lit, station.limits) and not station.lit_edges(lit):
                    del self.stations[direction][place]
                    self.forget()

    def _images_a_neighbour(self, direction: Direction, place: int) -> bool:
        steps = pairwise(self.stations[direction][place - 1 : place + 2])
        systems = (
            self.run.systems(direction, a.index, b.index) for a, b in steps if a.edges and b.edges
        )
        return any(all(rays.images(self.wavelength) for rays in each) for each in systems)

    def _drop_unlit_irises(self) -> None:
        ignored: set[int] = set()
        for index, part in enumerate(self.run.parts):
            if not isinstance(part, Screen) or not part.rims():
                continue
            box = [both_reach(self.pairs(d, self.place_of(d, index))) for d in DIRECTIONS]
            screens = (s for parts in self.run.variants if isinstance(s := parts[index], Screen))
            rims = [rim for screen in screens for rim in screen.rims()]
            if None not in box and all(_clear_of(rim, box) for rim in rims):
                ignored.add(index)
                self.find_stations(ignored)
                self.bands.settle()

    def _place_tapers(self) -> None:
        inner: list[tuple[Direction, int, Station]] = [
            (d, p, s) for d in DIRECTIONS for p, s in list(enumerate(self.stations[d]))[1:-1]
        ]
        for direction, place, station in inner:
            self._limit_to_a_grids_band(direction, place)
            pairs = self.pairs(direction, place)
            edges = station.lit_edges(both_reach(pairs))
            edges = edges and common(edges, station.limits)
            if edges and length(edges) > 0.85 * length(station.limits):
                continue
            core_for = partial(self.bands.core, direction, place)
            bending = self.wavelength * station.band
            # What the window scatters must stay well within the angles that are followed.
            most_blur = inf if station.exact else self.widest_angle / 4
            station.taper = fit_taper(
                pairs, core_for, bending, station.limits, self.accuracy, most_blur
            )
            if station.taper:
                self.forget()

    def _limit_to_a_grids_band(self, direction: Direction, place: int) -> None:
        """In the Fourier plane of a grid of samples, the band ends sharply and needs no taper."""
        stations = self.stations[direction]
        station, ends = stations[place], [(stations[0], False)] * (place == 1)
        if place == len(stations) - 2 and self.run.reading == "band":
            ends.append((stations[-1], True))
        for end, backward in ends:
            if end.axis is None or not end.uniform:
                continue
            systems = self.run.systems(direction, *sorted((end.index, station.index)))
            angle, width = self.wavelength * end.axis.nyquist, end.axis.width
            if all(
                abs(r.d if backward else r.a) * width < 0.02 * abs(r.b) * angle for r in systems
            ):
                band = self.arriving(direction, inf, backward)[place].positions
                station.limits = common(station.limits, band) or station.limits


def _clear_of(rim: Rim, box: list) -> bool:
    """Whether a box of (y, x) intervals lies wholly on the open side of a round edge."""
    centre, radius, passes_inside = rim
    offsets = [
        (low - middle, high - middle) for middle, (low, high) in zip(centre, box, strict=True)
    ]
    if passes_inside:
        return hypot(*(max(map(abs, each)) for each in offsets)) < 0.98 * radius
    return hypot(*(max(low, -high, 0) for low, high in offsets)) > 1.02 * radius
