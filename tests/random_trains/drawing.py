"""Draws random trains as plain data. It imports nothing from the package.

Sizes follow the beam, so that stops cut it and outputs see it. Pairs are ordered (y, x).
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np


class Line(NamedTuple):
    """One axis of a grid."""

    size: int
    pitch: float
    centre: float
    fill: float | None

    @property
    def points(self):
        return self.centre + (np.arange(self.size) - (self.size - 1) / 2) * self.pitch


@dataclass
class Case:
    wavelength: float
    tolerance: float
    source: tuple[Line, Line]
    values: np.ndarray
    elements: list[dict]
    output: tuple[Line, Line]
    exact: bool  # Whether gaps are crossed by the exact method.


class Envelope:
    """The rough centre and 1/e² radius of the beam, from its moments in position and angle."""

    def __init__(self, wavelength, radius, divergence):
        self.wavelength, self.means = wavelength, np.zeros((2, 2))
        self.moments = np.array([np.diag([radius**2, divergence**2])] * 2)

    @property
    def centre(self):
        return self.means[:, 0].copy()

    @property
    def radius(self):
        return np.sqrt(self.moments[:, 0, 0])

    def apply(self, matrix, axes=(0, 1)):
        for axis in axes:
            self.means[axis] = matrix @ self.means[axis]
            self.moments[axis] = matrix @ self.moments[axis] @ np.transpose(matrix)

    def follow(self, element):
        kind = element["kind"]
        if "distance" in element:
            self.apply([[1, element["distance"]], [0, 1]])
        elif kind == "lens":
            self.apply([[1, 0], [-1 / element["focal_length"], 1]], element["axes"])
            for axis in element["axes"]:
                self.means[axis, 1] += element["centre"][axis] / element["focal_length"]
        elif kind == "tilt":
            self.means[:, 1] += element["angles"]
        self.moments[:, 1, 1] += (self.wavelength * np.array(element.get("scatter", 0))) ** 2


def flattened(elements):
    """With each assembly as its lenses and gaps."""
    return [part for element in elements for part in element.get("parts", [element])]


def draw(seed):
    rng = np.random.default_rng(seed)
    wavelength, exact = (
        _between(rng, 4e-7, 1e-3 if rng.random() < 0.2 else 2e-6),
        rng.random() < 0.2,
    )
    radius = wavelength * (_between(rng, 5, 60) if exact else _between(rng, 60, 3000))
    source, values, divergence = _source(rng, radius, wavelength)
    beam, elements = Envelope(wavelength, radius, divergence), []
    for _ in range(rng.integers(2, 9)):
        after_gap = not elements or "distance" in flattened(elements)[-1]
        maker = _gap if rng.random() < (0.15 if after_gap else 0.75) else _thin
        elements.append(maker(rng, beam, exact, np.abs(values).max() ** 2))
        for part in flattened(elements[-1:]):
            beam.follow(part)
    fill = rng.choice([1.0, rng.uniform(0.3, 1)]) if rng.random() < 0.35 else None
    sizes = np.where(rng.random(2) < 0.08, 1, rng.integers(12, 64, 2) // (4 if fill else 1))
    output = _grid(rng, beam, sizes, rng.uniform(0.8, 4, 2), fill, 0.4)
    tolerance = rng.choice([1e-2, 1e-3, 1e-3, 1e-3, 3e-4])
    if any("saturation" in element for element in elements):
        tolerance = max(tolerance, 3e-3)  # Media converge slowly, in brute force above all.
    exact = any(element["kind"] == "exact gap" for element in elements)
    return Case(wavelength, tolerance, source, values, elements, output, exact)


def _between(rng, low, high):
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


def _grid(rng, beam, sizes, radii, fill, offset):
    centres = beam.centre + offset * beam.radius * rng.uniform(-1, 1, 2)
    lines = zip(sizes, radii * beam.radius / sizes, centres, strict=True)
    return tuple(Line(int(n), float(pitch), float(centre), fill) for n, pitch, centre in lines)


def _source(rng, radius, wavelength):
    """Flat pixels, or samples of a few overlapping Gaussian beams."""
    beam = Envelope(wavelength, radius, 0.0)
    if rng.random() < 0.3:
        sizes, fill = rng.integers(1, 7, 2), rng.choice([1.0, rng.uniform(0.5, 1)])
        grid = _grid(rng, beam, sizes, rng.uniform(1.5, 2.5, 2), fill, 0.2)
        values = rng.uniform(0.2, 1, sizes) * np.exp(2j * rng.random(sizes))
        return grid, values, wavelength / (2 * min(line.pitch * fill for line in grid))
    grid = _grid(rng, beam, rng.integers(30, 72, 2), rng.uniform(8.5, 10, 2), None, 0.2)
    y, x = grid[0].points[:, None] / radius, grid[1].points / radius
    values = 0
    for _ in range(rng.integers(1, 4)):
        (down, along), slopes, waist = (
            rng.uniform(-0.4, 0.4, 2),
            rng.uniform(-1, 1, 2),
            rng.uniform(0.8, 1),
        )
        phase = slopes[0] * y + slopes[1] * x + rng.uniform(0, 2)
        values = values + np.exp(1j * phase - ((y - down) ** 2 + (x - along) ** 2) / waist**2)
    return grid, values, 0.45 * wavelength / radius


def _gap(rng, beam, exact, irradiance):
    length = beam.radius.min() ** 2 / beam.wavelength * _between(rng, 0.25, 2.5)
    if exact:
        return {"kind": "exact gap", "distance": max(length, 4 * beam.radius.max())}

    def fourier(focal_length):
        space = {"kind": "gap", "distance": focal_length}
        lens = {"kind": "lens", "focal_length": focal_length, "axes": (0, 1), "centre": (0.0, 0.0)}
        return [space, lens, space]

    choice, second = rng.random(), length * rng.uniform(0.5, 2)
    if choice < 0.12:
        return {"kind": "fourier lens", "parts": fourier(2 * length)}
    if choice < 0.22:
        return {"kind": "relay", "parts": fourier(2 * length) + fourier(2 * second)}
    return {"kind": "gap", "distance": length * (-1 if choice < 0.27 else 1)}


_THIN = (
    *("lens", "lens", "mirror", "cylinder", "turned cylinder", "tilt", "splitter", "attenuator"),
    *("slit", "rectangle", "iris", "iris", "obstruction", "annulus", "soft aperture"),
    *("zernike", "zernike", "grating", "lens plate", "pixels", "pixels", "multiplexed", "samples"),
    *("thin cell", "medium"),
)


def _thin(rng, beam, exact, irradiance):
    kind, radius, wavelength = rng.choice(_THIN), beam.radius, beam.wavelength
    centre = tuple(map(float, beam.centre + 0.3 * radius * rng.uniform(-1, 1, 2)))
    size = float(radius.min()) * rng.uniform(1.2, 4)
    focal_length = radius.max() ** 2 / wavelength * _between(rng, 0.7, 6) * rng.choice([1, 1, -1])
    axis, element = int(rng.integers(2)), {"kind": kind, "centre": centre}
    if kind in ("lens", "mirror", "cylinder"):
        centre = (0.0, 0.0) if kind == "mirror" else centre
        axes = (axis,) if kind == "cylinder" else (0, 1)
        return {
            "kind": "lens",
            "as": kind,
            "focal_length": focal_length,
            "axes": axes,
            "centre": centre,
        }
    if kind in ("turned cylinder", "lens plate"):
        scatter = radius / abs(focal_length) / wavelength
        return element | {
            "focal_length": focal_length,
            "angle": rng.uniform(0, 1.5),
            "scatter": scatter,
        }
    if kind == "tilt":
        return element | {"angles": wavelength / radius * rng.uniform(-1, 1, 2)}
    if kind in ("splitter", "attenuator"):
        return element | {"share": rng.uniform(0.1, 0.9)}
    if kind == "slit":
        return element | {"axis": axis, "width": size, "scatter": np.eye(2)[axis] * 0.4 / size}
    if kind == "rectangle":
        sizes = radius * rng.uniform(1.2, 4, 2)
        return element | {"sizes": sizes, "scatter": 0.4 / sizes}
    if kind in ("iris", "obstruction", "annulus"):
        inner = {"iris": 0, "obstruction": 0.3, "annulus": rng.uniform(0.2, 0.6)}[kind] * size
        outer = np.inf if kind == "obstruction" else size
        return element | {"inner": inner, "outer": outer, "scatter": 0.6 / size}
    if kind == "soft aperture":
        size += float(np.abs(beam.centre).max())
        return element | {"radius": size, "scatter": 0.3 / size}
    if kind == "zernike":
        size = 2 * float(radius.max() + np.abs(beam.centre).max())
        modes = {
            name: wavelength * rng.normal() * 0.08 for name in ("astigmatism", "coma_x", "coma_y")
        }
        return element | {"radius": size, "modes": modes, "scatter": 0.5 / size}
    if kind == "grating":
        frequencies, depth = rng.uniform(-1.5, 1.5, 2) / radius, _between(rng, 0.02, 3)
        scatter = np.abs(frequencies) * max(depth, 0.5)
        return element | {"frequencies": frequencies, "depth": depth, "scatter": scatter}
    if kind in ("thin cell", "medium"):
        saturation = irradiance / _between(rng, 0.1, 30)
        element |= {"saturation": saturation, "depth": rng.uniform(0.5, 4), "scatter": 0.2 / radius}
        if kind == "thin cell" or exact:
            return element | {"kind": "thin cell"}
        length = radius.min() ** 2 / wavelength * _between(rng, 0.02, 0.3)
        return element | {"distance": length, "depth": element["depth"] * rng.choice([1, 1, -0.4])}
    return element | _mask(rng, beam, kind)


def _mask(rng, beam, kind):
    if kind == "samples":
        grid = _grid(rng, beam, rng.integers(20, 50, 2), rng.uniform(4, 9, 2), None, 0.3)
        frequencies = rng.uniform(-1, 1, 2) / beam.radius
        y, x = grid[0].points[:, None], grid[1].points
        phases = 2 * np.pi * frequencies[0] * y + rng.uniform(0, 1) * np.sin(
            2 * np.pi * frequencies[1] * x
        )
        return {"grid": grid, "values": np.exp(1j * phases), "scatter": np.abs(frequencies)}
    sizes, fill = rng.integers(2, 9, 2), rng.choice([1.0, rng.uniform(0.6, 1)])
    grid = _grid(rng, beam, sizes, rng.uniform(2, 4, 2), fill, 0.3)
    scatter = np.array([0.5 / (line.pitch * fill) for line in grid])
    if kind == "pixels":
        values = np.exp(1j * rng.uniform(0, 2 * np.pi, sizes)) * rng.choice(
            [1, rng.uniform(0.3, 1)]
        )
        return {"grid": grid, "values": values, "scatter": scatter}
    carriers = tuple((0.0, float(each * rng.uniform(-2, 2))) for each in scatter)
    values = np.exp(1j * rng.uniform(0, 2, (2, sizes[0], 2, sizes[1]))) / 4
    return {"grid": grid, "values": values, "carriers": carriers, "scatter": 1.5 * scatter}
