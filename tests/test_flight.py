"""Atoms that fly from one mode to the next, and the table of a whole slice."""

from dataclasses import replace

import numpy as np
import pytest
from helpers import error
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx
from scipy.integrate import solve_ivp

import counterlight as cl
from counterlight import Axis, Grid, atoms
from counterlight.media.flight import flights
from counterlight.media.vapour import Vapour, mean_chord
from counterlight.optics.element import Sampling

D2, HOT, TRANSIT = 780.2413e-9, 343.15, 3.76e6
HEIGHT, WIDTH, SPACING = 120e-6, 60e-6, 180e-6
ROW, ONE = Axis(2, SPACING, fill=HEIGHT / SPACING), Axis(1, WIDTH, fill=1.0)


def rubidium(**options):
    return cl.VelocityResolved.of_vapour("85Rb F=3", D2, transit_rate=TRANSIT, **options)


def thrown(offset, count=200_000):
    """Of atoms all over one ellipse, the share that has crossed another, and their mean path."""
    rng, radii = np.random.default_rng(0), np.array([HEIGHT, WIDTH]) / 2
    place, heading = np.exp(2j * np.pi * rng.uniform(size=(2, count)))
    place = place * rng.uniform(size=count) ** 0.5
    start = np.stack([place.real, place.imag], axis=-1) - np.array(offset) / radii
    step = np.stack([heading.real, heading.imag], axis=-1) / radii
    a, b, c = (step**2).sum(-1), (start * step).sum(-1), (start**2).sum(-1) - 1
    hit = (b**2 > a * c) & (b < 0)
    return hit.mean(), np.mean(2 * np.sqrt((b**2 - a * c)[hit]) / a[hit])


@pytest.mark.parametrize("step", [(1, 0), (0, -1), (-1, 1)])
def test_the_flights_are_those_of_atoms_thrown_at_random(step):
    steps, shares, paths = flights(ROW, Axis(2, SPACING, fill=WIDTH / SPACING))
    through = paths[steps.tolist().index(list(step))]
    share, path = thrown(SPACING * np.array(step))
    assert shares[through > 0].sum() == approx(share, rel=0.03)
    assert shares @ through * mean_chord(HEIGHT, WIDTH) == approx(share * path, rel=0.04)


def test_a_far_disc_sends_the_share_of_the_sky_that_it_fills():
    steps, shares, paths = flights(Axis(9, 1e-3, fill=0.2), Axis(1, 0.2e-3, fill=1.0))
    for count in (2, 8):
        through = paths[steps.tolist().index([count, 0])] > 0
        assert shares[through].sum() == approx(0.2 / count / (2 * np.pi), rel=0.03)


def test_pumped_atoms_obey_the_rate_equations_of_both_modes():
    """One open line, as a dense linear system for each velocity, in units of Γ."""
    back, transit, here, upstream = 0.4, 0.1, 2.0, 30.0
    levels = atoms.Levels(
        1.4e-25,
        (0.6, 0.4),
        ((0.0,), (0.0,)),
        ((1.0,), (0.0,)),
        ((back,), (1 - back,)),
        ((1.0,),) * 2,
    )
    vapour, width = Vapour(atoms.RUBIDIUM_D2, ((1.0, levels),), HOT), atoms.RUBIDIUM_D2.linewidth
    speeds = np.linspace(-5, 5, 2001)
    detuning = speeds * (1.380649e-23 * HOT / 1.4e-25) ** 0.5 / D2 / width
    shape = (1 + 2 * transit) / ((1 + 2 * transit) ** 2 + 4 * detuning**2)

    def steady(saturation, arriving):
        decay = np.array([[0, 0, back], [0, 0, 1 - back], [0, 0, -1]]) - transit * np.eye(3)
        light = np.multiply.outer(saturation * shape / 2, [[-1, 0, 1], [0, 0, 0], [1, 0, -1]])
        return np.linalg.solve(decay + light, -transit * arriving[..., None])[..., 0]

    def absorbed(populations):
        return (np.exp(-(speeds**2) / 2) * shape) @ (populations[:, 0] - populations[:, 2])

    fresh = np.tile([0.6, 0.4, 0.0], (len(speeds), 1))
    decayed = steady(upstream, fresh) @ [[1, 0, 0], [0, 1, 0], [back, 1 - back, 0]]
    expected = absorbed(steady(here, decayed)) / absorbed(steady(here, fresh))
    rate = 2 * np.pi * width * transit
    pumped, plain = (
        vapour.absorption(0.0, here, 0.0, rate, (s, 0.0)).real for s in (upstream, 0.0)
    )
    assert expected < 0.5 and pumped / plain == approx(expected, rel=2e-3)


@pytest.mark.parametrize("turned", [False, True])
def test_a_bright_mode_thins_its_neighbours_vapour_for_both_beams(turned):
    order, bright, dim, depth = slice(None, None, -1 if turned else 1), 300.0, 2.0, 4.0
    modes, grid = Grid(*(ROW, ONE)[order]), Grid(*(Axis(36, 10e-6), Axis(8, 10e-6))[order])
    lit = np.repeat([bright, dim], 18)[:, None] * np.ones(8)
    field, at = np.sqrt(16.69 * (lit.T if turned else lit)) + 0j, (27, 4)[order]

    def exponents(modes):
        cell = cl.ThinCell(depth, line=rubidium(), modes=modes).bind(Sampling(grid), D2)
        leaving, state = cell.cross(field)
        faint = cell.cross(1e-6 * field, state, reverse=True)[0] * 1e6
        assert error(faint, cell.probe(field, state)) < 1e-6
        return np.log([leaving[at], faint[at]] / field[at])

    share, path = thrown((SPACING, 0))
    vapour, dose = Vapour.of("85Rb F=3", D2, HOT), bright * path / mean_chord(HEIGHT, WIDTH)

    def left(order):
        lock, beams = vapour.d_line.lock("85Rb F=3"), (dim, 0.0)[order]
        pumped, fresh = (
            vapour.absorption(lock, *beams, TRANSIT, (s, 0.0)[order]) for s in (dose, 0)
        )
        return (pumped / fresh).real

    lost = share * (1 - np.array([left(slice(None)), left(slice(None, None, -1))]))
    assert lost.min() > 0.005
    assert 1 - exponents(modes) / exponents(None) == approx(lost, rel=0.04)


def test_two_level_atoms_carry_nothing_to_the_next_mode():
    two_level = cl.VelocityResolved.of_vapour("85Rb F=3", D2)
    assert cl.ThinCell(4.0, line=two_level, modes=Grid(ROW, ONE)).pointwise
    assert not cl.ThinCell(4.0, line=rubidium(), modes=Grid(ROW, ONE)).pointwise


@given(st.sampled_from([0.0, 300e6]), st.floats(-2, 4), st.floats(-2, 3), st.floats(-0.1, 0.1))
def test_a_tabulated_slice_follows_the_beam_down_it(detuning, own, opposed, change):
    line, own, opposed, depth = rubidium(detuning=detuning), 10**own, 10**opposed, 1.7

    def slope(_, state):
        return -depth * np.exp(change) / 2 * line.absorption(own * np.exp(2 * state.real), opposed)

    path = solve_ivp(slope, (0, 1), [0j], t_eval=[*np.linspace(0.025, 0.975, 20), 1], rtol=1e-7).y[
        0
    ]
    mean, transmission = line.slice_table(depth).fading(*map(np.array, (own, opposed, change)))
    assert transmission == approx(np.exp(path[-1]), rel=3e-3)
    assert mean == approx(own * np.exp(2 * path[:-1].real.mean()), rel=0.015)


def test_a_bench_gives_its_cells_their_modes():
    settings = cl.load_settings("deep", {"cell.atoms": "multi-level"})
    first, second = (cell.modes for cell in cl.network_of(settings).media if cell.name[0] == "c")
    assert (first.shape, second.shape) == ((16, 1), (1, 12))
    assert replace(first.y, size=12) == second.x and first.x.width == approx(settings.slit.width)
    grounded = cl.load_settings("paper", {"cell.flight": False})
    assert cl.network_of(grounded).media[0].modes is None


@pytest.mark.parametrize("reach", [0, 4])
@pytest.mark.parametrize("turned", [False, True])
def test_folding_a_long_axis_changes_no_beam_or_imprint(monkeypatch, turned, reach):
    order = slice(None, None, -1 if turned else 1)
    grid = Grid(*(Axis(96, 6e-6, 20e-6), Axis(7, 20e-6))[order])
    options = {"modes": Grid(*(ROW, ONE)[order]), "transport": 5e-6, "unabsorbed": 0.1}
    cell = cl.SlicedCell(4.0, 2e-3, line=rubidium(), **options)
    pump, probe = 10 * np.random.default_rng(0).normal(size=(2, 3, *grid.shape, 2)) @ [1, 1j]

    def crossed():
        slices = cell.bind(Sampling(grid, 3, (reach, reach)), D2)
        leaving, state = slices.cross(pump)
        back = slices.cross(probe, state, reverse=True)[0], slices.probe(probe, state)
        return slices.bypass.along_y.ndim, leaving, *back, slices.upright(state.absorbed)

    folded = crossed()
    monkeypatch.setattr("counterlight.media.planar._FOLDED", 1000)
    plain = crossed()
    assert (folded[0], plain[0]) == (3, 2)
    assert max(map(error, folded[1:], plain[1:], strict=True)) < 1e-12
