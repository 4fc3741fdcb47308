"""Chooses which layout serves a train: one for any field, or one for the field in hand."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from math import prod

import numpy as np

from counterlight.engine.fitting import fitted_layout, working_fix
from counterlight.engine.layout import Layout, is_nonlinear, on_own_grids
from counterlight.engine.limits import Limits
from counterlight.engine.run import Accuracy, Parts, Reading, planning
from counterlight.errors import TooLargeError, TooSteepError
from counterlight.optics.field import Field
from counterlight.optics.grid import Grid
from counterlight.optics.masks import SampledMask

_LARGE_PLANE = 2**21
"""Past so many points on a plane, planning anew for a known field is quicker than using them."""


def is_wasteful(layout: Layout) -> bool:
    """Whether a layout is large, and owes that to something other than its two ends."""
    return layout.largest > max(_LARGE_PLANE, prod(layout.grid.shape), prod(layout.output.shape))


@dataclass(frozen=True)
class Planner:
    """Lays out one train, at each corner of its range of values, from `grid` to `output`."""

    variants: list[Parts]
    grid: Grid
    output: Grid | None
    accuracy: Accuracy
    reading: Reading = "points"

    @property
    def nonlinear(self) -> bool:
        return is_nonlinear(self.variants[0])

    def for_any_field(self) -> Layout:
        """A layout for all that the grid can hold, and for any values of the train's masks.

        Each sampled mask can more than double the light's band. Where following that would be
        wasteful, the light is taken to stay within each mask's own band, and is checked.
        """
        try:
            layout = self._lay_out(self.accuracy, self.output)
        except (TooLargeError, TooSteepError) as refusal:
            if layout := self._on_own_grids():
                return layout
            raise self._with_fix(refusal, self._lay_out) from None
        return (is_wasteful(layout) and self._on_own_grids()) or layout

    def for_field(self, field: Field) -> Layout:
        """A layout for the light within a field's extent, band and brightness."""

        def fitted(accuracy: Accuracy, output: Grid | None) -> Layout:
            lay_out = partial(
                self._lay_out, output=output, limits=Limits.of(field, accuracy.tolerance)
            )
            with planning():
                values = np.asarray(field.values, complex)
                return fitted_layout(lay_out, accuracy, values, self.nonlinear)

        try:
            return fitted(self.accuracy, self.output)
        except TooLargeError as refusal:
            raise self._with_fix(refusal, fitted) from None

    def for_fields_like(self, field: Field) -> Layout:
        """As `for_field`, but with masks on their own grids where that is far smaller."""
        try:
            layout = self.for_field(field)
        except TooLargeError, TooSteepError:
            if layout := self._on_own_grids(Limits.of(field, self.accuracy.tolerance)):
                return layout
            raise
        return (is_wasteful(layout) and self._on_own_grids(layout.limits)) or layout

    def only_for(self, parts: Parts) -> "Planner":
        """A planner for these very values, in which a mask need bend no more than it does."""
        fixed = (replace(p, fixed=True) if isinstance(p, SampledMask) else p for p in parts)
        return replace(self, variants=[tuple(fixed)])

    def suits_a_smooth_beam(self) -> bool:
        """Whether any ordinary field stands a chance, if the plan is made for it alone."""
        accuracy = replace(self.accuracy.at_effort(-4), most_fringes=16)
        with suppress(TooLargeError, TooSteepError):
            self.only_for(self.variants[0])._lay_out(
                accuracy, self.output, Limits.middle(self.grid)
            )
            return True
        return False

    def _lay_out(
        self, accuracy: Accuracy, output: Grid | None, limits: Limits | None = None
    ) -> Layout:
        with planning():
            two_way = not limits
            return Layout(self.variants, self.grid, output, accuracy, limits, two_way, self.reading)

    def _on_own_grids(self, limits: Limits | None = None) -> Layout | None:
        if self.nonlinear or not any(isinstance(part, SampledMask) for part in self.variants[0]):
            return None
        variants = [on_own_grids(parts, self.accuracy.tolerance) for parts in self.variants]
        with suppress(TooLargeError, TooSteepError):
            return replace(self, variants=variants)._lay_out(self.accuracy, self.output, limits)
        return None

    def _with_fix(self, refusal: Exception, lay_out: Callable[..., Layout]) -> Exception:
        if not isinstance(refusal, TooLargeError) or refusal.fix:
            return refusal
        fix = working_fix(lay_out, self.accuracy, self.output, refusal.reached)
        return TooLargeError(refusal.cause, fix)
