"""A warm alkali vapour: its density, and its absorption summed over the atoms' velocities.

Frequencies are in hertz from the D line's weighted centre. A beam's saturation parameter is
s = I/Iₛ, where Iₛ = πhcΓ/3λ³.
"""

from functools import partial
from typing import NamedTuple

import numpy as np
from jaxtyping import Complex, Float

from counterlight import atoms
from counterlight.errors import SettingsError
from counterlight.media.rate_equations import multi_level_populations, two_level_shares
from counterlight.optics.arrays import Array, Scalar, matmul, namespace

_BOLTZMANN, _ATMOSPHERE = 1.380649e-23, 101_325

# Velocities in standard deviations. Steps stay under half the natural linewidth up to 200 °C.
_VELOCITIES = np.linspace(-5, 5, 1001)
_MAXWELL = np.exp(-(_VELOCITIES**2) / 2) / np.exp(-(_VELOCITIES**2) / 2).sum()


def density(metal: atoms.Metal, kelvin: Scalar) -> Scalar:
    """Atoms per cubic metre, over the solid or the liquid metal."""
    xp, fits = namespace(kelvin), (metal.solid, metal.liquid)
    solid, liquid = (a - b / kelvin - c * xp.log10(kelvin) for a, b, c in fits)
    atmospheres = 10 ** xp.where(kelvin > metal.melting_point, liquid, solid)
    return atmospheres * (_ATMOSPHERE / _BOLTZMANN) / kelvin


def density_slope(metal: atoms.Metal, kelvin: Scalar) -> Scalar:
    """d ln(density) / dT, in 1/K."""
    return namespace(kelvin).log(density(metal, kelvin + 0.5) / density(metal, kelvin - 0.5))


def thermal_speed(temperature: Scalar, mass: float) -> Scalar:
    """The RMS velocity along one axis in m/s, at a temperature in kelvin."""
    return (_BOLTZMANN / mass * temperature) ** 0.5


def mean_chord(height: Scalar, width: Scalar) -> Scalar:
    """π × area / perimeter, of an ellipse with these diameters. The perimeter is Ramanujan's."""
    around = 3 * (height + width) - ((3 * height + width) * (height + 3 * width)) ** 0.5
    return np.pi * height * width / (2 * around)


def transit_rate(temperature: Scalar, mass: float, chord: Scalar) -> Scalar:
    """How often a beam's atoms are replaced, in 1/s: their mean speed across it over its chord."""
    return (np.pi / 2) ** 0.5 * thermal_speed(temperature, mass) / chord


class Vapour(NamedTuple):
    """The atoms of one cell, as light near one D line meets them.

    Attributes:
        species: Each isotope's share of the atoms, with its levels.
        temperature: In kelvin.
    """

    d_line: atoms.DLine
    species: tuple[tuple[Scalar, atoms.Levels], ...]
    temperature: Scalar

    @classmethod
    def of(
        cls, line: str, wavelength: float, temperature: Scalar, rb85: Scalar = atoms.NATURAL_RB85
    ) -> "Vapour":
        """The vapour in which a laser of this wavelength, in metres, meets `line`."""
        if problem := atoms.mismatch(line, wavelength):
            raise SettingsError(f"A wavelength of {wavelength * 1e9:.6g} nm: {problem}.")
        d_line = atoms.d_line_at(wavelength)
        assert d_line is not None
        names = (each.isotope.name for each in d_line.excited)
        species = tuple((atoms.abundance(name, rb85), d_line.levels(name)) for name in names)
        return cls(d_line, species, temperature)

    @property
    def density(self) -> Scalar:
        """In atoms per cubic metre."""
        return density(self.d_line.metal, self.temperature)

    def absorption(
        self,
        frequency: Scalar,
        own: Float[Array, "..."] = 0.0,
        opposed: Float[Array, "..."] = 0.0,
        transit_rate: Scalar | None = None,
        upstream: tuple[Float[Array, "..."], Float[Array, "..."]] | None = None,
    ) -> Complex[Array, "..."]:
        """The coefficient α − 2ik(n − 1) in 1/m: the amplitude goes as exp(−coefficient z / 2).

        Args:
            frequency: Of both beams. An atom sees them shifted oppositely.
            own, opposed: The saturation parameters of this beam and of one going the other way.
            transit_rate: In 1/s. With one, atoms are multi-level. Without, they are two-level.
            upstream: The two beams' saturations in a like mode that the atoms have just crossed.
        """
        d_line, shares = self.d_line, [share for share, _ in self.species]
        xp = namespace(frequency, self.temperature, shares, own, opposed, transit_rate, upstream)
        beams, earlier = (
            [xp.asarray(s)[..., None] for s in b] for b in ((own, opposed), upstream or ())
        )
        transit = 0.0 if transit_rate is None else transit_rate / (2 * np.pi * d_line.linewidth)
        total = 0.0
        for share, levels in self.species:
            shift = thermal_speed(self.temperature, levels.mass) / d_line.wavelength * _VELOCITIES
            detuning = frequency - np.array(levels.positions)[..., None] - shift
            # A short stay in the beam broadens the line, and keeps its area.
            shape = 1 / (1 + 2 * transit - 2j * detuning / d_line.linewidth)
            response = np.array(levels.cross_sections)[..., None] * shape
            if transit_rate is None:
                absorbing = two_level_shares(levels, response.real, *beams)
            else:
                solve = partial(multi_level_populations, levels, response.real, transit=transit)
                arriving = solve(*earlier).in_the_dark(levels) if earlier else None
                absorbing = solve(*beams, arriving=arriving).shares(levels)
            for transition, each in absorbing.items():
                weights = share * _MAXWELL * response[transition]
                total = total + matmul(each, weights.real) + 1j * matmul(each, weights.imag)
        return self.density * (3 * d_line.wavelength**2 / (2 * np.pi)) * total
