"""The D lines of rubidium and caesium: one table of atomic data, and the levels that follow.

Wavelengths, hyperfine constants, isotope shifts and vapour pressures are those of ElecSus (Zentile
et al., Computer Physics Communications 189, 162, 2015), and the peaks were computed with it at
70 °C. Frequencies are in hertz from a D line's weighted centre.
"""

from fractions import Fraction
from functools import cache
from math import factorial, pi, prod
from typing import NamedTuple

NATURAL_RB85 = 0.7217

ON_THE_LINE = 1e-9
"""A laser within so many metres of a D line is taken to be locked to it."""

_PLANCK, _LIGHT, _DALTON = 6.62607015e-34, 299_792_458.0, 1.66053907e-27
_HALF = Fraction(1, 2)

type ByTransition = tuple[tuple[float, ...], ...]
"""Indexed [ground level, excited level], both in order of F."""


class Metal(NamedTuple):
    """The vapour pressure is log₁₀(p/atm) = a − b/T − c log₁₀T, with T in kelvin.

    Attributes:
        melting_point: In kelvin.
        solid, liquid: (a, b, c) below it and above it.
    """

    name: str
    melting_point: float
    solid: tuple[float, float, float]
    liquid: tuple[float, float, float]


class Isotope(NamedTuple):
    """The mass in kilograms, the nuclear spin I, and the ground state's hyperfine constant A."""

    name: str
    mass: float
    spin: Fraction
    dipole: float


class Excited(NamedTuple):
    """An isotope's excited state: its hyperfine constants A and B, and its isotope shift."""

    isotope: Isotope
    dipole: float
    quadrupole: float
    shift: float


class Levels(NamedTuple):
    """Two ground levels and the excited levels that one beam couples them to.

    Attributes:
        mass: In kilograms.
        populations: The share of fresh atoms in each ground level.
        positions: Each transition's frequency.
        cross_sections: On resonance, over 3λ²/2π, for linear light and equally filled sublevels.
        branching: The share of an excited level's decays that end in a ground level.
        degeneracies: (2F + 1) / (2F′ + 1), which is stimulated emission over absorption.
    """

    mass: float
    populations: tuple[float, ...]
    positions: ByTransition
    cross_sections: ByTransition
    branching: ByTransition
    degeneracies: ByTransition


class DLine(NamedTuple):
    """One fine-structure line of one metal.

    Attributes:
        wavelength: Of its weighted centre, in metres.
        linewidth: Γ/2π, in hertz.
        momentum: The excited state's J′.
        peaks: The frequency of each Doppler peak, by the name that `cell.line` gives it.
    """

    name: str
    metal: Metal
    wavelength: float
    linewidth: float
    momentum: Fraction
    excited: tuple[Excited, ...]
    peaks: dict[str, float]

    @property
    def saturation_irradiance(self) -> float:
        """πhcΓ/3λ³ in W/m², which saturates a closed transition of cross-section 3λ²/2π."""
        return pi * _PLANCK * _LIGHT * 2 * pi * self.linewidth / (3 * self.wavelength**3)

    def levels(self, isotope: str) -> Levels:
        return _levels(self._excited(isotope), self.momentum)

    def lock(self, line: str) -> float:
        """The frequency of the transition that `line` names, or else of its strongest one."""
        isotope, ground, *upper = line.split()
        levels, spin = self.levels(isotope), self._excited(isotope).isotope.spin
        row = _totals(spin, _HALF).index(Fraction(ground.removeprefix("F=")))
        strengths = levels.cross_sections[row]
        column = strengths.index(max(strengths))
        if upper:
            column = _totals(spin, self.momentum).index(Fraction(upper[0].removeprefix("F'=")))
        return levels.positions[row][column]

    def _excited(self, isotope: str) -> Excited:
        return next(each for each in self.excited if each.isotope.name == isotope)


_RUBIDIUM = Metal("rubidium", 312.46, (4.857, 4215, 0), (8.316, 4275, 1.3102))
_CAESIUM = Metal("caesium", 301.65, (4.711, 3999, 0), (8.232, 4062, 1.3359))
_RB85 = Isotope("85Rb", 84.911789732 * _DALTON, 5 * _HALF, 1011.910813e6)
_RB87 = Isotope("87Rb", 86.909180520 * _DALTON, 3 * _HALF, 3417.341305e6)
_CS = Isotope("Cs", 132.905451931 * _DALTON, 7 * _HALF, 2298.1579425e6)

# fmt: off
RUBIDIUM_D2 = DLine(
    "D2", _RUBIDIUM, 780.2413e-9, 6.0666e6, 3 * _HALF,
    (Excited(_RB85, 25.038e6, 26.011e6, -21.734e6), Excited(_RB87, 84.7185e6, 12.4965e6, 56.361e6)),
    {"87Rb F=2": -2370e6, "85Rb F=3": -1233e6, "85Rb F=2": 1676e6, "87Rb F=1": 4152e6},
)
D_LINES = (
    RUBIDIUM_D2,
    DLine(
        "D1", _RUBIDIUM, 794.979e-9, 5.746e6, _HALF,
        (Excited(_RB85, 120.640e6, 0, -21.624e6), Excited(_RB87, 406.147e6, 0, 56.077e6)),
        {"87Rb F=2 F'=1": -3012e6, "87Rb F=2 F'=2": -2180e6, "85Rb F=3": -1366e6,
         "85Rb F=2": 1866e6, "87Rb F=1 F'=1": 3830e6, "87Rb F=1 F'=2": 4632e6},
    ),
    DLine(
        "D2", _CAESIUM, 852.3473e-9, 5.225e6, 3 * _HALF,
        (Excited(_CS, 50.28827e6, -0.4934e6, 0),),
        {"Cs F=4": -3814e6, "Cs F=3": 4958e6},
    ),
    DLine(
        "D1", _CAESIUM, 894.593e-9, 4.584e6, _HALF,
        (Excited(_CS, 291.9201e6, 0, 0),),
        {"Cs F=4 F'=3": -4678e6, "Cs F=4 F'=4": -3510e6,
         "Cs F=3 F'=3": 4514e6, "Cs F=3 F'=4": 5682e6},
    ),
)
# fmt: on


def d_line_at(wavelength: float) -> DLine | None:
    """The D line that a laser of this wavelength in metres is locked to, if there is one."""
    near = (each for each in D_LINES if abs(each.wavelength - wavelength) <= ON_THE_LINE)
    return next(near, None)


def mismatch(line: str, wavelength: float) -> str | None:
    """Why a laser of this wavelength does not meet `line`, with the fix. None, if it does."""
    found = d_line_at(wavelength)
    if found and line in found.peaks:
        return None
    own = " or ".join(f"{d.wavelength * 1e9:.1f} nm" for d in D_LINES if line in d.peaks)
    fix = f'"{line}" needs {own}' if own else f'"{line}" is not a line'
    if not found:
        return f"it meets no line of rubidium or caesium. {fix}"
    names = ", ".join(f'"{name}"' for name in found.peaks)
    return f"that is {found.metal.name}'s {found.name}, whose lines are {names}. {fix}"


def isotope_of(line: str) -> str:
    return line.split()[0]


def abundance(isotope: str, rb85: float) -> float:
    """The isotope's share of the atoms, in a cell whose rubidium has this share of ⁸⁵Rb."""
    return {"85Rb": rb85, "87Rb": 1 - rb85, "Cs": 1.0}[isotope]


def metal_of(line: str) -> Metal:
    return _CAESIUM if isotope_of(line) == _CS.name else _RUBIDIUM


def mass_of(line: str) -> float:
    """In kilograms, of the atoms that `line` belongs to."""
    return next(each.mass for each in (_RB85, _RB87, _CS) if each.name == isotope_of(line))


@cache
def _levels(excited: Excited, momentum: Fraction) -> Levels:
    spin = excited.isotope.spin
    grounds, uppers = _totals(spin, _HALF), _totals(spin, momentum)

    def transition(ground: Fraction, upper: Fraction) -> tuple[float, ...]:
        coupling = (2 * momentum + 1) * _six_j_squared(_HALF, momentum, 1, upper, ground, spin)
        above = _energy(upper, spin, momentum, excited.dipole, excited.quadrupole)
        below = _energy(ground, spin, _HALF, excited.isotope.dipole, 0)
        return (
            above - below + excited.shift,
            float((2 * upper + 1) * coupling / 3),
            float((2 * ground + 1) * coupling),
            float((2 * ground + 1) / (2 * upper + 1)),
        )

    rows = [[transition(ground, upper) for upper in uppers] for ground in grounds]
    tables = (tuple(tuple(each[n] for each in row) for row in rows) for n in range(4))
    populations = tuple(float((2 * ground + 1) / (4 * spin + 2)) for ground in grounds)
    return Levels(excited.isotope.mass, populations, *tables)


def _totals(spin: Fraction, momentum: Fraction) -> list[Fraction]:
    """Each F from I − J to I + J."""
    return [spin - momentum + n for n in range(int(2 * momentum) + 1)]


def _energy(f: Fraction, i: Fraction, j: Fraction, dipole: float, quadrupole: float) -> float:
    """The hyperfine shift of the level F, for nuclear spin I and electronic momentum J."""
    k = f * (f + 1) - i * (i + 1) - j * (j + 1)
    if not quadrupole:
        return dipole * k / 2
    shape = 3 * k * (k + 1) - 4 * i * (i + 1) * j * (j + 1)
    return dipole * k / 2 + quadrupole * shape / (8 * i * (2 * i - 1) * j * (2 * j - 1))


def _six_j_squared(*momenta: Fraction | int) -> Fraction:
    """The square of Wigner's {a b c; d e f}, by Racah's formula. It is a rational number."""
    a, b, c, d, e, f = momenta
    triads = (a, b, c), (a, e, f), (d, b, f), (d, e, c)
    sums = [int(sum(triad)) for triad in triads]
    gaps = [[int(n - 2 * j) for j in triad] for n, triad in zip(sums, triads, strict=True)]
    if min(map(min, gaps)) < 0:
        return Fraction(0)
    quads = [int(each) for each in (a + b + d + e, a + c + d + f, b + c + e + f)]

    def term(n: int) -> Fraction:
        below = [n - each for each in sums] + [each - n for each in quads]
        return Fraction((-1) ** n * factorial(n + 1), prod(map(factorial, below)))

    triangles = (
        Fraction(prod(map(factorial, gap)), factorial(n + 1))
        for n, gap in zip(sums, gaps, strict=True)
    )
    return prod(triangles, start=sum(map(term, range(max(sums), min(quads) + 1)), Fraction(0)) ** 2)
