"""Exact scalar propagation, for angles beyond the paraxial range."""

from math import ceil
from typing import Any

import equinox as eqx
import numpy as np
from scipy.fft import next_fast_len

from counterlight.optics.arrays import Scalar, Values, namespace
from counterlight.optics.element import Crossing, Reach, Sampling, Slab
from counterlight.optics.grid import Axis, Direction, Grid, round_size
from counterlight.optics.rays import Rays

_STEEPEST_SINE = 0.97
_SPARE_ZONES = 2


class AngularSpectrum(Slab):
    """Free space by H = exp(i (kz − k) z), padded and band-limited so that nothing wraps round.

    By default the window grows to hold all the light. Give `grid` to keep to one window, and
    what leaves it is lost. Evanescent waves decay whatever the sign of `distance`.
    """

    distance: Scalar
    grid: Grid | None = eqx.field(static=True, default=None)

    def advance(self, rays: Rays, direction: Direction) -> Rays:
        return rays.travel(self.distance)

    def sampling(
        self, reach: dict[Direction, Reach], wavelength: float, tolerance: float, refinement: int
    ) -> Sampling:
        def axis(reach: Reach) -> Axis:
            sine = min(reach.band * wavelength, _STEEPEST_SINE)
            beyond_paraxial = abs(self.distance) * sine * (1 / np.sqrt(1 - sine**2) - 1)
            low, high = reach.interval
            pitch = 0.5 / (reach.band * refinement)
            size = round_size((high - low + 2 * beyond_paraxial) / pitch)
            return Axis(size, pitch, (low + high) / 2)

        grid = self.grid or Grid(axis(reach["y"]), axis(reach["x"]))
        # The corner of the spectrum is its steepest wave.
        sine = min(wavelength * np.hypot(grid.y.nyquist, grid.x.nyquist), _STEEPEST_SINE)
        walk = abs(self.distance) * wavelength / np.sqrt(1 - sine**2)
        spare = _SPARE_ZONES * np.sqrt(wavelength * abs(self.distance))
        rows, columns = (
            min(ceil((walk * each.nyquist + spare) / each.pitch) + 16, each.size)
            for each in (grid.y, grid.x)
        )
        return Sampling(grid, padding=(rows, columns))

    def bind(self, sampling: Sampling, wavelength: float) -> Crossing:
        grid, xp = sampling.grid, namespace(self)
        sizes: list[Any] = [
            next_fast_len(n + more, real=True)
            for n, more in zip(grid.shape, sampling.padding, strict=True)
        ]
        along_y = np.fft.fftfreq(sizes[0], grid.y.pitch)[:, None]
        along_x = np.fft.fftfreq(sizes[1], grid.x.pitch)[None, :]
        transverse = along_y**2 + along_x**2
        axial = np.sqrt(wavelength**-2 - transverse + 0j)
        lag = -2 * np.pi * transverse / (1 / wavelength + axial)  # kz − k, without cancelling
        # A wave that walks further than the window's width could only arrive by wrapping round.
        length = xp.abs(self.distance)
        stays = (length * np.abs(along_y) <= grid.y.width * np.abs(axial)) & (
            length * np.abs(along_x) <= grid.x.width * np.abs(axial)
        )
        return _Filter(stays * xp.exp(1j * lag.real * self.distance - lag.imag * length))


class _Filter(Crossing):
    transfer: Values

    def cross(self, values: Values, opposed: Any = None, reverse: bool = False) -> tuple[Any, Any]:
        fft, (rows, columns) = namespace(self, values).fft, values.shape[-2:]
        spectrum = fft.fft2(values, self.transfer.shape)
        return fft.ifft2(spectrum * self.transfer)[..., :rows, :columns], None
