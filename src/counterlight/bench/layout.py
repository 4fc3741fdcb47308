"""Where everything sits on the devices, derived from the network's shape."""

from dataclasses import dataclass
from typing import TypeVar

from counterlight.bench.cameras import cameras
from counterlight.devices.slm import Blocks
from counterlight.optics.grid import Axis, Grid
from counterlight.settings.model import GUARD_PERIODS, Settings

Part = TypeVar("Part")


def oriented(layer: int, along: Part, across: Part) -> tuple[Part, Part]:
    """(y, x) from what lies along a layer's neurons and across them. The inputs are layer 0."""
    return (along, across) if layer % 2 else (across, along)


@dataclass(frozen=True)
class Layout:
    """x runs along the inputs, y along the first hidden layer, and each layer swaps them again.

    `blocks` and `lit` hold each layer's neurons on an SLM, and the length that is lit along them.
    Relays invert, so both DMDs, all cameras and the summed axis of every SLM but the first hold
    their neurons in the opposite order to SLM-1.
    """

    blocks: tuple[Blocks, ...]
    lit: tuple[float, ...]
    dmd1: Grid
    dmd2: Grid
    sign_area: Grid
    bins: tuple[Grid, ...]

    @classmethod
    def of(cls, settings: Settings) -> "Layout":
        inputs, *hidden, outputs = settings.network.layers
        dmd, hologram = settings.dmd, settings.hologram
        guard, block = GUARD_PERIODS * hologram.period, hologram.column_pixels(dmd)
        rows = [Blocks(n, hologram.row_spacing, hologram.row_height, guard) for n in hidden]
        blocks = Blocks(inputs, block, block, guard), *rows, Blocks(outputs, block, block, guard)
        lit = tuple(each.count * each.spacing * hologram.pitch for each in blocks)

        def mirrors(count: int, height: float) -> Grid:
            # Every row of mirrors shows the same pattern, so the lit rows are one tall pixel.
            tall = round(height / hologram.magnification(dmd) / dmd.pitch) * dmd.pitch
            return Grid(Axis(1, tall, fill=1.0), Axis(count * dmd.mirrors, dmd.pitch, fill=1.0))

        side = settings.camera.pixel * settings.camera.binning

        def bins(layer: int) -> Grid:
            spacing = blocks[layer].spacing * hologram.pitch * settings.optics.fan_magnification
            along = Axis(blocks[layer].count, spacing, fill=min(side / spacing, 1.0))
            return Grid(*oriented(layer, along, Axis(1, side, fill=1.0)))

        return cls(
            blocks,
            lit,
            mirrors(inputs, lit[1]),
            mirrors(outputs, lit[-2]),
            Grid(Axis(1, lit[-2], fill=1.0), Axis(blocks[-1].size, hologram.pitch, fill=1.0)),
            tuple(map(bins, range(1, len(blocks)))),
        )

    @property
    def layers(self) -> tuple[int, ...]:
        return tuple(each.count for each in self.blocks)

    @property
    def depth(self) -> int:
        """The number of weight layers."""
        return len(self.blocks) - 1

    @property
    def cameras(self) -> dict[str, int]:
        return cameras(self.depth)

    def camera(self, name: str) -> Grid:
        return self.bins[self.cameras[name] - 1]

    @property
    def launch(self) -> Grid:
        """The sign area as the train sees it: a Dove prism turns it if the outputs lie along y."""
        return Grid(*oriented(self.depth, self.sign_area.x, self.sign_area.y))
