"""Where the lit areas lie on the devices' own pixels."""

from typing import NamedTuple

from counterlight.devices.slm import Blocks
from counterlight.errors import SettingsError
from counterlight.optics.grid import Axis, Grid
from counterlight.settings.model import GUARD_PERIODS, Settings


class Area(NamedTuple):
    """A rectangle of pixels, counted from 0 at a frame's top left."""

    top: int
    left: int
    height: int
    width: int

    def inset(self, margin: int) -> "Area":
        top, left, height, width = self
        return Area(top + margin, left + margin, height - 2 * margin, width - 2 * margin)

    def grid(self, settings: Settings) -> Grid:
        """Its pixels on an SLM, measured from the panel's centre."""
        pitch, whole = settings.hologram.pitch, panel(settings)
        y = Axis(self.height, pitch, pitch * (self.top + (self.height - whole.height) / 2))
        return Grid(
            y, Axis(self.width, pitch, pitch * (self.left + (self.width - whole.width) / 2))
        )


def panel(settings: Settings) -> Area:
    return Area(0, 0, settings.hologram.rows, settings.hologram.columns)


def weights_area(settings: Settings, layer: int, rows: Blocks, columns: Blocks) -> Area:
    """A layer's blocks with their guard band, which may overhang the panel.

    They are centred, unless SLM-1's must move left to make room for the sign area.
    """
    whole, guard = panel(settings), columns.guard
    left = (whole.width - columns.size) // 2
    if layer == 1:
        beside = _gap(settings) + _sign_width(settings)
        left = max(min(left, whole.width - beside - columns.size), -guard)
    area = Area((whole.height - rows.size) // 2, left, rows.size, columns.size)
    blocks = area.inset(guard)
    if blocks.height > whole.height or blocks.width > whole.width:
        raise SettingsError(
            f"SLM-{layer}'s blocks take {blocks.width} × {blocks.height} pixels, but "
            f"hologram.columns and hologram.rows are {whole.width} × {whole.height}."
        )
    return area


def sign_area(settings: Settings, blocks: Area) -> Area:
    """The columns that give the probe its signs, to the right of SLM-1's `blocks`."""
    height = settings.network.layers[-2] * settings.hologram.row_spacing
    top = blocks.top + (blocks.height - height) // 2
    return Area(top, blocks.left + blocks.width + _gap(settings), height, _sign_width(settings))


def mirror_areas(settings: Settings) -> tuple[Area, Area]:
    """DMD-1 and DMD-2, which one inverting relay images onto SLM-1's blocks and sign area."""
    dmd, layers = settings.dmd, settings.network.layers
    first, second = layers[0] * dmd.mirrors, layers[-1] * dmd.mirrors
    mirrors_per_pixel = dmd.mirrors / settings.hologram.column_pixels(dmd)
    gap = min(round(_gap(settings) * mirrors_per_pixel), dmd.columns - first - second)
    row = settings.hologram.row_spacing * mirrors_per_pixel
    heights = round(layers[1] * row), round(layers[-2] * row)
    left = max((dmd.columns - first) // 2, second + gap)
    tops = [(dmd.rows - height) // 2 for height in heights]
    return (
        Area(tops[0], left, heights[0], first),
        Area(tops[1], left - gap - second, heights[1], second),
    )


def _sign_width(settings: Settings) -> int:
    return round(settings.network.layers[-1] * settings.hologram.column_pixels(settings.dmd))


def _gap(settings: Settings) -> int:
    """The pixels from the weights to the signs: both guard bands, where the devices have room."""
    dmd, hologram, layers = settings.dmd, settings.hologram, settings.network.layers
    block = hologram.column_pixels(dmd)
    room = min(hologram.columns, dmd.columns * block / dmd.mirrors)
    spare = int(room - round(layers[0] * block) - _sign_width(settings))
    return max(min(2 * GUARD_PERIODS * hologram.period, spare), 0)
