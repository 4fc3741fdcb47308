"""Builds each trained modulator, and the display that drives it."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from counterlight.designs.panels import face_of, is_perfect
from counterlight.designs.place import Place, Size, square
from counterlight.devices.displays import AmplitudeDisplay, Display, PhaseDisplay
from counterlight.devices.mapped_slm import MappedModulator
from counterlight.devices.matrix_display import MatrixDisplay, even_table
from counterlight.devices.multiplexed_display import MultiplexedDisplay
from counterlight.devices.pixel_slm import PixelModulator
from counterlight.devices.slm import Blocks, GratingModulator
from counterlight.errors import SettingsError
from counterlight.lab.placement import Placement
from counterlight.optics.element import Element
from counterlight.optics.grid import Axis, Grid
from counterlight.optics.multiplexed import Carriers, MultiplexedMask
from counterlight.optics.train import Plane, Train
from counterlight.settings.kinds import devices as kinds
from counterlight.settings.masks import tiling
from counterlight.settings.model import GUARD_PERIODS
from counterlight.settings.train_rules import has_matrix_layers

_MOST_PANEL_PIXELS = 4096


class Watched(NamedTuple):
    """A modulator as its field cameras see it. `FieldCameras` describes the last three."""

    pixels: Grid
    owners: np.ndarray
    slope: float
    modes: int = 1


class Built(NamedTuple):
    """A modulator with its faults, its display, the size that it lights, and its `placement`."""

    optics: Train
    display: Display
    size: Size
    placement: Callable[[], Placement]
    watched: Watched


def modulator_in_place(part: kinds.Trained, place: Place) -> Built:
    match part:
        case kinds.GratingModulator():
            return _matrix(part, place)
        case kinds.PhaseModulator():
            return _phases(part, place)
        case kinds.AmplitudeModulator():
            return _amplitudes(part, place)
        case kinds.ConvolutionFilter():
            return _filter(part, place)
    assert isinstance(part, kinds.DenseHologram)
    return _hologram(part, place)


def blocks_of(part: kinds.GratingModulator, inputs: int, neurons: int) -> tuple[Blocks, Blocks]:
    """The blocks along a matrix's neurons, and along its inputs."""
    guard = GUARD_PERIODS * part.period
    return (
        Blocks(neurons, part.neuron_spacing, part.neuron_length or part.neuron_spacing, guard),
        Blocks(inputs, part.input_spacing, part.input_length or part.input_spacing, guard),
    )


def _matrix(part: kinds.GratingModulator, place: Place) -> Built:
    shape, pitch = (part.neurons or place.outputs, place.inputs), part.device_pitch
    rows, columns = blocks_of(part, *shape[::-1])[:: 1 if part.direction == "x" else -1]
    _refuse_large(place, rows.size, columns.size, most=2 * _MOST_PANEL_PIXELS + 2 * rows.guard)
    size = rows.count * rows.spacing * pitch, columns.count * columns.spacing * pitch
    pixels = rows.size, columns.size
    placement = partial(Placement.of, place.name, part, pixels, pitch, rows.guard)
    face = face_of(part, place, size, placement)
    kind = partial(MappedModulator, **face.maps) if face.maps else GratingModulator
    blank = np.zeros((rows.count, columns.count))
    slm = kind(blank, rows, columns, pitch, part.period, part.form, face.panel, name=place.name)
    display = MatrixDisplay(
        place.name,
        tuple(zip(("neuron", "input"), shape, strict=True)),
        part.direction,
        part.reversed,
        even_table(shape, part.weight_bits),
        np.zeros(shape),
        flicker=part.flicker,
    )
    blocks = Grid(
        *(Axis(b.count, b.spacing * pitch, fill=b.length / b.spacing) for b in (rows, columns))
    )
    owners = np.argsort(display.on_panel(_indices(shape)), axis=None).reshape(shape)
    optics = (
        Train([*face.errors, slm])
        if has_matrix_layers(place.settings)
        else _mounted(face.errors, slm)
    )
    return Built(optics, display, size, placement, Watched(blocks, owners, 1.0))


def _phases(part: kinds.PhaseModulator, place: Place) -> Built:
    pitch, size = part.device_pitch or part.pitch, square(part.pixels * part.pitch)
    across = round(part.pitch / pitch, 9)
    blocks = Blocks(part.pixels, across, across, 0)
    placement = partial(Placement.of, place.name, part, (blocks.size, blocks.size), pitch)
    face = face_of(part, place, size, placement)
    # Unless the panel's pixels differ within a block, the block acts as one pixel.
    resolved = part.fringing is not None or face.maps
    own, pitch = (blocks, pitch) if resolved else (Blocks(part.pixels, 1, 1, 0), part.pitch)
    blank = np.zeros((part.pixels, part.pixels))
    mask = PixelModulator(blank, own, own, pitch, face.panel, name=place.name, **face.maps)
    display = PhaseDisplay(place.name, _square_axes(part.pixels), blocks, flicker=part.flicker)
    watched = Watched(Grid.square(part.pixels, part.pitch, 1.0), _indices(display.shape), np.pi)
    return Built(_mounted(face.errors, mask), display, size, placement, watched)


def _amplitudes(part: kinds.AmplitudeModulator, place: Place) -> Built:
    grid = Grid.square(part.pixels, part.pitch, fill=part.fill**0.5)
    mask = MultiplexedMask(np.zeros((1, part.pixels, 1, part.pixels)) + 0j, grid, name=place.name)
    leakage = 0.0 if part.contrast is None else part.contrast**-0.5
    display = AmplitudeDisplay(place.name, _square_axes(part.pixels), part.grey_levels, leakage)
    size, placement = _size(grid), partial(Placement.of, place.name, part, grid.shape, part.pitch)
    watched = Watched(grid, _indices(display.shape), 0.5)
    return Built(_mounted([*place.plates(size)], mask), display, size, placement, watched)


def _filter(part: kinds.ConvolutionFilter, place: Place) -> Built:
    """Each kernel entry shifts a copy of the image to its own place in its channel's map."""
    maps, kernel = tiling(part.channels), part.kernel
    scale = place.wavelength * part.focal_length  # From a frequency to a focal plane's position.

    def shifts(count: int) -> Carriers:
        middles = Axis(count, part.map_spacing).coordinates[:, None]
        return tuple((-(middles + Axis(kernel, part.pitch).coordinates).ravel() / scale).tolist())

    shape = maps[0] * kernel, 1, maps[1] * kernel, 1
    places = _untiled(_indices(shape)[:, 0, :, 0], maps)[: part.channels]
    pupil = Grid.square(1, scale / part.pitch, fill=1.0)
    mask = MultiplexedMask(np.zeros(shape) + 0j, pupil, (shifts(maps[0]), shifts(maps[1])))
    built = _multiplexed(part, place, mask, ("channel", "kernel_y", "kernel_x"), places)
    return built._replace(display=replace(built.display, full_start=True))


def _hologram(part: kinds.DenseHologram, place: Place) -> Built:
    """A whole number of periods across a pixel makes the outputs' orders orthogonal."""
    maps, orders = tiling(part.channels), tiling(place.outputs)
    shape = orders[0], maps[0] * part.pixels, orders[1], maps[1] * part.pixels
    by_output = _untiled(_indices(shape).reshape(shape[0] * shape[1], -1), orders)[: place.outputs]
    places = np.array([_untiled(each, maps)[: part.channels] for each in by_output])
    down, along = (tuple(Axis(n, part.periods / part.pitch).coordinates.tolist()) for n in orders)
    features = Grid(*(Axis(count * part.pixels, part.pitch, fill=1.0) for count in maps))
    mask = MultiplexedMask(np.zeros(shape) + 0j, features, (down, along))
    return _multiplexed(part, place, mask, ("output", "channel", "pooled_y", "pooled_x"), places)


def _multiplexed(
    part: kinds.Multiplexed,
    place: Place,
    mask: MultiplexedMask,
    axes: tuple[str, ...],
    places: np.ndarray,
) -> Built:
    """On a perfect panel the mask is continuous. Any other shows it pixel by pixel."""
    mask, size, pitch = replace(mask, name=place.name), _size(mask.grid), part.device_pitch
    rows, columns = (max(round(side / pitch), 1) for side in size)
    _refuse_large(place, rows, columns, most=_MOST_PANEL_PIXELS)
    placement = partial(Placement.of, place.name, part, (rows, columns), pitch)
    face, pixels = (
        face_of(part, place, size, placement),
        Grid(Axis(rows, pitch), Axis(columns, pitch)),
    )
    display = replace(MultiplexedDisplay.of(mask, axes, places, pixels), flicker=part.flicker)
    shown: Element = mask
    if face.maps or not is_perfect(place.nominal):
        blank, blocks = np.zeros(pixels.shape), (Blocks(rows, 1, 1, 0), Blocks(columns, 1, 1, 0))
        shown = PixelModulator(blank, *blocks, pitch, face.panel, name=place.name, **face.maps)
    _, row, _, column = np.unravel_index(places, mask.values.shape)
    owners, gratings = row * mask.grid.x.size + column, round(1 / display.scale)
    watched = Watched(mask.grid, owners, display.scale, gratings)
    return Built(_mounted(face.errors, shown), display, size, placement, watched)


def _mounted(errors: list[Element], mask: Element) -> Train:
    """A mask, behind the plane at which the pump's camera looks. The probe's looks at its own."""
    return Train([*errors, Plane(name=f"{mask.name}_entrance"), mask])


def _refuse_large(place: Place, rows: int, columns: int, most: int) -> None:
    if max(rows, columns) > most:
        raise SettingsError(
            f"{place.name} would take {columns:,} × {rows:,} of its panel's pixels, past the limit "
            f"of {most:,} along a side. Make it smaller, or raise the panel's pitch."
        )


def _square_axes(pixels: int) -> tuple[tuple[str, int], ...]:
    return ("mask_y", pixels), ("mask_x", pixels)


def _size(grid: Grid) -> Size:
    return grid.y.width, grid.x.width


def _indices(shape: tuple[int, ...]) -> np.ndarray:
    return np.arange(np.prod(shape)).reshape(shape)


def _untiled(mosaic: np.ndarray, tiles: tuple[int, int]) -> np.ndarray:
    """The tiles of a mosaic, row by row along a new first axis."""
    return np.array(
        [tile for row in np.vsplit(mosaic, tiles[0]) for tile in np.hsplit(row, tiles[1])]
    )
