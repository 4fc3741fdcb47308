"""Multi-level atoms and the four D lines, against other solvers and closed forms."""

import json

import jax
import numpy as np
import pytest
import sublevels
from helpers import error
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx
from references import ELECSUS, RYDIQULE
from trains import SMALL

import counterlight as cl
from counterlight import atoms
from counterlight.analysis.characterisation import half_absorption_irradiance
from counterlight.designs.media import peak_depth
from counterlight.media.vapour import Vapour, mean_chord, transit_rate
from counterlight.results import labelled, migrated
from counterlight.settings import schema

D2, HOT, TRANSIT = 780.2413e-9, 343.15, 3.76e6
MULTI = {"cell.atoms": "multi-level"}
LINES = [(wavelength, line) for wavelength, peaks in ELECSUS.items() for line in peaks]


def left(line, own, opposed=0.0):
    return line.absorption(own, opposed).real / line.absorption(0.0, 0.0).real


def cell_of(experiment, changes):
    return cl.network_of(cl.load_settings(experiment, changes)).media[0]


@pytest.mark.parametrize(("wavelength", "line"), LINES)
def test_every_peak_matches_elecsus(wavelength, line):
    chosen = {"laser.wavelength": f"{wavelength} m", "cell.line": line}
    cell = cl.load_settings("clean", chosen | {"cell.temperature": "70 degC"}).cell
    assert peak_depth(cell, wavelength) / cell.length == approx(ELECSUS[wavelength][line], rel=0.01)
    vapour = Vapour.of(line, wavelength, HOT)
    peak = vapour.d_line.peaks[line]
    below, top, above = (vapour.absorption(peak + step).real for step in (-30e6, 0, 30e6))
    assert below < top > above and abs(vapour.d_line.lock(line) - peak) < 200e6


def test_the_settings_offer_every_line():
    offered = schema.Cell.model_fields["line"].annotation.__args__
    assert set(offered) == {line for each in atoms.D_LINES for line in each.peaks}


@pytest.mark.parametrize("d_line", atoms.D_LINES, ids=lambda each: each.metal.name + each.name)
def test_the_strengths_obey_their_sum_rules(d_line):
    for excited in d_line.excited:
        levels = d_line.levels(excited.isotope.name)
        assert np.sum(levels.branching, axis=0) == approx(1)
        assert np.sum(levels.cross_sections, axis=1) == approx(float(2 * d_line.momentum + 1) / 6)


def test_the_papers_mode_has_the_transit_rate_of_the_references():
    assert mean_chord(1e-3, 1e-3) == approx(np.pi / 4 * 1e-3)
    found = transit_rate(HOT, atoms.mass_of("85Rb F=3"), mean_chord(120e-6, 60e-6))
    assert found == approx(TRANSIT, rel=2e-3)


@pytest.mark.parametrize(("pump", "expected"), RYDIQULE[TRANSIT].items())
def test_both_beams_match_solvers_of_every_sublevel(pump, expected):
    line = cl.VelocityResolved.of_vapour("85Rb F=3", D2, transit_rate=TRANSIT)
    own, opposed = sublevels.share_left(pump, TRANSIT)
    assert own == approx(expected, rel=0.03)
    assert left(line, pump) == approx(expected, rel=0.08)
    # A very bright pump also sorts the atoms among the sublevels, which our levels leave out.
    assert left(line, 0.0, pump) == approx(opposed, rel=0.08 if pump < 1000 else 0.16)


def test_one_closed_transition_with_no_transit_is_two_level():
    one = (1.0,), (0.0,)
    closed = atoms.Levels(1.4e-25, (1.0, 0.0), ((0.0,), (0.0,)), one, one, one)
    vapour = Vapour(atoms.RUBIDIUM_D2, ((1.0, closed),), HOT)
    own, opposed = np.array([0, 3, 0, 100]), np.array([0, 0, 8, 20])
    for detuning in (20e6, 0.0):
        found = vapour.absorption(detuning, own, opposed, transit_rate=0.0)
        assert found == approx(vapour.absorption(detuning, own, opposed), rel=1e-9)
    assert found[:3].real / found[0].real == approx([1, 1 / 2, 1 / 3], rel=0.025)


@given(
    st.sampled_from(LINES),
    st.floats(-500e6, 500e6),
    st.floats(4, 7.5),
    st.tuples(st.floats(-4, 6), st.floats(-4, 6)),
)
def test_the_table_holds_the_rate_equations(which, detuning, transit, powers):
    (wavelength, name), transit, beams = which, 10**transit, 10 ** np.array(powers)
    vapour = Vapour.of(name, wavelength, HOT)
    line = cl.VelocityResolved.of_vapour(name, wavelength, detuning=detuning, transit_rate=transit)
    expected = vapour.absorption(vapour.d_line.lock(name) + detuning, *beams, transit)
    assert expected.real > 0
    peak = vapour.absorption(vapour.d_line.peaks[name]).real
    assert line.absorption(*beams) == approx(expected / peak, rel=3e-3)


def test_the_table_is_differentiable_in_single_precision():
    def absorption(values):
        transit, detuning, temperature = values * np.array([1e6, 1e7, 100])
        options = {"transit_rate": transit, "detuning": detuning, "temperature": temperature}
        found = cl.VelocityResolved.of_vapour("Cs F=4", 852e-9, **options).absorption(4.0, 30.0)
        return found.real + found.imag

    point = np.array([2.0, 1.0, 3.2])
    expected = [(absorption(point + h) - absorption(point - h)) / 2e-4 for h in 1e-4 * np.eye(3)]
    assert np.asarray(jax.jit(jax.grad(absorption))(point)) == approx(expected, rel=0.01)


def test_a_bench_takes_the_transit_rate_from_its_mode():
    faster = cell_of("clean", MULTI | {"cell.transit_factor": 2}).line
    halved = {"cell1.mode_height": "60 um", "cell1.mode_width": "30 um"}
    listed = cell_of(SMALL, {"cell1.atoms": "multi-level"} | halved).line
    assert error(faster.table, listed.table) < 0.01
    usual, wide = (cell_of("clean", MULTI | {"slit.width": w}).line for w in ("60 um", "240 um"))
    assert left(wide, 10.0) < left(usual, 10.0) < left(faster, 10.0)


@pytest.mark.parametrize(
    ("changes", "saturation"),
    [({}, 3), ({"cell.model": "thin"}, 1), (MULTI, approx(8.5, rel=0.15))],
)
def test_the_irradiance_that_halves_the_absorption(changes, saturation):
    setup = cl.Setup(cl.load_settings("clean", changes | {"sampling.tolerance": 0.1}), effort=0)
    assert round(half_absorption_irradiance(setup) / 16.69, 3) == saturation


def test_the_saturation_irradiance_follows_the_line_unless_it_is_set():
    caesium = {"laser.wavelength": "852.347 nm", "cell.line": "Cs F=4"}
    settings = cl.load_settings("clean", caesium)
    assert settings.cell.saturation_irradiance == approx(11.03, rel=1e-3)
    back = {"laser.wavelength": "780 nm", "cell.line": "85Rb F=3"}
    assert cl.load_settings(settings, back).cell.saturation_irradiance == 16.69
    own = cl.load_settings("clean", {"cell.saturation_irradiance": "3 mW/cm^2"})
    assert cl.load_settings(own, caesium).cell.saturation_irradiance == 30


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"laser.wavelength": "1550 nm", "cell.temperature": "70 degC"}, "no line.*795.0 nm"),
        ({"laser.wavelength": "1064 nm"} | MULTI, "meets no line"),
        ({"cell.line": "Cs F=4"}, "rubidium's D2.*needs 852.3 nm"),
        ({"laser.wavelength": "895 nm", "cell.line": "Cs F=4"}, "Cs F=4 F'=3"),
        ({"cell.transit_factor": 2}, "no effect.*multi-level"),
        ({"cell.model": "thin"} | MULTI, "no effect.*sliced"),
    ],
)
def test_atoms_that_the_laser_cannot_meet_are_refused(changes, message):
    with pytest.raises(cl.SettingsError, match=message):
        cl.load_settings("clean", changes)


def test_format_1_keeps_the_depth_that_it_gave_off_the_line(tmp_path):
    (path := tmp_path / "old.toml").write_text(
        'format = 1\n[laser]\nwavelength = "1064 nm"\n[cell]\ntemperature = "70 degC"\n'
    )
    settings = cl.load_settings(path)
    assert cl.network_of(settings).media[0].optical_depth == approx(9.23, rel=0.01)
    record = {key: value for key, value in settings.written().items() if "resonance" not in key}
    old = labelled("training", settings, {}).assign_attrs(
        format_version=1, settings=json.dumps(record)
    )
    assert cl.settings_of(migrated(old)) == settings
