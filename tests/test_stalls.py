"""The start that avoids stalls, and what a run says of itself when it has not learned."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import counterlight as cl
from counterlight.bench.starts import balanced_matrix
from counterlight.learning.datasets import with_bias
from counterlight.learning.diagnosis import verdict
from counterlight.learning.run import Run
from counterlight.results import notes_of

THIN = {"cell.model": "thin", "sampling.tolerance": 0.05}


@given(st.integers(1, 30), st.integers(1, 70), st.integers(0, 1000))
def test_a_balanced_start_fills_the_range_and_cuts_through_the_data(neurons, features, seed):
    rng = np.random.default_rng(seed)
    inputs = with_bias(rng.uniform(0, 1, (100, features)) ** 3)
    matrix = balanced_matrix(neurons, inputs, rng)
    assert matrix.shape == (neurons, features + 1)
    sums = inputs @ matrix.T
    constant = np.ptp(sums, axis=0) == 0
    assert constant.sum() == (neurons >= 4) and (sums[:, constant] > 0).all()
    np.testing.assert_allclose(abs(matrix[~constant]).max(axis=1), 1)
    assert (abs((sums[:, ~constant] > 0).mean(axis=0) - 0.5) < 0.1).all()


def test_in_a_plane_no_two_zero_lines_start_nearly_parallel():
    rng = np.random.default_rng(3)
    normals = balanced_matrix(5, with_bias(rng.uniform(0, 1, (50, 2))), rng)[:4, :2]
    angles = np.sort(np.degrees(np.arctan2(*normals.T)) % 180)
    np.testing.assert_allclose(np.diff(angles), 45, atol=8)


def test_every_method_gets_the_same_start_and_format_1_keeps_its_own():
    settings = cl.load_settings("clean", THIN)
    bench = cl.set_up(settings, effort=0).bench()
    optical, rival = (
        Run(settings.with_values({"training.gradient": m}), bench) for m in ("optical", "spsa")
    )
    np.testing.assert_array_equal(optical.weights[0], rival.weights[0])
    assert cl.load_settings({"format": 1, "preset": "clean"}).training.first_layer == "random"


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({}, ""),
        ({"probe.blocked": True}, "probe is blocked"),
        (
            {"laser.drive": "0.01 uW", "cell.optical_depth": 12},
            "neurons 1, 2, 3, 4 and 5 are never lit",
        ),
        ({"cell.optical_depth": 0.05}, "nearly linear"),
    ],
)
def test_a_run_says_whether_it_learned_and_why_not(changes, cause):
    result = cl.train("clean", THIN | {"laser.drive": "10 uW"} | changes, map_epochs=())
    assert result.status == ("stalled" if cause else "learned")
    assert cause in result.diagnosis and notes_of(result) == ([result.diagnosis] if cause else [])
    assert ("never lit" in result.diagnosis) == ("never lit" in cause)


def test_a_run_that_loses_what_it_had_learned_has_diverged():
    settings = cl.load_settings("clean", THIN | {"training.epochs": 2})
    run, result = (
        Run(settings, cl.set_up(settings, effort=0).bench()),
        cl.train(settings, map_epochs=()),
    )
    fallen = result.assign(accuracy=("epoch", [0.5, 0.99, 0.55]), loss=("epoch", [0.7, 0.1, 3.0]))
    assert verdict(run, fallen)[0] == "diverged" and "99.0% at epoch 1" in verdict(run, fallen)[1]
    assert verdict(run, result.assign(w1=np.nan * result.w1))[0] == "diverged"


def test_a_blocked_probe_on_a_noisy_bench_needs_no_finer_grids():
    shut, lit = (
        cl.load_settings("paper", THIN | {"probe.blocked": each}) for each in (True, False)
    )
    errors = [cl.set_up(each, effort=0).sampling_error for each in (shut, lit)]
    assert errors[0] == pytest.approx(errors[1])
