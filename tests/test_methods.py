"""Each gradient method, against autodiff and against the others."""

from dataclasses import replace

import equinox as eqx
import jax
import numpy as np
import pytest
from helpers import error

from counterlight import Setup, load_settings
from counterlight.learning.activation import Activation
from counterlight.learning.comparison import cosines
from counterlight.learning.datasets import TASKS
from counterlight.learning.methods import (
    METHODS,
    Batch,
    DirectFeedback,
    Exact,
    Hybrid,
    InSilico,
    Perturbation,
    measure_activations,
)
from counterlight.learning.run import resolved

CURVE = Activation(7.3, 0.3, 0.9)
FRAMES = 10


@pytest.fixture(scope="module")
def bench():
    small = {"network.layers": [3, 3, 2], "sampling.tolerance": 0.03, "hologram.weight_bits": 12}
    return Setup(load_settings("clean", small)).bench()


@pytest.fixture(scope="module")
def problem():
    rng = np.random.default_rng(0)
    inputs, labels = TASKS["rings"].draw(rng, FRAMES)
    weights = rng.uniform(-0.8, 0.8, (3, 3)), rng.uniform(-0.8, 0.8, (2, 3))
    return weights, Batch(inputs, np.eye(2)[labels], 4.0)


@pytest.fixture(scope="module")
def exact(bench, problem):
    return eqx.filter_jit(Exact().estimate)(bench, *problem, bench.silence(FRAMES))[0]


@pytest.fixture(scope="module")
def fitted(bench):
    return measure_activations(bench, np.random.default_rng(1))


def test_eq_6_is_the_derivative_of_eq_5():
    thin = Activation(7.3, 1.0, 1.0)
    assert (thin(1.0), thin.derivative(1.0)) == pytest.approx((0.1612, 0.4554), abs=1e-4)
    z = np.linspace(-2, 2, 41)
    assert error(CURVE.derivative(z), (CURVE(z + 1e-6) - CURVE(z - 1e-6)) / 2e-6) < 1e-7


def test_a_fit_recovers_the_curve_directly_or_through_a_layer():
    rng = np.random.default_rng(0)
    z, second = rng.uniform(-2, 2, (20, 4, 5)), rng.uniform(-1, 1, (20, 2, 5))
    z2 = np.einsum("moh,mvh->mvo", second, CURVE(z))
    assert Activation.fit(z, CURVE(z)) == pytest.approx(CURVE, rel=1e-4)
    assert Activation.fit(z, z2, second) == pytest.approx(CURVE, rel=1e-4)


def test_in_silico_with_the_true_slope_is_autodiff_of_its_model(problem):
    weights, batch = problem
    method = InSilico((CURVE,), true_slope=True)
    expected = jax.grad(lambda w: batch.loss(CURVE(batch.inputs @ w[0].T) @ w[1].T))(weights)
    for found, wanted in zip(method.estimate(None, *problem, None)[0], expected, strict=True):
        assert error(found, wanted) < 1e-5


def test_in_silico_holds_the_transmission_fixed_as_a_probe_does(problem):
    weights, batch = problem
    frozen = CURVE.transmission(batch.inputs @ weights[0].T)
    expected = jax.grad(lambda w: batch.loss((frozen * (batch.inputs @ w.T)) @ weights[1].T))
    found = InSilico((CURVE,)).estimate(None, *problem, None)[0][0]
    assert error(found, expected(weights[0])) < 1e-5


@pytest.mark.parametrize("name", ["optical", "in-silico", "hybrid"])
def test_backpropagation_points_along_the_exact_gradient(name, bench, problem, exact):
    method = METHODS[name].prepare(bench, np.random.default_rng(1))
    found, _ = method.estimate(bench, *problem, bench.silence(FRAMES))
    assert min(map(cosines, found, exact, strict=True)) > 0.97


def test_hybrid_measures_the_forward_pass(bench, problem):
    weights, batch = problem
    silence = bench.silence(FRAMES)
    _, z2 = Hybrid((Activation(1.0, 1.0, 5.0),)).estimate(bench, *problem, silence)
    assert error(z2, bench.showing(weights, silence).forward(batch.inputs, silence).z2) < 1e-6


def test_dfa_sends_the_error_back_through_its_own_matrix(bench, problem, fitted):
    arguments = bench, *problem, bench.silence(FRAMES)
    hybrid, _ = Hybrid(fitted).estimate(*arguments)
    found, _ = DirectFeedback(fitted, (-2 * problem[0][1],)).estimate(*arguments)
    assert error(found[0], -2 * hybrid[0]) < 1e-5
    assert error(found[1], hybrid[1]) < 1e-5


def test_spsa_measures_the_exact_slope_along_its_nudge(bench, problem, exact):
    method = replace(Perturbation(), step=0.02)
    draws = method.draw(np.random.default_rng(0), bench, FRAMES, 8)
    found = jax.lax.map(lambda draw: method.estimate(bench, *problem, draw)[0], draws)
    signs = draws[0]
    slopes = sum((sign * layer).sum(axis=(1, 2)) for sign, layer in zip(signs, exact, strict=True))
    for layer, sign in zip(found, signs, strict=True):
        assert error(layer, slopes[:, None, None] * sign) < 0.1


def test_the_whole_mode_saturates_later_than_its_middle(bench, fitted):
    small = Setup(load_settings("clean", {"camera.binning": 6}), effort=0).bench()
    (whole,), (following,) = measure_activations(bench, np.random.default_rng(1), True), fitted
    assert whole.transmission(0.4) == pytest.approx(following.transmission(0.4), rel=0.03)
    (fitted,) = measure_activations(small, np.random.default_rng(1))
    assert whole.transmission(fitted.scale * 2) < 0.95 * fitted.transmission(fitted.scale * 2)


@pytest.mark.parametrize("name", METHODS)
def test_a_users_learning_rate_is_not_scaled(name):
    chosen = {"training.gradient": name, "training.learning_rate": 0.0123}
    assert resolved(load_settings("clean", chosen)).training.learning_rate == 0.0123
