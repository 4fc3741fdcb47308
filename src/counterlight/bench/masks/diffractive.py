"""Phase masks with free space and saturable media between them."""

from collections.abc import Sequence

import numpy as np

from counterlight.bench.masks.design import Design, low_pass, medium, mounted
from counterlight.bench.masks.displays import PhaseDisplay
from counterlight.bench.trains import numbered
from counterlight.optics.element import Element
from counterlight.optics.grid import Axis, Grid
from counterlight.optics.multiplexed import MultiplexedMask
from counterlight.optics.paraxial import FreeSpace
from counterlight.optics.stops import RectangularStop
from counterlight.optics.train import Plane, Train
from counterlight.settings.masks import picture_side, tiling
from counterlight.settings.model import Settings

_FOCUSING = 20.0
"""The cells are planned for this many times the input's irradiance. It was set by refining."""


def diffractive(settings: Settings, planned: Sequence[Settings]) -> Design:
    """Input → mask → cell → mask → … → detectors, with free space after the input and each mask.

    Each cell is imaged on to the next mask. A window of the mask's size and two relays, whose
    stops end on the mask's Nyquist frequency, bound the light in it.
    """
    own, (inputs, outputs) = planned[0].diffractive, settings.network.layers
    width, gap = own.pixels * own.pitch, FreeSpace(settings.diffractive.distance)
    grid, brightness = Grid.square(own.pixels, own.pitch, fill=1.0), own.pitch**-2
    axes = ("mask_y", own.pixels), ("mask_x", own.pixels)
    displays = tuple(PhaseDisplay(f"mask{n + 1}", axes) for n in range(own.masks))

    elements: list[Element] = [Plane(name="input")]
    planes = ["input"]
    for layer, display in enumerate(displays):
        if layer:
            cell = numbered("cell", layer)
            elements += [
                gap,
                RectangularStop(width, width, name=f"window{layer}"),
                low_pass(settings, own.pitch, f"stop{2 * layer - 1}"),
                medium(settings, planned, cell, (width, width), _FOCUSING * brightness),
                low_pass(settings, own.pitch, f"stop{2 * layer}"),
            ]
            planes += [f"{cell}_entrance", cell]
        else:
            elements.append(gap)
        flat = display.values(np.zeros(display.shape))
        elements.append(mounted(MultiplexedMask(flat, grid, name=display.name)))
        planes.append(display.name)

    side, (rows, columns) = picture_side(inputs), tiling(outputs)
    spacing = width / (columns + 1)
    return Design(
        Train([*elements, gap, Plane(name="output")]),
        Grid.square(side, width / side, fill=1.0),
        Grid(*(Axis(n, spacing, fill=own.pitch / spacing) for n in (rows, columns))),
        displays,
        brightness,
        homodyne=False,
        windows=dict.fromkeys([*planes, "output"], (1.2 * width, 1.2 * width)),
    )
