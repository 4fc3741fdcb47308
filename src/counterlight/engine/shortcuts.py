"""Quicker forms of one step between two long uniform axes, where a dense matrix is wasteful.

A short gap at a constant pitch is a convolution. A direct step is a Fourier transform
between two chirps, whose even and odd halves need only real matrices of half the size.
"""

from math import ceil

import equinox as eqx
import numpy as np
from scipy.fft import next_fast_len

from counterlight.engine.operators import Operator
from counterlight.engine.route import Waypoint, passed_angles, step_rays
from counterlight.engine.survey import Variants
from counterlight.optics.arrays import Values, contract, namespace
from counterlight.optics.element import Element, trace
from counterlight.optics.grid import Axis, Direction
from counterlight.optics.paraxial import FreeSpace
from counterlight.optics.rays import TO_SPECTRUM

_LONG_AXIS = 256
_SPARE_ZONES = 3


class Convolution(Operator):
    """A padded FFT filter along one axis, from `sizes[0]` samples to `sizes[1]`."""

    transfer: Values
    sizes: tuple[int, int] = eqx.field(static=True)
    direction: Direction = eqx.field(static=True)

    def apply(self, values: Values, transposed: bool) -> Values:
        xp = namespace(self, values)
        transfer = xp.roll(self.transfer[::-1], 1) if transposed else self.transfer
        rows = values.swapaxes(-1, -2) if self.direction == "y" else values
        rows = xp.fft.ifft(xp.fft.fft(rows, len(transfer)) * transfer)[
            ..., : self.sizes[not transposed]
        ]
        return rows.swapaxes(-1, -2) if self.direction == "y" else rows


class FoldedTransform(Operator):
    """after[p] Σ exp(−i phase[p, n]) before[n] value[n], where the phase is odd in p and in n."""

    before: Values
    after: Values
    cosines: Values
    sines: Values
    direction: Direction = eqx.field(static=True)

    def apply(self, values: Values, transposed: bool) -> Values:
        xp = namespace(self, values)
        before, after = (self.after, self.before) if transposed else (self.before, self.after)
        cosines, sines = (m.T if transposed else m for m in (self.cosines, self.sines))
        rows = values if self.direction == "y" else values.swapaxes(-1, -2)
        rows, half = rows * before[:, None], cosines.shape[1]
        first, last = rows[..., :half, :], rows[..., ::-1, :][..., :half, :]

        def product(matrix: Values, part: Values) -> Values:
            real, imaginary = (
                contract("pn,...nx->...px", matrix, p) for p in (part.real, part.imag)
            )
            return real + 1j * imaginary

        # The middle sample of an odd axis is in both halves.
        once = np.where(2 * np.arange(half) == len(before) - 1, 0.5, 1).astype(cosines.dtype)
        even, odd = product(cosines * once, first + last), 1j * product(sines, first - last)
        mirrored = (even + odd)[..., : len(after) // 2, :][..., ::-1, :]
        rows = xp.concatenate([even - odd, mirrored], axis=-2) * after[:, None]
        return rows if self.direction == "y" else rows.swapaxes(-1, -2)


class Shortcut:
    """The plan for one such step. `length` is the padded size, if it is a convolution."""

    def __init__(
        self, route: tuple[Waypoint, ...], direction: Direction, length: int | None
    ) -> None:
        self.route, self.length = route, length
        self.direction: Direction = direction

    @classmethod
    def find(
        cls,
        route: tuple[Waypoint, ...],
        variants: Variants,
        direction: Direction,
        wavelength: float,
    ) -> "Shortcut | None":
        kinds = [point.kind for point in route if point.kind != "spectrum"]
        start, end = route[0].axis, route[-1].axis
        if (
            kinds != ["samples"] * 2
            or not start
            or not end
            or max(start.size, end.size) < _LONG_AXIS
        ):
            return None
        empty = all(isinstance(part, FreeSpace) or part.passive for part in variants[0])
        if len(route) == 2:
            return cls(route, direction, None)
        if not empty or not np.isclose(start.pitch, end.pitch, rtol=1e-12, atol=0):
            return None
        # Pad by as far as the steepest wave can walk, and by some Fresnel zones more.
        area = wavelength * max(abs(trace(parts, direction).b) for parts in variants)
        reach = area * start.nyquist + _SPARE_ZONES * area**0.5 + abs(end.centre - start.centre)
        length = max(
            ceil((reach + (start.width + end.width) / 2) / start.pitch) + 32, start.size, end.size
        )
        return cls(route, direction, next_fast_len(length, real=True))

    def bind(self, parts: tuple[Element, ...], wavelength: float) -> Operator:
        first, last = self.route[0], self.route[-1]
        start, end = first.axis, last.axis
        assert isinstance(start, Axis) and isinstance(end, Axis)
        rays = step_rays(parts, self.direction, self.route[-2], last)
        xp, source, target = namespace(rays), start.coordinates, end.coordinates

        def kernel(source: Values, target: Values) -> Values:
            return rays.kernel(np.atleast_1d(source), np.atleast_1d(target), wavelength).ravel()

        if self.length is None:
            leaving, arriving = passed_angles(rays, first, last, source, target)
            before = kernel(source, end.centre) * arriving * (start.pitch * end.pitch) ** 0.5
            after = kernel(start.centre, target) * leaving / kernel(start.centre, end.centre)
            halves = (
                (axis.coordinates - axis.centre)[: (axis.size + 1) // 2] for axis in (end, start)
            )
            phase = 2 * np.pi / wavelength * np.outer(*halves) / rays.b
            return FoldedTransform(before, after, xp.cos(phase), xp.sin(phase), self.direction)
        angles = wavelength * np.fft.fftfreq(self.length, start.pitch)
        analysis = TO_SPECTRUM.kernel(np.zeros(1), np.zeros(1), wavelength)[0]
        transfer = wavelength * analysis * kernel(angles, target[0] - source[0])
        return Convolution(transfer, (start.size, end.size), self.direction)
