"""The kinds of table for cells and amplifiers."""

from counterlight.settings import schema
from counterlight.settings.kinds.optics import Aberrated
from counterlight.settings.part import Part, field

_FACTOR = {"ge": 0.1, "le": 20}
_MODE = {"ge": 1e-6, "le": 1}


# fmt: off
class Medium(Part):
    """A medium. Calibration takes it out, and it has a plane `<name>_entrance` on its first face."""

    centred: bool = field("", "lay it about its plane, so that it adds no length to the train", default=False)
    planned_saturation: float | None = field("", "the I/Iₛ that its first grid is chosen for; the bench refines that as it must", default=None, ge=0, le=1e12)


class _CellGrid(Medium):
    unabsorbed: float | None = field("", "the share of the probe that it cannot absorb", default=None, ge=0, le=1)
    mode_height: float | None = field("um", "of the beam, or of each mode, which sets the transit rate of multi-level atoms; by default, the lit area's", default=None, **_MODE)
    mode_width: float | None = field("um", "the same along x", default=None, **_MODE)
    mode_rows: int = field("", "modes along y, centred on the axis, between which pumped atoms fly", default=1, ge=1, le=1000)
    mode_columns: int = field("", "the same along x", default=1, ge=1, le=1000)
    mode_spacing: float | None = field("um", "from one mode to the next; by default, they share the lit area evenly", default=None, **_MODE)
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
