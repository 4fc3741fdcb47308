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

    def angles(self, start: Values, end: Values) -> tuple[Values, Values]:
        """The slopes with which the ray from `start` to `end` leaves and arrives."""
        offset = end - self.height
        return (offset - self.a * start) / self.b, (self.d * offset - start) / self.b + self.slope

    def kernel(self, start: Values, end: Values, wavelength: float) -> Values:
        """K[end, start] = exp(ik (a x₁² − 2 x₁x₂ + d x₂²) / 2b) / √(iλb), for b ≠ 0."""
        xp = namespace(self, start, end)
        first, second = start[None, :], end[:, None] - self.height
        # This form of the quadratic does not cancel in free space, where a = d = 1.
        square = (second - first) ** 2 + (self.a - 1) * first**2 + (self.d - 1) * second**2
        if xp is not np:
            direct = self.a * first**2 - 2 * first * second + self.d * second**2
            square = xp.where(xp.abs(self.a * self.d) > 0.5, square, direct)
        path = square / (2 * self.b) + self.slope * second + self.path
        quarter = xp.sign(self.b) * np.pi / 2
        foci = quarter / 2 + np.pi * xp.round((self.gouy - quarter) / (2 * np.pi))
        phase = 2 * np.pi / wavelength * path - foci
        return xp.exp(1j * phase) / xp.sqrt(wavelength * xp.abs(self.b))


TO_SPECTRUM = Rays(0.0, 1.0, -1.0, 0.0, gouy=np.pi / 2)
"""A Fourier lens of 1 m: positions in its focal plane are angles in radians."""

FROM_SPECTRUM = Rays(0.0, -1.0, 1.0, 0.0, gouy=-np.pi / 2)
"""The inverse of `TO_SPECTRUM`."""
