"""The kinds of table for cells and amplifiers."""

from counterlight.settings import schema
from counterlight.settings.kinds.optics import Aberrated
from counterlight.settings.part import Part, field

_FACTOR = {"ge": 0.1, "le": 20}


# fmt: off
class Medium(Part):
    """A medium. Calibration takes it out, and it has a plane `<name>_entrance` on its first face."""

    centred: bool = field("", "lay it about its plane, so that it adds no length to the train", default=False)
    planned_saturation: float | None = field("", "the I/Iₛ that its first grid is chosen for; the bench refines that as it must", default=None, ge=0, le=1e12)


class _CellGrid(Medium):
    unabsorbed: float | None = field("", "the share of the probe that it cannot absorb", default=None, ge=0, le=1)
    chord: float | None = field("um", "the beam's mean chord, which sets the transit rate of multi-level atoms; by default that of the ellipse in the lit area", default=None, ge=1e-6, le=1)
    margin_points: float = field("", "a factor on the first grid's points", default=1.0, **_FACTOR)
    margin_fringes: float = field("", "a factor on the fringes that its window holds", default=1.0, **_FACTOR)
    margin_slices: float = field("", "a factor on its slices", default=1.0, **_FACTOR)
    margin_walk_y: float = field("", "a factor on the room for steep light, along y", default=1.0, ge=0.1, le=1)
    margin_walk_x: float = field("", "the same along x", default=1.0, ge=0.1, le=1)


class Cell(_CellGrid, Aberrated, schema.Cell, kind="cell"):
    """A cell of rubidium or caesium vapour."""


class Amplifier(Medium, schema.Gain, kind="amplifier"):
    """A saturable gain medium, with its spontaneous emission."""

    gain: float = field("", "in dB of power, for a weak beam", ge=0, le=70)
# fmt: on
