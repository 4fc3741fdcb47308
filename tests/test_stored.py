"""Files that release 0.1.0 wrote still open whole. `format1.nc` is one epoch of `format1.toml`."""

import json
from pathlib import Path

from helpers import error

import counterlight as cl

STORED = Path(__file__).parent / "stored"


def test_an_experiment_file_gives_the_settings_that_it_gave():
    result = cl.load_result(STORED / "format1.nc")
    chosen = {"training.epochs": 1, "training.learning_rate": 0.01}
    written = json.loads(json.dumps(cl.load_settings(STORED / "format1.toml", chosen).written()))
    assert written.items() >= json.loads(result.attrs["settings"]).items()
    assert cl.settings_of(result) == cl.load_settings(STORED / "format1.toml", chosen)


def test_a_training_result_is_drawn_and_runs_again():
    result = cl.load_result(STORED / "format1.nc")
    assert "Decisions" in cl.plot_training(result).axes[0].get_title()
    again = cl.train(cl.settings_of(result), map_epochs=())
    assert error(again.step_gradient1[0].values, result.step_gradient1[0].values) < 0.02
    assert set(result) - {"map_z2"} <= set(again)
