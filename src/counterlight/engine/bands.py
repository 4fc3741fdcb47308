"""Measures how far each smooth screen bends light, on the part of it that matters."""

from dataclasses import replace
from math import hypot, inf, isinf
from typing import Any

from counterlight.engine.bending import LocalBending
from counterlight.engine.light import Light
from counterlight.engine.phase_space import Span, common, enclosing, length, widened
from counterlight.engine.stations import Station
from counterlight.engine.windows import both_reach, light_that_matters, rays_meet
from counterlight.errors import TooLargeError
from counterlight.optics.angular_spectrum import (
    STEEPEST_SINE,
    Transfer,
    Truncation,
    plan_truncation,
)
from counterlight.optics.element import Screen, Window, trace
from counterlight.optics.grid import DIRECTIONS, Direction
from counterlight.optics.plates import PhasePlate

_MOST_CYCLES = 1000
"""Across more periods than this, a plate's own band takes long to measure."""


class Bands:
    """Sets the `spread` and `band` of each of the stations of `light`.

    Attributes:
        truncations: Where each exact gap's kernel is cut off, by its index among the parts.
    """

    def __init__(self, light: Light) -> None:
        self.light, self.run = light, light.run
        self.accuracy, self.wavelength = light.accuracy, light.wavelength
        self.truncations: dict[int, Truncation] = {}
        self._local: dict[int, tuple[LocalBending, dict[Direction, float]]] = {}

    def settle(self) -> None:
        """A screen's band depends on how much of it is used, which depends on its band.

        So start from all of it that bright light reaches, and narrow down.
        """
        if not any(station.shaded for station in self.light.stations["x"]):
            return

        def window(direction: Direction, place: int, generous: bool) -> Span:
            station = self.light.stations[direction][place]
            if station.axis is not None or not station.shaded:
                return station.limits
            generous = generous and self._first_plate(station) not in self._local
            bright = self.light.bright(direction, place) if generous else None
            core = enclosing([self.core(direction, place), bright])
            assert core is not None
            return widened(core, self.wavelength)

        for generous in (True, True, False, False):
            self._follow_slopes()
            windows: dict = {
                d: [window(d, place, generous) for place in range(len(self.light.stations[d]))]
                for d in DIRECTIONS
            }
            if not self.measure(windows, truncate=False):
                break

    def grow_to_cores(self) -> bool:
        """If any band is much wider on its window's core, take that and remove the windows."""
        stations = [each for along in self.light.stations.values() for each in along]
        if sum(bool(each.taper) for each in stations) < 2:
            return False
        before = [each.band for each in stations]
        cores: dict = {
            d: [widened(s.taper.core, self.wavelength) if s.taper else s.limits for s in along]
            for d, along in self.light.stations.items()
        }
        self.measure(cores, truncate=False)
        pairs = list(zip(stations, before, strict=True))
        if not any(each.band > 1.5 * band and not each.exact for each, band in pairs):
            return False
        for each, band in pairs:
            each.band, each.taper = max(each.band, band), None
        self.light.forget()
        self._follow_slopes()
        return True

    def core(self, direction: Direction, place: int, blur: float = 0.0) -> Span:
        """The part of a plane that matters, if its own window may bend rays by `blur`."""
        station, pairs = self.light.stations[direction][place], self.light.pairs(direction, place)
        lit = both_reach(pairs)
        edges = station.lit_edges(lit)
        meeting = rays_meet(pairs, self.wavelength * station.band + blur)
        if found := self._local.get(self._first_plate(station)):
            local, orders = found
            allowed: dict[Direction, float] = {**orders, direction: orders[direction] + blur}
            near = local.meeting(direction, allowed)
            window, whole = local.window[direction], lit or station.limits
            if near and (meeting := common(near, whole)) and _runs_off(near, window, whole):
                unbent = rays_meet(pairs, orders[direction] + blur)
                meeting = enclosing([unbent, widened(near, length(near) / 4)])
        edges = edges and common(edges, station.limits)
        return light_that_matters(meeting, edges, self.light.useful(station), pairs)

    def measure(self, windows: dict[Direction, list[Span]], truncate: bool) -> bool:
        """Measure each screen on its station's window. Return whether any band has changed."""
        where = {
            d: {
                i: (p, windows[d][p])
                for p, s in enumerate(self.light.stations[d])
                for i in s.screens
            }
            for d in DIRECTIONS
        }
        changed = False
        for direction, stations in self.light.stations.items():
            for station, own in zip(stations, windows[direction], strict=True):
                if not station.shaded:
                    continue
                before, station.spread, station.band = station.band, 0.0, 0.0
                for index in station.screens:
                    window: Window = {d: where[d].get(index, (0, own))[1] for d in DIRECTIONS}
                    if truncate and direction == "y" and station.exact:
                        self._truncate(index, {d: where[d][index][0] for d in DIRECTIONS})
                    spread, band = self._bending(station, index, direction, window, truncate)
                    station.spread += spread
                    station.band += band * self.accuracy.widening
                changed |= abs(station.band - before) > 0.02 * before
        if changed:
            self.light.forget()
        return changed

    def _bending(
        self, station: Station, index: int, direction: Direction, window: Window, truncated: bool
    ) -> tuple[float, float]:
        """One screen's spread and band, over all its variants."""
        screens = [s for parts in self.run.variants if isinstance(s := parts[index], Screen)]
        if index in self.truncations:
            screens = [replace(each, truncation=self.truncations[index]) for each in screens]
        where = direction, window, self.wavelength
        spread = max(float(screen.spread(*where)) for screen in screens)
        band = max(float(screen.band(*where, self.accuracy.negligible)) for screen in screens)
        if isinf(band):
            raise TooLargeError(
                f"The plate at {station.label} jumps, or is too fine to follow along {direction}.",
                "Draw steps as a Mask on a grid with a fill, and edges as stops. Put a smaller "
                "stop on the plane of a steep plate.",
            )
        grazing = hypot(*(max(map(abs, window[d])) for d in DIRECTIONS)) >= STEEPEST_SINE
        if isinstance(screens[0], Transfer) and grazing and not truncated:
            # Grazing light can walk from any part of one plane to any part of the next.
            real = (s for s in self.light.stations[direction] if not s.exact)
            widths = (length(each.limits) for each in real if length(each.limits) < inf)
            band = max(band, max(widths) / self.wavelength)
        return spread, band

    def _follow_slopes(self) -> None:
        """Find where rays meet on each plane that has phase plates and no pixels."""
        self._local = {}
        inner = {
            d: {self._first_plate(s): p for p, s in enumerate(stations) if not s.pixels}
            for d, stations in self.light.stations.items()
        }
        for index in sorted((inner["y"].keys() & inner["x"].keys()) - {-1}):
            places: dict[Direction, int] = {d: inner[d][index] for d in DIRECTIONS}
            stations = {d: self.light.stations[d][place] for d, place in places.items()}
            pairs: dict = {d: self.light.pairs(d, place) for d, place in places.items()}
            lit: dict = {d: both_reach(pairs[d]) for d in DIRECTIONS}
            whole: dict = {d: lit[d] and common(lit[d], stations[d].limits) for d in DIRECTIONS}
            if not all(span and length(span) for span in whole.values()):
                continue
            variants = [
                [plate for i in stations["x"].screens if isinstance(plate := parts[i], PhasePlate)]
                for parts in self.run.variants
            ]
            none: dict = dict.fromkeys(DIRECTIONS, 0.0)
            local = LocalBending.narrowed(variants, whole, pairs, self.wavelength, none)
            bright: dict = {
                d: self.light.bright(d, places[d]) or local.window[d] for d in DIRECTIONS
            }
            orders: dict = {
                d: self._orders(stations[d], d, bright, local.window) for d in DIRECTIONS
            }
            if any(orders[d] > local.blur(d) for d in DIRECTIONS):
                local = LocalBending.narrowed(variants, whole, pairs, self.wavelength, orders)
            self._local[index] = local, orders

    def _orders(self, station: Station, direction: Direction, *windows: Any) -> float:
        """The angle by which a plane can send light beyond its plates' slopes, as a grating does.

        It is measured on the first of `windows` across which the plates are gentle enough.
        """
        frequency = 0.0
        for index in station.screens:
            plate = self.run.parts[index]
            if not isinstance(plate, PhasePlate):
                frequency += self._bending(station, index, direction, windows[0], False)[1]
                continue
            gentle = (
                window
                for window in windows
                if plate.spread(direction, window, self.wavelength) * length(window[direction])
                < _MOST_CYCLES
            )
            if window := next(gentle, None):
                spread, band = self._bending(station, index, direction, window, False)
                frequency += band - spread if band > 1.2 * spread else 0.0
        return self.wavelength * frequency * self.accuracy.widening

    def _truncate(self, index: int, places: dict[Direction, int]) -> None:
        """Find how far sideways light can go across an exact gap, and still matter."""
        transfers = self._transfers(self.light.stations["y"][places["y"]])
        sines, reaches = {}, {}
        for direction, place in places.items():
            station = self.light.stations[direction][place]
            across = [trace([transfer], direction) for transfer in transfers]
            # In the spectrum, a ray's angle is minus its position on the gap's faces.
            low, high = self.light.arriving(direction, inf)[place].cropped(*station.interval).angles
            behind = self.light.arriving(direction, inf, backward=True)[place]
            first, last = behind.cropped(*station.interval).through(across).angles
            blur = self.wavelength * station.taper.band if station.taper else 0.0
            reaches[direction] = 1.1 * self.accuracy.widening * max(high - first, last - low) + blur
            sines[direction] = max(map(abs, station.interval))
        found = plan_truncation(
            transfers, sines, reaches, self.wavelength, self.accuracy.negligible
        )
        if found is not None:
            self.truncations[index] = found

    def _transfers(self, station: Station) -> list[Transfer]:
        """Each variant of the exact gap whose spectrum a station is, if it is one."""
        screens = (parts[index] for parts in self.run.variants for index in station.screens)
        return [screen for screen in screens if isinstance(screen, Transfer)]

    def _first_plate(self, station: Station) -> int:
        return next((i for i in station.screens if isinstance(self.run.parts[i], PhasePlate)), -1)


def _runs_off(found: Span, window: Span, whole: Span) -> bool:
    """Whether `found` reaches an end of the `window` that was looked at, with more light beyond."""
    return any(
        found[n] == window[n] and abs(window[n] - whole[n]) > 1e-9 * length(whole) for n in (0, 1)
    )
