"""Apertures. Their quadrature points move with their edges, so edge gradients are exact."""

import equinox as eqx
import numpy as np

from counterlight.errors import SamplingError
from counterlight.optics.arrays import Scalar, Values, namespace
from counterlight.optics.element import Element, Interval, Plate, Profile, Rim, Screen, Window
from counterlight.optics.grid import Direction, require_direction


def _about(centre: Scalar, width: Scalar) -> Interval:
    return centre - width / 2, centre + width / 2


class Slit(Screen):
    """A long slit.

    Args:
        width: Of the opening, in metres.
        direction: "x" or "y": the axis along which it is narrow.
        centre: Along that axis, in metres.
    """

    width: Scalar
    direction: Direction = eqx.field(static=True, default="x")
    centre: Scalar = eqx.field(default=0.0, kw_only=True)

    def __check_init__(self) -> None:
        require_direction(self.direction)

    def edges(self, direction: Direction) -> Interval | None:
        return _about(self.centre, self.width) if direction == self.direction else None


class RectangularStop(Screen):
    """A rectangular opening.

    Args:
        height: Along y, in metres.
        width: Along x, in metres.
        centre: As (y, x), in metres.
    """

    height: Scalar
    width: Scalar
    centre: tuple[Scalar, Scalar] = eqx.field(default=(0.0, 0.0), kw_only=True)

    def edges(self, direction: Direction) -> Interval:
        is_x = direction == "x"
        return _about(self.centre[is_x], self.width if is_x else self.height)


class RoundStop(Plate):
    """A stop with round edges. The engine integrates up to each of its `rims` exactly."""

    def most_gain(self) -> Scalar:
        return 1.0

    def transmission(self, y: Values, x: Values, wavelength: float) -> Values:
        passed = 1.0
        for (down, along), radius, passes_inside in self.rims():
            passed = passed * (((y - down) ** 2 + (x - along) ** 2 <= radius**2) == passes_inside)
        return passed

    def band(
        self, direction: Direction, window: Window, wavelength: float, tolerance: float
    ) -> float:
        return 0.0


class Iris(RoundStop):
    """A round opening.

    Args:
        diameter: In metres.
        centre: As (y, x), in metres.
    """

    diameter: Scalar
    centre: tuple[Scalar, Scalar] = eqx.field(default=(0.0, 0.0), kw_only=True)

    def edges(self, direction: Direction) -> Interval:
        return _about(self.centre[direction == "x"], self.diameter)

    def rims(self) -> tuple[Rim, ...]:
        return (Rim(self.centre, self.diameter / 2, passes_inside=True),)


class Obstruction(RoundStop):
    """An opaque disc. All else passes.

    Args:
        diameter: In metres.
        centre: As (y, x), in metres.
    """

    diameter: Scalar
    centre: tuple[Scalar, Scalar] = eqx.field(default=(0.0, 0.0), kw_only=True)

    def rims(self) -> tuple[Rim, ...]:
        return (Rim(self.centre, self.diameter / 2, passes_inside=False),)


class Annulus(Element):
    """A ring-shaped opening.

    Args:
        inner_diameter: Of the opaque middle, in metres.
        outer_diameter: Of the opening, in metres.
        centre: As (y, x), in metres.
    """

    inner_diameter: Scalar
    outer_diameter: Scalar
    centre: tuple[Scalar, Scalar] = eqx.field(default=(0.0, 0.0), kw_only=True)

    def __check_init__(self) -> None:
        inner, outer = self.inner_diameter, self.outer_diameter
        if namespace(inner, outer) is np and not 0 <= inner < outer:
            raise SamplingError(
                f"An annulus takes its inner diameter and then a larger outer one, not {inner} "
                f"and {outer}."
            )

    def parts(self) -> tuple[Element, ...]:
        return (
            Obstruction(self.inner_diameter, centre=self.centre),
            Iris(self.outer_diameter, centre=self.centre, name=self.name),
        )


class GaussianAperture(Profile):
    """A soft aperture, or Gaussian illumination: t = exp(−r²/w²).

    Args:
        radius: w, in metres, at which the power transmission has fallen to 1/e².
    """

    radius: Scalar

    def most_gain(self) -> Scalar:
        return 1.0

    def profile(self, direction: Direction, position: Values) -> Values:
        return namespace(self, position).exp(-((position / self.radius) ** 2))

    def extent(self, direction: Direction, negligible: float) -> Interval:
        return _about(0.0, 2.1 * np.log(1 / negligible) ** 0.5 * abs(self.radius))
