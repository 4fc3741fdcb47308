"""Trains of elements, and the elements that only mark or tap a plane."""

from collections.abc import Callable, Iterable

import equinox as eqx

from counterlight.errors import SamplingError
from counterlight.optics.arrays import Scalar
from counterlight.optics.element import Element


class Plane(Element):
    """Does nothing but name a plane: `Plane(name="focus")`."""


class Attenuator(Element):
    """A neutral filter: t = `factor` everywhere.

    Args:
        factor: On the amplitude, so the power changes by |factor|². It may be complex.
    """

    factor: Scalar

    def amplitude(self) -> Scalar:
        return self.factor


class Train(Element):
    """Elements in the order that forward light meets them. A train is an element too.

    Args:
        elements: Any of them may have a `name`, which names the plane just behind it.
        name: For the plane behind the last.

    Example:
        >>> train = cl.Train([cl.FreeSpace(0.1), cl.Lens(0.1, name="lens"), cl.FreeSpace(0.1)])
        >>> train.insert(cl.Iris(2e-3, name="iris"), after="lens").planes
        ('lens', 'iris')
    """

    elements: tuple[Element, ...]

    def __init__(self, elements: Iterable[Element] = (), name: str = "") -> None:
        self.elements = tuple(elements)
        self.name = name

    def parts(self) -> tuple[Element, ...]:
        inner = tuple(part for element in self.elements for part in element.parts())
        return (*inner, Plane(name=self.name)) if self.name else inner

    @property
    def planes(self) -> tuple[str, ...]:
        """The names of the planes, in the forward order."""
        return tuple(part.name for part in self.parts() if part.name)

    def __getitem__(self, name: str) -> Element:
        """The element called `name`, at any depth."""
        self.require(name)
        holder = next(e for e in self.elements if any(part.name == name for part in e.parts()))
        return holder[name] if isinstance(holder, Train) and holder.name != name else holder

    def replace(self, name: str, *elements: Element) -> "Train":
        """A copy with `elements` in place of the one called `name`."""
        self.require(name)

        def swap(element: Element) -> Element:
            if element.name == name:
                return elements[0] if len(elements) == 1 else Train(elements)
            if isinstance(element, Train) and name in element.planes:
                return element.replace(name, *elements)
            return element

        return Train(map(swap, self.elements), self.name)

    def mapped(self, change: Callable[[Element], Element]) -> "Train":
        """A copy with `change` applied to every element, at any depth, that is not a train."""
        changed = (e.mapped(change) if isinstance(e, Train) else change(e) for e in self.elements)
        return Train(changed, self.name)

    def insert(self, element: Element, *, after: str) -> "Train":
        """A copy with `element` just behind the plane called `after`."""
        return self.replace(after, self[after], element)

    def require(self, name: str) -> None:
        """Refuse a name that no plane has, or that several have."""
        if (count := self.planes.count(name)) != 1:
            raise SamplingError(
                f"{count or 'No'} planes are named {name!r}, and one must be. "
                f"The planes are: {', '.join(self.planes) or 'all unnamed'}."
            )


class BeamSplitter(Element):
    """Reflects part of the light into an arm, from either direction: r = √R and t = √(1 − R).

    The field at a splitter's name is the reflected one, at the end of the arm.

    Args:
        reflectance: R, the share of the power that is reflected.
        arm: The optics that the reflected light goes through.
    """

    reflectance: Scalar
    arm: Train = eqx.field(default_factory=Train)

    def amplitude(self) -> Scalar:
        return (1 - self.reflectance) ** 0.5

    def beyond_paraxial(self) -> "BeamSplitter":
        arm = Train(part.beyond_paraxial() for part in self.arm.parts())
        return BeamSplitter(self.reflectance, arm, name=self.name)

    def reflected(self) -> tuple[Element, ...]:
        return Attenuator(1j * self.reflectance**0.5), *self.arm.parts()
