"""The `clean` bench by brute force, in float64. It imports nothing from the package.

Every mirror and pixel is drawn on a uniform grid. Each lens is a midpoint sum of the Fourier
integral between its focal planes, and the cell is a hundred slices with FFTs between them.
Nothing is planned, fused or contracted, and the probe is walked back plane by plane.
"""

from itertools import pairwise
from typing import NamedTuple

import numpy as np
from scipy.optimize import brentq

WAVELENGTH = 780.2413e-9
MIRROR, MIRRORS, PIXEL, PERIOD = 7.56e-6, 128, 10.4e-6, 10
ROW_HEIGHT, ROW_SPACING, GUARD = 60, 90, 20
IMAGING, FAN, RELAY, SHRINK = 0.2, 0.88, 0.1, 0.2
PUPIL, IRIS, APERTURE, SLIT = 1.5e-3, 1e-3, 2.6e-3, 60e-6
DEPTH, LENGTH, SATURATION, REFLECTANCE = 8.6, 10e-3, 16.69, 0.1
SUBPIXELS, SLICES = 8, 100


def midpoints(width, count):
    return (np.arange(count) + 0.5 - count / 2) * width / count


class Plane(NamedTuple):
    """A uniform grid, outside which nothing passes. `screen` multiplies light from either side."""

    y: np.ndarray
    x: np.ndarray
    screen: np.ndarray | complex = 1.0


def square(width, count):
    return Plane(midpoints(width, count), midpoints(width, count))


def fourier(field, start, end, focal_length):
    """From one focal plane of a lens to the other, along the first axis."""
    kernel = np.exp(-2j * np.pi * np.outer(end, start) / (WAVELENGTH * focal_length))
    return kernel @ field * ((start[1] - start[0]) / np.sqrt(1j * WAVELENGTH * focal_length))


class Lens(NamedTuple):
    focal_length: float

    def carry(self, field, start, end, backward):
        field = fourier(field, start.y, end.y, self.focal_length)
        return fourier(field.T, start.x, end.x, self.focal_length).T


class Fan(NamedTuple):
    """One lens on the `summed` axis, beside a telescope of the same length on the other."""

    summed: str
    magnification: float

    def carry(self, field, start, end, backward):
        first, second = FAN / (1 + self.magnification), FAN / (1 + 1 / self.magnification)
        if backward:
            first, second = second, first
        imaged = "x" if self.summed == "y" else "y"
        between = midpoints(5e-3, 1000)
        field = field if self.summed == "y" else field.T
        field = fourier(field, getattr(start, self.summed), getattr(end, self.summed), FAN).T
        field = fourier(field, getattr(start, imaged), between, first)
        field = fourier(field, between, getattr(end, imaged), second)
        return field.T if self.summed == "y" else field


def walk(field, path, backward=False):
    """`path` alternates planes and lenses. The last plane's screen is applied, not the first's."""
    path = path[::-1] if backward else path
    for (start, end), optic in zip(pairwise(path[::2]), path[1::2], strict=True):
        field = optic.carry(field, start, end, backward) * end.screen
    return field


def dmd(values, hidden):
    """The plane of the chip and its mirrors. The relay inverts, so values run right to left."""
    rows = round(hidden * ROW_SPACING * PIXEL / MIRROR)
    on = np.zeros((rows, len(values) * MIRRORS))
    for place, value in enumerate(values[::-1]):
        count = round(value * MIRRORS)
        first = place * MIRRORS + (MIRRORS - count + 1) // 2
        on[:, first : first + count] = 1
    y, x = (midpoints(size * MIRROR, 3 * size) for size in on.shape)
    return Plane(y, x), np.kron(on, np.ones((3, 3)))


def depth_for(amplitude):
    """The depth of a ten-step sawtooth whose first order is `amplitude` times a full one's."""
    steps = 2 * np.pi * (np.arange(PERIOD) + 0.5) / PERIOD - np.pi
    return brentq(lambda depth: np.cos((depth - 1) * steps).mean() - abs(amplitude), -0.01, 1)


def drawn(depths, negative, origin):
    """A panel of gratings, seen along the first order, whose phase is counted from `origin`."""
    row, column = np.indices(depths.shape)
    grating = 2 * np.pi * (row + column + 0.5) / PERIOD + np.pi * negative
    pixels = np.exp(1j * depths * (grating % (2 * np.pi) - np.pi))
    y, x = (midpoints(size * PIXEL, size * SUBPIXELS) for size in depths.shape)
    fold = [np.exp(-2j * np.pi * (c - origin(c)) / (PERIOD * PIXEL)) for c in (y, x)]
    return Plane(y, x, np.kron(pixels, np.ones((SUBPIXELS, SUBPIXELS))) * np.outer(*fold))


def pixel_centres(width):
    size = round(width) + 2 * GUARD
    return midpoints(size, size)


def slm(weights):
    block = MIRRORS * MIRROR / PIXEL
    rows, columns = weights.shape
    y, x = pixel_centres(rows * ROW_SPACING), pixel_centres(columns * block)
    depths, negative = np.zeros((2, len(y), len(x)))
    for (i, j), weight in np.ndenumerate(weights):
        inside = np.outer(
            abs(y - (i - (rows - 1) / 2) * ROW_SPACING) < ROW_HEIGHT / 2,
            abs(x - (j - (columns - 1) / 2) * block) < block / 2,
        )
        depths[inside], negative[inside] = depth_for(weight), weight < 0
    return drawn(depths, negative, lambda positions: 0.0)


def sign_area(errors, hidden):
    block = MIRRORS * MIRROR / PIXEL
    x = pixel_centres(len(errors) * block)
    nearest = np.clip(np.floor(x / block + len(errors) / 2).astype(int), 0, len(errors) - 1)
    depths = np.ones((hidden * ROW_SPACING, len(x)))
    return drawn(depths, errors[nearest] < 0, lambda positions: positions[:SUBPIXELS].mean())


CELL = Plane(midpoints(2.56e-3, 256), midpoints(1.28e-3, 128))


def diffract(field, distance):
    fy, fx = (np.fft.fftfreq(len(c), c[1] - c[0]) for c in (CELL.y, CELL.x))
    transfer = np.exp(-1j * np.pi * WAVELENGTH * distance * (fy[:, None] ** 2 + fx**2))
    return np.fft.ifft2(np.fft.fft2(field) * transfer)


def cell(field, left=None):
    """From the slit's image to that same plane as seen from beyond the cell, half-way along it.

    A pump is depleted by dI/dz = −α₀ I / √(1 + I/Iₛ). A probe meets the slices that it `left`.
    """

    def transmission(irradiance, share):
        return np.exp(-share * DEPTH / SLICES / 2 / np.sqrt(1 + irradiance / SATURATION))

    step, slices = LENGTH / SLICES, []
    field = diffract(field, -LENGTH / 2 - step / 2)
    for place in range(SLICES):
        field = diffract(field, step)
        irradiance = abs(field) ** 2
        halfway = irradiance * transmission(irradiance, 0.5) ** 2
        slices.append(transmission(halfway, 1) if left is None else left[-1 - place])
        field = field * slices[-1]
    return diffract(field, step / 2 - LENGTH / 2), slices


def simulate(first, second, inputs, errors, amplitude, views, plates):
    """The fields at four planes, each on the (y, x) positions that `views` gives for it.

    `amplitude` lights DMD-1, in √(W/m²), and DMD-2 is lit with 1. `plates` maps the names of
    planes to functions of (y, x) that give an extra phase there.
    """

    def plated(name, plane):
        phase = plates[name](plane.y[:, None], plane.x) if name in plates else 0.0
        return plane._replace(screen=plane.screen * np.exp(1j * phase))

    views = {name: Plane(*positions) for name, positions in views.items()}
    hidden, passed = len(first), np.sqrt(1 - REFLECTANCE)
    imaging, relay = Lens(IMAGING), Lens(RELAY)
    fan_in, fan_out, last = Fan("x", SHRINK), Fan("x", 1 / SHRINK), Fan("y", SHRINK)
    pupil, iris, aperture = square(PUPIL, 300), square(IRIS, 250), square(APERTURE, 260)
    wide, output = square(12e-3, 400), Plane(midpoints(6e-3, 600), midpoints(1.6e-3, 160))
    slit, slit2 = (plated(name, Plane(CELL.y, midpoints(SLIT, 40))) for name in ("slit", "slit2"))
    products1, products2 = plated("products1", wide), plated("products2", wide)
    # Five inversions lie between the SLMs, so the second holds its rows upside down.
    slm1, slm2 = plated("slm1", slm(first)), plated("slm2", slm(second.T[::-1]))
    into_cell = [slit, relay, plated("relay1", aperture), relay, CELL]
    out_of_cell = [CELL, relay, plated("relay2", aperture), relay]
    second_layer = [slit2, fan_out, slm2, imaging, plated("iris2", iris), imaging, products2, last]
    found = {}

    chip, mirrors = dmd(inputs, hidden)
    field = amplitude * mirrors * plated("dmd1", chip).screen
    field = walk(field, [chip, imaging, plated("pupil", pupil), imaging, slm1])
    field = passed * walk(field, [slm1, imaging, plated("iris1", iris), imaging, products1])
    found["slit"] = walk(field, [products1, fan_in, views["slit"]])
    field, slices = cell(walk(field, [products1, fan_in, *into_cell]))
    found["slit2"] = walk(field, [*out_of_cell, views["slit2"]])
    found["output"] = passed * walk(field, [*out_of_cell, *second_layer, views["output"]])

    chip, mirrors = dmd(abs(errors), hidden)
    path = [chip, imaging, pupil, imaging, sign_area(errors, hidden), imaging, iris, imaging, wide]
    field = passed * walk(mirrors, [*path, last, output])
    field = passed * walk(field, [*out_of_cell, *second_layer, output], backward=True)
    field = walk(cell(field, slices)[0], into_cell, backward=True)
    field = walk(field, [slit, relay, aperture, relay, views["delta1"]])
    found["delta1"] = 1j * np.sqrt(REFLECTANCE) * field
    return found
