"""Reading and checking a sweep's grid. Nothing here propagates light."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import counterlight
from counterlight import CounterlightError, load_settings, sweep
from counterlight.analysis.sweeps.points import SweepGrid
from counterlight.analysis.sweeps.values import parse_vary
from counterlight.settings.loading import known_keys


@pytest.mark.parametrize(
    ("key", "given", "expected"),
    [
        ("slit.width", "30um, 60 µm", [30e-6, 60e-6]),
        ("slit.width", "60um,0.06mm,30um", [60e-6, 30e-6]),
        ("slit.width", "30um:90um:3", [30e-6, 60e-6, 90e-6]),
        ("slit.width", "15um:0.24mm:5:log", [15e-6, 30e-6, 60e-6, 120e-6, 240e-6]),
        ("slit.decentre", "-0.3um:0.1um:5", [-3e-7, -2e-7, -1e-7, 0, 1e-7]),
        ("cell.optical_depth", "0,1:100:3:log", [0, 1, 10, 100]),
        ("cell.optical_depth", np.array([3.0, 1.0]), [3, 1]),
        ("cell.temperature", "50degC:70degC:2", [323.15, 343.15]),
        ("cell.model", "sliced,Thin", ["sliced", "thin"]),
        ("training.epochs", "1:4:5:log", [1, 2, 3, 4]),
        ("network.layers", "[3,5,2],[3, 8, 2]", [(3, 5, 2), (3, 8, 2)]),
        ("slm1.grey_levels", "none,256", [None, 256]),
        ("probe.subtract", "true,false", [True, False]),
    ],
)
def test_values_are_read_into_si(key, given, expected):
    assert SweepGrid("clean", {key: given}).values[key] == expected


def test_each_point_has_the_settings_that_it_would_have_alone():
    overrides = {"slm1.aberration.defocus": "0.1 waves", "training.seed": 7}
    vary = parse_vary(
        known_keys("paper"), ["laser.wavelength=780nm,795nm", "cell.temperature=50degC,60degC"]
    )
    expected = [
        load_settings(
            "paper",
            overrides
            | {"laser.wavelength": colour, "cell.temperature": heat, "training.seed": seed},
        )
        for colour in ("780 nm", "795 nm")
        for heat in ("50 degC", "60 degC")
        for seed in (7, 8)
    ]
    assert [p.settings for p in SweepGrid("paper", vary, overrides, 2).points] == expected


@pytest.mark.parametrize(
    ("vary", "options", "message"),
    [
        ({"slit.widht": ["1 um"]}, {}, "Did you mean slit.width"),
        ({"slit.width": "30um,60"}, {}, "slit.width = 60.*unit"),
        ({"slit.width": "30um,,60um"}, {}, "empty value"),
        ({"slit.width": []}, {}, "one or more values"),
        ({"cell.optical_depth": 3}, {}, "give a list"),
        ({"slit.width": "30:60um:3"}, {}, "slit.width = 30:60um:3.*unit"),
        ({"slit.width": "30um:60um"}, {}, "START:STOP:COUNT"),
        ({"slit.width": "30um:60um:10um"}, {}, "whole number"),
        ({"cell.optical_depth": "0:10:3:log"}, {}, "zero"),
        ({"cell.optical_depth": "0:inf:3"}, {}, "finite"),
        ({"cell.model": "thin:sliced:2"}, {}, "plain numbers"),
        ({"slit.width": ["1 um"], "Slit.Width": ["2 um"]}, {}, "varied twice"),
        ({"cell.optical_depth": "1:2:1000000000000"}, {}, "limit of 100,000"),
        ({"cell.optical_depth": "1:2:400", "cell.rb85": "0.5:1:400"}, {}, "160,000 points"),
        ({}, {"seeds": 10**12}, "limit of 100,000"),
        ({}, {"overrides": {"slit.width": "9 um", "Slit.Width": "8 um"}}, "twice"),
        ({}, {"seeds": 0}, "seeds = 0"),
        ({}, {"batch": 0}, "batch = 0"),
        ({}, {"measure": "fit"}, "train or characterize"),
        ({}, {"seeds": 2, "overrides": {"training.seed": 2**32 - 1}}, "training.seed"),
        ({"training.seed": [1, 5]}, {"seeds": 2}, "Keep one"),
        ({"cell.optical_depth": [1]}, {"overrides": {"cell.temperature": "60 degC"}}, "only one"),
        ({"training.batch_size": [20, 8], "training.training_points": [40, 20]}, {}, "divide"),
        ({"laser.wavelength": "700nm,800nm", "slm1.aberration.defocus": "0.1waves"}, {}, "length"),
        ({"cell.temperature": "70degC,190degC"}, {}, "cooler"),
        ({"network.layers": "[3,5,2],[4,5,2]"}, {}, r"network.layers = \[4, 5, 2\]"),
    ],
)
def test_a_bad_sweep_is_refused_before_any_point_runs(vary, options, message, tmp_path):
    with pytest.raises(CounterlightError, match=message):
        sweep("clean", vary, folder=tmp_path, **options)
    assert not list(tmp_path.iterdir())


def test_a_fingerprint_follows_the_point_and_not_the_sweep():
    def first(vary, **options):
        return SweepGrid(options.pop("experiment", "clean"), vary, **options).points[0].fingerprint

    width = {"slit.width": "30um"}
    assert first(width) == first({"cell.optical_depth": "8.6,2", "slit.width": "0.03mm:1mm:3"})
    assert first(width) == first({}, overrides=width, seeds=3)
    others = {
        first(width),
        first(width, overrides={"camera.read_noise": 1}),
        first(width, overrides={"training.seed": 1}),
        first(width, measure="characterize"),
        first(width, experiment="paper"),
    }
    assert len(others) == 5


def test_editing_the_physics_changes_the_fingerprint_and_checks_need_no_jax(tmp_path):
    copy = tmp_path / "counterlight"
    shutil.copytree(Path(counterlight.__file__).parent, copy)
    script = (
        "import sys; from counterlight.analysis.sweeps.points import SweepGrid;"
        "print(SweepGrid('clean', {'slit.width': '30um'}).points[0].fingerprint);"
        "assert 'jax' not in sys.modules"
    )

    def fingerprint_after_editing(name):
        (copy / name).write_bytes((copy / name).read_bytes() + b"# edited\n")
        environment = os.environ | {"PYTHONPATH": str(tmp_path)}
        return subprocess.check_output(
            [sys.executable, "-c", script], env=environment, text=True
        ).strip()

    original = SweepGrid("clean", {"slit.width": "30um"}).points[0].fingerprint
    assert fingerprint_after_editing("plots/style.py") == original
    assert fingerprint_after_editing("media/cell.py") != original


def test_a_sweep_keeps_the_file_as_it_was_at_its_start(tmp_path):
    path = tmp_path / "bench.toml"
    path.write_text('preset = "clean"\n[slit]\nwidth = "40 um"\n')
    grid = SweepGrid(path, {"cell.optical_depth": [3, 5]}, tune="laser.drive")
    path.write_text('preset = "clean"\n[slit]\nwidth = "90 um"\n')
    grid.retune([{"laser.drive": "20 uW"}] * 2)
    assert [point.settings.slit.width for point in grid.points] == [40e-6] * 2
