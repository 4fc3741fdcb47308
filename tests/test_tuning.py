"""Tuning, against made-up benches whose best value is known."""

import json

import numpy as np
import pytest

from counterlight import SettingsError, plot_sweep, sweep, sweep_summary
from counterlight.analysis.sweeps import measuring
from counterlight.analysis.sweeps.outcomes import Outcome
from counterlight.cli.app import main

DEPTHS = {"cell.optical_depth": [1, 8, 30]}


class Killed(BaseException):
    pass


@pytest.fixture
def measured(monkeypatch):
    """The settings of each run. The best drive is 1 µW × depth², and the best rate 0.04."""
    runs = []

    def made_up(points, measure, batch):
        for point in points:
            runs.append(s := point.settings)
            misses = (
                s.laser.drive / (1e-6 * s.cell.optical_depth**2),
                (s.training.learning_rate or 0.01) / 0.04,
            )
            accuracy = 0.5 + 0.5 / (1 + np.sum(np.log(misses) ** 2))
            numbers = {"accuracy": accuracy, "loss": 1 - accuracy, "sampling_error": 0}
            variables = {name: ((), np.array(value), {}) for name, value in numbers.items()}
            texts = {"status": "learned" if accuracy > 0.6 else "stalled", "diagnosis": ""}
            yield (
                point,
                Outcome({}, "Too bright.")
                if s.laser.drive > 1.5e-3
                else Outcome(variables, texts=texts),
            )

    monkeypatch.setattr(measuring, "measure_points", made_up)
    return runs


def test_each_combination_is_tuned_on_other_seeds_and_reported_on_its_own(measured):
    result = sweep("clean", DEPTHS, seeds=4, tune=["laser.drive", "training.learning_rate"])
    drives = result["tuned_laser.drive"].isel(seed=0).values
    assert (abs(np.log(drives / np.array([1e-6, 64e-6, 900e-6]))) < np.log(3) / 4 + 0.01).all()
    assert np.allclose(result["tuned_training.learning_rate"], 0.052)
    *trials, reported = np.split(measured, [result.tuning_runs])
    assert {s.training.seed for s in trials[0]} == set(result.tuning_seeds)
    assert {s.sampling.tolerance for s in trials[0]} == {0.025}
    assert {s.sampling.tolerance for s in reported} == {0.005}
    assert [s.training.seed for s in reported] == [0, 1, 2, 3] * 3
    assert [s.laser.drive for s in reported] == np.repeat(drives, 4).tolist()
    assert not set(result.tuning_seeds) & {0, 1, 2, 3}
    assert (sweep_summary(result)["mean"] > 0.9).all()
    assert "Laser drive, as tuned (µW)" in [axes.get_ylabel() for axes in plot_sweep(result).axes]


def test_the_tuning_seeds_avoid_any_that_are_reported(measured):
    result = sweep("clean", {}, overrides={"training.seed": 10**9 + 1}, tune="laser.drive=1uW,60uW")
    assert result.seed.item() not in result.tuning_seeds
    assert result["tuned_laser.drive"].item() == pytest.approx(60e-6)


def test_a_killed_search_resumes_and_more_seeds_repeat_none_of_it(measured, tmp_path, capsys):
    def kill(done, total):
        if done == 20:
            raise Killed

    whole = sweep("clean", DEPTHS, tune="laser.drive")
    needed = sum(s.laser.drive <= 1.5e-3 for s in measured)
    measured.clear()
    with pytest.raises(Killed):
        sweep("clean", DEPTHS, tune="laser.drive", folder=tmp_path, progress=kill)
    main(
        [
            "sweep",
            "clean",
            "--vary=cell.optical_depth=1,8,30",
            "--tune=laser.drive",
            "--seeds=2",
            f"--out={tmp_path}",
            "--json",
        ]
    )
    found = json.loads(capsys.readouterr().out)
    assert sum(s.laser.drive <= 1.5e-3 for s in measured) == needed + 3
    tuned = [{"laser.drive": value} for value in whole["tuned_laser.drive"].values.flat]
    assert [each["tuned"] for each in found["summary"]] == tuned
    assert [each["tuned"] for each in found["points"][::2]] == tuned
    assert (found["computed"], found["reused"]) == (6, 0)
    assert "tuned_laser.drive (W)" in (tmp_path / "summary.csv").read_text()


@pytest.mark.parametrize(
    ("tune", "message"),
    [
        ("laser.drve", "Did you mean laser.drive"),
        ("cell.optical_depth", "varied or tuned already"),
        ("training.optimiser", "only a quantity"),
        ("training.seed", "only a quantity"),
        ("slit.decentre", "Give the values to try"),
        ("camera.exposure", "no effect"),
        ("laser.drive=1uW,5m", "laser.drive"),
        ("slit2.width=none,30um", "give numbers"),
    ],
)
def test_what_cannot_be_tuned_is_refused_before_any_run(tune, message, measured):
    with pytest.raises(SettingsError, match=message):
        sweep("clean", DEPTHS, tune=tune)
    assert not measured
