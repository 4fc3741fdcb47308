"""A measured wavefront or correction map, as the optical path that an SLM's panel adds."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
from scipy.ndimage import distance_transform_edt, map_coordinates

from counterlight.errors import SettingsError
from counterlight.lab.files import MAX_EXPORT_BYTES, cached_by_file, read_export
from counterlight.lab.headings import (
    METRES,
    WAVES,
)
from counterlight.lab.images import read_image
from counterlight.lab.smoothing import smoothed
from counterlight.lab.thorlabs import SensorExport
from counterlight.lab.unwrapping import unwrapped
from counterlight.notes import note, remembered
from counterlight.optics.grid import Axis, Grid
from counterlight.optics.plates import LegendrePlate

DEGREES = (2, 4, 6, 8, 12, 16, 24)
NEGLIGIBLE, REFUSED = 0.003, 0.05
"""The RMS, in waves, that smoothing may miss before it is put on the pixels, and is refused."""

LEAST_COVER = 0.9
_WRAP_SLACK = 0.02
_GAP_WEIGHT = 1e-6


@dataclass(frozen=True, eq=False)
class WavefrontMap:
    """The panel's `error` in metres of delay, with NaN where it is not known.

    `grid` is measured from the panel's centre, with y down the file's rows. `name` is the setting.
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
    pitch: float | None,
    level_2pi: float | None,
    unit: str | None,
    wavelength: float | None,
) -> WavefrontMap:
    """`sign` is +1 if larger values are more delay in the panel's error, and otherwise −1."""
    may_be_export = path.suffix.lower() == ".csv" and path.stat().st_size <= MAX_EXPORT_BYTES
    if may_be_export and SensorExport.wrote(text := read_export(path)):
        paths, grid = SensorExport(path, text).wavefront()
        if level_2pi or wavelength or unit not in (None, "um"):
            raise SettingsError(
                f"{path} gives its wavefront in µm, so leave {name}_unit, {name}_level_2pi and "
                f"{name}_wavelength unset."
            )
        scale = pitch / grid.x.pitch if pitch else 1.0  # From the sensor to the panel.
        axes = (Axis(a.size, scale * a.pitch, scale * a.centre) for a in (grid.y, grid.x))
        return WavefrontMap(name, path, sign * paths, Grid(*axes))
    values = read_image(path)
    assert pitch is not None
    if unit in METRES:
        paths = values * METRES[unit]
    else:
        assert wavelength is not None
        period = level_2pi or 1 / WAVES[unit or ""]
        stated = f"{name}_level_2pi = {period:g}" if level_2pi else f"{name}_unit = {unit}"
        waves = values / period
        paths = (unwrapped(waves) if _wraps(path, values, period, stated) else waves) * wavelength
    rows, columns = (Axis(size, pitch) for size in values.shape)
    return WavefrontMap(name, path, sign * paths, Grid(rows, columns))


@remembered
def require_cover(measured: WavefrontMap, lit: Grid) -> None:
    nearest = np.ix_(*(each.round().astype(int) for each in measured.places(lit)))
    inside = np.outer(_within(lit.y, measured.grid.y), _within(lit.x, measured.grid.x))
    if (cover := (np.isfinite(measured.error[nearest]) & inside).mean()) < LEAST_COVER:
        raise SettingsError(
            f"{measured.path} spans {_size(measured.grid)}, and is known over {cover:.0%} of the "
            f"lit {_size(lit)}. It needs {LEAST_COVER:.0%}. Check {measured.name}_pitch."
        )
    if cover < 0.999:
        note(f"{measured.path} has gaps over {1 - cover:.1%} of the lit area.")


@remembered
def plate_and_detail(
    measured: WavefrontMap, area: Grid, wavelength: float
) -> tuple[LegendrePlate, np.ndarray | None]:
    """The error over an `area` of pixels, as a smooth plate that is centred on that area.

    The detail is the phase that the plate misses at each pixel, unless that is negligible.
    """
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
    fit = smoothed(measured.filled[inside] / wavelength, weights, y, x, DEGREES, NEGLIGIBLE / 3)
    if fit.dropped > REFUSED:
        raise SettingsError(
            f"{measured.path} has {fit.dropped:.3f} waves RMS of fine detail, and the limit is "
            f"{REFUSED}. Check {measured.name}_level_2pi or {measured.name}_unit, mark what lies "
            "outside the pupil with NaN, or smooth the map."
        )
    plate = LegendrePlate(fit.coefficients * wavelength, area.y.width, area.x.width)
    if fit.dropped <= NEGLIGIBLE:
        return plate, None
    y, x = area.coordinates
    smooth = plate.phase(y - area.y.centre, x - area.x.centre, wavelength)
    return plate, -measured.correction(area, wavelength) - smooth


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
