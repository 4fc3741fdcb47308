"""The diffractive and the convolutional preset, as listed trains."""

from collections.abc import Sequence
from typing import Any

from counterlight.bench.network import Window
from counterlight.cameras import numbered, peak_sum
from counterlight.designs.listing import Listing, Table, listed, table
from counterlight.designs.place import Size
from counterlight.settings.kinds import devices, media, optics
from counterlight.settings.masks import picture_side, tiling
from counterlight.settings.model import Settings

_FOCUSING = 4.0  # How much brighter than the input the masks make their spots.
_ORDER_SPACING = 2  # Periods across a pooled pixel.
_DETECTOR = 0.3  # In λf/D, as the dense bench's slit is.

# These factors on the cells' first grids were set by refining. Speckle is full of nulls, each a
# narrow dark spot in the cell, and the stops on either side image each other's edge waves.
_SPECKLE = {"margin_points": 2.7, "margin_fringes": 3.3, "margin_slices": 1.5}
# A feature map changes sign along lines, which stay dark, and the hologram cuts off its fringes.
_SIGNED_MAPS = {"margin_points": 1.4, "margin_fringes": 0.5, "margin_slices": 1.3}


def diffractive(settings: Settings, planned: Sequence[Settings]) -> Listing:
    """Input → mask → cell → mask → … → detectors, with free space after the input and each mask.

    Each cell is imaged on to the next mask. A window of the mask's size and two relays, whose
    stops end on the mask's Nyquist frequency, bound the light in it.
    """
    own, (inputs, outputs) = planned[0].diffractive, settings.network.layers
    width, side = own.pixels * own.pitch, picture_side(inputs)
    over_drive, planes = (own.pixels / side) ** 2, []

    def gap(number: int) -> Table:
        return table(optics.Space, f"gap{number}", distance=settings.diffractive.distance)

    tables = [_input(settings, side, width / side, over_drive), gap(0)]
    for layer in range(own.masks):
        if layer:
            name, peak = numbered("cell", layer), _FOCUSING / own.pitch**2
            tables += [
                table(optics.RectangularStop, f"window{layer}", width=width),
                _low_pass(settings, own.pitch, f"stop{2 * layer - 1}"),
                _cell(settings, planned, name, peak, (width, width), _SPECKLE),
                _low_pass(settings, own.pitch, f"stop{2 * layer}"),
            ]
            planes += [f"{name}_entrance", name]
        planes.append(f"mask{layer + 1}")
        mask = _on_slm(settings, devices.PhaseModulator, planes[-1], layer == 0)
        tables += [mask(pixels=own.pixels, pitch=own.pitch), gap(layer + 1)]
    spacing = width / (tiling(outputs)[1] + 1)
    tables.append(
        table(devices.Fibres, "detectors", settings.camera, size=own.pitch, spacing=spacing)
    )
    sizes = dict.fromkeys(["input", *planes, "detectors"], (width, width))
    return Listing(listed(settings, tables, over_drive), *_windows(sizes))


def convolutional(settings: Settings, planned: Sequence[Settings]) -> Listing:
    """Input → 4f filter → cell → low-pass stop → hologram → lens → detectors."""
    nominal = planned[0]
    own, (inputs, outputs) = nominal.convolutional, nominal.network.layers
    focal_length = nominal.optics.imaging_focal_length
    scale = nominal.laser.wavelength * focal_length  # From a frequency to a focal plane's position.
    tile, pooled, side = own.tile(inputs), own.pooling * own.pitch, picture_side(inputs)
    (down, along), orders = tiling(own.channels), tiling(outputs)
    lit, spacing = (down * tile * pooled, along * tile * pooled), scale * _ORDER_SPACING / pooled
    # A passive filter gives each of its n gratings an amplitude of 1/n, which the input makes up.
    over_drive, peak = (
        (own.channels * own.kernel**2) ** 2,
        (peak_sum(own.kernel**2) / own.pitch) ** 2,
    )
    lens = table(optics.FourierLens, focal_length=focal_length)
    kernels = _on_slm(settings, devices.ConvolutionFilter, "filter", True)
    hologram = _on_slm(settings, devices.DenseHologram, "hologram", False)
    height, width = (_DETECTOR * scale / each for each in lit)
    tables = [
        _input(settings, side, own.pitch, over_drive),
        lens,
        kernels(channels=own.channels, kernel=own.kernel, pitch=own.pitch,
                map_spacing=tile * pooled, focal_length=focal_length),
        lens,
        _cell(settings, planned, "cell", peak, lit, _SIGNED_MAPS),
        _low_pass(nominal, pooled, "pooling"),
        hologram(channels=own.channels, pixels=tile, pitch=pooled, periods=_ORDER_SPACING),
        lens,
        table(devices.HomodyneFibres, "detectors", settings.camera,
              size=width, height=height, spacing=spacing),
    ]  # fmt: skip
    sizes = {
        "input": (side * own.pitch,) * 2,
        "filter": (scale / own.pitch,) * 2,
        **dict.fromkeys(["cell_entrance", "cell", "hologram"], lit),
        "detectors": (orders[0] * spacing, orders[1] * spacing),
    }
    return Listing(listed(settings, tables, over_drive), *_windows(sizes))


def _input(settings: Settings, pixels: int, pitch: float, over_drive: float) -> Table:
    power = over_drive * settings.laser.drive
    return table(devices.Input, "input", settings.dmd, pixels=pixels, pitch=pitch, power=power)


def _on_slm(settings: Settings, kind: Any, name: str, first: bool) -> Any:
    """Gives a mask's table from its own fields. Masks past the second are made as the second is."""
    slm, hologram = settings.slm1 if first else settings.slm2, settings.hologram
    panel = {"rows": hologram.rows, "columns": hologram.columns, "device_pitch": hologram.pitch}
    return lambda **fields: table(kind, name, slm, **panel, **fields)


def _low_pass(settings: Settings, pitch: float, name: str) -> Table:
    """A 4f relay whose stop passes the detail that pixels of `pitch` can hold, and no more."""
    focal_length = settings.optics.imaging_focal_length
    width = settings.laser.wavelength * focal_length / pitch
    return table(optics.Relay, name, focal_length=focal_length, stop=width)


def _cell(
    settings: Settings,
    planned: Sequence[Settings],
    name: str,
    peak: float,
    lit: Size,
    margins: dict[str, float],
) -> Table:
    """A cell with its middle on an image plane, planned for `peak` × laser.drive in W/m²."""
    saturation = peak * max(s.laser.drive / s.cell.saturation_irradiance for s in planned)
    own = {"lit_height": lit[0], "lit_width": lit[1], "unabsorbed": settings.probe.unabsorbed}
    grid = {"planned_saturation": saturation, **margins}
    return table(media.Cell, name, settings.cell, centred=True, **own, **grid)


def _windows(sizes: dict[str, Any]) -> tuple[dict[str, Window], dict[str, Window]]:
    """The windows of every plane, and of all but the two ends."""
    views: dict[str, Window] = {plane: (1.2 * y, 1.2 * x) for plane, (y, x) in sizes.items()}
    return views, dict(list(views.items())[1:-1])
