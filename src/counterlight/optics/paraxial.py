"""Free space, lenses and prisms: the elements that act on each axis by a ray matrix."""

import equinox as eqx
import numpy as np

from counterlight.optics.arrays import Scalar, Values, namespace
from counterlight.optics.element import Element, Gap, Window
from counterlight.optics.grid import Direction, require_direction
from counterlight.optics.plates import PhasePlate
from counterlight.optics.rays import Rays


class FreeSpace(Gap):
    """Fresnel propagation: each plane wave of spatial frequency f gains exp(−iπλz |f|²).

    Light that crosses it at over 0.25 rad is refused. Use `AngularSpectrum` for that.

    Args:
        distance: z, in metres. It may be zero or negative.
    """

    distance: Scalar

    def advance(self, rays: Rays, direction: Direction) -> Rays:
        return rays.travel(self.distance)


class Tilt(Element):
    """A prism or steering mirror: t = exp(ik (θx x + θy y)).

    In a train that has an `AngularSpectrum`, sin θ takes the place of θ, so that an axial beam
    leaves at the angle θ itself.

    Args:
        x, y: θx and θy, in radians.
    """

    x: Scalar = eqx.field(default=0.0, kw_only=True)
    y: Scalar = eqx.field(default=0.0, kw_only=True)

    def advance(self, rays: Rays, direction: Direction) -> Rays:
        return rays.steer(getattr(self, direction))

    def beyond_paraxial(self) -> "Tilt":
        sine = namespace(self).sin
        return Tilt(x=sine(self.x), y=sine(self.y), name=self.name)


class CurvedMirror(Element):
    """A spherical mirror, unfolded: t = exp(−ik r² / R).

    Args:
        curvature: 1/R, in 1/m. It focuses when that is positive, and is flat at zero.
    """

    curvature: Scalar

    def advance(self, rays: Rays, direction: Direction) -> Rays:
        return rays.focus(2 * self.curvature, 0.0)


class Lens(Element):
    """A thin spherical lens: t = exp(−ik r² / 2f), with r measured from its centre.

    Args:
        focal_length: f, in metres. It is negative for a diverging lens.
        centre: As (y, x), in metres.
        tilt: How far it leans in the x–z plane, in radians. It is then astigmatic, by Coddington's
            equations.
        index: Of the glass, which matters only if it leans.
    """

    focal_length: Scalar
    centre: tuple[Scalar, Scalar] = eqx.field(default=(0.0, 0.0), kw_only=True)
    tilt: Scalar = eqx.field(default=0.0, kw_only=True)
    index: float = eqx.field(default=1.5, kw_only=True, static=True)

    def power(self, direction: Direction) -> Scalar:
        return self._obliquity(tangential=direction == "x") / self.focal_length

    def advance(self, rays: Rays, direction: Direction) -> Rays:
        return rays.focus(self.power(direction), self.centre[direction == "x"])

    def _obliquity(self, tangential: bool) -> Scalar:
        cosine = namespace(self.tilt).cos(self.tilt)
        sagittal = ((self.index**2 - 1 + cosine**2) ** 0.5 - cosine) / (self.index - 1)
        return sagittal / cosine**2 if tangential else sagittal


class CylindricalLens(Lens):
    """A thin lens that focuses along one axis: t = exp(−ik x² / 2f), or the same in y.

    Args:
        focal_length: f, in metres. It is negative for a diverging lens.
        direction: "x" or "y": the axis that it focuses.
        centre: As (y, x), in metres.
        tilt: How far it leans along `direction`, in radians.
        index: Of the glass, which matters only if it leans.
        rotation: About the beam, from x towards y, in radians. That couples the axes and costs a
            two-dimensional plane, so leave it at `None` for a lens that is square to them.
    """

    direction: Direction = eqx.field(static=True, default="x")
    rotation: Scalar | None = eqx.field(default=None, kw_only=True)

    def __check_init__(self) -> None:
        require_direction(self.direction)

    def power(self, direction: Direction) -> Scalar:
        along = 1.0 if self.rotation is None else namespace(self).cos(self.rotation) ** 2
        share = along if direction == self.direction else 1 - along
        return share * self._obliquity(tangential=True) / self.focal_length

    def parts(self) -> tuple[Element, ...]:
        if self.rotation is None:
            return (self,)
        sign = 1 if self.direction == "x" else -1
        twist = sign * namespace(self).sin(2 * self.rotation) / 2
        return _Twist(twist * (self.power("x") + self.power("y")), self.centre), self


class _Twist(PhasePlate):
    """The xy term of a rotated cylindrical lens."""

    power: Scalar
    centre: tuple[Scalar, Scalar]

    def phase(self, y: Values, x: Values, wavelength: float) -> Values:
        return -2 * np.pi / wavelength * self.power * (y - self.centre[0]) * (x - self.centre[1])

    def band(
        self, direction: Direction, window: Window, wavelength: float, tolerance: float
    ) -> float:
        return self.spread(direction, window, wavelength)


class Stretch(Gap):
    """A perfect anamorphic relay of no length: E(u) → E(u / factor) / √factor along `direction`."""

    factor: Scalar
    direction: Direction = eqx.field(static=True)

    def advance(self, rays: Rays, direction: Direction) -> Rays:
        return rays.stretch(self.factor) if direction == self.direction else rays
