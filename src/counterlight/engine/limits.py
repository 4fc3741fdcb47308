"""The extent and band that a plan has been told its fields keep to."""

from dataclasses import dataclass

import numpy as np

from counterlight.engine.phase_space import Region, Span, common, length, widened
from counterlight.optics.arrays import Values, namespace, refuse_if, squared_modulus
from counterlight.optics.field import Field
from counterlight.optics.grid import DIRECTIONS, Axis, Direction, Grid

_ROOM = 0.08
"""The share of its width by which each limit lies beyond the field that it was taken from."""


@dataclass(frozen=True)
class Limits:
    """For y and x, the positions in metres and the frequencies in cycles per metre with light.

    Flat pixels diffract whatever they show, so only their positions can be limited.
    """

    grid: Grid
    positions: tuple[Span, ...]
    frequencies: tuple[Span, ...]
    tolerance: float = 0.0

    @classmethod
    def of(cls, field: Field, tolerance: float) -> "Limits":
        """The limits that hold every field of a batch, with some room to spare."""
        values, grid = np.asarray(field.values), field.grid
        # Single precision leaves a floor of noise under the spectrum.
        share = max(tolerance / 30, 10 * np.finfo(values.dtype).eps) ** 2
        positions, frequencies = [], []
        for direction in DIRECTIONS:
            axis = grid[direction]
            by_place, by_frequency = _shares(values.astype(complex), direction)
            positions.append(_holding(by_place, axis.coordinates, axis.edges, share))
            frequencies.append(_holding(by_frequency, _frequencies(axis), _band(axis), share))
        positions, frequencies = (
            [(float(a), float(b)) for a, b in each] for each in (positions, frequencies)
        )
        return cls(grid, tuple(positions), tuple(frequencies), float(tolerance))

    @classmethod
    def middle(cls, grid: Grid) -> "Limits":
        """A smooth beam in the middle of a grid, as most fields are."""
        axes = grid.y, grid.x
        positions = tuple(widened(axis.edges, -axis.width / 4) for axis in axes)
        return cls(grid, positions, tuple(widened(_band(a), -0.9 * a.nyquist) for a in axes))

    def relaxed(self) -> "Limits":
        """Half as wide again, as far as the grid goes."""

        def wider(span: Span, whole: Span) -> Span:
            return common(widened(span, length(span) / 4), whole) or whole

        axes = self.grid.y, self.grid.x
        positions = map(wider, self.positions, (axis.edges for axis in axes), strict=True)
        return Limits(
            self.grid,
            tuple(positions),
            tuple(map(wider, self.frequencies, map(_band, axes), strict=True)),
        )

    def regions(self, wavelength: float) -> dict[Direction, Region]:
        spans = zip(DIRECTIONS, self.positions, self.frequencies, strict=True)
        return {
            direction: Region.box(positions, (wavelength * low, wavelength * high))
            for direction, positions, (low, high) in spans
        }

    def checked(self, values: Values) -> Values:
        """Return `values`, or refuse them: now if they are known, and as it runs if traced."""
        share = (
            max(self.tolerance / 3, 30 * np.finfo(np.result_type(values.dtype, np.complex64)).eps)
            ** 2
        )
        for direction, places, band in zip(
            DIRECTIONS, self.positions, self.frequencies, strict=True
        ):
            axis = self.grid[direction]
            by_place, by_frequency = _shares(values, direction)
            tests = [("is wider", by_place, axis.coordinates, places)]
            if axis.fill is None:
                tests.append(("holds steeper light", by_frequency, _frequencies(axis), band))
            for fault, shares, where, (low, high) in tests:
                values = refuse_if(
                    (shares * ((where < low) | (where > high))).sum(axis=-1) > share,
                    values,
                    f"This field {fault} along {direction} than the one that the plan was made "
                    "for. Make the plan with this `field`, or with a batch that includes it.",
                )
        return values


def _band(axis: Axis) -> Span:
    return -axis.nyquist, axis.nyquist


def _frequencies(axis: Axis) -> np.ndarray:
    return np.fft.fftshift(np.fft.fftfreq(2 * axis.size, axis.pitch)) * (1 - 1e-9)


def _shares(values: Values, direction: Direction) -> tuple[Values, Values]:
    """Each field's share of its power at each position, and at each frequency, along one axis."""
    xp = namespace(values)
    lines = values if direction == "x" else values.swapaxes(-1, -2)
    spectra = xp.fft.fftshift(xp.fft.fft(lines, 2 * lines.shape[-1]), axes=-1)

    def shares(amplitudes: Values) -> Values:
        powers = squared_modulus(amplitudes).sum(axis=-2)
        total = powers.sum(axis=-1, keepdims=True)
        return powers / xp.where(total > 0, total, 1)

    return shares(lines), shares(spectra)


def _holding(shares: np.ndarray, places: np.ndarray, whole: Span, lost: float) -> Span:
    """The interval outside which no field has more than the share `lost` on either side."""
    shares = shares.reshape(-1, len(places))
    below = np.cumsum(shares, axis=1).max(axis=0)
    above = np.cumsum(shares[:, ::-1], axis=1).max(axis=0)[::-1]
    lit = places[(below > lost) & (above > lost)]
    if not len(lit):
        return whole
    room = _ROOM * np.ptp(lit) + length(whole) / len(places)
    return common(widened((float(lit[0]), float(lit[-1])), float(room)), whole) or whole
