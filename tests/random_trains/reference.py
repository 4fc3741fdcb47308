"""Any drawn train by brute force, in float64. It imports nothing from the package.

Light is a function of position. A screen multiplies it. A gap integrates it against the whole
kernel, on Gauss points between all its hard edges, over a window of many beam radii. Nothing is
dropped for being out of reach, and round edges come from their Fourier transforms. The answer is
trusted only once a wider window with more points gives the same.
"""

from copy import deepcopy
from dataclasses import dataclass, field, replace
from functools import cache
from itertools import groupby, pairwise

import numpy as np
from scipy.fft import fft2, ifft2, next_fast_len
from scipy.special import erfc, j1, roots_legendre

from random_trains.drawing import Envelope, flattened

MOST_POINTS, EFFORTS = 1800, (1.0, 1.35, 1.8, 2.4, 3.2)
WIDER = 12_000, (2.4, 2.8, 3.2, 3.6)
"""Points and efforts for a second look. Far out on a polynomial plate, the slope can turn edge
waves back into the output, and two windows that both end short of there agree with each other."""


class Unaffordable(Exception):
    """Brute force would need too many points."""


@dataclass
class Light:
    at: callable  # The field at points y and x, but for round edges.
    frequency: callable  # Its highest spatial frequency along an axis, between two positions.
    support: list = field(default_factory=lambda: [(-np.inf, np.inf)] * 2)
    breaks: list = field(default_factory=lambda: [[], []])
    discs: list = field(default_factory=list)  # Each as (centre, radius, whether it is open).
    window: list | None = None  # The beam's centres and radii, if the light has no bounds.

    def times(self, screen, frequency=lambda axis, low, high: 0):
        return replace(
            self,
            at=lambda y, x: self.at(y, x) * screen(y[:, None], x[None, :]),
            frequency=lambda *where: self.frequency(*where) + frequency(*where),
        )

    def cut(self, axis, pieces):
        """Only the given intervals pass."""
        low, high = (
            max(pieces.min(), self.support[axis][0]),
            min(pieces.max(), self.support[axis][1]),
        )
        cut = self.times(lambda *yx: sum((a <= yx[axis]) & (yx[axis] < b) for a, b in pieces) > 0)
        cut.support, cut.breaks = list(self.support), list(self.breaks)
        cut.support[axis], cut.breaks[axis] = (low, high), [*self.breaks[axis], *pieces.ravel()]
        return cut

    def exactly(self, y, x):
        values = self.at(y, x)
        for centre, radius, is_open in self.discs:
            values = values * (
                (np.hypot(y[:, None] - centre[0], x - centre[1]) < radius) == is_open
            )
        return values


@cache
def _rule(count):
    return roots_legendre(count)


def _gauss(breaks, frequency, most):
    counts = [
        4 * int((1.7 * frequency * (b - a) + 3 * (frequency * (b - a)) ** (1 / 3)) / 4 + 2)
        for a, b in pairwise(breaks)
    ]
    if sum(counts) > most:
        raise Unaffordable
    rules = [
        ((a + b) / 2 + (b - a) / 2 * _rule(n)[0], (b - a) / 2 * _rule(n)[1])
        for (a, b), n in zip(pairwise(breaks), counts, strict=True)
    ]
    return [np.concatenate(each) for each in zip(*rules, strict=True)]


def _pixels(line):
    return line.points[:, None] + np.array([-0.5, 0.5]) * line.pitch * line.fill


def _look_up(values, grid, y, x):
    rows, columns = (
        np.abs(p.reshape(-1, 1) - line.points).argmin(axis=1)
        for p, line in zip((y, x), grid, strict=True)
    )
    return values[rows][:, columns]


def _from_samples(values, grid, kernel):
    def at(y, x):
        rows, columns = (
            kernel((p.reshape(-1, 1) - a.points) / a.pitch)
            for p, a in zip((y, x), grid, strict=True)
        )
        return rows @ values @ columns.T

    return at


def _joined(elements):
    """With exact gaps that follow one another as one."""
    for is_gap, group in groupby(elements, lambda element: element["kind"] == "exact gap"):
        if is_gap:
            yield {"kind": "exact gap", "distance": sum(each["distance"] for each in group)}
        else:
            yield from group


class Model:
    """`effort` widens every window and adds points."""

    def __init__(self, case, effort, most=MOST_POINTS):
        self.case, self.effort, self.wavelength = case, effort, case.wavelength
        self.k, self.most = 2 * np.pi / case.wavelength, most

    def output(self, grid):
        light = self.last_plane()
        if grid[0].fill is None:
            return light.exactly(grid[0].points, grid[1].points)
        for axis, line in enumerate(grid):
            light = light.cut(axis, _pixels(line))
        points, values = self.weighted(light, lambda *where: 0)
        rows, columns = (
            (np.abs(p - line.points[:, None]) < line.pitch / 2) / (line.pitch * line.fill)
            for p, line in zip(points, grid, strict=True)
        )
        return rows @ values @ columns.T

    def last_plane(self):
        case, waiting = self.case, []
        radius = max(line.size * line.pitch for line in case.source) / (
            2 if case.source[0].fill else 8
        )
        narrowest = min(line.pitch * line.fill if line.fill else radius for line in case.source)
        self.beam = Envelope(self.wavelength, radius, 0.5 * self.wavelength / narrowest)
        light = self.source()
        for element in _joined(flattened(case.elements)):
            if element["kind"] == "gap" or (element["kind"] in ("lens", "tilt") and not case.exact):
                waiting.append(element)
            elif "share" in element:
                share = element["share"]
                factor = np.sqrt(1 - share) if element["kind"] == "splitter" else share * 1j
                light = light.times(lambda y, x, factor=factor: factor)
            else:
                light, waiting = self.paraxial(light, waiting), []
                light = self.through(light, element)
        return self.paraxial(light, waiting)

    def source(self):
        grid, values = self.case.source, self.case.values
        if grid[0].fill:
            light = Light(lambda y, x: _look_up(values, grid, y, x), lambda *where: 0)
            return light.cut(0, _pixels(grid[0])).cut(1, _pixels(grid[1]))
        ends = [(line.points[0], line.points[-1]) for line in grid]
        return Light(_from_samples(values, grid, np.sinc), lambda a, *_: 0.5 / grid[a].pitch, ends)

    def bounds(self, light, axis):
        """The interval to integrate over, and a fade at either end that has no bound of its own."""
        (low, high), fade = light.support[axis], lambda positions: 1.0
        for centre, radius, is_open in light.discs:
            if is_open:
                low, high = (
                    max(low, centre[axis] - 1.3 * radius),
                    min(high, centre[axis] + 1.3 * radius),
                )
        if light.window is not None and high - low > 12 * self.effort * light.window[1][axis]:
            centre, half = light.window[0][axis], 5 * self.effort * light.window[1][axis]
            low, high = max(low, centre - half), min(high, centre + half)

            def fade(positions):
                return erfc((np.abs(positions - centre) / half - 0.78) / 0.065) / 2

        if low >= high:
            raise Unaffordable
        return low, high, fade

    def weighted(self, light, kernel_frequency):
        """Points along y and x, and the field there times the area that each stands for."""
        points, weights, bands = [], [], []
        for axis in (0, 1):
            low, high, fade = self.bounds(light, axis)
            band = (
                light.frequency(axis, low, high)
                + kernel_frequency(axis, low, high)
                + 12 / (high - low)
            )
            band = max([band, *(8 / radius for _, radius, _ in light.discs)])
            # Where a blurred rim crosses another edge, only a sharper one shows the error.
            crossed = light.discs and (
                any(light.breaks) or len({tuple(disc[0]) for disc in light.discs}) > 1
            )
            bands.append(band * self.effort ** (1.5 if crossed else 0.4 * bool(light.discs)))
            breaks = np.unique(np.clip([low, high, *light.breaks[axis]], low, high))
            breaks = breaks[np.r_[True, np.diff(breaks) > 1e-9 * (high - low)]]
            along, widths = _gauss(
                breaks, bands[-1] * (1 + 1.6 * len(light.discs)) * self.effort**0.2, self.most
            )
            points.append(along)
            weights.append(widths * fade(along))
        values = light.at(*points) * np.outer(*weights)
        for centre, radius, is_open in light.discs:
            disc = self.blurred_disc(
                [p - c for p, c in zip(points, centre, strict=True)], radius, bands
            )
            values = values * (disc if is_open else 1 - disc)
        return points, values

    def blurred_disc(self, points, radius, bands):
        """A disc without the frequencies past `bands`, which the integral cannot see."""
        frequencies, waves = [], []
        for along, band in zip(points, bands, strict=True):
            near = np.abs(along) < radius + 6 / band
            f, weights = _gauss([0, 1.6 * band], 2 * radius + 12 / band, self.most)
            fade = erfc((f / band - 1.3) / 0.1) / 2
            waves.append(
                2 * weights * fade * np.cos(2 * np.pi * along[:, None] * f) * near[:, None]
            )
            frequencies.append(f)
        f = np.hypot(frequencies[0][:, None], frequencies[1])
        return waves[0] @ (radius * j1(2 * np.pi * radius * f) / f) @ waves[1].T

    def moved(self, elements):
        for element in elements:
            self.beam.follow(element)
        beam = deepcopy(self.beam)
        return beam.centre, beam.radius

    def paraxial(self, light, elements):
        """Through lenses, prisms and Fresnel gaps, by one integral along each axis."""
        if not elements:
            return light
        systems, window = [self.system(elements, axis) for axis in (0, 1)], self.moved(elements)
        scale = self.beam.radius.min() ** 2 / self.wavelength
        if all(abs(b) < 1e-9 * scale for (_, b, _, _, _, _), _ in systems):
            return self.imaged(light, systems, window)

        def slopes(axis, starts, ends):
            (a, b, _, d, height, slope), _ = systems[axis]
            start, end = np.array(starts)[:, None], np.array(ends) - height
            angles = (end - a * start) / b, (d * end - start) / b + slope
            return [np.abs(each).max() / self.wavelength for each in angles]

        def kernel(axis, start, end):
            (a, b, _, d, height, slope), gaussian = systems[axis]

            def shape(start, end):
                end = end - height
                return np.exp(
                    1j
                    * self.k
                    * ((a * start**2 - 2 * start * end + d * end**2) / (2 * b) + slope * end)
                )

            # Its constant is whatever gives the Gaussian beam that was followed step by step.
            integral = np.sqrt(np.pi / (-gaussian[0] - 0.5j * self.k * a / b))
            return gaussian[1](height) / integral * shape(start, end[:, None])

        def at(*ends):
            points, values = self.weighted(
                light, lambda a, *span: slopes(a, span, ends[a][[0, -1]])[0]
            )
            return kernel(0, points[0], ends[0]) @ values @ kernel(1, points[1], ends[1]).T

        return Light(
            at, lambda a, *span: slopes(a, self.bounds(light, a)[:2], span)[1], window=window
        )

    def system(self, elements, axis):
        """The ray matrix with its chief ray, and what becomes of a Gaussian exp(p x²)."""
        matrix, ray = np.eye(2), np.zeros(2)
        p = first = -1 / self.beam.radius[axis] ** 2 + 0j
        q = r = 0j
        for element in elements:
            step = np.eye(2)
            if element["kind"] == "gap":
                step[0, 1] = z = element["distance"]
                stretch = 1 - 2j * z * p / self.k
                r += 1j * z * q**2 / (2 * self.k * stretch) - np.log(stretch) / 2
                p, q, kick = p / stretch, q / stretch, 0
            elif element["kind"] == "tilt":
                kick = element["angles"][axis]
                q += 1j * self.k * kick
            else:
                power, centre = (
                    (axis in element["axes"]) / element["focal_length"],
                    element["centre"][axis],
                )
                step[1, 0], kick, curve = -power, power * centre, -0.5j * self.k * power
                p, q, r = p + curve, q - 2 * curve * centre, r + curve * centre**2
            matrix, ray = step @ matrix, step @ ray + [0, kick]
        return (*matrix.ravel(), *ray), (first, lambda x: np.exp(p * x**2 + q * x + r))

    def imaged(self, light, systems, window):
        def back(axis, positions):
            return (np.asarray(positions) - systems[axis][0][4]) / systems[axis][0][0]

        def on(axis, positions):
            return np.asarray(positions) * systems[axis][0][0] + systems[axis][0][4]

        def factor(axis, positions):
            (a, _, c, _, height, slope), gaussian = systems[axis]
            offset = positions - height
            return gaussian[1](height) * np.exp(
                1j * self.k * (c * offset**2 / (2 * a) + slope * offset)
            )

        def frequency(axis, *span):
            a, _, c, _, _, slope = systems[axis][0]
            bent = np.abs(c * back(axis, span) + slope).max() / self.wavelength
            return light.frequency(axis, *np.sort(back(axis, span))) / abs(a) + bent

        def at(y, x):
            order = slice(None, None, int(np.sign(systems[0][0][0])))
            values = light.at(back(0, y)[order], back(1, x)[order])[order, order]
            return values * np.outer(factor(0, y), factor(1, x))

        size = abs(systems[0][0][0])
        return Light(
            at,
            frequency,
            [tuple(np.sort(on(a, light.support[a]))) for a in (0, 1)],
            [list(on(a, light.breaks[a])) for a in (0, 1)],
            [
                ([on(a, centre[a]) for a in (0, 1)], size * r, is_open)
                for centre, r, is_open in light.discs
            ],
            light.window and window,
        )

    def through(self, light, element):
        kind = element["kind"]
        if kind == "exact gap":
            return self.exact_gap(light, element["distance"], self.moved([element]))
        if kind == "medium":
            return self.medium(light, element)
        self.beam.follow(element)
        if kind == "thin cell":

            def absorbed(y, x):
                values = light.at(y, x)
                return values * np.exp(
                    -element["depth"] / 2 / (1 + np.abs(values) ** 2 / element["saturation"])
                )

            return replace(
                light, at=absorbed, frequency=lambda *w: 2 * self.effort * light.frequency(*w)
            )
        return screened(light, element, self.wavelength)

    def exact_gap(self, light, distance, window):
        def offset(axis, starts, ends):
            return max(ends[-1] - starts[0], starts[-1] - ends[0])

        def steepest(axis, starts, ends):
            reach = offset(axis, starts, ends) * 1.6 + 12 * np.sqrt(self.wavelength * distance)
            # Across a short gap, fading out grazing waves leaves an error that only this shows.
            reach *= self.effort if distance < 150 * self.wavelength else 1
            return reach / np.hypot(reach, distance) / self.wavelength, reach

        def at(*ends):
            limits = [steepest(a, self.bounds(light, a)[:2], ends[a]) for a in (0, 1)]
            points, values = self.weighted(light, lambda axis, *_: limits[axis][0])
            rules = [
                _gauss([-f, f], offset(a, points[a][[0, -1]], ends[a]) + reach, self.most)
                for a, (f, reach) in enumerate(limits)
            ]
            into, out = (
                [
                    np.exp(sign * 2j * np.pi * np.outer(rule[0], along))
                    for rule, along in zip(rules, where, strict=True)
                ]
                for sign, where in ((-1, points), (1, ends))
            )
            sines = self.wavelength * rules[0][0][:, None], self.wavelength * rules[1][0][None, :]
            cosine = np.sqrt(np.maximum(1 - sines[0] ** 2 - sines[1] ** 2, 1e-12))
            transfer = np.exp(1j * self.k * distance * (cosine - 1)) * np.outer(
                rules[0][1], rules[1][1]
            )
            for sine, (_, reach) in zip(sines, limits, strict=True):
                # Fade out the waves that walk past the far plane.
                transfer = (
                    transfer * erfc((distance * np.abs(sine) / cosine / reach - 0.82) / 0.055) / 2
                )
            return out[0].T @ (transfer * (into[0] @ values @ into[1].T)) @ out[1]

        def frequency(axis, *span):
            reach = offset(axis, self.bounds(light, axis)[:2], span)
            return reach / np.hypot(reach, distance) / self.wavelength

        return Light(at, frequency, window=window)

    def medium(self, light, element):
        """Split steps on a uniform grid, with each slice's absorption by the midpoint rule."""
        window, length = self.moved([element]), element["distance"]
        spans = [
            (c - 5 * self.effort * r, c + 5 * self.effort * r) for c, r in zip(*window, strict=True)
        ]
        size, slices = next_fast_len(int(200 * self.effort**2)), int(24 * self.effort)
        y, x = (np.linspace(*span, size) for span in spans)
        squares = (
            np.fft.fftfreq(size, y[1] - y[0])[:, None] ** 2 + np.fft.fftfreq(size, x[1] - x[0]) ** 2
        )
        half = np.exp(-0.5j * np.pi * self.wavelength * length / slices * squares)
        fade = erfc((np.abs(np.linspace(-1, 1, size)) - 0.85) / 0.045) / 2

        def loss(values):
            return element["depth"] / 2 / slices / (1 + np.abs(values) ** 2 / element["saturation"])

        def at(*ends):
            values = fft2(light.exactly(y, x) * np.outer(fade, fade))
            for _ in range(slices):
                values = ifft2(values * half)
                values = fft2(values * np.exp(-loss(values * np.exp(-loss(values) / 2)))) * half
            rows, columns = (
                np.sinc((end[:, None] - p) / (p[1] - p[0]))
                for end, p in zip(ends, (y, x), strict=True)
            )
            return rows @ (ifft2(values) * np.outer(fade, fade)) @ columns.T

        return Light(at, lambda a, *_: 0.5 * size / (spans[a][1] - spans[a][0]), spans)


def screened(light, element, wavelength):
    """The light behind a linear thin element."""
    kind, centre, k = element["kind"], element.get("centre"), 2 * np.pi / wavelength
    if kind in ("slit", "rectangle"):
        sizes = (
            {element["axis"]: element["width"]}
            if kind == "slit"
            else dict(enumerate(element["sizes"]))
        )
        for axis, size in sizes.items():
            light = light.cut(axis, centre[axis] + np.array([[-0.5, 0.5]]) * size)
        return light
    if "inner" in element:
        discs = [(centre, element["inner"] / 2, False), (centre, element["outer"] / 2, True)]
        return replace(light, discs=light.discs + [disc for disc in discs if 0 < disc[1] < np.inf])
    if kind == "soft aperture":
        return light.times(
            lambda y, x: np.exp(-(y**2 + x**2) / element["radius"] ** 2),
            lambda *_: 1.2 / element["radius"],
        )
    if kind == "samples":
        smooth = _from_samples(
            element["values"], element["grid"], lambda u: np.sinc(u) * np.exp(-(u**2) / 36)
        )
        return light.times(smooth, lambda axis, *_: 0.7 / element["grid"][axis].pitch)
    if "grid" in element:
        grid, carriers = element["grid"], element.get("carriers", ((0,), (0,)))
        values = element["values"].reshape(len(carriers[0]), grid[0].size, len(carriers[1]), -1)

        def pixels(y, x):
            return sum(
                _look_up(values[a, :, b], grid, y, x)
                * np.exp(2j * np.pi * f * y)
                * np.exp(2j * np.pi * g * x)
                for a, f in enumerate(carriers[0])
                for b, g in enumerate(carriers[1])
            )

        light = light.times(pixels, lambda axis, *_: np.abs(carriers[axis]).max())
        return light.cut(0, _pixels(grid[0])).cut(1, _pixels(grid[1]))

    def frequency(axis, low, high):
        if kind == "grating":
            return abs(element["frequencies"][axis]) * (1.5 * element["depth"] + 4)
        across = light.support[1 - axis]
        if light.window is not None and not np.isfinite(across).all():
            across = light.window[0][1 - axis] + np.array([-5, 5]) * light.window[1][1 - axis]
        along, across = np.linspace(low, high, 200), np.linspace(*across, 20)[:, None]
        phases = (
            phase(element, *((across, along) if axis else (along, across)), k) + 0 * along * across
        )
        return 1.2 * np.abs(np.diff(phases)).max() / (2 * np.pi * (along[1] - along[0]) or 1)

    return light.times(lambda y, x: np.exp(1j * phase(element, y, x, k)), frequency)


def phase(element, y, x, k):
    kind = element["kind"]
    if kind == "tilt":
        return k * (np.sin(element["angles"][0]) * y + np.sin(element["angles"][1]) * x)
    if kind == "grating":
        return element["depth"] * np.sin(
            2 * np.pi * (element["frequencies"][0] * y + element["frequencies"][1] * x)
        )
    if kind == "zernike":
        y, x, modes = y / element["radius"], x / element["radius"], element["modes"]
        coma = np.sqrt(8) * (3 * (x**2 + y**2) - 2) * (modes["coma_x"] * x + modes["coma_y"] * y)
        return k * (coma + np.sqrt(6) * (x**2 - y**2) * modes["astigmatism"])
    offsets = y - element["centre"][0], x - element["centre"][1]
    if kind == "turned cylinder":
        squares = (
            offsets[1] * np.cos(element["angle"]) + offsets[0] * np.sin(element["angle"])
        ) ** 2
    else:
        squares = sum(offsets[axis] ** 2 for axis in element.get("axes", (0, 1)))
    return -k * squares / (2 * element["focal_length"])


def converged(case, grid, share, most=MOST_POINTS, efforts=EFFORTS):
    """The output on `grid` and its own uncertainty, once that is under `share`; or else `None`."""
    last, earlier_change = None, 0.0
    try:
        for effort in efforts:
            found = Model(case, effort, most).output(grid)
            if last is not None:
                change = np.linalg.norm(found - last) / (np.linalg.norm(found) or 1)
                if change <= share:
                    # Two steps can agree by chance, where a rim's error changes its sign.
                    return found, max(change, min(earlier_change / 4, share))
                earlier_change = change
            last = found
    except Unaffordable:
        pass
    return None
