"""Rubidium against ElecSus, Voigt profiles and an integral over velocities of our own."""

import jax
import numpy as np
import pytest
from pytest import approx
from scipy.constants import atomic_mass, k
from scipy.special import wofz

import counterlight as cl
from counterlight.atoms import RUBIDIUM_D2, Levels
from counterlight.designs.media import peak_depth
from counterlight.media.vapour import Vapour

WAVELENGTH, WIDTH, HOT = 780.2413e-9, 6.0666e6, 343.15
PEAKS = {"87Rb F=2": -2370e6, "85Rb F=3": -1233e6, "85Rb F=2": 1676e6, "87Rb F=1": 4152e6}
# Mass, abundance over degeneracy, and each transition's strength and position in MHz, from Siddons
# et al., J. Phys. B 41, 155004 (2008). The positions are then moved to ElecSus's isotope shifts.
SIDDONS = [
    (86.90918, 0.2783 / 8, {-2735.05: 1 / 18, -2578.11: 5 / 18, -2311.26: 7 / 9}),
    (84.91179, 0.7217 / 12, {-1371.29: 10 / 81, -1307.87: 35 / 81, -1186.91: 1}),
    (84.91179, 0.7217 / 12, {1635.454: 1 / 3, 1664.714: 35 / 81, 1728.134: 28 / 81}),
    (86.90918, 0.2783 / 8, {4027.403: 1 / 9, 4099.625: 5 / 18, 4256.57: 5 / 18}),
]
MOVED = {86.90918: -1.7, 84.91179: 0.68}
GROUND_STATES = [
    (mass, share, {position + MOVED[mass]: strength for position, strength in lines.items()})
    for mass, share, lines in SIDDONS
]


def rubidium(temperature=HOT, rb85=0.7217):
    return Vapour.of("85Rb F=3", WAVELENGTH, temperature, rb85)


def doppler(mass, temperature):
    return np.sqrt(k * temperature / (mass * atomic_mass)) / WAVELENGTH


def per_strength(temperature):
    return rubidium(temperature).density * 9 * WAVELENGTH**2 / (2 * np.pi)


def integral(frequency, own, opposed):
    """The coefficient at 70 °C, from rate equations for 40,001 classes of velocity."""
    total, velocity = 0, np.linspace(-7, 7, 40_001)
    for mass, share, transitions in GROUND_STATES:
        along, against = (
            sum(
                strength * 0.5j * WIDTH / (seen - 1e6 * position + 0.5j * WIDTH)
                for position, strength in transitions.items()
            )
            for seen in frequency + np.outer([-1, 1], velocity) * doppler(mass, HOT)
        )
        rate = (own * along.real + opposed * against.real) / max(transitions.values())
        atoms = np.exp(-(velocity**2) / 2) / np.sqrt(2 * np.pi) / (1 + rate)
        total += share * np.trapezoid(atoms * along, velocity)
    return per_strength(HOT) * total


@pytest.mark.parametrize(
    ("temperature", "density", "peaks"),
    [
        (293.15, 7.5377e15, [3.757, 10.172, 7.496, 2.447]),
        (HOT, 7.3460e17, [345.66, 922.93, 677.14, 223.37]),
    ],
)
def test_the_doppler_peaks_match_elecsus(temperature, density, peaks):
    assert rubidium(temperature).density == approx(density, rel=1e-3)
    found = [rubidium(temperature).absorption(frequency).real for frequency in PEAKS.values()]
    assert found == approx(peaks, rel=0.01)


@pytest.mark.parametrize(
    ("frequency", "absorption", "index"),
    [(-2000e6, 128.68, 6.2532e-6), (-1000e6, 589.57, -3.2395e-5), (2000e6, 270.25, -2.8838e-5)],
)
def test_the_wings_match_elecsus(frequency, absorption, index):
    found = rubidium().absorption(frequency)
    assert found.real == approx(absorption, rel=0.01)
    assert -found.imag * WAVELENGTH / (4 * np.pi) == approx(index, rel=0.01)


@pytest.mark.parametrize("temperature", [273.15, HOT, 473.15])
def test_the_whole_spectrum_is_a_sum_of_voigt_profiles(temperature):
    frequencies, expected = np.linspace(-9e9, 9e9, 181), 0
    for mass, share, transitions in GROUND_STATES:
        width = np.sqrt(2) * doppler(mass, temperature)
        for position, strength in transitions.items():
            profile = wofz((frequencies - 1e6 * position + 0.5j * WIDTH) / width)
            expected += share * strength * np.sqrt(np.pi) * WIDTH / (2 * width) * profile
    expected *= per_strength(temperature)
    found = np.array([rubidium(temperature).absorption(frequency) for frequency in frequencies])
    assert found.real == approx(expected.real, rel=0.01)
    assert found == approx(expected, rel=0.01)


@pytest.mark.parametrize(("line", "peak"), [("87Rb F=2", 345.66), ("85Rb F=3", 922.93)])
def test_the_depth_follows_temperature_length_line_and_isotope(line, peak):
    chosen = {"cell.temperature": "70 degC", "cell.length": "20 mm", "cell.line": line}
    assert peak_depth(cl.load_settings("clean", chosen).cell, WAVELENGTH) == approx(
        peak * 0.02, rel=0.01
    )
    rb85, abundance = (1, 0.7217) if line.startswith("85") else (0, 0.2783)
    pure = peak_depth(cl.load_settings("clean", chosen | {"cell.rb85": rb85}).cell, WAVELENGTH)
    assert pure == approx(peak * 0.02 / abundance, rel=0.01)


@pytest.mark.parametrize(("detuning", "seen"), [(0, 0.12), (10e6, 0.43), (46e6, 0.93)])
def test_a_probe_sees_a_single_lines_hole_only_near_resonance(detuning, seen):
    one = ((1.0,),)
    closed = Levels(85 * atomic_mass, (1.0,), ((0.0,),), one, one, one)
    single = rubidium()._replace(species=((1.0, closed),))
    weak = single.absorption(detuning).real
    assert single.absorption(detuning, opposed=64).real / weak == approx(seen, abs=0.025)
    assert single.absorption(detuning, own=64).real / weak == approx(65**-0.5, rel=0.07)


@pytest.mark.parametrize("detuning", [0, 10e6, 46e6, -60.48e6, 400e6])
def test_the_saturated_response_matches_an_integral_over_velocities(detuning):
    line = cl.VelocityResolved.of_vapour("85Rb F=3", WAVELENGTH, detuning=detuning)
    frequency, peak = -1186.23e6 + detuning, integral(PEAKS["85Rb F=3"], 0, 0).real
    for own, opposed in [(0, 0), (0, 64), (64, 0), (3, 0.4), (0.05, 900)]:
        expected = integral(frequency, own, opposed)
        assert rubidium().absorption(
            RUBIDIUM_D2.lock("85Rb F=3") + detuning, own, opposed
        ) == approx(expected, 1e-3)
        assert line.absorption(own, opposed) == approx(expected / peak, rel=5e-3)


def test_a_crossover_lets_the_probe_see_the_pump():
    def seen(frequency):
        return (rubidium().absorption(frequency, opposed=np.array([0, 4.0])).real @ [-1, 1]) / (
            rubidium().absorption(frequency).real
        )

    assert seen(-1247.39e6) < 4 * seen(-1217e6) < 0


def test_absorption_has_the_right_gradients_in_single_precision():
    def absorption(values):
        return rubidium(100 * values[1], values[2]).absorption(values[0] * 1e9).real

    point = np.array([-1.0, 3.4315, 0.7])
    expected = [(absorption(point + h) - absorption(point - h)) / 2e-6 for h in 1e-6 * np.eye(3)]
    assert np.asarray(jax.jit(jax.grad(absorption))(point)) == approx(expected, rel=0.01)
