"""What the builder of one table knows of the train round it."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from counterlight.designs.aberrations import plates
from counterlight.optics.element import Element
from counterlight.settings.model import Settings

Size = tuple[float, float]
"""A height and a width, in metres."""


class Place(NamedTuple):
    """One table's place in a listed train.

    Attributes:
        name: The table's.
        plane: The name for its plane. It is empty if the table's name is only automatic.
        settings: The whole train, whose values may be traced.
        planned: The train as it is planned, in plain numbers, and then any that the plan covers.
        lit: The size of the light that arrives, going by the last part that had a size.
        inputs: The number of values that arrive: the source's, or the last matrix's neurons.
    """

    name: str
    plane: str
    settings: Settings
    planned: Sequence[Settings]
    lit: Size
    inputs: int

    @property
    def nominal(self) -> Any:
        """The table as it is planned, which fixes sizes while its values are traced."""
        return self.planned[0].parts[self.name]

    @property
    def wavelength(self) -> float:
        return self.planned[0].laser.wavelength

    @property
    def outputs(self) -> int:
        return self.settings.network.layers[-1]

    def area(self, own: Size | None = None) -> Size:
        """The lit area that the table states, or else its `own`, or else the light's."""
        (height, width), nominal = own or self.lit, self.nominal
        return nominal.lit_height or height, nominal.lit_width or width

    def plates(self, own: Size | None = None) -> tuple[Element, ...]:
        """The table's wavefront errors, over its `area`."""
        return plates(self.settings.parts[self.name], *self.area(own))


def square(side: float) -> Size:
    return side, side
