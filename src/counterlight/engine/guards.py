"""Checks on the light itself, for what a plan cannot know beforehand."""

from math import prod

import numpy as np

from counterlight.engine.bound import BoundTrain, Passage
from counterlight.engine.layout import Layout
from counterlight.engine.run import Parts
from counterlight.errors import OutgrownError
from counterlight.optics.arrays import Values, is_traced, refuse_if, relative_error
from counterlight.optics.field import Field
from counterlight.optics.masks import SampledMask

_ROUNDING = 1e-4
_BRIGHTER = 4
"""The error grows slowly with brightness, so a medium's grid serves for this much more."""


def brightness_limits(layout: Layout, field: Field | None) -> list[float]:
    """The highest I/Iₛ that each slab's grid serves for: by its own rule, or by a pilot pass."""
    parts = layout.variants[0]
    if field is None or not layout.slabs:
        return [_BRIGHTER * layout.slab(parts, n).brightest() for n in range(len(layout.slabs))]
    bound = layout.bind(parts, layout.accuracy.wavelength, complex)
    states = bound.forward(np.asarray(field.values)).states
    return [
        _BRIGHTER * max(float(slab.saturation(state)), 1e-3)
        for slab, state in zip(bound.slabs, states, strict=True)
    ]


def refuse_too_bright(
    layout: Layout, bound: BoundTrain, passage: Passage, brightest: list[float]
) -> Passage:
    """Return `passage`, unless the light in a medium was brighter than its grid serves for."""
    for place, most in enumerate(brightest):
        if most < np.inf and place not in layout.exact_slabs:
            entering = refuse_if(
                bound.slabs[place].saturation(passage.states[place]) > most,
                (passage.entering, passage.leaving),
                f"The light in {layout.labels[place + 1]} is brighter than the {most:.3g} times "
                "saturation that its grid serves for. Make the plan with this `field`.",
                OutgrownError,
            )
            passage = Passage(entering[0], passage.states, entering[1])
    return passage


def refuse_unsettled(passage: Passage, coarser: Values, tolerance: float) -> Passage:
    """Return `passage`, unless `coarser` grids in its media gave too different an output.

    No rule says how finely a medium must sample the fringes of a hard edge. This change is once
    or twice the true error.
    """
    entering, leaving = refuse_if(
        relative_error(coarser, passage.leaving) > 1.5 * tolerance,
        (passage.entering, passage.leaving),
        "The fringes of hard edges are too fine for the grid of a medium. Make the plan with this "
        "`field`.",
        OutgrownError,
    )
    return Passage(entering, passage.states, leaving)


def refuse_gain(layout: Layout, parts: Parts, entering: Field, leaving: Field) -> Field:
    """Return `leaving`, unless passive optics would seem to have added power to it."""
    link = layout.reading_link
    # One row of points is a cut through the field, and makes no claim about its power.
    points = [axis.size for axis in (link.end.y, link.end.x) if axis.fill is None]
    summed = link.run.reading == "points" and min(points, default=0) > 1 and link.routes
    sampled = not layout.guarded and any(isinstance(part, SampledMask) for part in parts)
    if not (summed or sampled) or 1 in points:
        return leaving
    most = prod(part.most_gain() for part in parts)
    if not is_traced(most) and most == np.inf:
        return leaving
    fixes = [
        f"The grid at {link.labels[1]} is too coarse to sum the light there: give it a finer "
        "pitch, or a fill to read each pixel's mean."
    ] * bool(summed)
    if sampled:
        fixes.append(
            "A sampled mask that changes from one sample to the next overshoots between them: "
            "sample it more finely, or give its grid a fill."
        )
    allowed = most**2 * entering.power * (1 + max(2 * layout.accuracy.tolerance, _ROUNDING))
    message = " Or else: ".join(fixes)
    values = refuse_if(
        leaving.power > allowed, leaving.values, f"More power leaves than enters. {message}"
    )
    return Field(values, leaving.grid, leaving.wavelength)
