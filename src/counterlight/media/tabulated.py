"""The absorption of a real vapour, tabulated against the saturations of both beams."""

from collections.abc import Callable
from functools import cache, lru_cache

import numpy as np
from jaxtyping import Complex, Float

from counterlight.atoms import NATURAL_RB85, RUBIDIUM_D2
from counterlight.media.lines import Line
from counterlight.media.vapour import Vapour
from counterlight.optics.arrays import Array, Scalar, is_traced, matmul, namespace

type Saturation = Float[Array, "..."]

# Knots are even in ln(1 + s/_FAINT), since a wide beam pumps its atoms at far below s = 1.
_FAINT, _BRIGHTEST = 1e-3, 1e7
_SPAN = float(np.log1p(_BRIGHTEST / _FAINT))
_KNOTS, _SOLVED = 192, 32


class VelocityResolved(Line):
    """Rubidium or caesium at any frequency, with its hyperfine lines and Doppler broadening.

    Make one with `of_vapour`. Its absorption is complex, so the cell disperses too. It is tabulated
    once, up to s = 10⁷ in both beams, and is right to about 0.2% of its own size.

    Example:
        >>> line = cl.VelocityResolved.of_vapour("85Rb F=3", 780.24e-9, transit_rate=3.76e6)
        >>> cell = cl.SlicedCell(8.6, 10e-3, line=line)
    """

    table: Complex[Array, "own opposed"]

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
        return _remembered(line, wavelength, *(v if v is None else float(v) for v in values))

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
        solved = _FAINT * np.expm1(np.linspace(0, _SPAN, _SOLVED))
        coarse, spline = absorption(solved[:, None], solved[None, :]), _spline()
        return cls(matmul(matmul(spline, coarse), spline.T))

    def absorption(self, own: Saturation, opposed: Saturation) -> Complex[Array, "..."]:
        xp = namespace(self, own, opposed)

        def locate(saturation: Saturation) -> tuple[Array, Array]:
            place = xp.log1p(xp.asarray(saturation) / _FAINT) * ((_KNOTS - 1) / _SPAN)
            place = xp.minimum(place, _KNOTS - 1.001)
            return xp.floor(place).astype(int), place - xp.floor(place)

        (row, down), (column, across) = locate(own), locate(opposed)
        table = xp.asarray(self.table)
        first, second = (
            table[r, column] * (1 - across) + table[r, column + 1] * across for r in (row, row + 1)
        )
        return first * (1 - down) + second * down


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
    return VelocityResolved.of_law(
        lambda own, opposed: vapour.absorption(frequency, own, opposed, transit_rate) / peak
    )


_remembered = lru_cache(16)(_of_vapour)


@cache
def _spline() -> Float[np.ndarray, "knot solved"]:
    """Takes the few points at which the atoms are solved to all the knots."""
    from scipy.interpolate import make_interp_spline

    return make_interp_spline(np.linspace(0, 1, _SOLVED), np.eye(_SOLVED), 7)(
        np.linspace(0, 1, _KNOTS)
    )
