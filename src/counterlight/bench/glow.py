"""The fluorescence of a cell, as a camera that looks into it collects it."""

from typing import Any, NamedTuple

import equinox as eqx
import numpy as np
from jaxtyping import Float

from counterlight.engine.bound import BoundTrain, Passage
from counterlight.engine.plan import Plan
from counterlight.optics.arrays import Array, Scalar, contract
from counterlight.optics.grid import Direction, Grid


class Glow(eqx.Module):
    """Takes the irradiance that one cell absorbs to the watts in each of a camera's bins."""

    along: Float[Array, "bin _"]
    across: Float[Array, " _"]
    slab: int = eqx.field(static=True)
    direction: Direction = eqx.field(static=True)

    def __call__(self, train: BoundTrain, pump: Passage) -> Float[Array, "... bin"]:
        cell: Any = train.slabs[self.slab]
        absorbed = cell.upright(pump.states[self.slab].absorbed.sum(axis=0))
        axes = "...yx" if self.direction == "y" else "...xy"
        return contract(axes + ",ny,x->...n", absorbed, self.along, self.across)


class Fluorescence(NamedTuple):
    """Isotropic light from a cell, which is imaged upright on to a row of bins.

    Attributes:
        cell: Its name.
        share: Of the absorbed power, that reaches the camera's plane.
        direction: The axis along which the bins lie.
        opening: The width of any slit on the way, in metres.
    """

    cell: str
    share: Scalar
    direction: Direction
    opening: float = np.inf

    def bind(self, plan: Plan, bins: Grid) -> Glow:
        slab = plan.place(self.cell)
        cell, other = plan.samplings[slab].grid, "x" if self.direction == "y" else "y"
        neurons, side = bins[self.direction], bins[other]
        along = neurons.overlaps(cell[self.direction])[::-1]
        across = side.overlaps(cell[other], min(side.width, self.opening))[0]
        return Glow(self.share * along, across, slab, self.direction)
