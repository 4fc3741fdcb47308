"""The usual method: one 2048 × 2048 grid at the mirror pitch, and an FFT pair for each step.

Every mask and kernel is made beforehand, and the three relays take one pair each.
"""

import jax
import jax.numpy as jnp
import numpy as np
import scipy.fft
from benchmarks.problem import (
    CELL,
    MIRRORS,
    OPTICS,
    PERIOD,
    PIXEL,
    SETTINGS,
    WAVELENGTH,
    WEIGHTS,
    first_order_pixels,
)  # fmt: skip

from counterlight import Axis, Grid

SIZE, PITCH, SLICES = 2048, SETTINGS.dmd.pitch, 20
WINDOW = Grid(Axis(144, PITCH), Axis(32, PITCH))
_X = Axis(SIZE, PITCH).coordinates
_NU = np.fft.fftfreq(SIZE, PITCH)


def _covered(positions, width):
    return np.clip(0.5 + (width / 2 - np.abs(positions)) / abs(positions[1] - positions[0]), 0, 1)


def _space(distance, stop=np.inf, focal_length=1.0):
    line = np.exp(-1j * np.pi * WAVELENGTH * distance * _NU**2)
    line *= _covered(WAVELENGTH * focal_length * _NU, stop)
    return np.outer(line, line)


def _lens(focal_length):
    return np.exp(-1j * np.pi * _X**2 / (WAVELENGTH * focal_length))


def _slm():
    """The nearest pixel to each sample, less the part of the grating's tilt inside that pixel."""
    pixels = np.pad(first_order_pixels(WEIGHTS), 1)
    places = [_X / PIXEL + (size - 1) / 2 for size in pixels.shape]
    rows, columns = (
        np.clip(np.round(p), 0, n - 1).astype(int)
        for p, n in zip(places, pixels.shape, strict=True)
    )
    along_y, along_x = (np.exp(-2j * np.pi * (p - np.round(p)) / PERIOD) for p in places)
    return pixels[rows[:, None], columns] * np.outer(along_y, along_x)


def stages():
    """(kernel, mask) for each linear step, then the kernels of a slice and of half of one.

    A relay's image is upside down and negated. The first relay's turn is put on the DMD's
    pattern, and the other two undo each other.
    """
    fan, imaging = OPTICS.fan_focal_length, OPTICS.imaging_focal_length
    first = fan / (1 + OPTICS.fan_magnification)
    second, step = fan - first, CELL.length / SLICES
    slit = _covered(_X, SETTINGS.slit.width) * np.sqrt(1 - SETTINGS.camera.reflectance)
    linear = [
        (_space(0, SETTINGS.dmd.pupil, imaging), _slm()),
        (_space(first, SETTINGS.iris1.width, imaging), _lens(first)[:, None]),
        (_space(second), _lens(fan)),
        (_space(first), _lens(second)[:, None]),
        (_space(second), slit),
        (
            _space((step - CELL.length) / 2, OPTICS.relay_aperture, OPTICS.relay_focal_length),
            np.ones(1),
        ),
    ]
    return jax.tree.map(lambda a: a.astype(np.complex64), (linear, _space(step), _space(step / 2)))


def launched(mirrors):
    """The DMD's field, turned as the first relay turns it."""
    row = np.pad(mirrors[::-1], (SIZE - len(mirrors)) // 2)
    return -np.outer(_covered(_X, MIRRORS.y.width), row).astype(np.complex64)


def _absorb(field, xp):
    depth = CELL.optical_depth / SLICES / 2
    saturation = (field.real**2 + field.imag**2) * (1 / CELL.saturation_irradiance)
    saturation /= 1 + depth / xp.sqrt(1 + saturation)
    return field * xp.exp(-depth / xp.sqrt(1 + saturation))


def _propagate(field, stages, xp, filtered):
    linear, whole, half = stages
    for kernel, mask in linear:
        field = filtered(field, kernel) * mask
    for place in range(SLICES):
        field = filtered(_absorb(field, xp), half if place == SLICES - 1 else whole)
    top, left = ((SIZE - size) // 2 for size in WINDOW.shape)
    return field[top:-top, left:-left]


def by_scipy(field, stages):
    def filtered(field, kernel):
        spectrum = scipy.fft.fft2(field, workers=-1)
        spectrum *= kernel
        return scipy.fft.ifft2(spectrum, workers=-1, overwrite_x=True)

    return _propagate(field, stages, np, filtered)


@jax.jit
def by_jax(field, stages):
    return _propagate(field, stages, jnp, lambda u, kernel: jnp.fft.ifft2(jnp.fft.fft2(u) * kernel))
