"""Chooses the grid of each slab, such as a cell, from the light that reaches it."""

from collections.abc import Sequence
from dataclasses import replace
from math import inf, prod

import numpy as np

from counterlight.engine.phase_space import Region, widened
from counterlight.engine.run import Run
from counterlight.engine.survey import Survey
from counterlight.errors import SamplingError, TooLargeError
from counterlight.optics.arrays import Values
from counterlight.optics.element import Profile, Reach, Sampling, Slab, trace
from counterlight.optics.grid import DIRECTIONS, MAX_SAMPLES, Direction

Reaches = dict[Direction, Reach]

_LEAST_OVERSAMPLING = 1.5
"""Media sample more finely than the light's band asks, for the harmonics that only bright light
makes. Faint light can use that room."""


def all_arriving(slabs: Sequence[Slab], feed: Run, probe: Run | None = None) -> Reaches:
    """The light that comes down `feed`, and any that a `probe` run brings to the other face."""
    accuracy = feed.accuracy
    fringes = max(slab.fringes(accuracy.tolerance * accuracy.media) for slab in _finer(slabs, feed))
    # A bench's coarse guesses follow fewer fringes, so that its ladder of grids starts low.
    least = min(4, 0.71 * accuracy.window_fringes) if slabs[0].nonlinear else 0
    pump, opposed = _rough_survey(feed), probe and _rough_survey(probe)

    def reach(direction: Direction) -> Reach:
        def light(fringes: float) -> list[Region]:
            regions = [pump.arriving(direction, fringes)[-1]]
            if opposed:
                # A probe is of no account where a stop on the slab's own face will block it.
                back = opposed.arriving(direction, fringes)[-1]
                walk = back.steepest * max(abs(trace([slab], direction).b) for slab in slabs)
                regions.append(
                    back.cropped(*widened(pump.arriving(direction, inf)[-1].positions, walk))
                )
            return regions

        # A medium dims the faint fringes outside its window, but not the steep ones inside it.
        bright, *faint = (each.steepest for each in light(max(fringes, least)))
        steepest = max([bright, *(each / _LEAST_OVERSAMPLING for each in faint)])
        positions = _inside(slabs, direction, light(fringes)).positions
        return Reach(positions, steepest / accuracy.wavelength, _rays(pump, direction))

    return {direction: reach(direction) for direction in DIRECTIONS}


def passing_on(slabs: Sequence[Slab], feed: Run, onward: Run) -> Reaches:
    """The bright light that comes down `feed`, and such faint light as can get on to the output.

    `onward` runs from the slab's first face to the output, with every slab as an empty gap.
    """
    accuracy, index = replace(feed.accuracy, refinement=1), len(feed.parts)
    variants = [(*a, _Marker(), *b) for a, b in zip(feed.variants, onward.variants, strict=True)]
    whole = Survey(
        replace(feed, variants=variants, end=onward.end, accuracy=accuracy), tapers=False
    )
    arriving = _rough_survey(feed)

    def reach(direction: Direction) -> Reach:
        bright = arriving.arriving(direction, accuracy.window_fringes / 2)[-1]
        place = whole.place_of(direction, index)
        # Saturation scatters light by about as much as the bright beam diverges.
        scatter = np.ptp(bright.angles_at(np.mean(bright.positions, keepdims=True))) / 2
        pairs = whole.pairs(direction, place, most=4 * accuracy.window_fringes)
        faint = [found for a, b in pairs if (found := a.overlap(b.scattered(scatter)))]
        light = _inside(slabs, direction, [bright, *faint])
        steepest = max(bright.steepest, light.steepest / _LEAST_OVERSAMPLING)
        return Reach(light.positions, steepest / accuracy.wavelength, _rays(arriving, direction))

    return {direction: reach(direction) for direction in DIRECTIONS}


def sampling_for(slabs: Sequence[Slab], reaches: Reaches, feed: Run) -> Sampling:
    """A sampling that serves each variant of a slab."""
    accuracy = feed.accuracy
    terms = accuracy.wavelength, accuracy.tolerance * accuracy.media, accuracy.refinement
    too_large = TooLargeError(f"The light in {slabs[0].label} needs too many samples.")
    try:
        options = [slab.sampling(reaches, *terms) for slab in _finer(slabs, feed)]
    except SamplingError as error:
        raise too_large from error
    grid = max((option.grid for option in options), key=lambda grid: prod(grid.shape))
    slices = max(option.slices for option in options)
    if slices * prod(grid.shape) > 2 * MAX_SAMPLES:
        raise too_large
    rows, columns = np.max([option.padding for option in options], axis=0).tolist()
    return Sampling(grid, slices, (rows, columns), any(each.wide_wandering for each in options))


def _finer(slabs: Sequence[Slab], feed: Run) -> list[Slab]:
    own = feed.accuracy
    return [slab.finer(own.media_points, own.media_slices, own.media_fringes) for slab in slabs]


class _Marker(Profile):
    """Makes a survey look at a plane."""

    def profile(self, direction: Direction, position: Values) -> Values:
        return np.ones_like(position)


def _rough_survey(feed: Run) -> Survey:
    """Only the bright part of a plate bends enough light to set a medium's grid."""
    fringes = feed.accuracy.window_fringes / 4
    return Survey(
        replace(feed, accuracy=replace(feed.accuracy, refinement=1, window_fringes=fringes))
    )


def _rays(survey: Survey, direction: Direction) -> float:
    return survey.arriving(direction, 1, rays_only=True)[-1].steepest


def _inside(slabs: Sequence[Slab], direction: Direction, entering: list[Region]) -> Region:
    across = [trace([slab], direction) for slab in slabs]
    leaving = [region.through(across) for region in entering]
    return Region.hull(corner for region in entering + leaving for corner in region.corners)
