"""The kinds of optical element. An element's kind tells the planner how it can be fused.

Every linear element here is its own transpose, so light going backwards meets the same elements
in the opposite order, and no element has a second, backward description.
"""

from abc import abstractmethod
from collections.abc import Sequence
from typing import Any, ClassVar, NamedTuple

import equinox as eqx
import numpy as np
from jaxtyping import Complex, Float, Inexact, Int

from counterlight.errors import SamplingError
from counterlight.optics.arrays import Array, Scalar
from counterlight.optics.bandwidth import measured_band
from counterlight.optics.grid import Axis, Direction, Grid
from counterlight.optics.rays import Rays

type Interval = tuple[Scalar, Scalar]
type Window = dict[Direction, Interval]


class Element(eqx.Module):
    """Anything that can stand in a train. `name` names the plane just after it."""

    name: str = eqx.field(static=True, default="", kw_only=True)

    # Equinox wraps each method in a new pytree as it is looked up, which would double the time
    # that planning takes.
    __getattribute__ = object.__getattribute__

    def parts(self) -> tuple["Element", ...]:
        """The simple elements that this one is made of, in the forward order."""
        return (self,)

    def amplitude(self) -> Scalar:
        """A factor on the whole field."""
        return 1.0

    def most_gain(self) -> Scalar:
        """The most by which it can multiply the amplitude. That is infinite if it is not known."""
        return abs(self.amplitude())

    def advance(self, rays: Rays, direction: Direction) -> Rays:
        """What the element does to paraxial rays along one axis."""
        return rays

    def beyond_paraxial(self) -> "Element":
        """The element as it acts in a train that tells an angle from its sine."""
        return self

    @property
    def passive(self) -> bool:
        """Whether it only names a plane or scales the field."""
        return not isinstance(self, Screen) and type(self).advance is Element.advance

    @property
    def label(self) -> str:
        return self.name or type(self).__name__.lstrip("_")


class Gap(Element):
    """An element with length. The thin elements between two gaps share a plane."""

    paraxial: ClassVar[bool] = True
    """Whether it holds only for light near the axis."""


class Rim(NamedTuple):
    """A round edge about `centre`, which is (y, x). Light passes on one side of it."""

    centre: tuple[Scalar, Scalar]
    radius: Scalar
    passes_inside: bool


class Screen(Element):
    """A thin element that multiplies the field by a function of position."""

    def most_gain(self) -> Scalar:
        return np.inf if isinstance(self, Profile | Plate | Modulator) else 1.0

    def edges(self, direction: Direction) -> Interval | None:
        """The hard limits outside which nothing passes, if there are any."""
        return None

    def extent(self, direction: Direction, negligible: float) -> Interval | None:
        """The limits by which the transmission has faded to `negligible`, if it does."""
        return None

    def pixels(self, direction: Direction) -> Axis | None:
        """The pixels, if the screen is made of them."""
        return None

    def rims(self) -> tuple[Rim, ...]:
        """Its round edges."""
        return ()

    def spread(self, direction: Direction, window: Window, wavelength: float) -> float:
        """The most that it bends a ray inside `window` or inside one pixel, as angle / λ."""
        return 0.0

    def band(
        self, direction: Direction, window: Window, wavelength: float, tolerance: float
    ) -> float:
        """The highest spatial frequency that it adds there, down to `tolerance` in amplitude."""
        return self.spread(direction, window, wavelength)


class Profile(Screen):
    """A screen whose transmission is a smooth function of y times one of x."""

    @abstractmethod
    def profile(
        self, direction: Direction, position: Float[Array, " point"]
    ) -> Inexact[Array, " point"]: ...

    def band(
        self, direction: Direction, window: Window, wavelength: float, tolerance: float
    ) -> float:
        measured = measured_band(
            lambda along: np.asarray(self.profile(direction, along)), *window[direction], tolerance
        )
        return max(measured, self.spread(direction, window, wavelength))


class Plate(Screen):
    """A screen that does not separate, and so needs a two-dimensional grid.

    It must be smooth, but for any `pixels` and `rims` that it declares. A NaN marks a place where
    the transmission is unknown, and light that falls there is refused.
    """

    @property
    def tabulated(self) -> bool:
        """Whether it is given by an array of values, and not by a formula."""
        return False

    @abstractmethod
    def transmission(
        self, y: Float[Array, "y 1"], x: Float[Array, "1 x"], wavelength: float
    ) -> Inexact[Array, "y x"]:
        """The amplitude transmission at a column of `y` and a row of `x`."""

    def band(
        self, direction: Direction, window: Window, wavelength: float, tolerance: float
    ) -> float:
        measured = self.band_on_lines(direction, window, wavelength, tolerance, lines=48)
        return max(measured, self.spread(direction, window, wavelength))

    def band_on_lines(
        self, direction: Direction, window: Window, wavelength: float, tolerance: float, lines: int
    ) -> float:
        """The band of the transmission itself, on so many lines along `direction`."""
        low, high = window["x" if direction == "y" else "y"]
        across = low + (high - low) * (np.arange(lines) + 0.5) / lines

        def on_lines(along: np.ndarray) -> np.ndarray:
            y, x = (along, across) if direction == "y" else (across, along)
            values = self.transmission(y[:, None], x[None, :], wavelength)
            values = np.broadcast_to(values, (len(y), len(x)))
            return values.T if direction == "y" else values

        return measured_band(on_lines, *window[direction], tolerance)


class Modulator(Screen):
    """A pixelated screen t(y, x) = Σ c[m, i, j] Y[m, i](y) X[m, j](x), where only c changes.

    The optics on both sides are contracted with Y and X once, so an update never touches pixels.
    """

    @abstractmethod
    def factors(
        self, direction: Direction, pixel: Int[Array, " point"], position: Float[Array, " point"]
    ) -> Complex[Array, "m term point"]:
        """Y or X, of shape (m, i or j, points), at points with the given pixel indices."""

    @abstractmethod
    def coefficients(self) -> Complex[Array, "m i j"]:
        """c, of shape (m, i, j)."""


class Reach(NamedTuple):
    """Where light can be along one axis of a slab, and its highest spatial frequency there.

    `steepest_ray` is the angle of the steepest light that is bright, and no mere fringe.
    """

    interval: Interval
    band: float
    steepest_ray: float


class Sampling(NamedTuple):
    """A slab's grid, its number of slices, and how many samples light can walk along y and x.

    `wide_wandering` says that atoms carry their saturation across several samples.
    """

    grid: Grid
    slices: int = 1
    padding: tuple[int, int] = (0, 0)
    wide_wandering: bool = False


class Crossing(eqx.Module):
    """A slab bound to a grid. The state is what a beam leaves behind for the opposed one."""

    @property
    def planes(self) -> int:
        """How many copies of the field its state holds."""
        return 1

    @abstractmethod
    def cross(
        self, values: Complex[Array, "... y x"], opposed: Any = None, reverse: bool = False
    ) -> tuple[Any, Any]:
        """Send a beam through, against the state of another. Return it and its own state."""

    def probe(self, values: Complex[Array, "... y x"], state: Any) -> Complex[Array, "... y x"]:
        """Send a vanishingly weak beam backwards through the slab as a pump left it."""
        return self.cross(values, reverse=True)[0]

    def seeded(self, seed: Scalar) -> "Crossing":
        """With any noise of its own fixed by the number `seed`. Zero is silence."""
        return self

    def warmed(self, kelvin: Scalar) -> "Crossing":
        """As it is when its temperature has drifted up by so much."""
        return self

    def padded(self) -> "Crossing":
        """The same for compiled code, but with shapes that more slabs have in common."""
        return self

    def saturation(self, state: Any) -> Scalar:
        """The highest I/Iₛ of the beam that left `state`."""
        return 0.0


class Slab(Gap):
    """An element that works on a uniform grid holding the whole field, such as a medium."""

    nonlinear: ClassVar[bool] = False
    emits: ClassVar[bool] = False
    """Whether it adds noise of its own, for which a bench must draw seeds."""

    def removed(self) -> Element:
        """What stands in its place while a bench is calibrated. It keeps the plane's name."""
        return self

    def most_gain(self) -> Scalar:
        return np.inf

    @property
    def pointwise(self) -> bool:
        """Whether what leaves each point depends only on the field at that point."""
        return False

    def inset(self, sampling: Sampling) -> tuple[Element, ...]:
        """What lies between either face and the nearest slice."""
        return ()

    def shortened(self, share: float) -> "Slab":
        """The first `share` of its length, for a side view to look inside it."""
        raise SamplingError(f"A side view cannot look inside {self.label}.")

    def fringes(self, tolerance: float) -> float:
        """How many diffraction fringes of earlier edges the grid must hold."""
        return power_fringes(tolerance)

    def brightest(self) -> float:
        """The I/Iₛ that its grid is chosen for."""
        return np.inf

    def finer(self, points: float, slices: float, fringes: float) -> "Slab":
        """The same, asking for so many times the points along each axis, slices and fringes."""
        return self

    @abstractmethod
    def sampling(
        self, reach: dict[Direction, Reach], wavelength: float, tolerance: float, refinement: int
    ) -> Sampling: ...

    @abstractmethod
    def bind(self, sampling: Sampling, wavelength: float) -> Crossing: ...


def power_fringes(tolerance: float) -> float:
    """The fringes of a hard edge's pattern that hold all but `tolerance` of its power."""
    return max(2.0, 0.1 / tolerance)


def trace(parts: Sequence[Element], direction: Direction, rays: Rays | None = None) -> Rays:
    """Follow paraxial rays through `parts`."""
    rays = rays or Rays()
    for part in parts:
        rays = part.advance(rays, direction)
    return rays
