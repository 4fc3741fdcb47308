import numpy as np
import optax
import pytest
import xarray as xr
from helpers import error

import counterlight as cl
from counterlight.learning.datasets import TASKS
from counterlight.learning.run import Run
from counterlight.learning.training import signature, train_together


@pytest.fixture(scope="module")
def bench():
    return cl.Setup(cl.load_settings("clean")).bench()


@pytest.mark.parametrize(("task", "linear"), [("rings", 0.70), ("xor", 0.75), ("arches", 0.89)])
def test_no_straight_line_solves_a_task(task, linear):
    inputs, labels = TASKS[task].draw(np.random.default_rng(0), 4000)
    angles = np.linspace(0, 2 * np.pi, 120)
    ranked = labels[np.argsort(inputs[:, :2] @ [np.cos(angles), np.sin(angles)], axis=0)]
    best = (np.cumsum(1 - 2 * ranked, axis=0).max() + labels.sum()) / len(labels)
    assert best == pytest.approx(linear, abs=0.03)
    assert inputs.min() >= 0 and inputs.max() <= 1


def test_the_probe_trains_rings(bench):
    runs = [cl.train("clean", {"training.seed": seed}, bench=bench) for seed in range(3)]
    assert np.median([run.accuracy[-1] for run in runs]) >= 0.99
    assert np.median([run.accuracy[0] for run in runs]) < 0.8


def test_with_the_probe_blocked_the_first_layer_gets_no_gradient(bench):
    lit = cl.train("clean", {"training.epochs": 1}, bench=bench)
    dark = cl.train("clean", {"training.epochs": 1, "probe.blocked": True})
    assert dark.step_gradient1.std() < 1e-4 * lit.step_gradient1.std()
    assert error(dark.w1, dark.step_w1[0]) < 1e-4 < error(lit.w1, lit.step_w1[0])


def test_a_seed_fixes_the_result_and_a_file_holds_all_of_it(bench, tmp_path):
    first, again, other = (
        cl.train("clean", {"training.epochs": 2, "training.seed": seed}, bench=bench)
        for seed in (4, 4, 5)
    )
    assert first.identical(again) and not np.allclose(first.w1, other.w1)
    path = cl.save_result(first, tmp_path / "run.nc")
    assert cl.load_result(path).identical(first)
    with xr.open_dataset(path) as opened:
        assert (opened.format_version, opened.seed) == (2, 4) and "jax" in opened.versions
    assert cl.train(cl.settings_of(cl.load_result(path)), bench=bench).identical(first)
    with pytest.raises(cl.SettingsError, match="exists"):
        cl.save_result(other, path)
    assert cl.load_result(path).identical(first) and list(tmp_path.iterdir()) == [path]


def test_a_damaged_or_foreign_result_is_refused(tmp_path):
    path = cl.save_result(xr.Dataset({"a": 1.0}), tmp_path / "foreign.nc")
    with pytest.raises(cl.SettingsError, match="format version None"):
        cl.load_result(path)
    path.write_bytes(path.read_bytes()[:200])
    with pytest.raises(cl.SettingsError, match="not a whole NetCDF"):
        cl.load_result(path)


def test_any_optax_optimiser_makes_the_updates(bench):
    run = cl.train("clean", {"training.epochs": 1}, bench=bench, optimiser=optax.sgd(0.003))
    stepped = np.clip(run.step_w2[:-1].values - 0.003 * run.step_gradient2[:-1].values, -1, 1)
    assert np.abs(stepped - run.step_w2[1:].values).max() < 1e-6


def test_runs_side_by_side_start_as_they_do_alone(bench):
    def run(seed):
        return Run(cl.load_settings("clean", {"training.epochs": 1, "training.seed": seed}), bench)

    assert signature(run(0)) == signature(run(1))
    together, alone = train_together([run(0), run(1)])[1], train_together([run(1)])[0]
    assert error(together.step_gradient1[0], alone.step_gradient1[0]) < 1e-3


def test_another_shape_and_double_precision_train():
    overrides = {
        "network.layers": [3, 2, 2],
        "sampling.precision": "complex128",
        "training.epochs": 1,
    }
    run = cl.train("clean", overrides)
    assert run.w1.shape == (2, 3) and run.w1.dtype == np.float64
    assert run.loss[-1] < run.loss[0]


def test_a_shape_that_does_not_fit_the_data_is_refused():
    with pytest.raises(cl.SettingsError, match=r"use \[3, 5, 2\]"):
        cl.train("clean", {"network.layers": [4, 5, 2]})
