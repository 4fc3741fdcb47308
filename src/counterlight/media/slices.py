"""The split-step passage of a beam through a saturable medium."""

from collections.abc import Callable
from typing import Any, NamedTuple

import equinox as eqx
import numpy as np

from counterlight.media import planar
from counterlight.media.lines import Line
from counterlight.optics.arrays import Scalar, Values, namespace, scan, squared_modulus, unless
from counterlight.optics.element import Crossing


class Imprint(NamedTuple):
    """What a beam leaves in one slice. A trip's start with the slice; see `Slices.upright`."""

    saturation: Values
    transmission: Values  # The amplitude transmission for a weak beam going the other way.
    absorbed: Values  # In W/m².


class Slices(Crossing):
    """Slices of optical depth `depth` each. With no `diffraction`, one slice is Eq. 5.

    Arithmetic is quickest with the long axis last. That is y, unless the slices are `turned`.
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

    @property
    def planes(self) -> int:
        return self.count

    def saturation(self, state: Any) -> Scalar:
        return state.saturation.max()

    def upright(self, imprinted: Values) -> Values:
        """One of an imprint's arrays, indexed [..., y, x]."""
        return imprinted if self.turned else imprinted.swapaxes(-1, -2)

    def cross(self, values: Values, opposed: Any = None, reverse: bool = False) -> tuple[Any, Any]:
        resonant = 1 - self.unabsorbed if reverse and self.unabsorbed is not None else 1

        def absorb(field: Values, other: Imprint | None) -> tuple[Values, Imprint]:
            against = 0.0 if other is None else other.saturation
            irradiance = resonant * planar.irradiance(field)
            local = irradiance * self.per_irradiance
            own = self._wandered(local)
            if self.diffraction is not None and self.wide_wandering:
                # Atoms from afar bring the saturation of light that has faded at its own rate.
                own = self._wandered(local * self.line.share_left(own, against, self.depth))
            elif self.diffraction is not None:
                own = self.line.mean_saturation(own, against, self.depth)
            transmission = self._transmission(own, against)
            lost = irradiance * (1 - squared_modulus(transmission))
            imprint = Imprint(own, self._transmission(against, own), lost)
            return planar.multiply(field, transmission), imprint

        return self._march(absorb, values, opposed, reverse)

    def probe(self, values: Values, state: Any) -> Values:
        def attenuate(field: Values, left: Imprint | None) -> tuple[Values, None]:
            factor = self._transmission(0.0, 0.0) if left is None else left.transmission
            return planar.multiply(field, factor), None

        return self._march(attenuate, values, state, reverse=True)[0]

    def _wandered(self, saturation: Values) -> Values:
        if self.wandering is None:
            return saturation
        return namespace(self, saturation).maximum(self.wandering(saturation), 0)

    def _transmission(self, own: Values, opposed: Values) -> Values:
        exponent = -self.depth / 2 * self.line.absorption(own, opposed)
        return namespace(exponent).exp(exponent)

    def _march(
        self,
        step: Callable[[Values, Any], tuple[Values, Any]],
        values: Values,
        left: Any,
        reverse: bool,
    ) -> tuple[Values, Any]:
        entering = field = planar.pack(self.upright(values))
        xp = namespace(self, values, left)

        def advance(field: Values, item: tuple[Values, Any]) -> tuple[Values, Any]:
            if self.diffraction is not None:
                field = unless(item[0], self.diffraction.__call__, field)
            return step(field, item[1])

        first = np.arange(self.count) == (self.count - 1 if reverse else 0)
        field, imprints = scan(advance, field, (first, left), reverse, xp)
        if reverse and self.unabsorbed is not None:
            # Only the cross term with its own share of the reference is read, so shares add.
            free = entering if self.bypass is None else self.bypass(entering)
            field = field + self.unabsorbed * (free - field)
        return self.upright(planar.unpack(field)), imprints
