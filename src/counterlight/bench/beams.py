"""Both beams at any plane of a bench, for one set of weights and one frame."""

from collections.abc import Sequence

import numpy as np
from jaxtyping import Complex, Float

from counterlight.bench.assembly import Assembly
from counterlight.bench.network import Window
from counterlight.engine.operators import show
from counterlight.optics.arrays import Array, squared_modulus
from counterlight.optics.field import Field
from counterlight.optics.grid import DIRECTIONS, Axis, Grid


class Beams:
    """The pump and the probe, without noise, just behind any of `setup.plan.train.planes`.

    Args:
        setup: From `set_up`.
        weights: One array for each modulator, from −1 to 1.
        inputs: One frame's, from 0 to 1, with the bias.
        errors: The outputs' errors that the probe carries, from −1 to 1.
        cell: With `False`, the media are taken out.

    Attributes:
        bench: Showing those weights.
        pump, probe: Each beam's trip through the train.
    """

    def __init__(
        self,
        setup: Assembly,
        weights: Sequence[Float[Array, "..."]],
        inputs: Float[Array, " input"],
        errors: Float[Array, " output"],
        cell: bool = True,
    ) -> None:
        self.plan, bench = setup.plan if cell else setup.plan_without_cell, setup.bench(cell=cell)
        self._windows, quiet = {**setup.design.views, **setup.design.meters}, bench.silence(1)
        self.bench = bench = bench.showing(weights, quiet)
        forward = bench.forward(np.asarray(inputs)[None], quiet)
        sent = bench.launched(np.asarray(errors)[None], forward, quiet, scaled=False)[0]
        self.pump, self.probe = bench.both_beams(sent, forward, quiet)

    def field(self, plane: str, grid: Grid, backward: bool = False) -> Field:
        """The pump on `grid` at a named plane, or with `backward` the probe."""
        return Field(self._at(plane, grid, backward, False)[0], grid, self.plan.main.wavelength)

    def power(
        self,
        plane: str,
        height: float | None = None,
        width: float | None = None,
        backward: bool = False,
    ) -> float:
        """The watts that a centred meter of this size in metres would read at a named plane.

        By default, the meter has the network's own window for that plane, or covers the light.
        """
        usual = self._windows.get(plane, (None, None))
        meter = self.window(plane, (height or usual[0], width or usual[1]))
        values, areas = self._at(plane, meter, backward, True)
        return float((squared_modulus(values) * areas).sum())

    def window(self, plane: str, size: Window) -> Grid:
        """One pixel of that size, which along an axis that has none covers the pump."""
        light = self.plan.main.extent(plane) if None in size else Grid.square(1, 1.0)
        sides = zip(DIRECTIONS, size, strict=True)
        return Grid(*(Axis(1, side, fill=1.0) if side else light[d] for d, side in sides))

    def _at(
        self, plane: str, grid: Grid, backward: bool, intensity: bool
    ) -> tuple[Complex[Array, "y x"], Float[Array, "..."]]:
        tap = self.plan.main.tap(plane, grid, backward, intensity)
        branch = show(tap.bind(self.plan.train, np.complex128), self.bench.optics.coefficients)
        return branch(self.probe if backward else self.pump)[0], tap.link.areas


class MaskBeams(Beams):
    """As `Beams`, but at a mask's name each beam is the one that arrives there.

    Their product is the mask's gradient.
    """

    def _at(
        self, plane: str, grid: Grid, backward: bool, intensity: bool
    ) -> tuple[Complex[Array, "y x"], Float[Array, "..."]]:
        is_mask = plane in self.bench.optics.coefficients
        if is_mask and not backward and f"{plane}_entrance" in self.plan.train.planes:
            plane = f"{plane}_entrance"
        return super()._at(plane, grid, backward, intensity)
