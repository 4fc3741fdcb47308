"""A camera frame of the laser, as the profile that lights the DMD."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.polynomial.legendre import leggrid2d
from scipy.ndimage import (
    center_of_mass,
    gaussian_filter,
    map_coordinates,
    median_filter,
    uniform_filter,
)

from counterlight.errors import SettingsError
from counterlight.lab.files import cached_by_file
from counterlight.lab.images import read_image
from counterlight.lab.smoothing import smoothed
from counterlight.notes import note
from counterlight.optics.grid import Axis
from counterlight.optics.plates import LegendreFilter

DEGREES = (2, 4, 6, 8, 12, 16, 24, 32, 40)
REPORTED, REFUSED = 0.01, 0.25
"""The relative RMS amplitude that smoothing may drop before it is reported, and refused."""

_SAMPLES = 400
_OUTLIER = 0.1
_DARK = 0.01
_RIM = np.exp(-2)


class Beam(NamedTuple):
    """The irradiance with a peak of 1, its centre as (row, column), and the level taken off."""

    irradiance: np.ndarray
    centre: tuple[float, float]
    background: float


@cached_by_file
def read_beam(path: Path, background: float | None, centre: tuple[float, float] | None) -> Beam:
    """Lone bright or dark pixels, as metadata and hot pixels are, take their neighbours' value."""
    frame = read_image(path)
    if np.isnan(frame).any():
        raise SettingsError(f"{path} holds NaN. Give every pixel of a camera frame a value.")
    local = median_filter(frame, 3, mode="mirror")
    frame = np.where(np.abs(frame - local) > _OUTLIER * np.ptp(local), local, frame)
    background = _corner_level(path, local) if background is None else background
    if not (peak := local.max() - background) > 0:
        raise SettingsError(
            f"{path} is nowhere above {background:g}. Check dmd.profile_background."
        )
    if local.max() in (255, 1023, 4095, 16383, 65472, 65520, 65535) and np.ptp(local):
        note(f"{path} may be saturated, in {(frame == frame.max()).sum()} pixels.")
    return Beam(
        (frame - background) / peak,
        centre or _centre(path, (local - background) / peak),
        background,
    )


@cached_by_file
def beam_filter(
    path: Path,
    pitch: float,
    background: float | None,
    centre: tuple[float, float] | None,
    height: float,
    width: float,
    patch: tuple[float, float],
    tolerance: float,
) -> LegendreFilter:
    """The amplitude, which is the root of the irradiance, over a lit rectangle.

    Readings see its mean over the `patch` that a weight sums, whose height and width are in metres.
    Those means are right to `tolerance`, or the frame is refused.
    """
    beam = read_beam(path, background, centre)
    across = Axis(_SAMPLES, 2 / _SAMPLES).coordinates
    halves = np.array([height, width]) / (2 * pitch)
    places = np.array(beam.centre)[:, None] + halves[:, None] * across
    # Noise is averaged before the root is taken, which would turn it into light.
    blurred = gaussian_filter(beam.irradiance, halves / _SAMPLES * 2, mode="nearest")
    seen = map_coordinates(blurred, np.meshgrid(*places, indexing="ij"), order=1, mode="nearest")
    rows, columns = (
        np.abs(each - (size - 1) / 2) > size / 2
        for each, size in zip(places, blurred.shape, strict=True)
    )
    beyond = rows[:, None] | columns
    lit = f"the lit {width * 1e3:.3g} × {height * 1e3:.3g} mm of the DMD"
    if beyond.any() and seen[beyond].mean() > _DARK:
        raise SettingsError(
            f"{path} does not cover {lit}, and is not dark at its edges. Check that "
            "dmd.profile_pitch is the length on the DMD that one pixel sees."
        )
    amplitude = np.sqrt(np.where(beyond, 0, seen).clip(0))
    if not (rms := np.sqrt((amplitude**2).mean())) > 0:
        raise SettingsError(f"{path} is dark over {lit}. Check dmd.profile_row and _column.")
    fit = smoothed(amplitude / rms, np.ones(seen.shape), across, across, DEGREES, REPORTED / 2)
    missed = f"{path} has {fit.dropped:.1%} RMS of its amplitude in detail too fine to simulate"
    if fit.dropped > REFUSED:
        raise SettingsError(
            f"{missed}, and the limit is {REFUSED:.0%}. Check dmd.profile_pitch and "
            "dmd.profile_background, or average several frames."
        )
    smooth = leggrid2d(across, across, fit.coefficients)
    samples = np.maximum(np.round(_SAMPLES * np.divide(patch, (height, width))), 1).astype(int)
    summed = np.sqrt((uniform_filter(smooth - amplitude / rms, samples.tolist()) ** 2).mean())
    if summed > tolerance:
        raise SettingsError(
            f"{missed}, which changes the light on a weight by {summed:.2%}. Average several "
            f"frames, or raise sampling.tolerance to {min(1.2 * summed, 0.1):.2g}."
        )
    if fit.dropped > REPORTED:
        note(f"{missed}. It changes the light on a weight by {summed:.2%}.")
    if (share := (seen > _RIM).mean()) < 0.5:
        note(f"The beam in {path} fills only {share:.0%} of {lit}.")
    return LegendreFilter(fit.coefficients * rms, height, width)


def _corner_level(path: Path, frame: np.ndarray) -> float:
    """The corners' level, if it holds steady towards the middle, as a beam's wings would not."""
    rows, columns = (max(size // 16, 1) for size in frame.shape)
    views = [frame[::down, ::right] for down in (1, -1) for right in (1, -1)]
    outer, inner = (
        np.median([view[k * rows :, k * columns :][:rows, :columns].mean() for view in views])
        for k in (0, 1)
    )
    peak, noise = frame.max() - outer, frame[:rows, :columns].std()
    if abs(inner - outer) >= peak * _DARK / 5 or peak <= 10 * noise or outer > frame.max() / 2:
        raise SettingsError(
            f"{path} has light in its corners, or no beam. Set dmd.profile_background to the value "
            "that the camera gives with the laser blocked."
        )
    return float(outer)


def _centre(path: Path, irradiance: np.ndarray) -> tuple[float, float]:
    """The centroid of what lies above the lowest contour that the frame's edges do not cut."""
    edges = max(irradiance[[0, -1]].max(), irradiance[:, [0, -1]].max())
    if edges > 0.95:
        raise SettingsError(
            f"{path} is about as bright at an edge as anywhere, so it shows no centre. "
            "Set dmd.profile_row and dmd.profile_column."
        )
    row, column = np.array(center_of_mass((irradiance - max(edges, _RIM)).clip(0)), float)
    return float(row), float(column)
