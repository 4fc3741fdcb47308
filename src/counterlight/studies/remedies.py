"""The paper's two remedies for crosstalk: modes in both transverse dimensions, and microcells.

The bench lays its modes along one axis, so these are propagated through the part that matters:
flat modes of the bench's size and power, a relay, the cell, a relay, and a camera's bins.
"""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from jaxtyping import Complex, Float

from counterlight.designs.dense import cell_table
from counterlight.designs.dense_modes import bin_size
from counterlight.designs.media import vapour_cell
from counterlight.engine.plan import Plan
from counterlight.optics.arrays import Array, squared_modulus
from counterlight.optics.assemblies import relay
from counterlight.optics.element import Crossing
from counterlight.optics.grid import Axis, Grid
from counterlight.optics.paraxial import FreeSpace
from counterlight.optics.stops import RectangularStop
from counterlight.optics.train import Plane, Train
from counterlight.settings.model import Settings
from counterlight.studies.causes import with_length

PATCH = 5
"""The most modes along an axis that are propagated round the one that changes."""

SHORT = 0.1
"""A short microcell's share of the length of the bench's cell."""

WALL = 0.1
"""The share of the pitch that a microcell's wall takes."""


class Arrangement(NamedTuple):
    square: bool = False
    walls: bool = False
    length: float = 1.0  # Of the bench's cell, at the same optical depth.


ARRANGEMENTS = {
    "line": Arrangement(),
    "line of microcells": Arrangement(walls=True),
    "line of short microcells": Arrangement(walls=True, length=SHORT),
    "square": Arrangement(square=True),
    "square of microcells": Arrangement(square=True, walls=True),
    "square of short microcells": Arrangement(square=True, walls=True, length=SHORT),
}


class Microcells(Crossing):
    """Each opening has its own vapour. Light that is outside it at either end is lost."""

    cell: Crossing
    openings: Float[Array, "opening y x"]

    def cross(
        self, values: Complex[Array, "... y x"], opposed: Any = None, reverse: bool = False
    ) -> tuple[Any, Any]:
        leaving, state = self.cell.cross(self._apart(values), opposed, reverse)
        return self._together(leaving), state

    def probe(self, values: Complex[Array, "... y x"], state: Any) -> Complex[Array, "... y x"]:
        return self._together(self.cell.probe(self._apart(values), state))

    def _apart(self, values: Complex[Array, "... y x"]) -> Complex[Array, "... opening y x"]:
        return values[..., None, :, :] * self.openings

    def _together(self, values: Complex[Array, "... opening y x"]) -> Complex[Array, "... y x"]:
        return (values * self.openings).sum(axis=-3)


def leakage(settings: Settings, arrangement: Arrangement, refinement: int = 2) -> np.ndarray:
    """The pump's and a weak probe's crosstalk from the middle mode, as a root sum square.

    As on the bench, that mode goes from ½ to 1 with the others at ½, and the probe meets a pump
    of 1 on every mode. A square has the line's pitch and number of modes along both axes.
    The grids are refined because the planner does not know of the walls.
    """
    modes, bins = _grids(settings, arrangement.square)
    train = _train(with_length(settings, settings.cell.length * arrangement.length), modes)
    plan = Plan(
        train,
        modes,
        settings.laser.wavelength,
        output=modes,
        tolerance=settings.sampling.tolerance,
        refinement=refinement,
        effort=0,
    )
    bound, inside = plan.bind(train), plan.samplings[0].grid
    if arrangement.walls:
        bound = replace(bound, slabs=(Microcells(bound.slabs[0], _openings(modes, inside)),))
    middle = tuple(size // 2 for size in modes.shape)
    alone = np.zeros(modes.shape, np.complex64)
    alone[middle] = 1
    watts = squared_modulus(bound.links[0].forward(alone)).sum() * inside.sample_area
    amplitude = float(np.sqrt(settings.laser.drive / watts))
    levels = amplitude * (1 + np.stack([0 * alone, alone])) / 2
    pump = bound.forward(np.full_like(levels, amplitude))

    def leak(plane: str, passage: Any) -> float:
        before, after = plan.tap(plane, bins, backward=plane == "start").bind(train)(passage)
        # Each bin's reference is in phase with its own mode, so only that quadrature is read.
        shares = ((after - before) / (after - before)[middle]).real
        return float(np.linalg.norm(shares - alone.real))

    return np.array(
        [leak("end", bound.forward(levels)), leak("start", bound.backward(levels, pump))]
    )


def _grids(settings: Settings, square: bool) -> tuple[Grid, Grid]:
    """The modes, and the bins that read them."""
    rows, side = settings.hologram, bin_size(settings, settings, "a1")
    pixel = rows.pitch * settings.optics.fan_magnification
    pitch, height = rows.row_spacing * pixel, rows.row_height * pixel
    count = min(settings.network.layers[1], PATCH)

    def row(size: float) -> Axis:
        return Axis(count, pitch, fill=min(size / pitch, 1.0))

    def across(size: float) -> Axis:
        return row(min(size, height)) if square else Axis(1, size, fill=1.0)

    return Grid(row(height), across(settings.slit.width)), Grid(row(side[0]), across(side[1]))


def _train(settings: Settings, modes: Grid) -> Train:
    optics = settings.optics
    cell = vapour_cell(cell_table(settings, settings), settings.laser.wavelength, modes)
    focal_length = optics.relay_focal_length
    shrunk = focal_length / (optics.imaging_focal_length * optics.fan_magnification)
    stop = RectangularStop(
        min(optics.relay_aperture, settings.iris1.width * shrunk), optics.relay_aperture
    )
    lenses, back = (
        relay(focal_length, focal_length, stop),
        FreeSpace(-getattr(cell, "length", 0) / 2),
    )
    return Train([Plane(name="start"), lenses, back, cell, back, lenses, Plane(name="end")])


def _openings(modes: Grid, inside: Grid) -> np.ndarray:
    """The share of each of the cell's samples in each microcell. A line has no walls along x."""

    def along(centres: Axis, samples: Axis) -> np.ndarray:
        if centres.size == 1:
            return np.ones((1, samples.size))
        apart = np.abs(samples.coordinates - centres.coordinates[:, None])
        return np.clip(((1 - WALL) * centres.pitch / 2 - apart) / samples.pitch + 0.5, 0, 1)

    shares = np.einsum("iy,jx->ijyx", along(modes.y, inside.y), along(modes.x, inside.x))
    return shares.reshape(-1, *inside.shape).astype(np.float32)
