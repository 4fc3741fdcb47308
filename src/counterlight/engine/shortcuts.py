"""Quicker forms of one step between two long uniform axes, where a dense matrix is wasteful.

A short gap at a constant pitch is a convolution. A direct step is a Fourier transform
between two chirps, whose even and odd halves need only real matrices of half the size.
"""

from dataclasses import dataclass, replace
from math import ceil

import equinox as eqx
import numpy as np
from scipy.fft import next_fast_len

from counterlight.engine.operators import Operator, Shape, resized
from counterlight.engine.phase_space import length
from counterlight.engine.ranges import SLACK
from counterlight.engine.route import Route
from counterlight.engine.run import Parts, Run
from counterlight.engine.stations import find_stations
from counterlight.engine.waypoint import step_rays
from counterlight.optics.angular_spectrum import (
    KeptWindow,
    Transfer,
    Truncation,
    plan_truncation,
)
from counterlight.optics.arrays import Scalar, Values, contract, namespace
from counterlight.optics.element import Gap
from counterlight.optics.grid import DIRECTIONS, MAX_SAMPLES, Axis, Direction
from counterlight.optics.paraxial import FreeSpace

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

    def shape_after(self, shape: Shape, transposed: bool) -> Shape:
        return resized(shape, self.direction, self.sizes[not transposed])


class PlaneConvolution(Operator):
    """A padded FFT filter in two dimensions, from `shapes[0]` samples to `shapes[1]`."""

    transfer: Values
    shapes: tuple[Shape, Shape] = eqx.field(static=True)

    def apply(self, values: Values, transposed: bool) -> Values:
        xp, (rows, columns) = namespace(self, values), self.shapes[not transposed]
        transfer = xp.roll(self.transfer[::-1, ::-1], 1, (0, 1)) if transposed else self.transfer
        return xp.fft.ifft2(xp.fft.fft2(values, transfer.shape) * transfer)[..., :rows, :columns]

    def shape_after(self, shape: Shape, transposed: bool) -> Shape:
        return self.shapes[not transposed]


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

    def shape_after(self, shape: Shape, transposed: bool) -> Shape:
        return resized(shape, self.direction, len(self.before if transposed else self.after))


def _padded(start: Axis, end: Axis, walk: float, zone: float) -> int:
    """An FFT's length, such that light which walks so far cannot wrap round into `end`."""
    reach = walk + _SPARE_ZONES * zone + abs(end.centre - start.centre)
    samples = ceil((reach + (start.width + end.width) / 2) / start.pitch) + 32
    return next_fast_len(max(samples, start.size, end.size), real=True) or samples


def _same_pitch(start: Axis, end: Axis) -> bool:
    uniform = start.fill is None and end.fill is None
    return uniform and bool(np.isclose(start.pitch, end.pitch, rtol=1e-12, atol=0))


@dataclass(frozen=True)
class Shortcut:
    """The plan for one paraxial step along one axis. `length` is a convolution's padded size."""

    route: Route
    direction: Direction
    length: int | None

    @classmethod
    def find(cls, run: Run, route: Route, direction: Direction) -> "Shortcut | None":
        first, last = route[0], route[-1]
        start, end = first.axis, last.axis
        kinds = [point.kind for point in route if point.kind != "spectrum"]
        if kinds != ["samples"] * 2 or last.images or run.accuracy.refinement > 1:
            return None
        if not start or not end or max(start.size, end.size) < _LONG_AXIS:
            return None
        systems = run.systems(direction, 0, last.index)
        if len(route) == 2 and run.has_gap(0, last.index):
            # In a Fourier plane each point sees one angle, so a band can simply be cut off.
            blurs = [
                abs(r.d if stop is last else r.a) * length(stop.interval) / abs(r.b) / stop.cutoff
                for r in systems
                for stop in route
                if stop.cuts and stop.cutoff
            ]
            if max(blurs, default=0) < 0.02:
                return cls(route, direction, None)
        empty = all(isinstance(part, FreeSpace) or part.passive for part in run.parts)
        if not empty or not _same_pitch(start, end):
            return None
        area = (1 + SLACK) ** 2 * run.accuracy.wavelength * max(abs(rays.b) for rays in systems)
        padded = _padded(start, end, area * start.nyquist, area**0.5)
        return cls(route, direction, padded) if padded < 4 * (start.size + end.size) else None

    def bind(self, parts: Parts, wavelength: Scalar) -> Operator:
        first, last = self.route[0], self.route[-1]
        start, end = first.axis, last.axis
        assert isinstance(start, Axis) and isinstance(end, Axis)
        rays = step_rays(parts, self.direction, first, last)
        xp, source, target = namespace(rays, wavelength), start.coordinates, end.coordinates
        if self.length is not None:
            frequencies = np.fft.fftfreq(self.length, start.pitch)
            shift = np.exp(2j * np.pi * frequencies * (target[0] - source[0]))
            transfer = shift * xp.exp(-1j * np.pi * wavelength * rays.b * frequencies**2)
            return Convolution(transfer, (start.size, end.size), self.direction)

        def kernel(source: Values, target: Values) -> Values:
            return rays.kernel(np.atleast_1d(source), np.atleast_1d(target), wavelength).ravel()

        before = kernel(source, end.centre) * (start.pitch * end.pitch) ** 0.5
        after = kernel(start.centre, target) / kernel(start.centre, end.centre)
        if first.cuts:
            after = after * (
                abs(rays.angles(start.centre, target)[0]) <= wavelength * start.nyquist
            )
        if last.cuts:
            before = before * (abs(rays.angles(source, end.centre)[1]) <= wavelength * end.nyquist)
        halves = ((axis.coordinates - axis.centre)[: (axis.size + 1) // 2] for axis in (end, start))
        phase = 2 * np.pi / wavelength * np.outer(*halves) / rays.b
        return FoldedTransform(before, after, xp.cos(phase), xp.sin(phase), self.direction)


@dataclass(frozen=True)
class ExactShortcut:
    """The plan for one exact gap between two grids of the same pitch, as a padded FFT."""

    run: Run
    index: int
    shape: tuple[int, ...]
    truncation: Truncation | None

    @classmethod
    def find(cls, run: Run) -> "ExactShortcut | None":
        start, end, wavelength = run.start, run.end, run.accuracy.wavelength
        gaps = [index for index, part in enumerate(run.parts) if isinstance(part, Transfer)]
        if (
            len(gaps) != 1
            or end is None
            or not all(_same_pitch(start[d], end[d]) for d in DIRECTIONS)
        ):
            return None
        bare = all(
            part.passive
            or isinstance(part, Transfer | KeptWindow)
            or (isinstance(part, Gap) and not part.paraxial)
            for part in run.parts
        )
        if not bare or any(len(find_stations(run, d, set())) > 3 for d in DIRECTIONS):
            return None
        transfers = [each for parts in run.variants if isinstance(each := parts[gaps[0]], Transfer)]
        sines = {d: wavelength * start[d].nyquist for d in DIRECTIONS}
        roomy = (1 + 2 * SLACK) * run.accuracy.refinement
        reaches = {
            d: roomy * ((start[d].width + end[d].width) / 2 + abs(end[d].centre - start[d].centre))
            for d in DIRECTIONS
        }
        truncation = plan_truncation(transfers, sines, reaches, wavelength, run.accuracy.negligible)

        def padded(d: Direction) -> int:
            if truncation:
                return _padded(start[d], end[d], reaches[d], 0.0)
            walk = roomy * max(each.walk(d, sines) for each in transfers)
            zone = max(wavelength * abs(each.distance) for each in transfers) ** 0.5
            return _padded(start[d], end[d], walk, roomy * zone)

        shape = tuple(map(padded, DIRECTIONS))
        return cls(run, gaps[0], shape, truncation) if np.prod(shape) <= 8 * MAX_SAMPLES else None

    def bind(self, parts: Parts, wavelength: Scalar) -> Operator:
        start, end, gap = self.run.start, self.run.end, parts[self.index]
        assert end is not None and isinstance(gap, Transfer)
        # H is even along both axes, so a quarter of it is worked out.
        y, x = (
            np.fft.rfftfreq(n, start[d].pitch) for d, n in zip(DIRECTIONS, self.shape, strict=True)
        )
        quarter = replace(gap, truncation=self.truncation).whole(
            wavelength * y[:, None], wavelength * x[None, :], wavelength
        )
        rows, columns = (np.minimum(np.arange(n), n - np.arange(n)) for n in self.shape)
        down, along = (
            np.exp(
                2j
                * np.pi
                * np.fft.fftfreq(n, start[d].pitch)
                * (end[d].edges[0] - start[d].edges[0])
            )
            for d, n in zip(DIRECTIONS, self.shape, strict=True)
        )
        transfer = quarter[rows][:, columns] * down[:, None] * along
        return PlaneConvolution(transfer, (start.shape, end.shape))
