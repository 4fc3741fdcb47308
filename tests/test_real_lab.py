"""Noisy calibration, drift, dust, windows and the cameras' bins."""

from functools import cache

import jax
import numpy as np
import pytest
from helpers import WAVELENGTH, error
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx
from trains import SMALL

import counterlight as cl
from counterlight.bench.drift import Drift, Wander
from counterlight.bench.frames import Frames
from counterlight.learning.run import Run

FRAMES = Frames.random(np.random.default_rng(5), (3, 5, 2), 1, 4)
WEIGHTS, INPUTS, ERRORS = [each[0, 0] for each in FRAMES.weights], FRAMES[1][0], FRAMES[2][0]
DRIFTING = {"drift.pointing": "1 urad", "sampling.precision": "complex128"}
DRIFT = Drift(0.3, 2e-6, 0.01, 0.2, 50.0, 2.0, np.inf, WAVELENGTH)


@cache
def set_up(*changes):
    return cl.set_up(cl.load_settings("clean", dict(changes)), effort=0)


def read(bench, phase=0.0, pointing=0.0, power=0.0, temperature=0.0):
    phases = dict.fromkeys(("a1", "z2", "delta1"), np.array(phase))
    wander = Wander(phases, *map(np.array, (pointing, power, temperature)))
    return bench.measure(WEIGHTS, INPUTS, ERRORS, bench.silence(4)._replace(wander=wander))


def test_drift_grows_from_the_calibration_as_a_process_with_memory():
    rng = np.random.default_rng(0)
    paths = [DRIFT.path(rng, 101, ["a1"]) for _ in range(600)]
    values = np.array([jax.tree.leaves(path) for path in paths])
    values = values / np.array([0.3, 2e-6, 0.01, 0.2])[:, None]
    for update in (0, 1, 25, 100):
        expected = 2 * (1 - np.exp(-2 * update / 50))
        assert (values[..., update] ** 2).mean() == approx(expected, rel=0.1)
    assert abs(np.corrcoef(values[..., 100].T) - np.eye(4)).max() < 0.15


@given(st.integers(0, 2**32), st.integers(1, 30))
def test_a_recalibration_resets_all_but_the_temperature(seed, period):
    free, reset = (
        drift.path(np.random.default_rng(seed), count, ["a1"])
        for drift, count in ((DRIFT, 90), (DRIFT._replace(recalibration=2.0 * period), 70))
    )
    assert reset.temperature == approx(free.temperature[:70])
    for before, after in zip(*(jax.tree.leaves(path)[:3] for path in (free, reset)), strict=True):
        assert not after[::period].any()
        assert after[period : 2 * period] == approx(before[period : 2 * period] - before[period])


@pytest.mark.parametrize("atoms", ["two-level", "multi-level"])
def test_a_warmer_cell_reads_as_one_that_was_set_warmer(atoms):
    setup = set_up(*DRIFTING.items(), ("cell.atoms", atoms), ("cell.temperature", "70 degC"))
    changed = setup.settings.with_values({"cell.temperature": 343.65})
    warmer = read(cl.set_up(changed, calibration=setup.calibration, effort=0).bench())
    found, before = read(setup.bench(), temperature=0.5), read(setup.bench())
    for each in zip(found, warmer, before, strict=True):
        assert error(each[0] - each[2], each[1] - each[2]) < 0.05


def test_pointing_reads_as_a_tilt_behind_the_mirrors():
    setup, angle = set_up(*DRIFTING.items()), 15e-6
    tilted = cl.set_up(
        setup.settings,
        edit=lambda train: train.insert(cl.Tilt(x=angle), after="dmd1"),
        calibration=setup.calibration,
        effort=0,
    )
    found, before = read(setup.bench(), pointing=angle), read(setup.bench())
    assert error(found[0] - before[0], read(tilted.bench())[0] - before[0]) < 0.02
    alone = (read(setup.bench(cell=False), pointing=each)[2] for each in (angle, 0.0))
    assert error(*alone) > 1e-3


def test_the_references_follow_the_drift_of_phase_and_of_power():
    bench = set_up(*DRIFTING.items(), ("camera.reference", 100)).bench(cell=False)
    still, camera = read(bench)[0], bench.detector("a1")
    turned = sum(read(bench, phase=sign * 0.8)[0] for sign in (1, -1)) / 2
    assert error(turned, np.cos(0.8) * still) < 0.01
    level = camera.offset * camera.gain
    assert read(bench, power=0.02)[0] + level == approx(np.exp(0.01) * (still + level))


def test_subtracting_frames_cancels_the_references_level():
    def shift(subtraction):
        chosen = ("probe.subtract", True), ("probe.subtraction", subtraction)
        bench = set_up(*DRIFTING.items(), *chosen).bench()
        camera = bench.detector("delta1")
        return (read(bench, power=0.01)[2] - read(bench)[2]) / (camera.offset * camera.gain)

    assert shift("readings") == approx(-0.005, abs=1e-3)
    assert abs(shift("frames")).max() < 1e-3


def test_a_run_meets_one_path_of_drift_and_keeps_its_other_noise():
    still, drifting = (
        Run(setup.settings, setup.bench()) for setup in (set_up(), set_up(*DRIFTING.items()))
    )
    for epoch in range(2):
        plain, noise = still.next_epoch()[2], drifting.next_epoch()[2]
        assert plain.wander is None and (plain.power == noise.power).all()
        assert noise.wander.pointing == approx(drifting.wander.pointing[20 * epoch :][:20])
    validated = drifting.frames(drifting.validation.inputs)[1].wander.pointing
    assert drifting.wander.pointing[40] != 0 and validated == approx(drifting.wander.pointing[40])


def test_a_listed_train_drifts_and_is_evaluated_as_it_ended():
    drift = {"drift.pointing": "5 urad", "drift.temperature": "0.5 K", "drift.memory": "5 s"}
    trained = cl.train(SMALL, drift | {"training.epochs": 1, "training.gradient": "spsa"})
    assert cl.evaluate(trained).loss == approx(float(trained.loss[-1]), rel=1e-5)
    settled = cl.evaluate(trained, {"drift.memory": "1000 h"})
    assert settled.loss != approx(float(trained.loss[-1]), rel=1e-4)


def test_calibration_leaves_errors_that_fall_as_the_root_of_its_frames():
    def readings(**calibration):
        changes = ((f"calibration.{name}", value) for name, value in calibration.items())
        noisy = (
            ("laser.power_noise", 0.03),
            ("camera.shot_noise", True),
            ("hologram.weight_bits", 12),
        )
        return np.hstack(read(set_up(*noisy, *changes).bench(cell=False)))

    perfect = readings()
    few, many = (readings(frames=count) - perfect for count in (4, 400))
    assert 0.003 < error(few + perfect, perfect) < 0.1
    assert error(10 * many, few) < 0.3 < error(readings(frames=4, seed=1) - perfect, few)


def test_a_speck_takes_the_field_of_an_opaque_disc():
    y, x = cl.Grid.square(200, 4e-6).coordinates
    clear = cl.Dust(np.array([[50e-6, -80e-6]]), 100e-6).transmission(y, x, WAVELENGTH)
    assert (1 - clear).sum() * 4e-6**2 == approx(np.pi * 50e-6**2)
    assert ((1 - clear) * x).sum() / (1 - clear).sum() == approx(-80e-6)


@given(st.integers(0, 2**32), st.floats(0, 0.05))
def test_dust_is_seeded_and_covers_its_share(seed, coverage):
    some, more = (cl.Dust.scattered(c, 1e-4, 4e-3, 2e-3, seed).centres for c in (coverage, 0.05))
    assert len(some) == approx(coverage * 8e-6 / (np.pi * 25e-10), abs=1)
    assert (more[: len(some)] == some).all() and (abs(more) <= [2e-3, 1e-3]).all()


@given(st.floats(0, 0.5), st.integers(0, 1000))
def test_an_etalon_sums_its_reflections(reflectance, seed):
    window, y = cl.Etalon.seeded(reflectance, 300.0, "y", seed), np.linspace(-3e-3, 3e-3, 7)
    trip = reflectance * np.exp(1j * (window.phase + 2 * np.pi * 300 * y))
    summed = (1 - reflectance) * sum(trip**n for n in range(60))
    assert window.profile("y", y) == approx(summed) and window.profile("x", y) == approx(1)


def test_windows_come_out_with_the_cell_and_dust_is_calibrated_with_the_rest():
    clean, glazed = set_up(), set_up(("windows.reflectance", 0.1))
    assert error(*(read(each.bench(cell=False))[0] for each in (glazed, clean))) < 1e-3
    assert error(*(read(each.bench())[0] for each in (glazed, clean))) > 0.05
    dusty = cl.load_settings("clean", {"windows.dust": 0.05, "windows.dust_diameter": "300 um"})
    held, afresh = (cl.set_up(dusty, effort=0, calibration=c) for c in (clean.calibration, None))
    errors = (error(read(each.bench())[0], read(clean.bench())[0]) for each in (held, afresh))
    assert next(errors) > 2 * next(errors) > 1e-3


def test_bins_follow_the_mode_unless_they_are_set_or_held():
    def sizes(network):
        return {d.name: (d.grid.y.sample_width, d.grid.x.sample_width) for d in network.detectors}

    wide = cl.load_settings("clean", {"slit.width": "200 um", "slit2.width": "100 um"})
    found = sizes(cl.network_of(wide))
    assert found["a1"] == approx((124.8e-6, 100e-6)) and found["delta1"] == approx(
        (124.8e-6, 200e-6)
    )
    assert found["z2"] == approx((WAVELENGTH * 0.88 / 4.68e-3 / 5,) * 2, rel=1e-3)
    fixed = sizes(cl.network_of(cl.load_settings(wide, {"camera.binning": 4})))
    assert np.ravel([*fixed.values()]) == approx(20e-6)
    drifted = cl.load_settings("clean", {"slit.width": "66 um"})
    held = cl.set_up(drifted, calibration=set_up().calibration, effort=0)
    assert sizes(held.design) == sizes(set_up().design) != sizes(cl.network_of(drifted))


def test_a_planned_benchs_bins_follow_the_slit_only_when_it_is_calibrated_again():
    usual, wider = (cl.load_settings("clean", {"slit.width": w}) for w in ("60 um", "80 um"))
    planned = cl.Setup(usual, covering=[wider], effort=0)
    afresh, held = (cl.Setup(wider, calibration=c, effort=0) for c in (None, planned.calibration))
    assert error(read(planned.recalibrated(wider).bench())[0], read(afresh.bench())[0]) < 5e-3
    assert error(read(planned.bench(wider))[0], read(held.bench())[0]) < 5e-3
    assert error(read(held.bench())[0], read(afresh.bench())[0]) > 0.02


@pytest.mark.parametrize(
    ("experiment", "changes", "message"),
    [
        ("clean", {"calibration.frames": 5}, "no effect.*no noise"),
        ("clean", {"drift.memory": "1 min"}, "nothing drifts"),
        ("clean", {"windows.seed": 2}, "windows.dust or windows.reflectance"),
        ("paper", {"drift.temperature": "0.1 degC"}, "drift.temperature.*0.5 K"),
        ("paper", {"windows.dust": 0.1, "windows.dust_diameter": "5 um"}, "limit of 2,000"),
        ("diffractive", {"drift.pointing": "100 urad"}, "pixels follow up to"),
        ("diffractive", {"cell.atoms": "multi-level", "cell.flight": False}, "one mode"),
    ],
)
def test_a_lab_that_cannot_be_simulated_is_refused(experiment, changes, message):
    with pytest.raises(cl.CounterlightError, match=message):
        cl.network_of(cl.load_settings(experiment, changes))
