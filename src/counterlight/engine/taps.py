"""Branches from a beam's trip to the named planes along it."""

from collections.abc import Callable
from typing import Any

import numpy as np

from counterlight.engine.bound import BoundTap, Passage
from counterlight.engine.layout import Layout
from counterlight.engine.link import plan_link
from counterlight.engine.run import Parts, Run
from counterlight.optics.angular_spectrum import joined
from counterlight.optics.arrays import Scalar, cast
from counterlight.optics.field import Field
from counterlight.optics.grid import Grid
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
        self.index = next(i for i, part in enumerate(layout.variants[0]) if part.name == name)
        self.place = sum(slab <= self.index for slab in layout.slabs)
        main = layout.links[self.place]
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
        return cast(BoundTap(branch, self.place), dtype)

    def _branch(self, parts: Parts) -> Parts:
        part = parts[self.index]
        splits = isinstance(part, BeamSplitter)
        if self.backward:
            run = self.layout.between(parts, self.place, low=self.index + 1)[::-1]
        else:
            run = self.layout.between(parts, self.place, high=self.index + (not splits))
        return joined((*run, *part.reflected())) if splits else run
