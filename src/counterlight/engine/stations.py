"""The planes of a run on which something multiplies the field, seen along one axis."""

from dataclasses import dataclass
from math import inf

from counterlight.engine.phase_space import EVERYWHERE, Span, common, enclosing, length
from counterlight.engine.run import Run
from counterlight.engine.windows import Taper
from counterlight.errors import SamplingError
from counterlight.optics.angular_spectrum import KeptWindow, Transfer
from counterlight.optics.element import Element, Gap, Modulator, Plate, Profile, Screen
from counterlight.optics.grid import Axis, Direction
from counterlight.optics.masks import SampledMask


@dataclass
class Station:
    """The screens that share a plane, or an end of the run.

    Attributes:
        index: The plane lies just before this part of the run.
        screens: The indices of its screens among the parts.
        axis: The grid, at an end.
        pixels: Every set of flat pixels on the plane, an end's included.
        limits: Nothing passes outside these.
        edges: The intervals in which a hard edge may lie.
        feature: The narrowest opening or pixel, which sets how widely the edges diffract.
        shaded: Whether a screen does more than cut the light off at straight edges.
        exact: Whether it is the spectrum of an exact gap, where positions are sines.
        spread: The most that its screens bend a ray, in cycles per metre.
        band: The highest spatial frequency that they add, with faint orders included.
        taper: The smooth window round the light that matters, if that is less than `limits`.
    """

    index: int
    label: str
    screens: tuple[int, ...] = ()
    axis: Axis | None = None
    pixels: tuple[Axis, ...] = ()
    limits: Span = EVERYWHERE
    edges: tuple[Span, ...] = ()
    feature: float = inf
    shaded: bool = False
    exact: bool = False
    spread: float = 0.0
    band: float = 0.0
    taper: Taper | None = None

    @property
    def interval(self) -> Span:
        """The part of the plane that is sampled."""
        return (self.taper and common(self.limits, self.taper.outer)) or self.limits

    @property
    def uniform(self) -> bool:
        return self.axis is not None and self.axis.fill is None

    def lit_edges(self, light: Span | None) -> Span | None:
        """The interval that holds every hard edge within `light`. A graze does not count."""
        if light is None:
            return None
        rounding = 1e-7 * length(light)
        inner = light[0] + rounding, light[1] - rounding
        return enclosing(common(edges, light) for edges in self.edges if common(edges, inner))


def edges_of(screens: list[Element], direction: Direction) -> list[Span]:
    found = (screen.edges(direction) for screen in screens if isinstance(screen, Screen))
    return [edges for edges in found if edges is not None]


def find_stations(run: Run, direction: Direction, ignored: set[int]) -> list[Station]:
    """Both ends of the run and the planes between, leaving out the `ignored` screens."""
    groups: list[list[int]] = [[]]
    for index, part in enumerate(run.parts):
        if isinstance(part, Gap):
            groups.append([])
        elif isinstance(part, Screen) and index not in ignored:
            groups[-1].append(index)
    start, end = run.start[direction], run.end and run.end[direction]
    for place, group in enumerate(groups):
        grids = [start] * (place == 0) + [end] * (group is groups[-1])
        group[:] = _without_idle_windows(run, direction, group, [axis for axis in grids if axis])

    def terminal(index: int, label: str, axis: Axis | None, group: list[int]) -> Station:
        # Screens on a plane of pixels are integrated together with those pixels.
        if axis is not None and axis.fill is not None:
            station = _station(run, direction, index, label, group, axis)
            # A camera needs whole pixels to integrate |E|² over.
            if run.reading != "irradiance" or not index or len(station.edges) == 1:
                group.clear()
                return station
        return _station(run, direction, index, label, [], axis)

    first = terminal(0, run.labels[0], start, groups[0])
    last = terminal(len(run.parts), run.labels[1], end, groups[-1])
    inner = (_station(run, direction, g[0], _label(run, g), g, None) for g in groups if g)
    return [first, *(station for station in inner if station.shaded or station.edges), last]


def _label(run: Run, group: list[int]) -> str:
    """The first name on the plane, or else the kind of its first screen."""
    on_plane = run.parts[group[0] : group[-1] + 2]
    return next(
        (part.name for part in on_plane if part.name and not isinstance(part, Gap)), ""
    ) or (on_plane[0].label)


def _without_idle_windows(
    run: Run, direction: Direction, group: list[int], grids: list[Axis]
) -> list[int]:
    """A kept window has nothing to cut on a plane that a grid or stop already bounds as tightly."""
    screens = [run.parts[index] for index in group]
    bounds = [axis.edges for axis in grids] + edges_of(screens, direction)
    for screen in screens:
        if isinstance(screen, SampledMask):
            bounds.append(screen.grid[direction].edges)
        elif isinstance(screen, Screen) and (pixels := screen.pixels(direction)):
            bounds.append(pixels.edges)
    kept = []
    for index, screen in zip(group, screens, strict=True):
        if isinstance(screen, KeptWindow):
            axis = screen.grid[direction]
            low, high = axis.edges[0] - 1e-6 * axis.pitch, axis.edges[1] + 1e-6 * axis.pitch
            if any(low <= first and last <= high for first, last in bounds):
                continue
            bounds.append(axis.edges)
        kept.append(index)
    return kept


def _station(
    run: Run, direction: Direction, index: int, label: str, group: list[int], axis: Axis | None
) -> Station:
    variants = [[s for i in group if isinstance(s := parts[i], Screen)] for parts in run.variants]
    if sum(isinstance(screen, Modulator) for screen in variants[0]) > 1:
        raise SamplingError(f"Two modulators share the plane {label}. Put a gap between them.")
    pixels = [axis] if axis and axis.fill else []
    pixels += [each for screen in variants[0] if (each := screen.pixels(direction))]
    limits, edges = [EVERYWHERE, *(each.edges for each in pixels)], [each.edges for each in pixels]
    features = [each.sample_width for each in pixels]
    openings = [_shared(edges_of(list(screens), direction)) for screens in variants]
    if openings[0] != EVERYWHERE:
        if not all(high > low for low, high in openings):
            raise SamplingError(f"The opening at {label} has no width along {direction}.")
        lows, highs = zip(*openings, strict=True)
        limits.append((min(lows), max(highs)))
        edges += [(min(lows), max(lows)), (min(highs), max(highs))]
        features.append(min(map(length, openings)))
    for screens in variants:
        for centre, radius, _ in (rim for screen in screens for rim in screen.rims()):
            middle, radius = float(centre[direction == "x"]), abs(float(radius))
            edges.append((middle - radius, middle + radius))
            features.append(2 * radius or inf)
    faded = run.accuracy.negligible / 10
    extents = (
        _shared([e for s in screens if (e := s.extent(direction, faded))]) for screens in variants
    )
    inside = common(*limits, enclosing(extents) or EVERYWHERE)
    if inside is None or length(inside) == 0:
        raise SamplingError(
            f"The screens at {label} have no opening in common along {direction}, so no light "
            "passes. Move or widen one of them."
        )
    shaded = any(isinstance(screen, Plate | Profile | Modulator) for screen in variants[0])
    if axis is not None and axis.fill is None:
        inside = axis.edges
    feature = min(features, default=inf)
    return Station(
        index,
        label,
        tuple(group),
        axis,
        tuple(pixels),
        inside,
        tuple(edges),
        feature,
        shaded,
        any(isinstance(screen, Transfer) for screen in variants[0]),
    )


def _shared(spans: list[Span]) -> Span:
    """The highest low end and the lowest high end, even if they cross."""
    lows, highs = zip(EVERYWHERE, *spans, strict=True)
    return float(max(lows)), float(min(highs))
