"""Sweeps on this machine: independence of points, resuming, failures and memory."""

import csv
import gc
import os
import signal
import subprocess
import sys
from dataclasses import replace

import jax
import numpy as np
import pytest
from helpers import error
from sweep_cases import DRIVES, QUICK_TO_COMPILE, SMALL, assert_same_points, command

from counterlight import (
    SamplingError,
    Setup,
    characterize,
    load_result,
    load_settings,
    sweep,
    train,
)
from counterlight.analysis.characterisation import summary
from counterlight.analysis.sweeps import measuring
from counterlight.analysis.sweeps.outcomes import Outcome, Store
from counterlight.analysis.sweeps.points import SweepGrid
from counterlight.learning import steps, training
from counterlight.learning.run import Run


@pytest.fixture(autouse=True)
def private_compilation_cache(monkeypatch, tmp_path):
    monkeypatch.setenv("JAX_COMPILATION_CACHE_DIR", str(tmp_path / "compiled"))
    monkeypatch.setenv("JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS", "1")


@pytest.fixture(scope="module")
def reference():
    return sweep("paper", DRIVES, overrides=SMALL, seeds=3)


def record_batches(monkeypatch, most=np.inf):
    """The size of each batch that is trained. Larger ones than `most` run out of memory."""
    sizes, together = [], training.train_together

    def recording(runs):
        sizes.append(len(runs))
        results = together(runs)
        if len(runs) > most:
            raise MemoryError("too many")
        return results

    monkeypatch.setattr(training, "train_together", recording)
    return sizes


def test_a_point_equals_the_same_run_alone_noise_included(reference):
    chosen = SMALL | {"laser.drive": "40 uW", "training.seed": 2}
    alone, point = train("paper", chosen), reference.sel({"laser.drive": 40e-6, "seed": 2})
    assert error(point.first_gradient1, alone.step_gradient1[0]) < 1e-5
    assert error(point.first_gradient2, alone.step_gradient2[0]) < 1e-5
    np.testing.assert_allclose(
        [point.accuracy, point.loss], [alone.accuracy[-1], alone.loss[-1]], 1e-5
    )
    quiet = train("paper", chosen | {"camera.read_noise": 0, "laser.power_noise": 0})
    assert error(point.first_gradient1, quiet.step_gradient1[0]) > 3e-3
    assert reference.accuracy.dims == ("laser.drive", "seed")
    assert reference["laser.drive"].attrs == {"units": "W"}


def test_order_and_batches_change_nothing(reference, monkeypatch):
    sizes = record_batches(monkeypatch)
    vary = {"training.seed": [2, 0, 1], "laser.drive": "40uW,20uW"}
    assert_same_points(sweep("paper", vary, overrides=SMALL, batch=2), reference)
    assert sizes == [2, 2, 2]


def test_a_batch_that_fails_is_halved_with_its_noise_unchanged(reference, monkeypatch):
    sizes = record_batches(monkeypatch, most=1)
    assert_same_points(sweep("paper", DRIVES, overrides=SMALL, seeds=3, batch=2), reference)
    assert sizes == [2, 1, 1] * 3


def test_cells_of_other_depths_share_a_padded_program_which_gives_the_same_gradients():
    def run(depth):
        settings = load_settings("clean", {"cell.optical_depth": depth, "training.batch_size": 2})
        return Run(settings, Setup(settings, effort=0).bench())

    runs = [run(8.6), run(12)]
    assert training.signature(runs[0]) != training.signature(runs[1])
    runs[0].padded = runs[1].padded = True
    assert training.signature(runs[0]) == training.signature(runs[1])
    bench, inputs = runs[0].bench, runs[0].training.inputs[:2].astype(np.float32)

    def gradients(bench):
        shown = bench.showing(runs[0].weights, quiet := bench.silence(2))
        return shown.gradients(np.eye(2), shown.forward(inputs, quiet), quiet)[0]

    np.testing.assert_allclose(
        jax.jit(gradients)(bench.padded()), gradients(bench), rtol=1e-3, atol=1e-6
    )


def test_the_memory_budget_covers_what_the_compiler_needs():
    settings = load_settings("paper", SMALL)
    run = Run(settings, Setup(settings).bench())
    assert [measuring.runs_within(budget, run) for budget in (0, 1e15)] == [1, measuring.MAX_BATCH]
    needs = []

    def measured(*arguments):
        memory = steps.train_epoch.lower(*arguments).compile().memory_analysis()
        needs.append(memory.temp_size_in_bytes + memory.argument_size_in_bytes)
        return steps.train_epoch(*arguments)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("counterlight.learning.loop.train_epoch", measured)
        training.train_together([run, Run(settings, run.bench)])
    assert measuring.runs_within(needs[0], run) <= 2 <= measuring.runs_within(20 * needs[0], run)


@pytest.mark.slow
def test_a_characterisation_equals_the_same_one_alone(capsys, tmp_path):
    arguments = "--vary=laser.drive=40uW,20uW", "--seeds=2", "--measure=characterize"
    points = command(capsys, tmp_path, *arguments)["points"]
    assert [(p["settings"], p["seed"]) for p in points] == [
        ({"laser.drive": drive}, seed) for drive in (40e-6, 20e-6) for seed in (0, 1)
    ]
    alone = summary(characterize("paper", SMALL | {"laser.drive": "20 uW", "training.seed": 1}))
    assert {key: points[3][key] for key in alone} == alone
    assert points[2]["snr"] != points[3]["snr"]
    with open(points[3]["measurements"], newline="") as file:
        assert len(list(csv.DictReader(file))) == 600


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no SIGKILL")
def test_a_killed_sweep_resumes(reference, capsys, tmp_path, monkeypatch):
    script = (
        "import os, signal; from counterlight import sweep;"
        f"sweep('paper', {DRIVES}, overrides={SMALL}, seeds=3, folder={str(tmp_path)!r},"
        "workers=2,"
        "progress=lambda done, total: done == 2 and os.kill(os.getpid(), signal.SIGKILL))"
    )
    killed = subprocess.run([sys.executable, "-c", script], env=os.environ | QUICK_TO_COMPILE)
    assert killed.returncode == -signal.SIGKILL
    sizes = record_batches(monkeypatch)
    found = command(capsys, tmp_path, "--vary=laser.drive=20uW,40uW", "--seeds=3")
    assert (found["reused"], found["computed"], sum(sizes)) == (2, 4, 4)
    assert_same_points(load_result(found["result"]), reference)
    assert len(list((tmp_path / "points").iterdir())) == 6


def test_a_folder_extends_and_never_gives_stale_points(capsys, tmp_path):
    def run(*arguments):
        found = command(capsys, tmp_path, *arguments)
        return found["computed"], found["reused"], found["earlier"]

    assert run("--vary=training.learning_rate=0.01") == (1, 0, None)
    wider = "--vary=training.learning_rate=0.02,1e-2"
    assert run(wider) == (1, 1, None)
    before = (tmp_path / "sweep.csv").read_text()
    assert run(wider, "--set=training.logit_gain=4") == (2, 0, str(tmp_path / "earlier-1"))
    assert (tmp_path / "earlier-1" / "sweep.csv").read_text() == before
    assert run(wider, "--overwrite") == (0, 2, None)


@pytest.mark.parametrize("damage", [(",", ""), ('"format": 1', '"format": 2'), ("0.5", '"x"')])
def test_a_damaged_point_is_not_reused(damage, tmp_path):
    store, (point,) = Store(tmp_path), SweepGrid("clean", {}).points
    store.save(point, Outcome({"loss": ((), np.array(0.5), {})}))
    assert store.load(point).variables["loss"][1] == 0.5
    (stored,) = (tmp_path / "points").iterdir()
    stored.write_text(stored.read_text().replace(*damage))
    assert store.load(point) is None


def test_a_failed_point_is_recorded_and_the_rest_go_on(capsys, tmp_path, monkeypatch):
    def unsampleable_when_bright(settings):
        if settings.laser.drive > 1e-4:
            raise SamplingError("Too many points.")
        return Setup(settings, effort=0)

    monkeypatch.setattr(Setup, "for_training", unsampleable_when_bright)
    found = command(capsys, tmp_path, "--vary=laser.drive=1mW,20uW")
    failed, good = found["points"]
    assert failed["accuracy"] is None and failed["error"] == "Too many points."
    assert good["error"] is None and good["loss"] > 0
    assert np.isnan(load_result(found["result"]).loss.values.ravel()).tolist() == [True, False]
    assert found["failed"] == len(list((tmp_path / "points").iterdir())) == 1
    with pytest.raises(SystemExit, match="2"):
        command(capsys, tmp_path, "--vary=laser.drive=1mW")
    assert "Every point failed" in capsys.readouterr().err


def test_a_run_that_diverges_does_not_report_an_accuracy(monkeypatch):
    monkeypatch.setattr(
        measuring, "Run", lambda s, bench: Run(s, replace(bench, power_noise=np.nan))
    )
    result = sweep("paper", {}, overrides=SMALL)
    assert np.isnan(result.accuracy.item()) and "diverged" in result.error.item()


@pytest.mark.slow
def test_ten_times_the_points_hold_no_more_benches_or_arrays(monkeypatch):
    made = []
    monkeypatch.setattr(Setup, "for_training", lambda s: made.append(0) or Setup(s, effort=0))

    def held_at_the_end(drives, seeds):
        held = []

        def count(done, total):
            if done == total:
                gc.collect()
                held.append(sum(type(thing) in (Setup, Run) for thing in gc.get_objects()))
                held.append(sum(array.nbytes for array in jax.live_arrays()))

        vary = {"training.logit_gain": [4, 8], "laser.drive": drives}
        # A run that missed its tolerance would be repeated, on a bench of another shape.
        loose = SMALL | {"sampling.tolerance": 0.1, "camera.binning": 6}
        sweep("paper", vary, overrides=loose, seeds=seeds, progress=count)
        return held

    held_at_the_end("20uW", 1)  # A compiled program keeps the first bench that it met.
    assert held_at_the_end("20uW", 1) == held_at_the_end("20uW,40uW", 5)
    assert len(made) == 1 + 1 + 2


def test_programs_are_dropped_yet_each_shape_compiles_once(monkeypatch):
    monkeypatch.setattr(measuring, "KEPT_PROGRAMS", 1)
    monkeypatch.setattr(measuring, "_shapes_compiled", set())
    events, together = [], training.train_together

    def recording(runs):
        events.append(runs[0].settings.training.validation_points)
        return together(runs)

    monkeypatch.setattr(training, "train_together", recording)
    monkeypatch.setattr(jax, "clear_caches", lambda: events.append("cleared"))
    vary = {"training.logit_gain": [2, 4, 8], "training.validation_points": [20, 10]}
    sweep("paper", vary, overrides=SMALL)
    assert events == [20, 20, 20, "cleared", 10, 10, 10]
