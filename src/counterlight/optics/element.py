"""The kinds of optical element. An element's kind tells the planner how it can be fused.

Every linear element here is its own transpose, so light going backwards meets the same elements
in the opposite order, and no element has a second, backward description.
"""

from abc import abstractmethod
from collections.abc import Sequence
from typing import Any, ClassVar, NamedTuple, TypeAlias

import equinox as eqx

from counterlight.optics.arrays import Scalar, Values
from counterlight.optics.grid import Axis, Direction, Grid
from counterlight.optics.rays import Rays

Interval: TypeAlias = tuple[Scalar, Scalar]
Window: TypeAlias = dict[Direction, Interval]


class Element(eqx.Module):
    """Anything that can stand in a train. `name` names the plane just after it."""

    name: str = eqx.field(static=True, default="", kw_only=True)

    def parts(self) -> tuple["Element", ...]:
        """The simple elements that this one is made of, in the forward order."""
        return (self,)

    def amplitude(self) -> Scalar:
        """A factor on the whole field."""
        return 1.0

    def advance(self, rays: Rays, direction: Direction) -> Rays:
        """What the element does to paraxial rays along one axis."""
        return rays

    @property
    def passive(self) -> bool:
        """Whether it only names a plane or scales the field."""
        return not isinstance(self, Screen) and type(self).advance is Element.advance

    @property
    def label(self) -> str:
        return self.name or type(self).__name__


class Gap(Element):
    """An element with length. The thin elements between two gaps share a plane."""


class Screen(Element):
    """A thin element that multiplies the field by a function of position."""

    def edges(self, direction: Direction) -> Interval | None:
        """The hard limits outside which nothing passes, if there are any."""
        return None

    def pixels(self, direction: Direction) -> Axis | None:
        """The pixels, if the screen is made of them."""
        return None

    def spread(self, direction: Direction, window: Window, wavelength: float) -> float:
        """The highest spatial frequency that it adds inside `window`, or inside one pixel."""
        return 0.0

    def least_nodes(self, tolerance: float) -> int:
        """The fewest points across that resolve the screen's own shape."""
        return 1


class Profile(Screen):
    """A screen whose transmission is a function of y times a function of x."""

    @abstractmethod
    def profile(self, direction: Direction, position: Values) -> Values: ...


class Plate(Screen):
    """A screen that does not separate, and so needs a two-dimensional grid."""

    @abstractmethod
    def transmission(self, y: Values, x: Values, wavelength: float) -> Values:
        """The amplitude transmission at a column of `y` and a row of `x`."""


class Modulator(Screen):
    """A pixelated screen t(y, x) = Σ c[m, i, j] Y[m, i](y) X[m, j](x), where only c changes.

    The optics on both sides are contracted with Y and X once, so an update never touches pixels.
    """

    @abstractmethod
    def factors(self, direction: Direction, pixel: Values, position: Values) -> Values:
        """Y or X, of shape (m, i or j, points), at points with the given pixel indices."""

    @abstractmethod
    def coefficients(self) -> Values:
        """c, of shape (m, i, j)."""


GRID_SLACK = 1.25
"""Plans allow for light right up to a grid's Nyquist frequency, where real fields have none. So a
later grid may be this much too coarse for the worst case."""


class Reach(NamedTuple):
    """Where light can be along one axis of a slab, and its highest spatial frequency there."""

    interval: Interval
    band: float


class Sampling(NamedTuple):
    """A slab's grid, its number of slices, and how many samples light can walk along y and x."""

    grid: Grid
    slices: int = 1
    padding: tuple[int, int] = (0, 0)


class Crossing(eqx.Module):
    """A slab bound to a grid. The state is what a beam leaves behind for the opposed one."""

    @abstractmethod
    def cross(self, values: Values, opposed: Any = None, reverse: bool = False) -> tuple[Any, Any]:
        """Send a beam through, against the state of another. Return it and its own state."""

    def probe(self, values: Values, state: Any) -> Values:
        """Send a vanishingly weak beam backwards through the slab as a pump left it."""
        return self.cross(values, reverse=True)[0]

    def seeded(self, seed: Scalar) -> "Crossing":
        """With any noise of its own fixed by the number `seed`. Zero is silence."""
        return self


class Slab(Gap):
    """An element that works on a uniform grid holding the whole field, such as a medium."""

    nonlinear: ClassVar[bool] = False

    def inset(self, sampling: Sampling) -> tuple[Element, ...]:
        """What lies between either face and the nearest slice."""
        return ()

    def fringes(self, tolerance: float) -> float:
        """How many diffraction fringes of earlier edges the grid must hold."""
        return power_fringes(tolerance)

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
        # By way of the class, as Equinox is slow to bind a method and plans call this one often.
        rays = type(part).advance(part, rays, direction)
    return rays
