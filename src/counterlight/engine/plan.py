"""The sampling plan of a whole train."""

from collections.abc import Sequence
from typing import Any

import jax
import jax.core
import numpy as np

from counterlight.engine.bound import BoundTap, BoundTrain
from counterlight.engine.link import Link
from counterlight.engine.phase_space import Region
from counterlight.engine.ranges import Ranges
from counterlight.engine.survey import Survey
from counterlight.errors import SamplingError
from counterlight.optics.arrays import cast
from counterlight.optics.element import Element, Reach, Sampling, Slab, trace
from counterlight.optics.field import Field
from counterlight.optics.grid import DIRECTIONS, Direction, Grid
from counterlight.optics.train import BeamSplitter, Train

Parts = tuple[Element, ...]


class Plan:
    """Grids for every plane of `train`, for any field on `grid` at `wavelength`.

    The plan is made once, from plain numbers. Its methods then work under `jit`, `vmap` and
    `grad`, for trains whose scalars lie between those of `train` and the trains in `covering`.
    `output` is the last plane's grid; by default it holds all the light. `refinement=2` halves
    every pitch, widens every window and doubles the slices, to estimate the error.
    """

    def __init__(
        self,
        train: Train,
        grid: Grid,
        wavelength: float,
        *,
        output: Grid | None = None,
        tolerance: float = 1e-3,
        covering: Sequence[Train] = (),
        refinement: int = 1,
    ) -> None:
        if not 1e-12 <= tolerance <= 0.1 or not wavelength > 0:
            raise SamplingError(
                "A plan needs a tolerance from 1e-12 to 0.1 and a positive wavelength, "
                f"not {tolerance} and {wavelength}."
            )
        self.grid, self.wavelength = grid, wavelength
        self.tolerance, self.refinement = tolerance, refinement
        self._ranges = Ranges([train, *covering])
        self._trains = [_plain(each) for each in (train, *covering)]
        self._variants = [each.parts() for each in self._trains]
        parts = self._variants[0]
        self._slabs = [index for index, part in enumerate(parts) if isinstance(part, Slab)]
        self._labels = ["the source", *(parts[i].label for i in self._slabs), "the output"]
        self._taps: dict[tuple, Tap] = {}
        self.samplings: list[Sampling] = []
        for place in range(len(self._slabs)):
            self.samplings.append(self._sample(place, output))
        grids = [grid, *(sampling.grid for sampling in self.samplings)]
        self.links = [
            self.link(
                [self.run(variant, place) for variant in self._variants],
                start,
                end,
                (self._labels[place], self._labels[place + 1]),
                exact_end=place < len(self._slabs),
            )
            for place, (start, end) in enumerate(zip(grids, [*grids[1:], output], strict=True))
        ]
        self.output = self.links[-1].end

    def forward(self, train: Train, field: Field, at: str = "", grid: Grid | None = None) -> Field:
        """The field that leaves the train, or the field `at` a named plane, on `grid` if given."""
        self._expect(field, self.grid, "field")
        passage = self.bind(train, field.values.dtype).forward(field.values)
        if not at:
            return Field(passage.leaving, self.output, self.wavelength)
        return self.tap(at, grid).field(train, passage)

    def backward(
        self,
        train: Train,
        probe: Field,
        pump: Field | None = None,
        at: str = "",
        grid: Grid | None = None,
    ) -> Field:
        """A weak `probe` sent back from the output, through media as `pump` leaves them.

        This is the transpose: Σ b · forward(a) dA = Σ a · backward(b) dA, with no conjugates.
        """
        if self.links[-1].coarse_end:
            raise SamplingError(self.links[-1].coarse_end)
        self._expect(probe, self.output, "probe")
        bound, pumped = self.bind(train, probe.values.dtype), None
        if pump is not None:
            self._expect(pump, self.grid, "pump")
            pumped = bound.forward(pump.values)
        passage = bound.backward(probe.values, pumped)
        if not at:
            return Field(passage.leaving, self.grid, self.wavelength)
        return self.tap(at, grid, backward=True).field(train, passage)

    def bind(self, train: Train, dtype: Any = np.complex64) -> BoundTrain:
        """Build the operators once, to send many fields through the same train."""
        parts = self.parts(train)
        links = (link.bind(self.run(parts, place)) for place, link in enumerate(self.links))
        slabs = (
            self._slab(parts, place).bind(sampling, self.wavelength)
            for place, sampling in enumerate(self.samplings)
        )
        return cast(BoundTrain(tuple(links), tuple(slabs)), dtype)

    def tap(
        self, name: str, grid: Grid | None = None, backward: bool = False, intensity: bool = False
    ) -> "Tap":
        """Plan the branch to a named plane. It is sampled apart from the main path."""
        key = name, grid, backward, intensity
        if key not in self._taps:
            self._trains[0].require(name)
            index = next(i for i, part in enumerate(self._variants[0]) if part.name == name)
            place = sum(slab <= index for slab in self._slabs)
            tap = self._taps[key] = Tap(self, place, index, backward)
            link = self.links[place]
            tap.link = self.link(
                [tap.run(variant) for variant in self._variants],
                link.end if backward else link.start,
                grid,
                (link.labels[backward], name),
                intensity=intensity,
            )
        return self._taps[key]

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
                    row[direction] = point.size
            rows += [planes[key] for key in sorted(planes, key=lambda key: key[:2])]
        return rows

    def place(self, name: str) -> int:
        """The index of a named slab, in `samplings` and in a passage's states."""
        return self._labels.index(name) - 1

    def parts(self, train: Train) -> Parts:
        return _plain(self._ranges.checked(train)).parts()

    def run(
        self, parts: Parts, place: int, low: int | None = None, high: int | None = None
    ) -> Parts:
        """The parts of one link, from slice to slice, unless cut short at `low` or `high`."""
        bounds = [-1, *self._slabs, len(parts)]
        middle = parts[
            bounds[place] + 1 if low is None else low : bounds[place + 1] if high is None else high
        ]
        before = self._inset(parts, place - 1) if low is None else ()
        after = self._inset(parts, place) if high is None else ()
        return (*before, *middle, *after)

    def link(
        self,
        runs: list[Parts],
        start: Grid,
        end: Grid | None,
        labels: tuple[str, str],
        **options: bool,
    ) -> Link:
        tolerance = self.tolerance / self.refinement**2
        return Link(
            runs, start, end, self.wavelength, tolerance, self.refinement, labels, **options
        )

    def _slab(self, parts: Parts, place: int) -> Slab:
        slab = parts[self._slabs[place]]
        assert isinstance(slab, Slab)
        return slab

    def _inset(self, parts: Parts, place: int) -> Parts:
        if not 0 <= place < len(self.samplings):
            return ()
        return self._slab(parts, place).inset(self.samplings[place])

    def _sample(self, place: int, output: Grid | None) -> Sampling:
        """Choose a slab's grid from the light that reaches it: both ways, if it is nonlinear."""
        slabs = [self._slab(variant, place) for variant in self._variants]
        fringes = max(slab.fringes(self.tolerance) for slab in slabs)
        source = self.samplings[-1].grid if place else self.grid
        feeds = [([self.run(v, place) for v in self._variants], source)]
        if slabs[0].nonlinear and output is not None and place == len(self._slabs) - 1:
            feeds.append(([self.run(v, place + 1)[::-1] for v in self._variants], output))
        labels = self._labels[place], self._labels[place + 1]
        surveys = [
            Survey(runs, start, None, self.wavelength, self.tolerance, labels)
            for runs, start in feeds
        ]

        def reach(direction: Direction) -> Reach:
            inside = [trace([slab], direction) for slab in slabs]

            def light(fringes: float) -> Region:
                entering = [survey.arriving(direction, fringes)[-1] for survey in surveys]
                leaving = [region.through(inside) for region in entering]
                return Region.hull(c for region in entering + leaving for c in region.corners)

            # A medium dims the faint fringes outside its window, but not the steep ones inside it.
            steepest = light(max(fringes, 4) if slabs[0].nonlinear else fringes).steepest
            return Reach(light(fringes).positions, steepest / self.wavelength)

        reaches: dict[Direction, Reach] = {direction: reach(direction) for direction in DIRECTIONS}
        options = [
            s.sampling(reaches, self.wavelength, self.tolerance, self.refinement) for s in slabs
        ]
        grid = max((option.grid for option in options), key=lambda grid: np.prod(grid.shape))
        rows, columns = (
            max(sizes) for sizes in zip(*(option.padding for option in options), strict=True)
        )
        return Sampling(grid, max(option.slices for option in options), (rows, columns))

    def _expect(self, field: Field, grid: Grid, role: str) -> None:
        if field.grid != grid or field.wavelength != self.wavelength:
            raise SamplingError(
                f"The {role} must be on {grid} at {self.wavelength} m, "
                f"but is on {field.grid} at {field.wavelength} m."
            )


class Tap:
    """The planned branch from a beam's trip to one named plane, or down a splitter's arm."""

    link: Link

    def __init__(self, plan: Plan, place: int, index: int, backward: bool) -> None:
        self.plan, self.place, self.index, self.backward = plan, place, index, backward

    def run(self, parts: Parts) -> Parts:
        part = parts[self.index]
        splits = isinstance(part, BeamSplitter)
        if self.backward:
            run = self.plan.run(parts, self.place, low=self.index + 1)[::-1]
        else:
            run = self.plan.run(parts, self.place, high=self.index + (not splits))
        return (*run, *part.reflected()) if splits else run

    def bind(self, train: Train, dtype: Any = np.complex64) -> BoundTap:
        return cast(BoundTap(self.link.bind(self.run(self.plan.parts(train))), self.place), dtype)

    def field(self, train: Train, passage: Any) -> Field:
        values = self.bind(train, passage.leaving.dtype)(passage)
        return Field(values, self.link.end, self.plan.wavelength)


def _plain(train: Train) -> Train:
    """Turn untraced JAX scalars into Python numbers, which bind in double precision."""

    def convert(leaf: Any) -> Any:
        concrete = isinstance(leaf, jax.Array) and not isinstance(leaf, jax.core.Tracer)
        return leaf.item() if concrete and leaf.ndim == 0 else leaf

    return jax.tree.map(convert, train)
