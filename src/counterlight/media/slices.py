"""The split-step passage of a beam through a saturable medium."""

from collections.abc import Callable
from typing import Any, NamedTuple

import equinox as eqx

from counterlight.engine.operators import AxisMatrix
from counterlight.media.lines import Line
from counterlight.optics.arrays import Scalar, Values, namespace, squared_modulus
from counterlight.optics.element import Crossing


class Imprint(NamedTuple):
    """What a beam leaves in one slice."""

    saturation: Values
    transmission: Values  # The amplitude transmission for a weak beam going the other way.
    absorbed: Values  # In W/m².


class Slices(Crossing):
    """Slices of optical depth `depth` each. With no `diffraction`, one slice is Eq. 5."""

    line: Line
    depth: Scalar
    per_irradiance: Scalar
    diffraction: tuple[Values, Values] | None
    wandering: tuple[Values, Values] | None
    unabsorbed: Scalar | None
    bypass: tuple[Values, Values] | None
    count: int = eqx.field(static=True)

    def cross(self, values: Values, opposed: Any = None, reverse: bool = False) -> tuple[Any, Any]:
        resonant = 1 - self.unabsorbed if reverse and self.unabsorbed is not None else 1

        def absorb(values: Values, other: Imprint | None) -> tuple[Values, Imprint]:
            xp = namespace(self, values)
            against = 0.0 if other is None else other.saturation
            irradiance = resonant * squared_modulus(values)
            own = irradiance * self.per_irradiance
            if self.diffraction is not None:  # The midpoint rule: what is left half-way through.
                half = self.depth / 2 * self.line.absorption(own, against).real
                own = own / (1 + half * (1 + half / 2))
            if self.wandering is not None:
                own = xp.maximum(_filtered(self.wandering, own), 0)
            transmission = xp.exp(-self.depth / 2 * self.line.absorption(own, against))
            for_probe = xp.exp(-self.depth / 2 * self.line.absorption(against, own))
            lost = irradiance * (1 - squared_modulus(transmission))
            return values * transmission, Imprint(own, for_probe, lost)

        return self._march(absorb, values, opposed, reverse)

    def probe(self, values: Values, state: Any) -> Values:
        xp = namespace(self)
        unpumped = xp.exp(-self.depth / 2 * self.line.absorption(0.0, 0.0))

        def attenuate(values: Values, left: Imprint | None) -> tuple[Values, None]:
            return values * (unpumped if left is None else left.transmission), None

        return self._march(attenuate, values, state, True)[0]

    def _march(
        self,
        step: Callable[[Values, Any], tuple[Values, Any]],
        values: Values,
        left: Any,
        reverse: bool,
    ) -> tuple[Values, tuple]:
        entering, imprints = values, {}
        for place in range(self.count)[:: -1 if reverse else 1]:
            if imprints:
                values = _filtered(self.diffraction, values)
            values, imprints[place] = step(values, left and left[place])
        if reverse and self.unabsorbed is not None:
            # Only the cross term with its own share of the reference is read, so shares add.
            values = values + self.unabsorbed * (_filtered(self.bypass, entering) - values)
        return values, tuple(imprints[place] for place in range(self.count))


def _filtered(matrices: tuple[Values, Values] | None, values: Values) -> Values:
    if matrices is None:
        return values
    return AxisMatrix(matrices[0], "y").apply(
        AxisMatrix(matrices[1], "x").apply(values, False), False
    )
