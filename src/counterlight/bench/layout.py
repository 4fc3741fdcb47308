"""Where everything sits on the devices, derived from the network's shape."""

from dataclasses import dataclass

from counterlight.devices.slm import Blocks
from counterlight.optics.grid import Axis, Grid
from counterlight.settings.model import Settings

_GUARD_PERIODS = 2


@dataclass(frozen=True)
class Layout:
    """x runs along the inputs and outputs, and y along the hidden neurons.

    Relays invert, so both DMDs, all three cameras and the rows of SLM-2 hold their neurons in
    the opposite order to SLM-1.
    """

    rows: Blocks
    input_columns: Blocks
    output_columns: Blocks
    dmd1: Grid
    dmd2: Grid
    sign_area: Grid
    hidden_camera: Grid
    output_camera: Grid

    @classmethod
    def of(cls, settings: Settings) -> "Layout":
        inputs, hidden, outputs = settings.network.layers
        dmd, hologram = settings.dmd, settings.hologram
        guard = _GUARD_PERIODS * hologram.period
        block = dmd.mirrors * dmd.pitch / hologram.pitch
        rows = Blocks(hidden, hologram.row_spacing, hologram.row_height, guard)
        input_columns, output_columns = (Blocks(n, block, block, guard) for n in (inputs, outputs))

        # Every row of mirrors shows the same pattern, so the lit rows are one tall pixel.
        lit = hidden * hologram.row_spacing * hologram.pitch
        tall = Axis(1, round(lit / dmd.pitch) * dmd.pitch, fill=1.0)
        dmd1, dmd2 = (
            Grid(tall, Axis(n * dmd.mirrors, dmd.pitch, fill=1.0)) for n in (inputs, outputs)
        )
        sign_area = Grid(
            Axis(1, lit, fill=1.0), Axis(output_columns.size, hologram.pitch, fill=1.0)
        )

        side = settings.camera.pixel * settings.camera.binning

        def bins(blocks: Blocks) -> Axis:
            spacing = blocks.spacing * hologram.pitch * settings.optics.fan_magnification
            return Axis(blocks.count, spacing, fill=min(side / spacing, 1.0))

        single = Axis(1, side, fill=1.0)
        cameras = Grid(bins(rows), single), Grid(single, bins(output_columns))
        return cls(rows, input_columns, output_columns, dmd1, dmd2, sign_area, *cameras)
