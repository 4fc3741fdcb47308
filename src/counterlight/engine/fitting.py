"""Measures a layout's error on a real field, and finds the coarsest layout that is good enough."""

from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import replace
from math import inf, log2
from typing import Any

import numpy as np

from counterlight.engine.layout import Layout
from counterlight.engine.run import Accuracy, Parts
from counterlight.errors import SamplingError, TooLargeError
from counterlight.optics.arrays import Values, relative_error
from counterlight.optics.element import Screen, Slab
from counterlight.optics.grid import DIRECTIONS, MAX_SAMPLES, Grid

_EFFORTS = range(-4, 8)
_FRINGES = 16, 64, 256, 1024
_LOOSER = 1e-4, 1e-3, 2e-3, 5e-3, 1e-2, 2e-2, 5e-2, 0.1
_SINGLE_SERVES = 1e-3
_QUICK = 2**17
"""A layout with fewer points than this on a plane is always worth a try."""

_SEEN_IN_MEDIA = 0.6
"""A relaxed medium keeps a quarter to a half of the error, so the change shows only the rest."""

_SEEN_IN_THIN_CELLS = 0.3
"""Nothing smooths a hard edge in a thin cell, so half the pitch may keep most of the error."""

_FEWEST_OUTPUTS = 256
"""Edge waves can come to a focus on a few points, and be missed by every layout that is tried."""


def sampling_error(
    layout: Layout,
    other: Layout,
    parts: Parts,
    wavelength: float,
    field: Values,
    probe: Values | None = None,
    cautious: bool = False,
) -> float:
    """How much the output differs on the `other` layout, or a probe's return if that is more.

    The layout works in the field's own precision, and the other in double. Media are twice as quick
    in single precision, which serves wherever the tolerance is far above its rounding.

    A `cautious` estimate, for a user to quote, also covers the faint modes that a bound train
    drops, and the uneven convergence of a thin cell on hard edges.
    """

    def both_ways(layout: Layout, dtype: Any, many: bool = False) -> list[Values]:
        bound = layout.bind(parts, wavelength, dtype, many)
        pump = bound.forward(np.asarray(field, dtype))
        if probe is None:
            return [pump.leaving]
        return [pump.leaving, bound.backward(np.asarray(probe, dtype), pump).leaving]

    single = layout.nonlinear and layout.accuracy.tolerance >= _SINGLE_SERVES
    own, finest = (np.complex64, np.complex64) if single else (field.dtype, np.complex128)
    reference = both_ways(other, finest)

    def change_in(found: list[Values]) -> float:
        return float(max(map(relative_error, found, reference, strict=True)))

    change = change_in(both_ways(layout, own))
    if cautious and not layout.nonlinear:
        change = max(change, change_in(both_ways(layout, own, many=True)))
    if cautious and _has_thin_cell_and_edges(layout.links[0].start, parts):
        return change / _SEEN_IN_THIN_CELLS
    guessed = layout.nonlinear or layout.accuracy.most_fringes < inf
    return change / _SEEN_IN_MEDIA if guessed else change


def _has_thin_cell_and_edges(source: Grid, parts: Parts) -> bool:
    screens = [part for part in parts if isinstance(part, Screen)]
    edged = any(
        source[d].fill or any(each.edges(d) or each.pixels(d) or each.rims() for each in screens)
        for d in DIRECTIONS
    )
    return edged and any(isinstance(part, Slab) and part.pointwise for part in parts)


def fitted_layout(
    lay_out: Callable[[Accuracy], Layout], accuracy: Accuracy, field: Values, nonlinear: bool
) -> Layout:
    """The layout for one field, where reasoning alone gives none or a wasteful one.

    Linear optics are planned by reasoning. But how finely a medium must be sampled depends on how
    bright the light is, so ever finer grids are tried on the field itself. And where following
    every edge wave would take too many points, the edges may be too faintly lit for that to matter.
    """
    errors: list[float] = []

    def first_good_enough(trials: Iterable[Accuracy]) -> Layout | None:
        first = len(errors)
        for trial in trials:
            layout = lay_out(trial)
            if trial.most_fringes < inf and np.prod(layout.output.shape) < _FEWEST_OUTPUTS:
                return None
            parts = layout.variants[0]
            errors.append(
                sampling_error(layout, layout.relaxed(), parts, accuracy.wavelength, field)
            )
            if errors[-1] <= accuracy.tolerance:
                return layout
            if _is_out_of_reach(errors[first:], layout.largest, accuracy.tolerance):
                break
        return None

    cause = "No grid for the media brings this field within the tolerance."
    if not nonlinear:
        try:
            return lay_out(accuracy)
        except TooLargeError as too_large:
            if too_large.fix:
                raise
            cause = too_large.cause
    efforts = [accuracy.at_effort(n) for n in (_EFFORTS if nonlinear else range(0, 8, 2))]
    for trials in (efforts, [replace(accuracy, most_fringes=most) for most in _FRINGES]):
        try:
            if found := first_good_enough(trials):
                return found
        except TooLargeError as too_large:
            cause = too_large.cause if nonlinear and not errors else cause
        if nonlinear and errors:
            break
    raise TooLargeError(cause, reached=min(errors, default=0.0))


def _is_out_of_reach(errors: list[float], points: int, tolerance: float) -> bool:
    """Whether the error falls too slowly to meet the tolerance on any grid that can be had."""
    if len(errors) < 4 or points < _QUICK:
        return False
    fall = (min(errors[:-3]) / min(errors[-3:])) ** (1 / 3)  # In a step, which doubles the points.
    return errors[-1] / fall ** log2(MAX_SAMPLES / 4 / points) > tolerance


def working_fix(
    lay_out: Callable[..., Layout], accuracy: Accuracy, output: Grid | None, reached: float
) -> str:
    """What to change in a plan that is too large. Each change is tried before it is offered.

    `reached` is the least error that was measured on the way, or 0 if none was.
    """
    trials: list[tuple[str, Accuracy, Grid | None]] = []
    if output is not None and None in (output.y.fill, output.x.fill):
        pixels = Grid(*(replace(axis, fill=axis.fill or 1.0) for axis in (output.y, output.x)))
        trials.append(
            ("Give the output's grid a fill of 1, to read pixel means.", accuracy, pixels)
        )
    for tolerance in (each for each in _LOOSER if each > max(accuracy.tolerance, reached)):
        looser = replace(accuracy, tolerance=tolerance)
        trials.append((f"Loosen the tolerance to {tolerance:g}.", looser, output))
    if reached:  # A tolerance that has been met once is the quicker to try.
        trials.sort(key=lambda trial: trial[2] is not output)
    if output is not None and (output.y.fill or output.x.fill):
        points = Grid(*(replace(axis, fill=None) for axis in (output.y, output.x)))
        trials.append(("Read the output at points, on a grid with no fill.", accuracy, points))
    for fix, *changed in trials:
        with suppress(SamplingError):
            lay_out(*changed)
            return f"{fix} Or put a smaller stop before or after that plane."
    return "Put a smaller stop before or after that plane, or weaken any aberration there."
