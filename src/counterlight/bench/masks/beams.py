"""Both beams at any plane of a mask network, for one set of weights and one frame."""

from collections.abc import Sequence

import numpy as np

from counterlight.bench.masks.setup import MaskSetup
from counterlight.engine.operators import show
from counterlight.optics.arrays import Values, squared_modulus
from counterlight.optics.field import Field
from counterlight.optics.grid import Axis, Grid


class MaskBeams:
    """The pump and the probe, without noise. At a mask's name, each is the beam that arrives."""

    def __init__(
        self, setup: MaskSetup, weights: Sequence[Values], inputs: Values, errors: Values
    ) -> None:
        self.setup, bench = setup, setup.bench()
        quiet = bench.silence(1)
        self.bench = bench = bench.showing(weights, quiet)
        forward = bench.forward(np.asarray(inputs)[None], quiet)
        sent, _ = bench.launched(np.asarray(errors)[None], forward)
        self.pump, self.probe = bench.both_beams(sent, forward, quiet)

    def field(self, plane: str, grid: Grid, backward: bool = False) -> Field:
        return Field(self._at(plane, grid, backward, False)[0], grid, self.setup.plan.wavelength)

    def power(self, plane: str, backward: bool = False) -> float:
        """The watts inside the window of one of the design's main planes."""
        meter = Grid(*(Axis(1, size, fill=1.0) for size in self.setup.design.windows[plane]))
        values, areas = self._at(plane, meter, backward, True)
        return float((squared_modulus(values) * areas).sum())

    def _at(self, plane: str, grid: Grid, backward: bool, intensity: bool) -> tuple[Values, Values]:
        shown = self.bench.coefficients
        plane = f"{plane}_entrance" if plane in shown and not backward else plane
        tap = self.setup.plan.tap(plane, grid, backward, intensity)
        branch = show(tap.bind(self.setup.design.train, np.complex128), shown)
        return branch(self.probe if backward else self.pump)[0], tap.link.areas
