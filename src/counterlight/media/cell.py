"""Saturable absorbers, in real watts."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from math import ceil, sqrt
from typing import ClassVar, NamedTuple

import equinox as eqx
import numpy as np

from counterlight.media.flight import Flight
from counterlight.media.lines import Doppler, Homogeneous, Line
from counterlight.media.planar import Filter, is_worth_folding
from counterlight.media.slices import Slices
from counterlight.optics.arrays import Scalar, Values, matmul, namespace
from counterlight.optics.element import Element, Reach, Sampling, Slab
from counterlight.optics.grid import DIRECTIONS, Axis, Direction, Grid, round_size
from counterlight.optics.paraxial import FreeSpace
from counterlight.optics.quadrature import gauss_points
from counterlight.optics.rays import Rays
from counterlight.optics.train import Plane, Train

# The sampling rules scale as the errors do, from constants that were set by refining the bench at
# this tolerance and saturation.
_USUAL_TOLERANCE, _USUAL_SATURATION = 5e-3, 700.0
_FRINGES, _ZONES, _SLICES = 1.8, 0.8, 0.55

_TAIL, _BANDED = 12, 16
"""Diffraction is banded along an axis that is `_BANDED` times as long as its kernel reaches."""


class Margins(NamedTuple):
    """Factors on the rules for a cell's grid, where its light is unlike a row of smooth beams.

    Attributes:
        points: On the number of points across a given width.
        fringes: On how many fringes of each hard edge the window holds.
        slices: On the number of slices.
        walk: Along y and x, on the room that is left for the steepest light to walk across the
            cell. The points that this frees make the pitch finer.
    """

    points: float = 1.0
    fringes: float = 1.0
    slices: float = 1.0
    walk: tuple[float, float] = 1.0, 1.0


class ThinCell(Slab):
    """Eq. 5 of the paper at every point: t = exp(−(α₀/2) / (1 + I/Iₛ)), with no diffraction.

    Args:
        optical_depth: α₀. A weak beam's power falls by exp(−α₀).
        saturation_irradiance: Iₛ, in W/m².
        line: How the absorption saturates. The equation above is that of `Homogeneous`.
        transport: The mean distance that an atom moves along each axis while it stays saturated, in
            metres.
        modes: Separate beams, each the ellipse in the lit part of one of these pixels. Multi-level
            atoms that one has pumped then fly on into the others.
        density_slope: d ln α₀ / dT in 1/K, for a bench whose temperature drifts.
        unabsorbed: The share of a backward beam's power that is off resonance and passes freely.
        planned_saturation: The grid is planned for beams up to about this I/Iₛ.
        margins: Factors on that grid's first guess.
    """

    nonlinear: ClassVar[bool] = True
    oversampling: ClassVar[float] = 2.4
    _diffracts: ClassVar[bool] = False

    optical_depth: Scalar
    saturation_irradiance: Scalar = eqx.field(default=16.69, kw_only=True)
    line: Line = eqx.field(default_factory=Homogeneous, kw_only=True)
    transport: Scalar | None = eqx.field(default=None, kw_only=True)
    modes: Grid | None = eqx.field(default=None, kw_only=True, static=True)
    density_slope: Scalar = eqx.field(default=0.0, kw_only=True)
    unabsorbed: Scalar | None = eqx.field(default=None, kw_only=True)
    planned_saturation: float = eqx.field(default=_USUAL_SATURATION, kw_only=True, static=True)
    margins: Margins = eqx.field(default=Margins(), kw_only=True, static=True)

    def most_gain(self) -> Scalar:
        return namespace(self.optical_depth).where(self.optical_depth >= 0, 1.0, np.inf)

    def removed(self) -> Element:
        """Empty space, with a plane `<name>_centre` in its middle."""
        half = FreeSpace(self.advance(Rays(), "x").b / 2)
        return Train([half, Plane(name=self.name and f"{self.name}_centre"), half], self.name)

    @property
    def pointwise(self) -> bool:
        local = self.transport is None and not self._has_flights
        return local and self.advance(Rays(), "x").b == 0

    @property
    def _has_flights(self) -> bool:
        several = self.modes is not None and self.modes.shape != (1, 1)
        return several and self.line.memory() is not None

    def fringes(self, tolerance: float) -> float:
        # Faint fringes do not saturate, so the cell itself dims what a window would cut off.
        surviving = np.exp(-self.optical_depth / 2 * np.real(self.line.absorption(0.0, 0.0)))
        least = self.margins.fringes * _FRINGES * sqrt(self._difficulty(tolerance))
        return max(least, 0.1 * surviving / tolerance)

    def brightest(self) -> float:
        return max(self.planned_saturation, _USUAL_SATURATION)

    def finer(self, points: float, slices: float, fringes: float) -> "ThinCell":
        own = self.margins
        more = Margins(points * own.points, fringes * own.fringes, slices * own.slices, own.walk)
        return replace(self, margins=more)

    def sampling(
        self, reach: dict[Direction, Reach], wavelength: float, tolerance: float, refinement: int
    ) -> Sampling:
        # Saturation makes harmonics of the beam's band, which the pitch must leave room for.
        oversampling = self.margins.points * self.oversampling * self._difficulty(tolerance) ** 0.25

        def axis(reach: Reach, share: float) -> Axis:
            # Where the fringes are fine, Fresnel zones set how far light spills past its rays.
            zone = sqrt(wavelength * self.advance(Rays(), "x").b / 2 * self._difficulty(tolerance))
            spill = max(0, _ZONES * zone - self.fringes(tolerance) / (2 * reach.band))
            low, high = reach.interval[0] - spill, reach.interval[1] + spill
            size = round_size(2 * reach.band * max(oversampling, 1) * (high - low))
            spare = (1 - share) * wavelength * reach.band * self.advance(Rays(), "x").b
            pitch = max(high - low - spare, (high - low) / 2) / (size * refinement)
            return Axis(size * refinement * (1 + refinement) // 2, pitch, (low + high) / 2)

        band = max(reach[direction].band for direction in DIRECTIONS)
        grid = Grid(*map(axis, (reach["y"], reach["x"]), self.margins.walk, strict=True))
        pitch = refinement * min(grid.y.pitch, grid.x.pitch)
        wide_wandering = self.transport is not None and bool(self.transport > pitch / 2)
        slice_error = 1.0 if wide_wandering else self.line.slice_error
        slices = self._slices(wavelength * band**2, slice_error, tolerance, refinement)
        # In samples: how far the steepest wave walks in one slice, and the kernel's tail past that.
        area = wavelength * self.advance(Rays(), "x").b / slices
        walks = (area * each.nyquist / each.pitch for each in (grid.y, grid.x))
        rows, columns = (8 * ceil((2 * walk + refinement * _TAIL) / 8) for walk in walks)
        return Sampling(grid, slices, (rows, columns), wide_wandering)

    def bind(self, sampling: Sampling, wavelength: float) -> Slices:
        depth, grid, reach = self.optical_depth / sampling.slices, sampling.grid, _band(sampling)
        turned, length = _turned(grid), self.advance(Rays(), "x").b
        folded = self._diffracts and not reach and is_worth_folding(grid.shape[turned])
        diffraction = bypass = wandering = flight = None
        if self._diffracts:
            step = partial(_fresnel, wavelength * length / sampling.slices)
            rest = partial(_fresnel, wavelength * length * (1 - 1 / sampling.slices))
            diffraction, bypass = _filter(grid, step, folded, reach), _filter(grid, rest, folded)
        if self.transport is not None:
            wandering = _filter(grid, partial(_wandering, self.transport), folded)
        if self.modes and self._has_flights:
            flight = Flight.of(self.line.memory(), self.modes, grid, turned, folded)
        fades_alone = self._diffracts and not sampling.wide_wandering
        return Slices(
            self.line,
            depth,
            1 / self.saturation_irradiance,
            diffraction,
            wandering,
            self.unabsorbed,
            bypass,
            sampling.slices,
            turned,
            sampling.wide_wandering,
            self.line.slice_table(depth) if fades_alone else None,
            flight,
            self.density_slope,
        )

    def _difficulty(self, tolerance: float) -> float:
        """A brighter beam bleaches fainter fringes, and leaves narrower dark lines at its nulls."""
        return max(self.planned_saturation / _USUAL_SATURATION, 1) * _USUAL_TOLERANCE / tolerance

    def _slices(self, spread: float, slice_error: float, tolerance: float, refinement: int) -> int:
        """How many slices to take. `spread` is λ f² for the highest spatial frequency f."""
        return 1


class SlicedCell(ThinCell):
    """A vapour cell in which the beam diffracts and is depleted as it goes: dI/dz = −α(I/Iₛ) I.

    It takes the keywords of `ThinCell`, but its `line` is `Doppler` by default.

    Args:
        optical_depth: α₀ × length. A weak beam's power falls by exp(−optical_depth).
        length: In metres.
    """

    oversampling: ClassVar[float] = 1.6  # Diffraction smooths what a single slice would not.
    _diffracts: ClassVar[bool] = True

    length: Scalar
    line: Line = eqx.field(default_factory=Doppler, kw_only=True)

    def advance(self, rays: Rays, direction: Direction) -> Rays:
        return rays.travel(self.length)

    def shortened(self, share: float) -> "SlicedCell":
        return replace(self, optical_depth=share * self.optical_depth, length=share * self.length)

    def inset(self, sampling: Sampling) -> tuple[Element, ...]:
        return (FreeSpace(self.length / (2 * sampling.slices)),)

    def _slices(self, spread: float, slice_error: float, tolerance: float, refinement: int) -> int:
        # The split-step error is second order, in each slice's depth and in its diffraction.
        depth = self.optical_depth * abs(self.line.absorption(0.0, 0.0))
        phase = np.pi * spread * self.length
        count = _SLICES * sqrt(depth * (slice_error * depth + phase) * _USUAL_TOLERANCE / tolerance)
        return refinement * round_size(max(2, ceil(self.margins.slices * count)))


def _turned(grid: Grid) -> bool:
    return grid.x.size > 2 * grid.y.size


def _band(sampling: Sampling) -> int | None:
    """How far one slice's diffraction reaches along the long axis, if a banded matrix pays."""
    long = _turned(sampling.grid)
    reach = sampling.padding[long]
    return reach if reach and sampling.grid.shape[long] >= _BANDED * reach else None


def _fresnel(area: Scalar, frequency: np.ndarray) -> Values:
    """The transfer function of free space, where `area` is the wavelength times the distance."""
    return namespace(area).exp(-1j * np.pi * area * frequency**2)


def _wandering(transport: Scalar, frequency: np.ndarray) -> Values:
    """The blur of Maxwellian velocities, flown for exponentially distributed times."""
    times, weights = np.polynomial.laguerre.laggauss(32)
    flight = 2 * np.pi * frequency[:, None] * transport * times
    return matmul(namespace(flight).exp(-(flight**2) / 2), weights)


def _filter(
    grid: Grid, transfer: Callable[[np.ndarray], Values], folded: bool, reach: int | None = None
) -> Filter:
    """An even transfer function as a matrix on each axis. Light that leaves does not wrap round.

    Past `reach` samples along the long axis, the kernel only shapes the very edge of the band.
    """

    def kernel(axis: Axis, size: int) -> Values:
        frequencies, weights = gauss_points(0.0, axis.nyquist, 2 * size + 32)
        waves = np.cos(2 * np.pi * axis.pitch * np.arange(size)[:, None] * frequencies)
        return matmul(waves, 2 * axis.pitch * weights * transfer(frequencies))

    def matrix(axis: Axis) -> Values:
        lags = np.arange(axis.size)
        return kernel(axis, axis.size)[np.abs(lags[:, None] - lags)]

    def block(axis: Axis, reach: int) -> Values:
        fading = np.cos(np.pi * np.clip(np.arange(3 * reach) / reach - 0.5, 0, 0.5)) ** 2
        lags = np.arange(2 * reach)[:, None] + reach - np.arange(4 * reach)
        return (kernel(axis, 3 * reach) * fading)[np.abs(lags)]

    long, short = (grid.x, grid.y) if _turned(grid) else (grid.y, grid.x)
    return Filter.of(block(long, reach) if reach else matrix(long), matrix(short), folded)
