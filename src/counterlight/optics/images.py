"""A screen as it appears on a plane that it is imaged to."""

from typing import Any, NamedTuple

import equinox as eqx

from counterlight.optics.arrays import Scalar, Values
from counterlight.optics.element import Interval, Modulator, Plate, Profile, Rim, Screen, Window
from counterlight.optics.grid import Axis, Direction
from counterlight.optics.plates import PhasePlate


class Magnification(NamedTuple):
    """Along one axis, the point x is imaged to `scale` × x + `shift`."""

    scale: float
    shift: float

    def image_of(self, position: Values) -> Values:
        return self.scale * position + self.shift

    def object_of(self, position: Values) -> Values:
        return (position - self.shift) / self.scale

    def interval(self, ends: Interval | None) -> Interval | None:
        return ends and self._ordered(*map(self.image_of, ends))

    def object_interval(self, ends: Interval) -> Interval:
        return self._ordered(*map(self.object_of, ends))

    def axis(self, axis: Axis) -> Axis:
        """The image of an axis. Where `scale` is negative, its values are in the other order."""
        return Axis(axis.size, axis.pitch * abs(self.scale), self.image_of(axis.centre), axis.fill)

    def _ordered(self, first: Scalar, second: Scalar) -> Interval:
        return (first, second) if self.scale > 0 else (second, first)


def image_of(screen: Screen, y: Magnification, x: Magnification) -> Screen:
    """The screen t'(image of r) = t(r). One with round edges needs scales of the same size."""
    kinds = (
        (PhasePlate, _PhasePlateImage),
        (Plate, _PlateImage),
        (Profile, _ProfileImage),
        (Modulator, _ModulatorImage),
        (Screen, _Image),
    )
    kind = next(image for original, image in kinds if isinstance(screen, original))
    return kind(screen, y, x, name=screen.name)


class _Image(Screen):
    screen: Any
    y: Magnification = eqx.field(static=True)
    x: Magnification = eqx.field(static=True)

    @property
    def label(self) -> str:
        return self.screen.label

    def amplitude(self) -> Scalar:
        return self.screen.amplitude()

    def edges(self, direction: Direction) -> Interval | None:
        return self._along(direction).interval(self.screen.edges(direction))

    def extent(self, direction: Direction, negligible: float) -> Interval | None:
        return self._along(direction).interval(self.screen.extent(direction, negligible))

    def pixels(self, direction: Direction) -> Axis | None:
        pixels = self.screen.pixels(direction)
        return pixels and self._along(direction).axis(pixels)

    def rims(self) -> tuple[Rim, ...]:
        return tuple(
            Rim((self.y.image_of(y), self.x.image_of(x)), radius * abs(self.x.scale), inside)
            for (y, x), radius, inside in self.screen.rims()
        )

    def spread(self, direction: Direction, window: Window, wavelength: float) -> float:
        spread = self.screen.spread(direction, self._object_window(window), wavelength)
        return spread / abs(self._along(direction).scale)

    def band(
        self, direction: Direction, window: Window, wavelength: float, tolerance: float
    ) -> float:
        band = self.screen.band(direction, self._object_window(window), wavelength, tolerance)
        return band / abs(self._along(direction).scale)

    def _along(self, direction: Direction) -> Magnification:
        return getattr(self, direction)

    def _object_window(self, window: Window) -> Window:
        return {d: self._along(d).object_interval(ends) for d, ends in window.items()}


class _ProfileImage(_Image, Profile):
    def profile(self, direction: Direction, position: Values) -> Values:
        return self.screen.profile(direction, self._along(direction).object_of(position))


class _PlateImage(_Image, Plate):
    @property
    def tabulated(self) -> bool:
        return self.screen.tabulated

    def transmission(self, y: Values, x: Values, wavelength: float) -> Values:
        return self.screen.transmission(self.y.object_of(y), self.x.object_of(x), wavelength)


class _PhasePlateImage(_PlateImage, PhasePlate):
    def phase(self, y: Values, x: Values, wavelength: float) -> Values:
        return self.screen.phase(self.y.object_of(y), self.x.object_of(x), wavelength)


class _ModulatorImage(_Image, Modulator):
    def factors(self, direction: Direction, pixel: Values, position: Values) -> Values:
        along = self._along(direction)
        pixel = pixel if along.scale > 0 else self.screen.pixels(direction).size - 1 - pixel
        return self.screen.factors(direction, pixel, along.object_of(position))

    def coefficients(self) -> Values:
        return self.screen.coefficients()
