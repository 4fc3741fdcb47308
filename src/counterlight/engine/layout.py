"""The grids of a whole train: a link for each linear run, and a sampling for each slab between."""

from collections.abc import Sequence
from dataclasses import replace
from math import prod
from typing import Any

from counterlight.engine.bound import BoundTrain
from counterlight.engine.limits import Limits
from counterlight.engine.link import Link, plan_link
from counterlight.engine.media_grids import all_arriving, passing_on, sampling_for
from counterlight.engine.run import Accuracy, Parts, Reading, Run
from counterlight.optics.angular_spectrum import KeptWindow, joined
from counterlight.optics.arrays import Scalar, cast
from counterlight.optics.element import Gap, Sampling, Slab
from counterlight.optics.grid import Grid
from counterlight.optics.lattices import Lattice
from counterlight.optics.masks import SampledMask


class Layout:
    """Where every plane of a train is sampled, at one accuracy.

    Args:
        variants: The train's parts, at each corner of the range of values that is planned for.
        output: The last grid. By default, one that holds the light.
        limits: What the fields on `grid` keep to, if that is known.
        two_way: Whether the last medium's grid holds any probe from `output`, and not just the part
            that retraces the forward light.
        reading: What the values on a given `output` are.

    Attributes:
        exact_slabs: The places of the slabs whose grids leave no error, however bright the light.
        reading_link: The link that first brings the light to the output's grid.
    """

    def __init__(
        self,
        variants: Sequence[Parts],
        grid: Grid,
        output: Grid | None,
        accuracy: Accuracy,
        limits: Limits | None = None,
        two_way: bool = True,
        reading: Reading = "points",
    ) -> None:
        self.two_way, self._reading, self._steepest_rays = two_way, reading, []
        self.exact_slabs: set[int] = set()
        self.variants, self.grid, self.accuracy, self.limits = variants, grid, accuracy, limits
        parts = variants[0]
        self.guarded = any(isinstance(p, Lattice) and p.tolerance is not None for p in parts)
        self.slabs = [index for index, part in enumerate(parts) if isinstance(part, Slab)]
        self.nonlinear = is_nonlinear(parts)
        self.labels = ["the source", *(parts[i].label for i in self.slabs), "the output"]
        self.samplings: list[Sampling] = []
        for place in range(len(self.slabs)):
            self.samplings.append(self._sample(place, output))
        ends = [*(sampling.grid for sampling in self.samplings), output]
        last = min([*(n for n in self.exact_slabs if ends[n] is output), len(self.slabs)])
        self.links = [
            plan_link(self._run(place, end, "band" if place < last else reading))
            for place, end in enumerate(ends)
        ]
        self.reading_link = self.links[last]
        self.output = self.links[-1].end

    @property
    def largest(self) -> int:
        """The most points on any plane, or in all the slices of any slab."""
        slabs = (each.slices * prod(each.grid.shape) for each in self.samplings)
        return max(*(link.largest for link in self.links), *slabs, 0)

    @property
    def has_edges_before_a_medium(self) -> bool:
        """Whether hard edges diffract the light that enters a nonlinear slab."""
        parts = self.variants[0]
        media = [place for place in range(len(self.slabs)) if self.slab(parts, place).nonlinear]
        feeds = self.links[: max(set(media) - self.exact_slabs, default=-1) + 1]
        return any(stop.hard for link in feeds for route in link.routes.values() for stop in route)

    def relaxed(self) -> "Layout":
        """The same train and output, with every assumption relaxed, to estimate the error."""
        accuracy = replace(self.accuracy, refinement=2 * self.accuracy.refinement)
        return self._redone(accuracy, self.limits and self.limits.relaxed(), self.two_way)

    def loosened(self) -> "Layout":
        """For three times the tolerance, to compare with where the relaxed layout is too large."""
        accuracy = replace(self.accuracy, tolerance=3 * self.accuracy.tolerance)
        return self._redone(accuracy, self.limits, self.two_way)

    def coarsened(self) -> "Layout":
        """With media on grids that leave about twice the error, and cost about half as much."""
        accuracy = replace(self.accuracy, media=2 * self.accuracy.media)
        return self._redone(accuracy, self.limits, self.two_way)

    def returning(self) -> "Layout":
        """A layout for the same forward light that is right for any probe from the output."""
        if self.limits is None:
            return self
        other = self._redone(self.accuracy, self.limits, two_way=True)
        other.links[0] = Link(replace(other.links[0].run, light=None))
        return other

    def prepared(self, parts: Parts) -> Parts:
        """A train's parts as this layout takes them."""
        return on_own_grids(parts, self.accuracy.tolerance) if self.guarded else parts

    def bind(self, parts: Parts, wavelength: Scalar, dtype: Any, many: bool = False) -> BoundTrain:
        parts = self.prepared(parts)
        links = (
            link.bind(self.between(parts, place), wavelength, many)
            for place, link in enumerate(self.links)
        )
        slabs = (
            self.slab(parts, place).bind(sampling, wavelength)
            for place, sampling in enumerate(self.samplings)
        )
        return cast(BoundTrain(tuple(links), tuple(slabs)), dtype)

    def between(
        self, parts: Parts, place: int, low: int | None = None, high: int | None = None
    ) -> Parts:
        """The parts of one link, from slice to slice, unless cut short at `low` or `high`."""
        bounds = [-1, *self.slabs, len(parts)]
        middle = parts[
            bounds[place] + 1 if low is None else low : bounds[place + 1] if high is None else high
        ]
        before = self._inset(parts, place - 1) if low is None else ()
        after = self._inset(parts, place) if high is None else ()
        return joined((*before, *middle, *after))

    def slab(self, parts: Parts, place: int) -> Slab:
        slab = parts[self.slabs[place]]
        assert isinstance(slab, Slab)
        return slab

    def describe(self) -> list[dict[str, Any]]:
        """The planes that are sampled, in order, with the number of points along each axis."""
        rows: list[dict[str, Any]] = []
        for place, link in enumerate(self.links):
            planes: dict[tuple[int, bool, str], dict[str, Any]] = {}
            for direction, route in link.routes.items():
                for point in route[bool(place) :]:
                    spectrum = point.kind == "spectrum"
                    name = f"{point.label} (spectrum)" if spectrum else point.label
                    row = planes.setdefault((point.index, spectrum, name), {"plane": name})
                    row[direction] = link.end[direction].size if point.imaged else point.size
            rows += [planes[key] for key in sorted(planes, key=lambda key: key[:2])]
            ends = [(link.labels[0], link.start)] * (not place) + [(link.labels[1], link.end)]
            if not link.routes:
                rows += [{"plane": name, "y": g.y.size, "x": g.x.size} for name, g in ends]
        return rows

    def _redone(self, accuracy: Accuracy, limits: Limits | None, two_way: bool) -> "Layout":
        reading = self.links[-1].run.reading
        return Layout(self.variants, self.grid, self.output, accuracy, limits, two_way, reading)

    def _run(self, place: int, end: Grid | None, reading: Reading = "points") -> Run:
        start = self.samplings[place - 1].grid if place else self.grid
        light = self.limits.regions(self.accuracy.wavelength) if self.limits and not place else None
        rays = self._steepest_rays[place - 1] if place else None
        variants = [self.between(parts, place) for parts in self.variants]
        labels = self.labels[place], self.labels[place + 1]
        return Run(variants, start, end, labels, self.accuracy, reading, light, rays)

    def _inset(self, parts: Parts, place: int) -> Parts:
        if not 0 <= place < len(self.samplings):
            return ()
        return self.slab(parts, place).inset(self.samplings[place])

    def _exact_grid(self, place: int, feed: Run, output: Grid | None) -> Grid | None:
        """A grid on which a slab that acts point by point has no error, if there is one.

        Flat pixels stay flat. And on the output's plane, only the output's points matter, unless a
        named plane there may yet be asked for.
        """
        index = self.slabs[place]
        if not all(self.slab(parts, place).pointwise for parts in self.variants):
            return None
        if feed.start.y.fill and feed.start.x.fill and all(part.passive for part in feed.parts):
            return feed.start
        rest = (part for parts in self.variants for part in parts[index:])
        on_one_plane = all(
            not part.name
            and (part.pointwise if isinstance(part, Slab) else not isinstance(part, Gap))
            for part in rest
        )
        is_points = output and not (output.y.fill or output.x.fill) and self._reading == "points"
        return output if on_one_plane and is_points else None

    def _sample(self, place: int, output: Grid | None) -> Sampling:
        slabs = [self.slab(variant, place) for variant in self.variants]
        feed, nonlinear = self._run(place, None), slabs[0].nonlinear
        if grid := self._exact_grid(place, feed, output):
            self.exact_slabs.add(place)
            self._steepest_rays.append(None)
            return Sampling(grid)
        if nonlinear and output is not None and not self.two_way:
            rest = [joined(parts[self.slabs[place] :]) for parts in self.variants]
            reaches = passing_on(slabs, feed, replace(feed, variants=rest, end=output))
        elif nonlinear and output is not None and place == len(self.slabs) - 1:
            returning = [self.between(parts, place + 1)[::-1] for parts in self.variants]
            reaches = all_arriving(
                slabs, feed, Run(returning, output, None, feed.labels, self.accuracy)
            )
        else:
            reaches = all_arriving(slabs, feed if nonlinear else _without_last_window(feed))
        self._steepest_rays.append({d: reach.steepest_ray for d, reach in reaches.items()})
        return sampling_for(slabs, reaches, feed)


def is_nonlinear(parts: Parts) -> bool:
    return any(isinstance(part, Slab) and part.nonlinear for part in parts)


def on_own_grids(parts: Parts, tolerance: float) -> Parts:
    """With each sampled mask multiplied on its own grid, and checked for folding as it runs."""
    return tuple(
        Lattice(part.values, part.grid, tolerance) if isinstance(part, SampledMask) else part
        for part in parts
    )


def _without_last_window(feed: Run) -> Run:
    """A kept window on a mask's own plane goes once the mask's grid is known, and bends nothing."""
    last = max(
        (index for index, part in enumerate(feed.parts) if isinstance(part, Gap)), default=-1
    )
    idle = [n for n, part in enumerate(feed.parts) if n > last and isinstance(part, KeptWindow)]
    variants = [tuple(p for n, p in enumerate(parts) if n not in idle) for parts in feed.variants]
    return replace(feed, variants=variants)
