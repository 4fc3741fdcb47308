"""Losses and optimisers of one's own, saved weights run again, and trainings that go on."""

import jax.numpy as jnp
import numpy as np
import optax
import pytest
from helpers import error
from pytest import approx
from test_stored import STORED
from trains import INPUT, MASK, OUTPUT, listed, space

import counterlight as cl

NOISY = listed(
    INPUT, space(60), MASK, space(60), OUTPUT | {"kind": "fibres"},
    training={"dataset": "xor", "epochs": 4}, laser={"power_noise": 0.05},
)  # fmt: skip
NOISY["train"][-1] |= {"shot_noise": True, "exposure": "0.1 us"}


@pytest.fixture(scope="module")
def trained():
    return cl.train(NOISY)


def test_mean_squared_error_is_the_loss_that_python_can_give(trained):
    named = cl.train(NOISY, {"training.loss": "mse"})
    own = cl.train(NOISY, loss=lambda logits, targets: jnp.square(logits / 8 - targets).sum(axis=1))
    assert named.loss[-1] < named.loss[0] and "loss" in own.attrs
    assert error(own.w1.values, named.w1.values) < 1e-3 < error(trained.w1.values, named.w1.values)
    assert own.loss.values == approx(named.loss.values, rel=1e-3)


def test_a_schedule_gives_each_steps_rate():
    schedule = optax.linear_schedule(0.05, 0.0, 20)
    result = cl.train(NOISY, {"training.optimiser": "sgd"}, schedule=schedule)
    steps = np.diff(result.step_w1.values, axis=0)
    rates = np.array([schedule(n) for n in range(len(steps))])[:, None, None]
    assert error(steps, -rates * result.step_gradient1.values[:-1]) < 1e-3


@pytest.mark.slow
def test_a_line_search_learns_from_the_probe_alone():
    # With no noise and one batch, each search must end lower than it began.
    whole = {"dataset": "xor", "epochs": 16, "training_points": 40, "batch_size": 40}
    quiet = listed(*NOISY["train"][:-1], OUTPUT | {"kind": "fibres"}, training=whole)
    lit, blocked = (
        cl.train(quiet, {"probe.blocked": each}, optimiser=optax.lbfgs()) for each in (False, True)
    )
    logits = cl.settings_of(lit).training.logit_gain * lit.step_z1.values
    labels = lit.training_labels.values[lit.step_example.values]
    losses = optax.softmax_cross_entropy_with_integer_labels(logits, labels).mean(axis=1)
    assert (np.diff(losses) < 0).all() and losses[-1] < 0.9 * losses[0]
    assert np.array_equal(blocked.w1, blocked.step_w1[0])


def test_saved_weights_score_as_they_did_and_other_noise_keeps_the_examples(trained):
    again, other = cl.evaluate(trained), cl.evaluate(trained, {"training.seed": 9})
    assert (again.accuracy, again.loss) == (trained.accuracy[-1], trained.loss[-1])
    assert other.loss != again.loss and other.validation_labels.equals(again.validation_labels)
    with pytest.raises(cl.SettingsError, match="does not fit the trained weights"):
        cl.evaluate(trained, {"mask1.pixels": 6})


def test_a_drift_hurts_until_the_bench_is_calibrated_again():
    stored, drift = STORED / "format1.nc", {"slm1.aberration.piston": "0.5 waves"}
    usual, afresh, held = (
        cl.evaluate(stored, *changes, hold_calibration=hold).outputs.values
        for changes, hold in (([], False), ([drift], False), ([drift], True))
    )
    assert error(afresh, usual) < 0.05 and error(held, usual) > 0.5


def test_an_edited_run_needs_its_edit():
    def tilted(train):
        return train.insert(cl.Tilt(x=1e-3), after="mask1")

    result = cl.train(NOISY, edit=tilted)
    assert cl.evaluate(result, edit=tilted).loss == result.loss[-1]
    with pytest.raises(cl.SettingsError, match="changed in Python"):
        cl.evaluate(result)


def test_a_run_goes_on_from_another_and_holds_out_the_same_examples(trained, tmp_path):
    cl.save_result(trained, tmp_path / "training.nc")
    result = cl.train(NOISY, {"training.start": str(tmp_path), "training.seed": 5})
    assert np.array_equal(result.step_w1[0], trained.w1)
    assert result.validation_labels.equals(trained.validation_labels)
    assert "training.nc" in result.attrs["files"]


def test_a_killed_training_resumes_to_the_same_result(trained, tmp_path, monkeypatch):
    monkeypatch.setattr("counterlight.learning.checkpoints._LEAST_INTERVAL", 0)
    monkeypatch.setattr("counterlight.learning.checkpoints._WORK_PER_SAVE", 0)

    def killed(done, total):
        if done == 2:
            raise KeyboardInterrupt

    def resumed(overrides):
        with pytest.raises(KeyboardInterrupt):
            cl.train(NOISY, folder=tmp_path, progress=killed)
        seen = []
        result = cl.train(NOISY, overrides, folder=tmp_path, progress=lambda n, _: seen.append(n))
        return result, seen

    result, seen = resumed({})
    assert seen == [0, 3, 4] and result.identical(trained) and not list(tmp_path.iterdir())
    assert resumed({"training.seed": 1})[1] == [0, 1, 2, 3, 4]
