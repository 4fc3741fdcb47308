"""Where everything sits on the dense bench's devices, derived from the network's shape."""

from counterlight.lab.placement import Area
from counterlight.optics.grid import Direction
from counterlight.settings.model import GUARD_PERIODS, Settings


def oriented[Item](layer: int, along: Item, across: Item) -> tuple[Item, Item]:
    """(y, x) from what lies along a layer's neurons and across them. The inputs are layer 0."""
    return (along, across) if layer % 2 else (across, along)


def summed_axis(layer: int) -> Direction:
    """The axis along which a layer's inputs lie, and its slits are narrow."""
    return "x" if layer % 2 else "y"


class Layout:
    """x runs along the inputs, y along the first hidden layer, and each layer swaps them again.

    Relays invert, so both DMDs, all cameras and the summed axis of every SLM but the first hold
    their neurons in the opposite order to SLM-1.

    Attributes:
        depth: The number of weight layers.
        spacings, lengths: For each layer, an SLM's pixels between its neurons and across each.
        lit: For each layer, the length that is lit along its neurons on an SLM, in metres.
    """

    def __init__(self, settings: Settings) -> None:
        self.settings, self.layers = settings, settings.network.layers
        hologram, self.depth = settings.hologram, len(self.layers) - 1
        self._block, hidden = hologram.column_pixels(settings.dmd), self.depth - 1
        self._guard = GUARD_PERIODS * hologram.period
        self.spacings = self._block, *[hologram.row_spacing] * hidden, self._block
        self.lengths = self._block, *[hologram.row_height] * hidden, self._block
        self._pixels = [n * spacing for n, spacing in zip(self.layers, self.spacings, strict=True)]
        self.lit = [pixels * hologram.pitch for pixels in self._pixels]

    def modes(self, layer: int) -> tuple[float, float]:
        """The height and width that a layer's neurons light at its slits and in its cell."""
        narrowed = self.lit[layer] * self.settings.optics.fan_magnification
        return oriented(layer, narrowed, self.settings.slit.width)

    def weights_area(self, layer: int) -> Area:
        """A layer's blocks with their guard band, which may overhang the panel.

        They are centred, unless SLM-1's must move left to make room for the sign area.
        """
        hologram, guard = self.settings.hologram, self._guard
        sizes = (round(self._pixels[n]) + 2 * guard for n in (layer, layer - 1))
        height, width = oriented(layer, *sizes)
        left = (hologram.columns - width) // 2
        if layer == 1:
            beside = self._gap() + round(self._pixels[-1])
            left = max(min(left, hologram.columns - beside - width), -guard)
        return Area((hologram.rows - height) // 2, left, height, width)

    def sign_area(self) -> Area:
        """The columns that give the probe its signs, to the right of SLM-1's blocks."""
        blocks, height = self.weights_area(1).inset(self._guard), round(self._pixels[-2])
        top, left = blocks.top + (blocks.height - height) // 2, blocks.left + blocks.width
        return Area(top, left + self._gap(), height, round(self._pixels[-1]))

    def mirror_areas(self) -> tuple[Area, Area]:
        """DMD-1 and DMD-2, which one inverting relay images on to SLM-1's blocks and sign area."""
        dmd = self.settings.dmd
        first, second = self.layers[0] * dmd.mirrors, self.layers[-1] * dmd.mirrors
        mirrors_per_pixel = dmd.mirrors / self._block
        gap = min(round(self._gap() * mirrors_per_pixel), dmd.columns - first - second)
        heights = [round(self._pixels[layer] * mirrors_per_pixel) for layer in (1, -2)]
        left = max((dmd.columns - first) // 2, second + gap)
        tops = [(dmd.rows - height) // 2 for height in heights]
        return (
            Area(tops[0], left, heights[0], first),
            Area(tops[1], left - gap - second, heights[1], second),
        )

    def _gap(self) -> int:
        """The pixels from the weights to the signs: both guard bands, where there is room."""
        dmd = self.settings.dmd
        room = min(self.settings.hologram.columns, dmd.columns * self._block / dmd.mirrors)
        spare = int(room - round(self._pixels[0]) - round(self._pixels[-1]))
        return max(min(2 * self._guard, spare), 0)
