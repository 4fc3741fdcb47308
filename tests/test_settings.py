import json
import re
import tomllib

import pytest
from hypothesis import given
from hypothesis import strategies as st

import counterlight as cl
from counterlight.settings.loading import parse_assignments
from counterlight.settings.presets import PRESETS
from counterlight.settings.template import experiment_file, origin


def changed(*assignments, preset="clean"):
    return cl.load_settings(preset, parse_assignments(assignments))


@pytest.mark.parametrize(
    "text", ["60 um", "60um", "60 µm", "60 μm", "0.06 mm", '"6e-5 m"', "60 microns"]
)
def test_one_width_has_many_spellings(text):
    assert changed(f"slit.width={text}").slit.width == 60e-6


def test_temperatures_and_wavefront_errors_convert():
    for text in ("70 degC", "70°C", "343.15 K"):
        assert changed(f"cell.temperature={text}").cell.temperature == pytest.approx(343.15)
    for text in ("0.05 waves", "39 nm", "0.314159 rad"):
        settings = changed(f"slm1.aberration.defocus={text}", "laser.wavelength=780 nm")
        assert settings["slm1.aberration.defocus"] == pytest.approx(39e-9, rel=1e-5, abs=0)


@pytest.mark.parametrize(
    ("assignment", "expected"),
    [
        ("slit.width=60", 'slit.width = 60: .*"60 um"'),
        ("slit.width=60 MHz", "slit.width.*MHz.*not a unit that fits"),
        ("slit.width=0,06 mm", "slit.width.*decimal point"),
        ("slit.width=-3 um", "slit.width.*greater than or equal to 1 um"),
        ("slit.width=inf um", "slit.width.*less than or equal to 2000 um"),
        ("slit.widht=60um", r"Did you mean slit.width\?"),
        ("epochs=3", r"Did you mean training.epochs\?"),
        ("slm1.aberation.coma_x=1 nm", "Did you mean slm1.aberration.coma_x"),
        ("slm1.aberration=1 nm", "needs one mode"),
        ("slm1.aberration.wobble=1 nm", "wobble.*not a Zernike mode"),
        ("cell.model=thick", "cell.model.*'sliced' or 'thin'"),
        ("cell.optical_depth=nan", "cell.optical_depth.*number"),
        ("cell.optical_depth=true", "not a switch"),
        ("cell.temperature=70", '"70 degC"'),
        ("network.layers=[3,500,2]", "network.layers.*8 hidden neurons"),
        ("network.layers=[3,0,2]", "network.layers"),
        ("training.batch_size=7", "must divide"),
        ("training.epochs=1.5", "training.epochs.*integer"),
        ("slit.width", "KEY=VALUE"),
    ],
)
def test_a_bad_setting_is_named_with_its_fix(assignment, expected):
    with pytest.raises(cl.SettingsError, match=expected):
        changed(assignment)


def test_a_temperature_replaces_the_presets_depth_but_not_the_users():
    warm = changed("cell.temperature=60 degC")
    assert warm.cell.optical_depth is None
    assert cl.load_settings(warm, {"cell.optical_depth": 3}).cell.temperature is None
    with pytest.raises(cl.SettingsError, match="only one"):
        changed("cell.temperature=60 degC", "cell.optical_depth=5")


@pytest.mark.parametrize("preset", PRESETS)
def test_the_printed_file_is_the_preset_and_marks_every_value(preset, tmp_path):
    path = tmp_path / "experiment.toml"
    path.write_text(experiment_file(preset), encoding="utf-8")
    settings = cl.load_settings(path)
    assert settings == cl.load_settings(preset)
    assert tomllib.loads(experiment_file(preset))["format"] == 2
    assert all(origin(preset, key) for key, _ in settings.items())
    assert cl.load_settings(path, {"cell.temperature": "60 degC"}).cell.optical_depth is None


def test_a_file_as_people_save_it(tmp_path):
    path = tmp_path / "mine.toml"
    text = 'Preset = "Clean"\r\n\r\n[Slit]\r\nWidth = " 30 µm "\r\n[cell]\r\nmodel = "Thin"\r\n'
    path.write_bytes(text.encode("utf-8-sig"))
    assert cl.load_settings(path) == changed("slit.width=30um", "cell.model=thin")
    path.write_bytes(text.encode("utf-16"))  # As PowerShell saves what is printed.
    assert cl.load_settings(path).cell.model == "thin"


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        (b"[slit]\nwidth = 60 um\n", "not valid TOML.*line 2"),
        ("# µm".encode("cp1252"), "UTF-8"),
        (b"format = 3\n", "format = 3"),
        (b'preset = "cleen"\n', "not a preset"),
        (b'[slit]\nwidth = "1 um"\nWidth = "2 um"\n', "set twice"),
        (b"# Nothing yet", "holds no settings"),
        (b"#" * 1_000_001, "the limit is 1,000,000"),
    ],
    ids=["syntax", "encoding", "future", "preset", "twice", "empty", "huge"],
)
def test_a_file_that_cannot_be_read_says_why(content, expected, tmp_path):
    (tmp_path / "bad.toml").write_bytes(content)
    with pytest.raises(cl.SettingsError, match=expected):
        cl.load_settings(tmp_path / "bad.toml")


@given(st.floats(1, 2000), st.floats(-2, 2), st.floats(1, 150))
def test_stored_settings_come_back_exactly(width, coma, celsius):
    settings = changed(
        f"slit.width={width} um",
        f"lens1.aberration.noll_8={coma} waves",
        f"cell.temperature={celsius} degC",
        preset="paper",
    )
    assert cl.load_settings("clean", json.loads(json.dumps(settings.written()))) == settings


@pytest.mark.parametrize(
    ("assignment", "meant"),
    [
        ("slit.width=6e-5", 60e-6),
        ("slit.width=60", 60e-6),
        ('slit.width="6e-5"', 60e-6),
        ("cell.temperature=343.15", 343.15),
        ("cell.temperature=70", 343.15),
        ("slit.decentre=-1.5e-5", -15e-6),
        ("slit.decentre=0", 0.0),
        ("laser.drive=7.5e-5", 75e-6),
        ("laser.wavelength=7.95e-7", 795e-9),
        ("cell.detuning=1e8", 100e6),
        ("cell.detuning=100", 100e6),
        ("cell.memory=2.6e-8", 26e-9),
        ("slm1.aberration.coma_x=1e-7", 100e-9),
        ("slm1.aberration.coma_x=0.1", 78.02413e-9),
    ],
)
def test_the_hint_for_a_bare_number_gives_what_was_meant(assignment, meant):
    with pytest.raises(cl.SettingsError, match="needs a unit") as refusal:
        changed(assignment)
    (hint,) = re.findall(r'"([^"]*)"', str(refusal.value).partition("Write")[2])
    key = assignment.partition("=")[0]
    assert changed(f"{key}={hint}")[key] == pytest.approx(meant, rel=1e-9, abs=0)


@pytest.mark.parametrize(
    ("assignment", "message"),
    [
        ("lens1.defocus=0.002", 'Write "2 mm" if you mean 0.002 m, or "0.002 mm"'),
        ("slit.width=0.06", "must lie from 1 to 2000 um"),
        ("data.side=8", "no effect: rings is drawn as points.*digits"),
        ("slm1.map_pitch=10um", "no effect: .* name one with slm1.map"),
        ("camera.efficiency=0.5", "no effect: .*camera.shot_noise"),
    ],
)
def test_a_refusal_says_what_would_do(assignment, message):
    with pytest.raises(cl.SettingsError, match=message):
        changed(assignment, preset="clean")


def test_a_setting_may_lose_its_effect_to_another_that_is_changed():
    assert changed("probe.power=0", "camera.shot_noise=false", preset="paper").probe.power == 0
