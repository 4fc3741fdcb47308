"""A Fourier-plane filter, a saturable medium, a pooling stop and a dense layer."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from counterlight.bench.cameras import peak_sum
from counterlight.bench.masks.design import Design, low_pass, medium, mounted, planned_cell
from counterlight.bench.masks.displays import GratingDisplay
from counterlight.media.cell import Margins
from counterlight.optics.assemblies import fourier_lens, relay
from counterlight.optics.grid import Axis, Grid
from counterlight.optics.multiplexed import Carriers, MultiplexedMask
from counterlight.optics.train import Plane, Train
from counterlight.settings.masks import picture_side, tiling
from counterlight.settings.model import Settings

_ORDER_SPACING = 2  # Periods across a pooled pixel. A whole number makes the orders orthogonal.
_DETECTOR = 0.3  # In λf/D, as the dense bench's slit is.

# A feature map changes sign along lines, which stay dark in the cell. And the hologram cuts off the
# fringes round the maps. These factors were set by refining, on trained kernels.
_SIGNED_MAPS = Margins(points=1.4, fringes=0.5, slices=1.3)


def convolutional(settings: Settings, planned: Sequence[Settings]) -> Design:
    """Input → 4f filter → cell → low-pass stop → hologram → lens → detectors.

    In the filter, each kernel entry is a grating that shifts a copy of the image to its own place
    in its channel's map. In the hologram, each output has a grating that steers light to its own
    detector, with a weight in every pooled pixel.
    """
    nominal = planned[0]
    own, (inputs, outputs) = nominal.convolutional, nominal.network.layers
    focal_length = nominal.optics.imaging_focal_length
    scale = nominal.laser.wavelength * focal_length  # From a frequency to a focal plane's position.
    tile, pooled = own.tile(inputs), own.pooling * own.pitch
    maps, orders = tiling(own.channels), tiling(outputs)

    def shifts(count: int) -> Carriers:
        offsets = (
            Axis(count, tile * pooled).coordinates[:, None]
            + Axis(own.kernel, own.pitch).coordinates
        )
        return tuple((-offsets.ravel() / scale).tolist())

    def steering(count: int) -> Carriers:
        return tuple(Axis(count, _ORDER_SPACING / pooled).coordinates.tolist())

    shape = maps[0] * own.kernel, 1, maps[1] * own.kernel, 1
    places = _untiled(_indices(shape)[:, 0, :, 0], maps)[: own.channels]
    kernels = GratingDisplay.of("filter", ("channel", "kernel_y", "kernel_x"), places, shape)
    pupil = Grid.square(1, scale / own.pitch, fill=1.0)

    shape = orders[0], maps[0] * tile, orders[1], maps[1] * tile
    by_output = _untiled(_indices(shape).reshape(shape[0] * shape[1], -1), orders)[:outputs]
    places = np.array([_untiled(each, maps)[: own.channels] for each in by_output])
    axes = "output", "channel", "pooled_y", "pooled_x"
    dense = GratingDisplay.of("hologram", axes, places, shape)
    features = Grid(*(Axis(count * tile, pooled, fill=1.0) for count in maps))

    def mask(display: GratingDisplay, grid: Grid, carriers: tuple[Carriers, Carriers]) -> Train:
        return mounted(MultiplexedMask(display.blank, grid, carriers, name=display.name))

    lit, side = (features.y.width, features.x.width), picture_side(inputs)
    peak = (peak_sum(own.kernel**2) / own.pitch) ** 2
    cell = replace(planned_cell(settings, planned, "cell", peak), margins=_SIGNED_MAPS)
    train = Train(
        [
            Plane(name="input"),
            relay(
                focal_length, focal_length, mask(kernels, pupil, (shifts(maps[0]), shifts(maps[1])))
            ),
            medium(settings, planned, cell, lit),
            low_pass(nominal, pooled, "pooling"),
            mask(dense, features, (steering(orders[0]), steering(orders[1]))),
            fourier_lens(focal_length, name="detectors"),
        ]
    )
    spacing = scale * _ORDER_SPACING / pooled
    fills = (_DETECTOR * scale / width / spacing for width in lit)
    detectors = Grid(*(Axis(n, spacing, fill=fill) for n, fill in zip(orders, fills, strict=True)))
    sizes = {
        "input": (side * own.pitch,) * 2,
        "filter": (pupil.y.width, pupil.x.width),
        **dict.fromkeys(["cell_entrance", "cell", "hologram"], lit),
        "detectors": (detectors.y.width, detectors.x.width),
    }
    return Design(
        train,
        Grid.square(side, own.pitch, fill=1.0),
        detectors,
        (kernels, dense),
        brightness=(kernels.scale * own.pitch) ** -2,
        homodyne=True,
        windows={plane: (1.2 * height, 1.2 * width) for plane, (height, width) in sizes.items()},
    )


def _indices(shape: tuple[int, ...]) -> np.ndarray:
    return np.arange(np.prod(shape)).reshape(shape)


def _untiled(mosaic: np.ndarray, tiles: tuple[int, int]) -> np.ndarray:
    """The tiles of a mosaic, row by row along a new first axis."""
    return np.array(
        [tile for row in np.vsplit(mosaic, tiles[0]) for tile in np.hsplit(row, tiles[1])]
    )
