"""The field in a plane that holds the optical axis."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from counterlight.engine.plan import Plan
from counterlight.errors import SamplingError
from counterlight.optics.angular_spectrum import AngularSpectrum
from counterlight.optics.element import Element, Slab, trace
from counterlight.optics.field import Field
from counterlight.optics.grid import Axis, Direction, Grid, require_direction
from counterlight.optics.paraxial import FreeSpace
from counterlight.optics.train import Train

_MOST_PLANES = 4096


class SideView(NamedTuple):
    """`values[plane, point]` is the field at `z[plane]`, along `axis` in `direction`.

    `marks` holds the z and the label of each thin element. Lengths are in metres.
    """

    values: np.ndarray
    z: np.ndarray
    axis: Axis
    direction: Direction
    marks: tuple[tuple[float, str], ...]


def side_view(
    train: Train,
    field: Field,
    axis: Axis | None = None,
    *,
    direction: Direction = "x",
    at: float = 0.0,
    planes: int = 100,
    tolerance: float = 1e-2,
) -> SideView:
    """Send one field through a train, and cut through it along z.

    Args:
        axis: The points across the beam. By default, the field's own.
        direction: The direction in which those points lie.
        at: Where the cut lies in the other direction, in metres.
        planes: How many planes, evenly spaced from the train's start to its end.
        tolerance: As for a `Plan`. Each plane is planned by itself.
    """
    require_direction(direction)
    elements = _flattened(train)
    lengths = np.array([_length(element) for element in elements])
    if field.values.ndim != 2 or not 1 <= planes <= _MOST_PLANES or not lengths.sum() > 0:
        raise SamplingError(
            f"A side view needs one field, from 1 to {_MOST_PLANES} planes, and a train with some "
            f"length, not a shape of {field.values.shape}, {planes} and {lengths.sum():g} m."
        )
    axis = axis or replace(field.grid[direction], fill=None)
    across = Axis(1, axis.pitch, at, axis.fill)
    cut = Grid(across, axis) if direction == "x" else Grid(axis, across)
    field = Field(np.asarray(field.values), field.grid, field.wavelength)
    ends = np.cumsum(lengths)
    z = (np.arange(planes) + 0.5) * ends[-1] / planes

    def plane(z: float) -> np.ndarray:
        # The last crossing counts, if a gap of negative length turns the train back.
        last = np.flatnonzero((ends - lengths <= z) & (z < ends))[-1]
        partial = Train(
            [
                *elements[:last],
                _shortened(elements[last], float(1 - (ends[last] - z) / lengths[last])),
            ]
        )
        plan = Plan(
            partial, field.grid, field.wavelength, output=cut, tolerance=tolerance, field=field
        )
        return np.ravel(plan.forward(partial, field).values)

    thin = zip(ends, elements, lengths, strict=True)
    marks = tuple(
        (float(end), each.label) for end, each, length in thin if not length and not _idle(each)
    )
    return SideView(np.array([plane(each) for each in z]), z, axis, direction, marks)


def _flattened(element: Element) -> list[Element]:
    if isinstance(element, Train):
        return [part for each in element.elements for part in _flattened(each)]
    return [element]


def _idle(element: Element) -> bool:
    parts = element.parts()
    return isinstance(element, FreeSpace) or (not element.name and all(p.passive for p in parts))


def _length(element: Element) -> float:
    return float(trace(element.parts(), "x").b)


def _shortened(element: Element, share: float) -> Element:
    if isinstance(element, FreeSpace | AngularSpectrum):
        return replace(element, distance=share * element.distance)
    if isinstance(element, Slab):
        return element.shortened(share)
    raise SamplingError(f"A side view cannot look inside {element.label}. Give its parts instead.")
