"""First-order optics along one axis, and the Collins kernel that it implies."""

from typing import NamedTuple

import numpy as np

from counterlight.optics.arrays import Scalar, Values, namespace


class Rays(NamedTuple):
    """A ray-transfer matrix [[a, b], [c, d]] about a chief ray.

    The chief ray enters on the axis and leaves at `height` and `slope`, having gathered the
    optical path `path` beyond the carrier. `gouy` is the unwrapped argument of a + ib / (1 m),
    which counts the foci passed and so fixes the sign of the kernel.
    """

    a: Scalar = 1.0
    b: Scalar = 0.0
    c: Scalar = 0.0
    d: Scalar = 1.0
    height: Scalar = 0.0
    slope: Scalar = 0.0
    path: Scalar = 0.0
    gouy: Scalar = 0.0

    def travel(self, distance: Scalar) -> "Rays":
        a, b = self.a + distance * self.c, self.b + distance * self.d
        turn = namespace(a, b).arctan2(distance, a * self.a + b * self.b)
        return self._replace(
            a=a,
            b=b,
            height=self.height + distance * self.slope,
            path=self.path + distance * self.slope**2 / 2,
            gouy=self.gouy + turn,
        )

    def focus(self, power: Scalar, centre: Scalar) -> "Rays":
        offset = self.height - centre
        return self._replace(
            c=self.c - power * self.a,
            d=self.d - power * self.b,
            slope=self.slope - power * offset,
            path=self.path - power * offset**2 / 2,
        )

    def steer(self, angle: Scalar) -> "Rays":
        return self._replace(slope=self.slope + angle, path=self.path + angle * self.height)

    def stretch(self, factor: Scalar) -> "Rays":
        wider = {name: getattr(self, name) * factor for name in ("a", "b", "height")}
        flatter = {name: getattr(self, name) / factor for name in ("c", "d", "slope")}
        return self._replace(**wider, **flatter)

    def to_spectrum(self, sign: int = 1) -> "Rays":
        """Through a Fourier lens of 1 m, after which positions are angles. −1 is its inverse."""
        a, b, c, d = self[:4]
        turn = namespace(a, b, c, d).arctan2(1.0, sign * (a * c + b * d))
        return Rays(
            *(sign * each for each in (c, d, -a, -b, self.slope, -self.height)),
            path=self.path - self.height * self.slope,
            gouy=self.gouy + sign * turn,
        )

    def angles(self, start: Values, end: Values) -> tuple[Values, Values]:
        """The slopes with which the ray from `start` to `end` leaves and arrives."""
        offset = end - self.height
        return (offset - self.a * start) / self.b, (self.d * offset - start) / self.b + self.slope

    def kernel(self, start: Values, end: Values, wavelength: float) -> Values:
        """K[end, start] = exp(ik (a x₁² − 2 x₁x₂ + d x₂²) / 2b) / √(iλb), for b ≠ 0."""
        xp = namespace(self, start, end, wavelength)
        k, quarter = 2 * np.pi / wavelength, xp.sign(self.b) * np.pi / 2
        foci = quarter / 2 + np.pi * xp.round((self.gouy - quarter) / (2 * np.pi))
        first, second = start[None, :], end[:, None] - self.height
        after = xp.exp(1j * (k * (self.slope * second + self.path) - foci))
        after = after / xp.sqrt(wavelength * xp.abs(self.b))
        if xp is np:  # Double precision can afford the factors apart, which is quicker.
            waves = _outer_waves(-k / self.b, second[:, 0], start)
            waves *= after * np.exp(0.5j * k / self.b * self.d * second**2)
            waves *= np.exp(0.5j * k / self.b * self.a * first**2)
            return waves
        # The first form of the quadratic does not cancel in free space, where a = d = 1.
        near = (second - first) ** 2 + (self.a - 1) * first**2 + (self.d - 1) * second**2
        far = self.a * first**2 - 2 * first * second + self.d * second**2
        square = xp.where(xp.abs(self.a * self.d) > 0.5, near, far)
        return after * xp.exp(0.5j * k / self.b * square)

    def images(self, wavelength: Scalar) -> Scalar:
        """Whether the far plane is within a wavelength of the near one's image, on either side."""
        return abs(self.b) <= wavelength * namespace(self.a).minimum(abs(self.a), abs(self.d))

    def object_of(self, end: Values) -> Values:
        """The position that is imaged to `end`, for b = 0."""
        return (end - self.height) / self.a

    def image_factor(self, end: Values, wavelength: float) -> Values:
        """The field at `end` over the field at its object: what the kernel becomes for b = 0."""
        xp, offset = namespace(self, end, wavelength), end - self.height
        path = self.c * offset**2 / (2 * self.a) + self.slope * offset + self.path
        foci = np.pi / 2 * xp.round(self.gouy / np.pi)
        return xp.exp(1j * (2 * np.pi / wavelength * path - foci)) / xp.sqrt(xp.abs(self.a))


def _outer_waves(scale: float, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """exp(i scale rows[:, None] columns), with few exponentials if either repeats evenly."""
    if len(rows) > len(columns):
        return _outer_waves(scale, columns, rows).T
    rounding = 8 * np.spacing(np.abs(columns).max())
    for period in range(1, min(17, len(columns) // 16)):
        if np.ptp(columns[period:] - columns[:-period]) <= rounding:
            block = period * round((len(columns) / period**2) ** 0.5 + 0.5)
            coarse, fine = (
                np.exp(1j * scale * np.outer(rows, each))
                for each in (columns[::block] - columns[0], columns[:block])
            )
            return (coarse[:, :, None] * fine[:, None]).reshape(len(rows), -1)[:, : len(columns)]
    return np.exp(1j * scale * np.outer(rows, columns))
