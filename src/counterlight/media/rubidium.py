"""The rubidium D2 line, with its hyperfine structure and Doppler broadening.

Constants, strengths and positions are those of Siddons, Adams, Ge and Hughes, J. Phys. B 41,
155004 (2008), and of ElecSus. Frequencies are in hertz from the line's weighted centre.
"""

from typing import NamedTuple

import numpy as np

from counterlight.optics.arrays import Scalar, Values, namespace

WAVELENGTH = 780.2413e-9
LINEWIDTH = 6.0666e6
NATURAL_RB85 = 0.7217
_BOLTZMANN = 1.380649e-23
_MASS = {85: 1.409993e-25, 87: 1.443161e-25}
_DEGENERACY = {85: 12, 87: 8}


class Manifold(NamedTuple):
    """The transitions from one ground state, and the top of their Doppler profile."""

    isotope: int
    strengths: tuple[float, ...]
    positions: tuple[float, ...]
    peak: float

    @property
    def strongest(self) -> float:
        return self.positions[int(np.argmax(self.strengths))]


LINES = {
    "87Rb F=2": Manifold(
        87, (1 / 18, 5 / 18, 7 / 9), (-2735.05e6, -2578.11e6, -2311.26e6), -2370e6
    ),
    "85Rb F=3": Manifold(85, (10 / 81, 35 / 81, 1), (-1371.29e6, -1307.87e6, -1186.91e6), -1233e6),
    "85Rb F=2": Manifold(
        85, (1 / 3, 35 / 81, 28 / 81), (1635.454e6, 1664.714e6, 1728.134e6), 1676e6
    ),
    "87Rb F=1": Manifold(87, (1 / 9, 5 / 18, 5 / 18), (4027.403e6, 4099.625e6, 4256.57e6), 4152e6),
}

# Velocities in standard deviations. Steps stay under half the natural linewidth up to 200 °C.
_VELOCITIES = np.linspace(-5, 5, 1001)
_MAXWELL = np.exp(-(_VELOCITIES**2) / 2) / np.exp(-(_VELOCITIES**2) / 2).sum()


def number_density(temperature: Scalar) -> Scalar:
    """Atoms per cubic metre over solid or liquid rubidium, at a temperature in kelvin."""
    xp = namespace(temperature)
    liquid = 8.316 - 4275 / temperature - 1.3102 * xp.log10(temperature)
    atmospheres = 10 ** xp.where(temperature > 312.46, liquid, 4.857 - 4215 / temperature)
    return atmospheres * (101325 / _BOLTZMANN) / temperature


def thermal_speed(temperature: Scalar, isotope: int = 85) -> Scalar:
    """The RMS velocity along one axis."""
    return (_BOLTZMANN / _MASS[isotope] * temperature) ** 0.5


def absorption(
    frequency: Scalar,
    temperature: Scalar,
    rb85: Scalar = NATURAL_RB85,
    own: Values = 0.0,
    opposed: Values = 0.0,
) -> Values:
    """The complex coefficient α − 2ik(n − 1), in 1/m: amplitude goes as exp(−coefficient z / 2).

    `own` and `opposed` are the saturation parameters of this beam and of one going the other way.
    Each velocity class is a rate-equation atom: it sees the two beams shifted oppositely, and
    all its transitions share one ground state, which they deplete together.
    """
    xp = namespace(frequency, temperature, rb85, own, opposed)
    own, opposed = xp.asarray(own)[..., None], xp.asarray(opposed)[..., None]
    total = 0.0
    for isotope, strengths, positions, _ in LINES.values():
        shift = thermal_speed(temperature, isotope) / WAVELENGTH * _VELOCITIES
        detuning = frequency - np.array(positions)[:, None] - shift
        response = (np.array(strengths)[:, None] / (1 - 2j * detuning / LINEWIDTH)).sum(axis=0)
        pumping = response.real / max(strengths)
        ground = 1 / (1 + own * pumping + opposed * pumping[::-1])
        share = (rb85 if isotope == 85 else 1 - rb85) / _DEGENERACY[isotope]
        weights = share * _MAXWELL * response
        total = (
            total + (ground * weights.real).sum(axis=-1) + 1j * (ground * weights.imag).sum(axis=-1)
        )
    return number_density(temperature) * (9 * WAVELENGTH**2 / (2 * np.pi)) * total
