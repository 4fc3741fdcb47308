"""Which planes of a linear run must be sampled, and over what interval.

Light is followed as regions of phase space, from the source forwards and from the far end
backwards. A stop that either never touches is dropped. A plate with no edges gets a tapered
window round the light that both arrives there and can go on to the end.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from math import inf, log, pi, sqrt

from counterlight.engine.phase_space import WIDEST_ANGLE, Point, Region, diffraction_angle
from counterlight.errors import SamplingError
from counterlight.optics.element import (
    GRID_SLACK,
    Element,
    Gap,
    Modulator,
    Plate,
    Profile,
    Screen,
    Window,
    power_fringes,
    trace,
)
from counterlight.optics.grid import DIRECTIONS, Axis, Direction, Grid
from counterlight.optics.rays import Rays

Variants = Sequence[tuple[Element, ...]]
"""One run of parts, at each corner of the range of values that it is planned for."""

PARAXIAL_LIMIT = 0.25


@dataclass
class Station:
    """The screens that share a plane, or an end of the run, seen along one axis."""

    index: int
    label: str
    screens: tuple[int, ...] = ()
    axis: Axis | None = None  # Pixels, or the point samples at an end.
    interval: Point | None = None
    narrowest: Point | None = None  # Set while hard edges matter.
    removable: bool = False  # Its edges may go if light misses them.
    sampled: bool = True  # It needs points even without edges.
    margin: float = 0.0
    spread: dict[type, float] = field(default_factory=dict)

    @property
    def uniform(self) -> bool:
        return self.axis is not None and self.axis.fill is None

    @property
    def windowed(self) -> bool:
        return self.axis is None and self.narrowest is None

    @property
    def bounds(self) -> Point:
        assert self.interval is not None
        return self.interval

    def clips(self, region: Region) -> bool:
        if self.narrowest is None:
            return False
        (low, high), (first, last) = self.narrowest, region.positions
        rounding = 1e-7 * (high - low)
        return first < low - rounding or last > high + rounding


def taper_steepness(tolerance: float) -> float:
    """k in the window ½ erfc(k (u − ½)), where u runs from 0 to 1 across the margin."""
    return 2.3 * sqrt(log(1 / tolerance))


def edges_of(screens: Sequence[Element], direction: Direction) -> list[Point]:
    found = (screen.edges(direction) for screen in screens if isinstance(screen, Screen))
    return [edges for edges in found if edges is not None]


class Survey:
    """The stations of a run along both axes.

    While the last grid is being chosen, `end` is `None`. The window that the light would fill if
    no plate scattered it then stands in, to say which part of each plate matters.
    """

    def __init__(
        self,
        variants: Variants,
        start: Grid,
        end: Grid | None,
        wavelength: float,
        tolerance: float,
        labels: tuple[str, str],
    ) -> None:
        self.variants, self.wavelength, self.tolerance = variants, wavelength, tolerance
        self.fringes = power_fringes(tolerance / 5)
        self.window_fringes = max(3.0, 0.4 / sqrt(tolerance))
        self.stations: dict[Direction, list[Station]] = {
            d: self._stations(d, start, end, labels) for d in DIRECTIONS
        }
        self.end_angle: dict[Direction, float] = {}
        self._systems: dict[tuple[Direction, int, int], list[Rays]] = {}
        if end is None:
            self._guess_end()
        self._place_windows()
        self._measure_spreads()
        if end is not None:
            for direction in DIRECTIONS:
                self._drop_stops(direction)
            self._place_windows()
            self._measure_spreads()
            for direction in DIRECTIONS:
                self._add_margins(direction)

    def systems(self, direction: Direction, first: Station, second: Station) -> list[Rays]:
        key = direction, first.index, second.index
        if key not in self._systems:
            self._systems[key] = [trace(v[key[1] : key[2]], direction) for v in self.variants]
        return self._systems[key]

    def arriving(
        self, direction: Direction, fringes: float, backward: bool = False
    ) -> list[Region]:
        """The light that reaches each station from one end. At that end, the light that leaves."""
        stations = self.stations[direction][:: -1 if backward else 1]
        assert stations[0].axis is not None
        region = Region.of_axis(stations[0].axis, self.wavelength, fringes)
        if backward and direction in self.end_angle:
            angle = self.end_angle[direction]
            region = Region.box(region.positions, (-angle, angle))
        regions = [region]
        for here, there in pairwise(stations):
            pair = (there, here) if backward else (here, there)
            leaving = self.leaving(here, regions[-1], fringes, first=here is stations[0])
            regions.append(leaving.through(self.systems(direction, *pair), backward))
        return regions[:: -1 if backward else 1]

    def leaving(self, station: Station, region: Region, fringes: float, first: bool) -> Region:
        angle = self.wavelength * sum(station.spread.values())
        if station.narrowest is not None and station.clips(region):
            width = station.narrowest[1] - station.narrowest[0]
            angle += diffraction_angle(width, self.wavelength, fringes)
        if station.axis is not None and not first:
            angle += diffraction_angle(station.axis.sample_width, self.wavelength, fringes)
        if station.interval is not None:
            region = region.cropped(*station.interval)
        return region.scattered(angle)

    def refuse_steep_light(self, direction: Direction) -> None:
        """Refuse light that crosses a gap at angles beyond the paraxial range."""
        stations = self.stations[direction]
        ahead, behind = self.arriving(direction, 1), self.arriving(direction, 1, backward=True)
        for place, (here, there) in enumerate(pairwise(stations)):
            region = self.leaving(here, ahead[place], 1, place == 0).overlap(behind[place])
            for parts in self.variants:
                rays = Rays()
                for part in parts[here.index : there.index]:
                    before, rays = rays, trace([part], direction, rays)
                    angle = max(
                        abs(rays.c * p + rays.d * a + rays.slope) for p, a in region.corners
                    )
                    if angle > PARAXIAL_LIMIT and rays.gouy != before.gouy:
                        raise SamplingError(
                            f"Between {here.label} and {there.label}, light can travel at "
                            f"{angle:.2g} rad along {direction}, past the paraxial limit of "
                            f"{PARAXIAL_LIMIT} rad. Use longer focal lengths, a stop or a coarser "
                            "grid, or use AngularSpectrum in place of FreeSpace."
                        )

    def _stations(
        self, direction: Direction, start: Grid, end: Grid | None, labels: tuple[str, str]
    ) -> list[Station]:
        parts = self.variants[0]
        groups: list[list[int]] = [[]]
        for index, part in enumerate(parts):
            if isinstance(part, Gap):
                groups.append([])
            elif isinstance(part, Screen):
                groups[-1].append(index)

        def terminal(index: int, label: str, axis: Axis | None, group: list[int]) -> Station:
            # Smooth screens on a plane of pixels are integrated together with those pixels.
            shares = (
                axis is not None and axis.fill is not None and not self._pixels(group, direction)
            )
            screens = tuple(group) if shares else ()
            del group[: len(screens)]
            return Station(index, label, screens, axis, axis and axis.edges)

        first = terminal(0, labels[0], start[direction], groups[0])
        last = terminal(len(parts), labels[1], end and end[direction], groups[-1])
        inner = (self._station(group, direction) for group in groups if group)
        return [first, *(s for s in inner if s.sampled or s.narrowest), last]

    def _pixels(self, group: Sequence[int], direction: Direction) -> list[Axis]:
        screens = (self.variants[0][index] for index in group)
        return [a for s in screens if isinstance(s, Screen) and (a := s.pixels(direction))]

    def _station(self, group: list[int], direction: Direction) -> Station:
        screens = [self.variants[0][index] for index in group]
        label = next((screen.name for screen in screens if screen.name), screens[0].label)
        station = Station(group[0], label, tuple(group))
        if pixels := self._pixels(group, direction):
            if len(set(pixels)) > 1 or (
                len(pixels) > 1 and any(isinstance(s, Modulator) for s in screens)
            ):
                raise SamplingError(
                    f"Two pixelated screens share the plane {label}. Put a relay or a gap between."
                )
            station.axis, station.interval = pixels[0], pixels[0].edges
            return station
        station.sampled = any(isinstance(screen, Plate | Profile) for screen in screens)
        if edges_of(screens, direction):
            each = [edges_of([parts[i] for i in group], direction) for parts in self.variants]
            lows = [float(max(low for low, _ in edges)) for edges in each]
            highs = [float(min(high for _, high in edges)) for edges in each]
            if (width := min(high - low for low, high in zip(lows, highs, strict=True))) <= 0:
                raise SamplingError(f"The opening at {label} has no width along {direction}.")
            station.interval = min(lows), max(highs)
            station.narrowest = max(lows), max(min(highs), max(lows) + width)
            station.removable = not edges_of(
                [s for s in screens if isinstance(s, Plate)], direction
            )
        return station

    def _guess_end(self) -> None:
        for direction, stations in self.stations.items():
            low, high = self.arriving(direction, self.window_fringes)[-1].positions
            stations[-1].axis = Axis(1, high - low, (low + high) / 2, fill=1.0)
            stations[-1].interval = low, high
            self.end_angle[direction] = WIDEST_ANGLE

    def _place_windows(self) -> None:
        for direction, stations in self.stations.items():
            windows = [station for station in stations[1:-1] if station.windowed]
            for station in windows:
                station.interval = None
            self._widen_end(direction)
            if windows:
                ahead, behind = (
                    self.arriving(direction, self.window_fringes, b) for b in (False, True)
                )
                for station, *regions in list(zip(stations, ahead, behind, strict=True))[1:-1]:
                    if station.windowed:
                        station.interval = Region.overlap(*regions).positions

    def _widen_end(self, direction: Direction) -> None:
        """An end too coarse for the light there takes exact point samples of it."""
        last = self.stations[direction][-1]
        if last.axis is not None and last.uniform:
            self.end_angle.pop(direction, None)
            angle = self.arriving(direction, 1)[-1].cropped(*last.bounds).steepest
            if angle > GRID_SLACK * self.wavelength * last.axis.nyquist:
                self.end_angle[direction] = angle

    def _measure_spreads(self) -> None:
        where = {d: {i: s.bounds for s in self.stations[d] for i in s.screens} for d in DIRECTIONS}
        for direction, stations in self.stations.items():
            for station in stations:
                station.spread = {}
                for index in station.screens:
                    window: Window = {d: where[d].get(index, station.bounds) for d in DIRECTIONS}
                    screens = [s for v in self.variants if isinstance(s := v[index], Screen)]
                    most = max(float(s.spread(direction, window, self.wavelength)) for s in screens)
                    kind = Plate if isinstance(screens[0], Plate) else Screen
                    station.spread[kind] = station.spread.get(kind, 0.0) + most

    def _drop_stops(self, direction: Direction) -> None:
        # A window is no edge, and must not excuse the very stop that it was fitted to.
        for station in self.stations[direction][1:-1]:
            if station.windowed:
                station.interval = None
        # One end after the other, so that two conjugate stops cannot excuse each other.
        for backward in (False, True):
            stations = self.stations[direction]
            regions = self.arriving(direction, self.fringes, backward)
            for station, region in zip(stations, regions, strict=True):
                if station.removable and not station.clips(region):
                    station.interval = station.narrowest = None
            self.stations[direction] = [s for s in stations if s.sampled or s.narrowest]

    def _add_margins(self, direction: Direction) -> None:
        """Taper each window over a few Fresnel zones, so that its edge diffracts nothing."""
        stations, level = self.stations[direction], sqrt(log(1 / self.tolerance))
        steepness = taper_steepness(self.tolerance)
        for place, station in enumerate(stations[1:-1], 1):
            if station.windowed:
                before, after = stations[place - 1], stations[place + 1]
                into = self.systems(direction, before, station)[0]
                out = self.systems(direction, station, after)[0]
                low, high = station.bounds
                chirp = abs(into.d * out.b + out.a * into.b)
                zone = sqrt(self.wavelength * abs(into.b * out.b) / chirp) if chirp else inf
                # Between planes that image each other, the fringes already bound the light.
                zone = zone if zone < high - low else 0.0
                # At an image of either end there are no zones, and a taper that is sharper than
                # the ends' bands would ring.
                ends = False, True
                band = max(self.arriving(direction, self.fringes, b)[place].steepest for b in ends)
                resolved = steepness * level * self.wavelength / (pi * band)
                station.margin = max(1.7 * level * zone, (high - low) / 4, resolved)
                station.interval = low - station.margin, high + station.margin
                station.spread[Station] = steepness * level / (pi * station.margin)
