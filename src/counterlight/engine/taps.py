"""Branches from a beam's trip to the named planes along it."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from counterlight.engine.bound import BoundTap, Passage
from counterlight.engine.layout import Layout
from counterlight.engine.link import plan_link
from counterlight.engine.openings import OPENINGS, Openings
from counterlight.engine.run import Parts, Run
from counterlight.engine.survey import Survey
from counterlight.optics.angular_spectrum import joined
from counterlight.optics.arrays import Scalar, cast
from counterlight.optics.element import Slab
from counterlight.optics.field import Field
from counterlight.optics.grid import DIRECTIONS, Axis, Grid
from counterlight.optics.train import BeamSplitter, Train


class Tap:
    """The planned branch to one named plane, or down a splitter's arm.

    Args:
        parts_of: Gives a train's parts, once it has checked them against the plan.
        is_planned: Says whether a train has the very values that were planned.
        grid: The grid on that plane. By default, one that holds the light.
        intensity: Give the field at enough points in each of the grid's pixels to integrate |E|².
    """

    def __init__(
        self,
        layout: Layout,
        parts_of: Callable[[Train], Parts],
        is_planned: Callable[[Train], bool],
        name: str,
        grid: Grid | None,
        backward: bool,
        intensity: bool,
    ) -> None:
        self.layout, self.backward, self._parts_of = layout, backward, parts_of
        self._is_planned = is_planned
        self.index, self.place = _located(layout, name)
        main = layout.links[self.place]
        self._openings: Parts = ()
        if backward and main.run.reading == "irradiance":
            rows, columns = (main.routes[direction][-1].count for direction in DIRECTIONS)
            self._openings = (Openings(main.end, (rows, columns), name=OPENINGS),)
        self.link = plan_link(
            Run(
                [self._branch(variant) for variant in layout.variants],
                main.end if backward else main.start,
                grid,
                (main.labels[backward], name),
                layout.accuracy,
                "irradiance" if intensity else "points",
                None if backward else main.run.light,
            )
        )

    def bind(self, train: Train, dtype: Any = np.complex64) -> BoundTap:
        """Build the branch's operators once, for many fields."""
        return self._bound(train, dtype, self.layout.accuracy.wavelength, self._is_planned(train))

    def field(self, train: Train, passage: Passage, wavelength: Scalar = None) -> Field:
        """The field that one trip leaves on this plane."""
        wavelength = self.layout.accuracy.wavelength if wavelength is None else wavelength
        values = self._bound(train, passage.leaving.dtype, wavelength, many=False)(passage)
        return Field(values, self.link.end, wavelength)

    def _bound(self, train: Train, dtype: Any, wavelength: Scalar, many: bool) -> BoundTap:
        branch = self.link.bind(
            self._branch(self.layout.prepared(self._parts_of(train))), wavelength, many
        )
        openings = self.link.start.shape if self._openings else None
        return cast(BoundTap(branch, self.place, openings), dtype)

    def _branch(self, parts: Parts) -> Parts:
        return *self._openings, *_branch(self.layout, parts, self.index, self.place, self.backward)


def light_extent(layout: Layout, name: str) -> Grid:
    """One pixel that covers the forward light at a named plane, out to its second fringe."""
    index, place = _located(layout, name)
    main = layout.links[place]
    if isinstance(layout.variants[0][index], Slab):
        spans = [main.start[direction].edges for direction in DIRECTIONS]
    else:
        variants = [_branch(layout, parts, index, place, False) for parts in layout.variants]
        survey = Survey(replace(main.run, variants=variants, end=None, reading="points"))
        spans = [survey.arriving(d, 2, rays_only=True)[-1].positions for d in DIRECTIONS]
    return Grid(*(Axis(1, high - low, (low + high) / 2, 1.0) for low, high in spans))


def _located(layout: Layout, name: str) -> tuple[int, int]:
    """A named part's index among the parts, and the place of the link that starts before it."""
    index = next(i for i, part in enumerate(layout.variants[0]) if part.name == name)
    return index, sum(slab <= index for slab in layout.slabs)


def _branch(layout: Layout, parts: Parts, index: int, place: int, backward: bool) -> Parts:
    part = parts[index]
    splits = isinstance(part, BeamSplitter)
    if backward:
        run = layout.between(parts, place, low=index + 1)[::-1]
    else:
        run = layout.between(parts, place, high=index + (not splits))
    return joined((*run, *part.reflected())) if splits else run
