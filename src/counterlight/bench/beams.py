"""Both beams at any plane of the bench, for one pair of matrices and one frame."""

from collections.abc import Sequence

import numpy as np

from counterlight.bench.setup import Setup
from counterlight.engine.operators import show
from counterlight.optics.arrays import Values, squared_modulus
from counterlight.optics.field import Field
from counterlight.optics.grid import Axis, Grid


class Beams:
    """The pump and a weak probe, without noise. With `cell=False` the cell is taken out."""

    def __init__(
        self,
        setup: Setup,
        weights: Sequence[Values],
        inputs: Values,
        errors: Values,
        cell: bool = True,
    ) -> None:
        self.plan = setup.plan if cell else setup.plan_without_cell
        bench = setup.bench(cell=cell)
        bench = bench.showing(weights, bench.silence(1))
        self.optics = optics = bench.optics
        self.pump = optics.train.forward(optics.pump(np.asarray(inputs), bench.pump_amplitude))
        self.probe = optics.train.backward(
            optics.probe(np.asarray(errors), bench.probe_amplitude), self.pump
        )

    def field(self, plane: str, grid: Grid, backward: bool = False) -> Field:
        """The pump, or the probe, at one of `plan.train.planes`."""
        return Field(self._at(plane, grid, backward, False)[0], grid, self.plan.main.wavelength)

    def power(self, plane: str, height: float, width: float, backward: bool = False) -> float:
        """The watts that a centred meter of this size would read."""
        meter = Grid(Axis(1, height, fill=1.0), Axis(1, width, fill=1.0))
        values, areas = self._at(plane, meter, backward, True)
        return float((squared_modulus(values) * areas).sum())

    def _at(self, plane: str, grid: Grid, backward: bool, intensity: bool) -> tuple[Values, Values]:
        tap = self.plan.main.tap(plane, grid, backward, intensity)
        branch = show(tap.bind(self.plan.train, np.complex128), self.optics.coefficients)
        return branch(self.probe if backward else self.pump), tap.link.areas
