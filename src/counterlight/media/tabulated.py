"""The absorption of a real vapour, tabulated against the saturations of both beams."""

from collections.abc import Callable
from dataclasses import replace
from functools import lru_cache
from typing import ClassVar

import equinox as eqx
from jaxtyping import Complex, Float

from counterlight.atoms import NATURAL_RB85, RUBIDIUM_D2
from counterlight.media.lines import Line
from counterlight.media.lookup import Saturation, look_up, tabulate
from counterlight.media.slice_table import SliceTable
from counterlight.media.vapour import Vapour
from counterlight.optics.arrays import Array, Scalar, is_traced, namespace

_SOLVED, _KNOTS = 32, 192
_MEMORY_SOLVED, _MEMORY_KNOTS = 16, 64  # It is a correction, so it need not be as exact.


class VelocityResolved(Line):
    """Rubidium or caesium at any frequency, with its hyperfine lines and Doppler broadening.

    Make one with `of_vapour`. Its absorption is complex, so the cell disperses too. It is tabulated
    once, up to s = 10⁷ in both beams, and is right to about 0.2% of its own size.

    Example:
        >>> line = cl.VelocityResolved.of_vapour("85Rb F=3", 780.24e-9, transit_rate=3.76e6)
        >>> cell = cl.SlicedCell(8.6, 10e-3, line=line)
    """

    slice_error: ClassVar[float] = 0.28

    table: Complex[Array, "own opposed"]
    memory_table: Float[Array, "here upstream 2"] | None = eqx.field(default=None, kw_only=True)

    @classmethod
    def of_vapour(
        cls,
        line: str,
        wavelength: float,
        *,
        detuning: Scalar = 0.0,
        temperature: Scalar = 343.15,
        rb85: Scalar = NATURAL_RB85,
        transit_rate: Scalar | None = None,
    ) -> "VelocityResolved":
        """α₀ is the weak beam's at the line's Doppler peak. The keywords may be traced.

        Args:
            line: As `cell.line` names it, such as "85Rb F=3" or "Cs F=4 F'=3".
            wavelength: In metres. It chooses D1 or D2.
            detuning: In hertz, from the line's strongest transition, or from the one that it names.
            temperature: In kelvin.
            rb85: Rubidium's share of ⁸⁵Rb.
            transit_rate: How often the atoms in the beam are replaced, in 1/s. With one, they are
                multi-level, and are pumped into their other ground level. Without, they are
                two-level.
        """
        values = detuning, temperature, rb85, transit_rate
        if is_traced(values):
            return _of_vapour(line, wavelength, *values)
        return _cached(line, wavelength, *(v if v is None else float(v) for v in values))

    @classmethod
    def of_rubidium(
        cls, line: str, detuning: Scalar, temperature: Scalar, rb85: Scalar
    ) -> "VelocityResolved":
        """Two-level rubidium on D2, with the arguments of `of_vapour`."""
        options = {"detuning": detuning, "temperature": temperature, "rb85": rb85}
        return cls.of_vapour(line, RUBIDIUM_D2.wavelength, **options)

    @classmethod
    def of_law(
        cls, absorption: Callable[[Saturation, Saturation], Complex[Array, "..."]]
    ) -> "VelocityResolved":
        """Tabulate α / α₀, given as a smooth function of arrays of `own` and `opposed`."""
        return cls(tabulate(absorption, _SOLVED, _KNOTS))

    def absorption(self, own: Saturation, opposed: Saturation) -> Complex[Array, "..."]:
        return look_up(self.table[..., None], own, opposed)[..., 0]

    def memory(self) -> Float[Array, "here upstream 2"] | None:
        return self.memory_table

    def slice_table(self, depth: Scalar) -> SliceTable:
        return SliceTable.of(self.absorption, depth, len(self.table))


def _of_vapour(
    line: str,
    wavelength: float,
    detuning: Scalar,
    temperature: Scalar,
    rb85: Scalar,
    transit_rate: Scalar | None,
) -> VelocityResolved:
    vapour = Vapour.of(line, wavelength, temperature, rb85)
    frequency = vapour.d_line.lock(line) + detuning
    peak = vapour.absorption(vapour.d_line.peaks[line]).real
    found = VelocityResolved.of_law(
        lambda own, opposed: vapour.absorption(frequency, own, opposed, transit_rate) / peak
    )
    if transit_rate is None:
        return found

    def remembered(here: Saturation, upstream: Saturation) -> Float[Array, "here upstream 2"]:
        same = vapour.absorption(frequency, here, 0.0, transit_rate, (upstream, 0.0))
        opposed = vapour.absorption(frequency, 0.0, here, transit_rate, (0.0, upstream))
        both = namespace(same).stack([same, opposed], axis=-1)
        return (both / both[:, :1]).real  # The first knot is no light upstream.

    return replace(found, memory_table=tabulate(remembered, _MEMORY_SOLVED, _MEMORY_KNOTS))


_cached = lru_cache(16)(_of_vapour)
