"""What a mask network is made of, and the parts that both kinds share."""

from collections.abc import Sequence
from dataclasses import replace
from math import isqrt
from typing import NamedTuple

import numpy as np

from counterlight.bench.aberrations import plates
from counterlight.bench.masks.displays import Display
from counterlight.bench.medium import rubidium_cell
from counterlight.media.cell import SlicedCell, ThinCell
from counterlight.optics.assemblies import relay
from counterlight.optics.element import Element
from counterlight.optics.grid import Grid
from counterlight.optics.multiplexed import MultiplexedMask
from counterlight.optics.paraxial import FreeSpace
from counterlight.optics.stops import RectangularStop
from counterlight.optics.train import Plane, Train
from counterlight.settings.masks import picture_side
from counterlight.settings.model import Settings

Size = tuple[float, float]


class Design(NamedTuple):
    """A train from the input's pixels to the detectors', and the displays that drive its masks.

    An input of 1 has the irradiance `brightness` × `laser.drive`. `homodyne` detectors read a
    signed field, and others a power. `windows` holds the main planes in order, each with a height
    and width that hold its light.
    """

    train: Train
    source: Grid
    detectors: Grid
    displays: tuple[Display, ...]
    brightness: float
    homodyne: bool
    windows: dict[str, Size]


def picture(inputs: int) -> np.ndarray:
    """Which input each pixel shows. The border shows the bias, which is the last.

    A square number of features is an image. Any others share the pixels evenly, row by row.
    """
    side, features = picture_side(inputs) - 2, inputs - 1
    if (root := isqrt(features)) ** 2 == features:
        along = np.arange(side) * root // side
        inside = along[:, None] * root + along
    else:
        inside = (np.arange(side**2) * features // side**2).reshape(side, side)
    return np.pad(inside, 1, constant_values=features)


def mounted(mask: MultiplexedMask) -> Train:
    """A mask, behind the plane at which the pump's camera looks. The probe's looks at its own."""
    return Train([Plane(name=f"{mask.name}_entrance"), mask])


def low_pass(settings: Settings, pitch: float, name: str) -> Train:
    """A 4f relay whose stop passes the detail that pixels of `pitch` can hold, and no more."""
    focal_length = settings.optics.imaging_focal_length
    width = settings.laser.wavelength * focal_length / pitch
    return relay(focal_length, focal_length, RectangularStop(width, width, name=name))


def planned_cell(
    settings: Settings, planned: Sequence[Settings], name: str, peak: float
) -> ThinCell:
    """The cell that the settings describe, planned for `peak` × `laser.drive` in W/m²."""
    saturation = peak * max(s.laser.drive / s.cell.saturation_irradiance for s in planned)
    return replace(rubidium_cell(settings, planned[0], name), planned_saturation=saturation)


def medium(settings: Settings, planned: Sequence[Settings], cell: ThinCell, lit: Size) -> Train:
    """A cell with its middle on an image plane, and any aberration on its first window.

    If no `planned` settings give it any depth, it is free space, which needs no grid.
    """
    length = cell.length if isinstance(cell, SlicedCell) else 0.0
    empty = all(s.cell.optical_depth == 0 for s in planned)
    inside: Element = FreeSpace(length, name=cell.name) if empty else cell
    window = *plates(settings.cell, *lit), Plane(name=f"{cell.name}_entrance")
    return Train([FreeSpace(-length / 2), *window, inside, FreeSpace(-length / 2)])
