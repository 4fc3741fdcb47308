"""The split-step passage of a beam through a saturable medium."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple

import equinox as eqx
import jax
import numpy as np

from counterlight.media import planar
from counterlight.media.flight import Flight
from counterlight.media.lines import Line
from counterlight.media.slice_table import SliceTable
from counterlight.optics.arrays import Scalar, Values, namespace, scan, squared_modulus, unless
from counterlight.optics.element import Crossing

_PADDED = 8
"""`padded` cells have a multiple of so many slices."""


class Imprint(NamedTuple):
    """What a beam leaves in one slice. A trip's start with the slice; see `Slices.upright`."""

    saturation: Values
    absorbed: Values  # In W/m².
    thinning: Values | None  # What `Flight` gives each mode, for a beam going the other way.


class Slices(Crossing):
    """Slices of optical depth `depth` each. With no `diffraction`, one slice is Eq. 5.

    Arithmetic is quickest with the long axis last. That is y, unless the slices are `turned`.

    Attributes:
        table: The line's `slice_table`, if it has one.
        flight: Carries pumped atoms from mode to mode.
        density_slope: d ln(depth) / dT, in 1/K.
        thickening: The logarithm of the depth at this moment, over `depth`.
        filled: How many of the `count` slices are there, if `padded` has added empty ones.
    """

    line: Line
    depth: Scalar
    per_irradiance: Scalar
    diffraction: planar.Filter | None
    wandering: planar.Filter | None
    unabsorbed: Scalar | None
    bypass: planar.Filter | None
    count: int = eqx.field(static=True)
    turned: bool = eqx.field(static=True)
    wide_wandering: bool = eqx.field(static=True)
    table: SliceTable | None = None
    flight: Flight | None = None
    density_slope: Scalar = 0.0
    thickening: Scalar | None = None
    filled: Scalar | None = None

    @property
    def planes(self) -> int:
        return self.count

    def saturation(self, state: Any) -> Scalar:
        return state.saturation.max()

    def upright(self, imprinted: Values) -> Values:
        """One of an imprint's arrays, indexed [..., y, x]."""
        return self._swapped(self._folded(imprinted))

    def warmed(self, kelvin: Scalar) -> "Slices":
        return replace(self, thickening=self.density_slope * kelvin)

    def padded(self) -> "Slices":
        if self.diffraction is None or self.filled is not None:
            return self
        return replace(self, count=-(-self.count // _PADDED) * _PADDED, filled=np.int32(self.count))

    def cross(self, values: Values, opposed: Any = None, reverse: bool = False) -> tuple[Any, Any]:
        resonant = 1 - self.unabsorbed if reverse and self.unabsorbed is not None else 1

        def absorb(field: Values, other: Imprint | None) -> tuple[Values, Imprint]:
            against = other and other.saturation
            irradiance = resonant * planar.irradiance(field)
            local = irradiance * self.per_irradiance
            thinning, for_opposed = self._flown(local)
            change = self._depth_change(thinning, other and other.thinning)
            own, transmission = self._fading(local, against, change)
            lost = irradiance * (1 - squared_modulus(transmission))
            return planar.multiply(field, transmission), Imprint(own, lost, for_opposed)

        return self._march(absorb, values, opposed, reverse)

    def probe(self, values: Values, state: Any) -> Values:
        def attenuate(field: Values, left: Imprint | None) -> tuple[Values, None]:
            return planar.multiply(field, self.weak_transmission(left)), None

        return self._march(attenuate, values, state, reverse=True)[0]

    def weak_transmission(self, left: Imprint | None) -> Values:
        """A slice's amplitude transmission, for a weak beam that meets the one that `left` this."""
        depth = self._depth(self._depth_change(left and left.thinning))
        return self._transmission(0.0, 0.0 if left is None else left.saturation, depth)

    def _fading(
        self, local: Values, against: Values | None, change: Values | None
    ) -> tuple[Values, Values]:
        """A beam's mean saturation in a slice that it enters with `local`, and its transmission."""
        own, depth = self._wandered(local), self._depth(change)
        if self.table is not None:
            return self.table.fading(own, against, change)
        against = 0.0 if against is None else against
        if self.diffraction is not None and self.wide_wandering:
            # Atoms from afar bring the saturation of light that has faded at its own rate.
            own = self._wandered(local * self.line.share_left(own, against, depth))
        elif self.diffraction is not None:
            own = self.line.mean_saturation(own, against, depth)
        return own, self._transmission(own, against, depth)

    def _transmission(self, own: Values, opposed: Values, depth: Values) -> Values:
        exponent = -depth / 2 * self.line.absorption(own, opposed)
        return namespace(exponent).exp(exponent)

    def _flown(self, local: Values) -> list[Any]:
        """Each mode's `Flight.thinning`, by its light half-way through the slice."""
        if self.flight is None:
            return [None, None]
        modes = self.flight.in_modes(local)
        if self.table is not None:
            modes = self.table.fading(modes, None, None)[0]
        elif self.diffraction is not None:
            modes = self.line.mean_saturation(modes, 0.0, self.depth)
        return self.flight.thinning(modes)

    def _depth_change(self, *thinnings: Values | None) -> Values | None:
        """The logarithm of the depth that a beam meets over `depth`, unless they are the same."""
        if self.flight is None or not (given := [each for each in thinnings if each is not None]):
            return self.thickening
        return self.flight.on_grid(sum(given, 0.0 if self.thickening is None else self.thickening))

    def _depth(self, change: Values | None) -> Values:
        return self.depth if change is None else self.depth * namespace(change).exp(change)

    def _wandered(self, saturation: Values) -> Values:
        if self.wandering is None:
            return saturation
        return namespace(self, saturation).maximum(self.wandering(saturation), 0)

    def _swapped(self, values: Values) -> Values:
        return values if self.turned else values.swapaxes(-1, -2)

    def _folded(self, values: Values) -> Values:
        folds = self.diffraction is not None and self.diffraction.takes_folded
        return planar.folded(values) if folds else values

    def _march(
        self,
        step: Callable[[Values, Any], tuple[Values, Any]],
        values: Values,
        left: Any,
        reverse: bool,
    ) -> tuple[Values, Any]:
        entering = field = self._folded(planar.pack(self._swapped(values)))
        xp = namespace(self, values, left)

        def advance(field: Values, item: tuple[Values, Any]) -> tuple[Values, Any]:
            if self.diffraction is not None:
                field = unless(item[0], self.diffraction.__call__, field)
            return step(field, item[1])

        def advance_if_filled(field: Values, item: tuple[Values, Values, Any]) -> Any:
            imprint = jax.eval_shape(advance, field, item[1:])[1]
            empty = jax.tree.map(lambda each: xp.zeros(each.shape, each.dtype), imprint)
            return jax.lax.cond(item[0], lambda: advance(field, item[1:]), lambda: (field, empty))

        places, filled = np.arange(self.count), self.count if self.filled is None else self.filled
        first = places == (filled - 1 if reverse else 0)
        if self.filled is None:
            field, imprints = scan(advance, field, (first, left), reverse, xp)
        else:
            field, imprints = scan(
                advance_if_filled, field, (places < filled, first, left), reverse, xp
            )
        if reverse and self.unabsorbed is not None:
            # Only the cross term with its own share of the reference is read, so shares add.
            free = entering if self.bypass is None else self.bypass(entering)
            field = field + self.unabsorbed * (free - field)
        return self._swapped(planar.unpack(self._folded(field))), imprints
