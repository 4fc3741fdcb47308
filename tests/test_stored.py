"""Files that release 0.1.0 wrote still open whole. `format1.nc` is one epoch of `format1.toml`."""

import hashlib
import json
from pathlib import Path

import numpy as np
import pins
import pytest
import xarray as xr
from helpers import error
from PIL import Image

import counterlight as cl
from counterlight.lab.measured import map_of
from counterlight.results import labelled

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


@pytest.mark.parametrize("preset", ["clean", "paper", "wide"])
def test_a_preset_in_a_format_1_file_keeps_its_physics(preset):
    found = pins.readings(pins.set_up({"format": 1, "preset": preset}))
    with np.load(pins.PINNED_IN_FORMAT_1) as pinned:
        assert all(error(each, pinned[f"{preset}{n}"]) < 1e-4 for n, each in enumerate(found))


def test_a_stored_setting_that_has_no_effect_still_opens(tmp_path, caplog):
    (path := tmp_path / "old.toml").write_text("format = 1\n[data]\nside = 8\n")
    settings = cl.load_settings(path)
    assert settings.data.side == 8 and "data.side = 8 has no effect" in caplog.text
    assert cl.settings_of(labelled("training", settings, {})) == settings
    path.write_text("format = 2\n[data]\nside = 8\n")
    with pytest.raises(cl.SettingsError, match="has no effect"):
        cl.load_settings(path)


def test_a_stored_correction_map_keeps_its_sign(tmp_path):
    Image.fromarray(np.tile(np.arange(9, dtype=np.uint8), (9, 1))).save(tmp_path / "map.png")
    text = (
        '[slm1]\nmap = "map.png"\nmap_kind = "correction"\nmap_pitch = "1 mm"\n'
        'map_level_2pi = 100\nmap_wavelength = "800 nm"\n'
    )
    for version, step in ((2, 8e-9), (1, -8e-9)):
        (path := tmp_path / "bench.toml").write_text(f"format = {version}\n{text}")
        settings = cl.load_settings(path)
        assert np.diff(map_of("slm1", settings.slm1, settings).error) == pytest.approx(
            step, abs=1e-15
        )
    record = {key: value for key, value in settings.written().items() if "rising" not in key}
    stored = xr.load_dataset(STORED / "format1.nc").assign_attrs(settings=json.dumps(record))
    assert cl.settings_of(stored) == settings
    migrated = cl.load_result(cl.save_result(stored, tmp_path / "old.nc"))
    assert (stored.format_version, migrated.format_version) == (1, 2)
    assert cl.settings_of(migrated) == settings and migrated.equals(stored)


def test_a_result_opens_when_its_data_are_gone(tmp_path):
    result = cl.load_result(STORED / "format1.nc")
    record = json.loads(result.attrs["settings"]) | {"data.held_out": 0.3}
    record["training.dataset"] = str(tmp_path / "gone.npz")
    assert cl.settings_of(result.assign_attrs(settings=json.dumps(record))).data.held_out == 0.3


def test_a_training_result_scores_as_it_did_and_exports_the_same_frames(tmp_path):
    """The digests are of the frames as they were exported before networks shared one bench."""
    trained = cl.load_result(STORED / "format1.nc")
    assert cl.evaluate(trained).loss == pytest.approx(float(trained.loss[-1]), rel=1e-3)
    cl.export(STORED / "format1.nc", tmp_path)
    frames = (np.load(tmp_path / f"{name}.npy") for name in ("slm1", "slm2"))
    assert [hashlib.sha256(each.tobytes()).hexdigest()[:16] for each in frames] == [
        "88f28a996c406122",
        "fd23c5ae6ccb6b3b",
    ]
