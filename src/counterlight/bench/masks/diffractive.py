"""Phase masks with free space and saturable media between them."""

from collections.abc import Sequence
from dataclasses import replace

from counterlight.bench.masks.design import Design, low_pass, medium, mounted, planned_cell
from counterlight.bench.masks.displays import PhaseDisplay
from counterlight.bench.trains import numbered
from counterlight.media.cell import Margins
from counterlight.optics.element import Element
from counterlight.optics.grid import Axis, Grid
from counterlight.optics.multiplexed import MultiplexedMask
from counterlight.optics.paraxial import FreeSpace
from counterlight.optics.stops import RectangularStop
from counterlight.optics.train import Plane, Train
from counterlight.settings.masks import picture_side, tiling
from counterlight.settings.model import Settings

_FOCUSING = 4.0  # How much brighter than the input the masks make their spots.

# Speckle is full of nulls, each a narrow dark spot in the cell. And the stops on either side image
# each other, so their edge waves meet again. These factors were set by refining.
_SPECKLE = Margins(points=2.7, fringes=3.3, slices=1.5)


def diffractive(settings: Settings, planned: Sequence[Settings]) -> Design:
    """Input → mask → cell → mask → … → detectors, with free space after the input and each mask.

    Each cell is imaged on to the next mask. A window of the mask's size and two relays, whose
    stops end on the mask's Nyquist frequency, bound the light in it.
    """
    own, (inputs, outputs) = planned[0].diffractive, settings.network.layers
    width = own.pixels * own.pitch
    grid, brightness = Grid.square(own.pixels, own.pitch, fill=1.0), own.pitch**-2
    axes = ("mask_y", own.pixels), ("mask_x", own.pixels)
    displays = tuple(PhaseDisplay(f"mask{n + 1}", axes) for n in range(own.masks))
    gaps = [FreeSpace(settings.diffractive.distance, name=f"gap{n}") for n in range(own.masks + 1)]

    elements: list[Element] = [Plane(name="input"), gaps[0]]
    planes = ["input"]
    for layer, display in enumerate(displays):
        if layer:
            cell = planned_cell(settings, planned, numbered("cell", layer), _FOCUSING * brightness)
            elements += [
                RectangularStop(width, width, name=f"window{layer}"),
                low_pass(settings, own.pitch, f"stop{2 * layer - 1}"),
                medium(settings, planned, replace(cell, margins=_SPECKLE), (width, width)),
                low_pass(settings, own.pitch, f"stop{2 * layer}"),
            ]
            planes += [f"{cell.name}_entrance", cell.name]
        elements += [
            mounted(MultiplexedMask(display.blank, grid, name=display.name)),
            gaps[layer + 1],
        ]
        planes.append(display.name)

    side, (rows, columns) = picture_side(inputs), tiling(outputs)
    spacing = width / (columns + 1)
    return Design(
        Train([*elements, Plane(name="detectors")]),
        Grid.square(side, width / side, fill=1.0),
        Grid(*(Axis(n, spacing, fill=own.pitch / spacing) for n in (rows, columns))),
        displays,
        brightness,
        homodyne=False,
        windows=dict.fromkeys([*planes, "detectors"], (1.2 * width, 1.2 * width)),
    )
