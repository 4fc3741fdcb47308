"""Saturable gain, with the spontaneous emission that comes with it."""

from dataclasses import replace
from math import ceil, sqrt
from typing import Any, ClassVar

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np

from counterlight.media.cell import SlicedCell
from counterlight.media.lines import Homogeneous, Line
from counterlight.media.slices import Slices
from counterlight.optics.arrays import (
    Scalar,
    Values,
    is_silent,
    namespace,
    seeded_normal,
    squared_modulus,
)
from counterlight.optics.element import Crossing, Element, Reach, Sampling, Slab
from counterlight.optics.grid import Direction
from counterlight.optics.paraxial import FreeSpace
from counterlight.optics.rays import Rays
from counterlight.optics.train import Attenuator, Train

PLANCK_TIMES_C = 1.98644586e-25


class Amplifier(Slab):
    """A sliced gain medium: dI/dz = (g₀ / length) I / (1 + I/Iₛ).

    Spontaneous emission adds `emission` · hν · `bandwidth` · (G − 1) watts of Gaussian noise to
    each spatial mode, both ways, where G is the saturated power gain there. A bench draws that
    noise. A plain `Plan` leaves it out.

    Args:
        gain: g₀. A weak beam's power grows by exp(g₀).
        length: In metres.
        saturation_irradiance: Iₛ, in W/m².
        line: How the gain saturates. The equation above is that of `Homogeneous`.
        emission: The inversion factor. It is 1 at the quantum limit, and 0 turns the noise off.
        bandwidth: Of the detection, in hertz.
        planned_saturation: The I/Iₛ of any absorber that the light goes on to, for the grid.
    """

    nonlinear: ClassVar[bool] = True
    emits: ClassVar[bool] = True

    gain: Scalar
    length: Scalar
    saturation_irradiance: Scalar
    line: Line = eqx.field(default_factory=Homogeneous, kw_only=True)
    emission: Scalar = eqx.field(default=1.0, kw_only=True)
    bandwidth: Scalar = eqx.field(default=1e4, kw_only=True)
    planned_saturation: float | None = eqx.field(default=None, kw_only=True, static=True)

    def advance(self, rays: Rays, direction: Direction) -> Rays:
        return rays.travel(self.length)

    def removed(self) -> Element:
        """The medium as very faint light finds it."""
        gain = Attenuator(namespace(self.gain).exp(self.gain / 2))
        return Train([FreeSpace(self.length), gain], self.name)

    def shortened(self, share: float) -> "Amplifier":
        return replace(self, gain=share * self.gain, length=share * self.length)

    def inset(self, sampling: Sampling) -> tuple[Element, ...]:
        return self._medium().inset(sampling)

    def fringes(self, tolerance: float) -> float:
        if self.planned_saturation is None:
            return super().fringes(tolerance)
        return replace(self._medium(), optical_depth=np.inf).fringes(tolerance)

    def sampling(
        self, reach: dict[Direction, Reach], wavelength: float, tolerance: float, refinement: int
    ) -> Sampling:
        return self._medium().sampling(reach, wavelength, tolerance, refinement)

    def bind(self, sampling: Sampling, wavelength: float) -> Crossing:
        # Each sample of the grid is one spatial mode.
        mode = self.emission * PLANCK_TIMES_C / wavelength * self.bandwidth
        return _Emitting(
            self._medium().bind(sampling, wavelength), mode / sampling.grid.sample_area
        )

    def _medium(self) -> "_Inverted":
        return _Inverted(
            -self.gain,
            self.length,
            line=self.line,
            saturation_irradiance=self.saturation_irradiance,
            planned_saturation=self.planned_saturation or 0.0,
        )


class _Inverted(SlicedCell):
    """Gain is a negative optical depth. It saturates gently, so it needs fewer samples."""

    oversampling: ClassVar[float] = 1.0

    def _slices(self, spread: float, slice_error: float, tolerance: float, refinement: int) -> int:
        return refinement * max(2, ceil(0.03 * abs(self.optical_depth) / sqrt(tolerance)))


class _Emitting(Crossing):
    slices: Slices
    irradiance: Scalar  # Of the noise, for G − 1 = 1.
    seed: Scalar = 0.0

    @property
    def planes(self) -> int:
        return self.slices.count

    def saturation(self, state: Any) -> Scalar:
        return self.slices.saturation(state)

    def seeded(self, seed: Scalar) -> Crossing:
        return replace(self, seed=seed)

    def cross(self, values: Values, opposed: Any = None, reverse: bool = False) -> tuple[Any, Any]:
        values, state = self.slices.cross(values, opposed, reverse)
        return self._emitted(values, state, reverse), state

    def probe(self, values: Values, state: Any) -> Values:
        return self._emitted(self.slices.probe(values, state), state, True)

    def _emitted(self, values: Values, state: Any, reverse: bool) -> Values:
        """Add every slice's emission, as amplified by the slices after it, at the last face."""
        if is_silent(self.seed):
            return values
        gain = jnp.exp(-self.slices.depth * self.slices.count)
        if state is not None:
            each = squared_modulus(self.slices.weak_transmission(state))
            gain = self.slices.upright(each.prod(axis=0))
        normal = seeded_normal(self.seed, (2, *values.shape), reverse)
        size = jnp.sqrt(self.irradiance * jnp.maximum(gain - 1, 0) / 2)
        return values + jax.lax.stop_gradient(size) * (normal[0] + 1j * normal[1])
