"""Smooth windows round the light that matters on a plane.

The result of a run is ∫ A t B dx on any of its planes, where A arrives from the source, B would
arrive from the far end, and t is the transmission there. The integral comes only from where a ray
of A, once bent, is also a ray of B, and from hard edges that both reach. All else oscillates and
cancels, so it can be faded out, provided that the fade is too gentle to bend any of it into B.
"""

from collections.abc import Callable, Sequence
from math import inf, log, pi, sqrt
from typing import NamedTuple

from counterlight.engine.phase_space import Region, Span, common, enclosing, length, widened
from counterlight.engine.run import Accuracy
from counterlight.optics.arrays import Values, erfc

Pairs = Sequence[tuple[Region, Region]]
"""The light from the source and from the far end, for each way in which they can both matter."""


class Taper(NamedTuple):
    """1 across `core`, and falling as ½ erfc to `negligible` over a `margin` on either side."""

    core: Span
    margin: float
    negligible: float

    @property
    def outer(self) -> Span:
        return widened(self.core, self.margin)

    @property
    def band(self) -> float:
        """The highest spatial frequency that it adds."""
        return 2 * log(1 / self.negligible) / (pi * self.margin)

    def at(self, positions: Values) -> Values:
        level = sqrt(log(1 / self.negligible))
        below, above = self.core[0] - positions, positions - self.core[1]
        rising, falling = (
            erfc(level * (2 * each / self.margin - 1)) / 2 for each in (below, above)
        )
        return rising * falling


def both_reach(pairs: Pairs) -> Span | None:
    """The positions that light from both ends reaches, at any angle."""
    return enclosing(common(ahead.positions, behind.positions) for ahead, behind in pairs)


def rays_meet(pairs: Pairs, bending: float) -> Span | None:
    """The positions at which a ray from the source, bent by up to `bending`, reaches the end."""
    overlaps = (ahead.scattered(bending).overlap(behind) for ahead, behind in pairs)
    return enclosing(region and region.positions for region in overlaps)


def light_that_matters(
    meeting: Span | None, edges: Span | None, limits: Span, pairs: Pairs
) -> Span:
    """Where rays are `meeting` or `edges` are lit. If nowhere, the place nearest to the light."""
    if core := enclosing([meeting and common(meeting, limits), edges]):
        return core
    ahead, behind = (region.positions for region in pairs[-1])
    middle = (max(ahead[0], behind[0]) + min(ahead[1], behind[1])) / 2
    middle = min(max(middle, limits[0]), limits[1])
    return middle, middle


def fit_taper(
    pairs: Pairs,
    core_for: Callable[[float], Span],
    bending: float,
    limits: Span,
    accuracy: Accuracy,
    most_blur: float = inf,
) -> Taper | None:
    """The window that needs the fewest points, or `None` if it is best to sample all of `limits`.

    A narrow margin is sharp, and bends more light into the result, which widens the core.

    Args:
        core_for: Gives the light that matters, if the window itself may bend rays by some angle.
        bending: The angle by which the screens on the plane can bend light.
        most_blur: The most by which the window itself may bend it.
    """
    ahead, behind = (
        Region.hull(c for pair in pairs for c in pair[side].corners) for side in (0, 1)
    )

    def cost(interval: Span, blur: float) -> float:
        (low, high), (first, last) = (each.cropped(*interval).angles for each in (ahead, behind))
        return length(interval) * (max(high - first, last - low) + bending + blur)

    core = core_for(0.0)
    if length(core) > 0.85 * length(limits):
        return None
    best, least = None, cost(limits, 0.0) if length(limits) < inf else inf
    margin, previous = _least_margin(ahead, behind, core, bending, accuracy), inf
    margin = max(margin, _margin_for(most_blur, accuracy))
    for _ in range(40):
        blur = accuracy.wavelength * Taper(core, margin, accuracy.negligible).band
        core = core_for(blur)
        taper = Taper(core, margin, accuracy.negligible)
        points = cost(common(taper.outer, limits) or limits, blur)
        if points < least:
            best, least = taper, points
        if points > previous:
            break
        margin, previous = 2 * margin, points
    return best and best._replace(margin=best.margin * accuracy.widening**2)


def _margin_for(blur: float, accuracy: Accuracy) -> float:
    """The margin of the window that bends light by the angle `blur`."""
    return accuracy.wavelength * Taper((0.0, 0.0), 1.0, accuracy.negligible).band / blur


def _least_margin(
    ahead: Region, behind: Region, core: Span, bending: float, accuracy: Accuracy
) -> float:
    """A window that bent light far more than it diverges would enlarge the planes around it."""
    near = widened(core, length(core) / 8)
    divergence, calmer = min(
        (length(each.cropped(*near).angles), length(each.positions)) for each in (ahead, behind)
    )
    gentle = _margin_for(2 * divergence + bending + 1e-12, accuracy)
    widest = min(calmer, length(ahead.positions))
    return max(length(core) / 16, min(gentle, widest), widest / 4096)
