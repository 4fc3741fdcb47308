"""Apertures. Their quadrature points move with their edges, so edge gradients are exact."""

import equinox as eqx
import numpy as np

from counterlight.optics.arrays import Scalar, Values, namespace
from counterlight.optics.element import Interval, Plate, Profile, Screen, Window
from counterlight.optics.grid import Direction, require_direction


def _about(centre: Scalar, width: Scalar) -> Interval:
    return centre - width / 2, centre + width / 2


class Slit(Screen):
    """A long slit that limits `direction` to `width` about `centre`."""

    width: Scalar
    direction: Direction = eqx.field(static=True, default="x")
    centre: Scalar = eqx.field(default=0.0, kw_only=True)

    def __check_init__(self) -> None:
        require_direction(self.direction)

    def edges(self, direction: Direction) -> Interval | None:
        return _about(self.centre, self.width) if direction == self.direction else None


class RectangularStop(Screen):
    """An opening `height` along y by `width` along x, about `centre`, which is (y, x)."""

    height: Scalar
    width: Scalar
    centre: tuple[Scalar, Scalar] = eqx.field(default=(0.0, 0.0), kw_only=True)

    def edges(self, direction: Direction) -> Interval:
        is_x = direction == "x"
        return _about(self.centre[is_x], self.width if is_x else self.height)


class Iris(Plate):
    """A round opening. Each point on its rim passes the share of its cell that is inside."""

    diameter: Scalar
    centre: tuple[Scalar, Scalar] = eqx.field(default=(0.0, 0.0), kw_only=True)

    def edges(self, direction: Direction) -> Interval:
        return _about(self.centre[direction == "x"], self.diameter)

    def least_nodes(self, tolerance: float) -> int:
        return int(4 / np.sqrt(tolerance))

    def transmission(self, y: Values, x: Values, wavelength: float) -> Values:
        xp = namespace(self, y, x)
        y, x = (y - self.centre[0]) / self.diameter, (x - self.centre[1]) / self.diameter
        cell = xp.sqrt(
            (y * xp.gradient(y, axis=0)) ** 2 + (x * xp.gradient(x, axis=1)) ** 2 + 1e-20
        )
        radius = xp.sqrt(y**2 + x**2 + 1e-12)
        return xp.clip(0.5 + (0.5 - radius) * radius / cell, 0, 1)


class GaussianAperture(Profile):
    """A soft aperture, or Gaussian illumination: t = exp(−r²/w²), with w the 1/e² `radius`."""

    radius: Scalar

    def profile(self, direction: Direction, position: Values) -> Values:
        return namespace(self, position).exp(-((position / self.radius) ** 2))

    def spread(self, direction: Direction, window: Window, wavelength: float) -> float:
        return 1 / self.radius
