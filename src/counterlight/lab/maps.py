"""A measured wavefront or correction map, as the optical path that an SLM's panel adds."""

from dataclasses import dataclass
from functools import cached_property, lru_cache
from pathlib import Path

import numpy as np
from scipy.ndimage import distance_transform_edt, map_coordinates

from counterlight.devices.slm import Blocks
from counterlight.errors import SettingsError
from counterlight.lab.files import METRES, WAVES, cached_by_file, log
from counterlight.lab.images import read_image
from counterlight.lab.smoothing import smoothed
from counterlight.lab.unwrapping import unwrapped
from counterlight.optics.grid import Axis, Grid
from counterlight.optics.plates import LegendrePlate

DEGREES = (2, 4, 6, 8, 12, 16, 24)
REPORTED, REFUSED = 0.003, 0.05
"""The RMS, in waves, that smoothing may drop before it is reported, and before it is refused."""

LEAST_COVER = 0.9
_WRAP_SLACK = 0.02
_GAP_WEIGHT = 1e-6
_OFFSETS = 8
_EVEN_BLOCK = 0.5


@dataclass(frozen=True, eq=False)
class WavefrontMap:
    """The panel's `error` in metres of delay, with NaN where it is not known.

    `grid` is centred on the panel, with y down the file's rows. `name` is the setting.
    """

    name: str
    path: Path
    error: np.ndarray
    grid: Grid

    @cached_property
    def filled(self) -> np.ndarray:
        """The error, with each gap taking its nearest known value."""
        gaps = np.isnan(self.error)
        nearest = distance_transform_edt(gaps, return_distances=False, return_indices=True)
        return self.error[tuple(np.asarray(nearest))]

    def correction(self, pixels: Grid, wavelength: float) -> np.ndarray:
        """The phase that cancels the error at some of the panel's pixels, with all its detail."""
        places = self.places(pixels)
        if all(np.allclose(each, each.round(), atol=1e-6, rtol=0) for each in places):
            error = self.filled[np.ix_(*(each.round().astype(int) for each in places))]
        else:
            everywhere = np.meshgrid(*places, indexing="ij")
            error = map_coordinates(self.filled, everywhere, mode="nearest")
        return -2 * np.pi / wavelength * error

    def places(self, pixels: Grid) -> list[np.ndarray]:
        """The map's fractional row for each row of `pixels`, and likewise its column."""
        pairs = (self.grid.y, pixels.y), (self.grid.x, pixels.x)
        return [np.interp(b.coordinates, a.coordinates, np.arange(a.size)) for a, b in pairs]


@cached_by_file
def read_map(
    path: Path,
    name: str,
    sign: int,
    pitch: float,
    level_2pi: float | None,
    unit: str | None,
    wavelength: float | None,
) -> WavefrontMap:
    """`sign` is +1 if larger values are more delay in the panel's error, and otherwise −1."""
    values = read_image(path)
    if unit in METRES:
        paths = values * METRES[unit]
    else:
        assert wavelength is not None
        period = level_2pi or 1 / WAVES[unit or ""]
        scale = f"{name}_level_2pi = {period:g}" if level_2pi else f"{name}_unit = {unit}"
        waves = values / period
        paths = (unwrapped(waves) if _wraps(path, values, period, scale) else waves) * wavelength
    rows, columns = (Axis(size, pitch) for size in values.shape)
    return WavefrontMap(name, path, sign * paths, Grid(rows, columns))


@lru_cache(maxsize=16)
def require_cover(measured: WavefrontMap, lit: Grid) -> None:
    nearest = np.ix_(*(each.round().astype(int) for each in measured.places(lit)))
    inside = np.outer(_within(lit.y, measured.grid.y), _within(lit.x, measured.grid.x))
    if (cover := (np.isfinite(measured.error[nearest]) & inside).mean()) < LEAST_COVER:
        raise SettingsError(
            f"{measured.path} spans {_size(measured.grid)}, and is known over {cover:.0%} of the "
            f"lit {_size(lit)}. It needs {LEAST_COVER:.0%}. Check {measured.name}_pitch."
        )
    if cover < 0.999:
        log.warning(f"{measured.path} has gaps over {1 - cover:.1%} of the lit area.")


@lru_cache(maxsize=16)
def smooth_plate(measured: WavefrontMap, area: Grid, wavelength: float) -> LegendrePlate:
    """The error over an `area` of the panel, as a plate that is centred on that area."""
    rows, columns = (_within(measured.grid[axis], area[axis]) for axis in ("y", "x"))
    if min(rows.sum(), columns.sum()) < 3:
        raise SettingsError(
            f"{measured.path} has under 3 samples across the lit {_size(area)}. "
            f"Check {measured.name}_pitch."
        )
    y = 2 * (measured.grid.y.coordinates[rows] - area.y.centre) / area.y.width
    x = 2 * (measured.grid.x.coordinates[columns] - area.x.centre) / area.x.width
    inside = np.ix_(rows, columns)
    weights = np.where(np.isnan(measured.error[inside]), _GAP_WEIGHT, 1.0)
    fit = smoothed(measured.filled[inside] / wavelength, weights, y, x, DEGREES, REPORTED / 3)
    missed = f"{measured.path} has {fit.dropped:.3f} waves RMS of detail too fine to simulate"
    if fit.dropped > REFUSED:
        raise SettingsError(
            f"{missed}, and the limit is {REFUSED}. Check {measured.name}_level_2pi or "
            f"{measured.name}_unit, mark what lies outside the pupil with NaN, or smooth the map."
        )
    if fit.dropped > REPORTED:
        log.warning(
            f"{missed}. It would scatter {(2 * np.pi * fit.dropped) ** 2:.2%} of the light."
        )
    return LegendrePlate(fit.coefficients * wavelength, area.y.width, area.x.width)


@lru_cache(maxsize=16)
def block_offsets(
    measured: WavefrontMap,
    area: Grid,
    wavelength: float,
    rows: Blocks,
    columns: Blocks,
    fringing: bool,
) -> np.ndarray:
    """Evenly spaced quantiles of the correction that each block's pixels add."""
    correction = measured.correction(area, wavelength)
    strips = (correction[rows.owners == i] for i in range(rows.count))
    blocks = [strip[:, columns.owners == j] for strip in strips for j in range(columns.count)]
    if fringing and (waves := max(map(np.ptp, blocks)) / (2 * np.pi)) > _EVEN_BLOCK:
        log.warning(
            f"{measured.path} changes by {waves:.2g} waves across one block. Fringing at its wraps "
            "is simulated only as each block's mean, so real outputs may differ by 20% or more."
        )
    shares = (np.arange(_OFFSETS) + 0.5) / _OFFSETS
    offsets = [np.quantile(each % (2 * np.pi), shares, method="nearest") for each in blocks]
    return np.reshape(offsets, (rows.count, columns.count, _OFFSETS))


def _wraps(path: Path, values: np.ndarray, period: float, scale: str) -> bool:
    """Whether the values wrap at `period`. A map that wraps at another is refused."""
    span = np.nanmax(values) - np.nanmin(values)
    steepest, wraps = 0.0, []
    for steps in np.diff(values, axis=0), np.diff(values, axis=1).T:
        steepest = np.nanmax(np.abs(steps), initial=steepest)
        # A jump, less the slope on both sides of it, is the value at which the map wraps.
        sizes = np.abs(steps[1:-1] - (steps[:-2] + steps[2:]) / 2)
        wraps.extend(sizes[(np.abs(steps[1:-1]) > 0.75 * span) & np.isfinite(sizes)])
    if len(wraps) >= max(min(values.shape) / 2, 8):
        if abs((found := np.median(wraps)) / period - 1) > _WRAP_SLACK:
            raise SettingsError(
                f"{path} wraps at about {found:.4g}, which does not fit {scale}. Correct that "
                "setting, or mark what lies outside the pupil with NaN."
            )
        return True
    return bool(span <= period * (1 + _WRAP_SLACK) and steepest > period / 2)


def _within(samples: Axis, extent: Axis) -> np.ndarray:
    return np.abs(samples.coordinates - extent.centre) <= extent.width / 2


def _size(grid: Grid) -> str:
    return f"{grid.x.width * 1e3:.3g} × {grid.y.width * 1e3:.3g} mm"
