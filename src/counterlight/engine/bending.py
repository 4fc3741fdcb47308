"""Where on a phase plate the local slope sends light from the source on to the far end.

A polynomial plate grows ever steeper away from its centre. Its steepest slope then says that any
ray might be bent into the result, when in truth its outer parts only throw light away.
"""

from collections.abc import Mapping, Sequence

import numpy as np
from scipy.ndimage import maximum_filter, minimum_filter

from counterlight.engine.phase_space import Span, common, length, widened
from counterlight.engine.windows import Pairs
from counterlight.optics.grid import DIRECTIONS, Direction
from counterlight.optics.plates import PhasePlate

_COUNT = 48
# Uneven, so that the points cannot fall in step with a grating.
_PLACES = np.sort(
    np.r_[
        0,
        1,
        (np.arange(1, _COUNT - 1) + np.arange(1, _COUNT - 1) ** 2 * 0.618 % 0.6 - 0.3)
        / (_COUNT - 1),
    ]
)
_ZONES = 6
"""Rays that miss by less than so many fringes of the window are taken to meet."""


class LocalBending:
    """The slopes of the plates on one plane, across a window.

    Args:
        variants: The plates, at each corner of the planned range.
        pairs: For each axis, the light from both ends on that plane.
    """

    def __init__(
        self,
        variants: Sequence[Sequence[PhasePlate]],
        window: Mapping[Direction, Span],
        pairs: Mapping[Direction, Pairs],
        wavelength: float,
    ) -> None:
        self.window, self.wavelength = window, wavelength
        self.positions = {d: low + (high - low) * _PLACES for d, (low, high) in window.items()}
        y, x = self.positions["y"][:, None], self.positions["x"][None, :]
        self.misses: dict[Direction, np.ndarray] = {}
        self.excesses: dict[Direction, np.ndarray] = {}
        for direction in DIRECTIONS:
            zero = np.zeros((_COUNT, _COUNT))
            slopes = np.array(
                [
                    sum((p.slope(direction, y, x, wavelength) for p in each), zero)
                    for each in variants
                ]
            )
            least, most = (
                minimum_filter(slopes.min(axis=0), 5),
                maximum_filter(slopes.max(axis=0), 5),
            )
            low, high = _bends_needed(pairs[direction], self.positions[direction])
            low, high = (
                each[..., None] if direction == "y" else each[:, None] for each in (low, high)
            )
            # How far the slope is from one that would do; and from twice the most that could.
            self.misses[direction] = np.maximum(low - most, least - high).min(axis=0)
            low, high = 2 * np.minimum(low, 0), 2 * np.maximum(high, 0)
            self.excesses[direction] = np.maximum(low - most, least - high).min(axis=0)

    @classmethod
    def narrowed(
        cls,
        variants: Sequence[Sequence[PhasePlate]],
        whole: Mapping[Direction, Span],
        pairs: Mapping[Direction, Pairs],
        wavelength: float,
        orders: Mapping[Direction, float],
    ) -> "LocalBending":
        """Close in from `whole` on where rays meet, and keep some room round that.

        `orders` is the angle, along each axis, by which light can be sent beyond the local slope.
        """
        window = dict(whole)
        for _ in range(8):
            found, before = cls(variants, window, pairs, wavelength), dict(window)
            for d in DIRECTIONS:
                allowed: dict[Direction, float] = {e: orders[e] + found.blur(e) for e in DIRECTIONS}
                window[d] = found.meeting(d, allowed) or window[d]
            if all(length(window[d]) > 0.7 * length(before[d]) for d in DIRECTIONS):
                break
        roomy: dict[Direction, Span] = {
            d: common(widened(w, length(w) / 2), whole[d]) or w for d, w in window.items()
        }
        return cls(variants, roomy, pairs, wavelength)

    def blur(self, direction: Direction) -> float:
        return _ZONES * self.wavelength / length(self.window[direction])

    def meeting(self, direction: Direction, allowed: Mapping[Direction, float]) -> Span | None:
        """Where rays meet to within the `allowed` angles, and are not thrown away sideways."""
        other: Direction = "x" if direction == "y" else "y"
        meets = self.misses[direction] <= allowed[direction]
        meets &= self.excesses[other] <= allowed[other] + 4 * self.blur(other)
        places = np.flatnonzero(meets.any(axis=int(direction == "y")))
        if not len(places):
            return None
        return float(self.positions[direction][places[0]]), float(
            self.positions[direction][places[-1]]
        )


def _bends_needed(pairs: Pairs, positions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The least and the most bend that joins each pair near each position: (pairs, positions)."""
    spacing, lows, highs = 1.6 * np.ptp(positions) / _COUNT, [], []
    for ahead, behind in pairs:
        (low, high), (first, last) = ahead.angles_at(positions), behind.angles_at(positions)
        lit = np.ones(len(positions), bool)
        for start, end in (ahead.positions, behind.positions):
            lit &= (start - spacing <= positions) & (positions <= end + spacing)
        lows.append(np.where(lit, minimum_filter(first - high, 3), np.inf))
        highs.append(np.where(lit, maximum_filter(last - low, 3), -np.inf))
    return np.array(lows), np.array(highs)
