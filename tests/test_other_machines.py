"""Full disks, shared folders, damaged caches, other encodings, and names that look like markup."""

import io
import json
import os
import subprocess
import sys

import numpy as np
import pytest
from sweep_cases import QUICK_TO_COMPILE, SMALL

import counterlight as cl
from counterlight.analysis.sweeps.points import SweepGrid
from counterlight.cli.app import main
from counterlight.saving import claimed
from counterlight.settings.presets import PRESETS

SET_SMALL = [word for key, value in SMALL.items() for word in ("--set", f"{key}={value}")]
COMMAND = [sys.executable, "-m", "counterlight"]


def run(*line, **environment):
    environment = os.environ | QUICK_TO_COMPILE | environment
    return subprocess.run(list(map(str, line)), env=environment, capture_output=True, text=True)


def test_a_second_run_into_a_folder_is_refused_while_the_first_is_there(tmp_path):
    with claimed(tmp_path):
        second = run(*COMMAND, "sweep", "clean", "--seeds", "2", "--out", tmp_path)
    assert second.returncode == 2 and "Another run is writing to" in second.stderr
    assert list(tmp_path.iterdir()) == []


@pytest.mark.skipif(os.name != "posix", reason="needs ulimit")
def test_a_write_that_fails_ends_in_one_line_and_keeps_the_earlier_result(tmp_path):
    (tmp_path / "check.nc").write_bytes(b"earlier")
    limited = "sh", "-c", 'ulimit -f 8; exec "$@"', "sh"
    ended = run(*limited, *COMMAND, "check", "clean", "--out", tmp_path, "--overwrite")
    assert ended.returncode == 2 and "Traceback" not in ended.stderr
    assert "check.nc cannot be written: File too large" in ended.stderr.splitlines()[-1]
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [b"earlier"]


def test_a_folder_that_cannot_be_written_to_is_refused_before_the_work(tmp_path, monkeypatch):
    monkeypatch.setattr("counterlight.paper.runs.Runs", None)
    monkeypatch.setattr("counterlight.analysis.sweeps.measuring.measure_points", None)
    (tmp_path / "file").touch()
    with pytest.raises(cl.SettingsError, match="cannot be written to"):
        cl.figures("clean", out=tmp_path / "file" / "below")
    with pytest.raises(cl.SettingsError, match="cannot be written to"):
        cl.sweep("clean", {}, seeds=2, folder=tmp_path / "file")


def test_a_damaged_compiled_program_is_replaced_without_a_word(tmp_path):
    program = (
        "from counterlight.cli.compilations import cache_compilations; cache_compilations();"
        "import jax, numpy; print(jax.jit(jax.numpy.cos)(numpy.zeros(1)))"
    )
    cache = {"JAX_COMPILATION_CACHE_DIR": str(tmp_path)}
    cache["JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS"] = "0"
    run(sys.executable, "-c", program, **cache)
    (entry,) = tmp_path.glob("*-cache")
    entry.write_bytes(entry.read_bytes()[:50])
    again = run(sys.executable, "-c", program, **cache)
    assert again.stdout == "[1.]\n" and "cache" not in again.stderr and entry.stat().st_size > 50


@pytest.mark.parametrize("preset", PRESETS)
def test_a_file_printed_in_a_windows_code_page_loads_again(preset, tmp_path, monkeypatch):
    with (path := tmp_path / "bench.toml").open("w", encoding="cp1252", newline="\r\n") as file:
        monkeypatch.setattr(sys, "stdout", file)
        main(["init", preset])
    assert "\\u" not in path.read_text(encoding="ascii")
    assert cl.load_settings(path) == cl.load_settings(preset)


def test_any_path_can_be_printed_in_a_windows_code_page(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "stdout", printed := io.TextIOWrapper(io.BytesIO(), "cp1252"))
    main(["check", "clean", "--out", str(tmp_path / "δ1")])
    printed.seek(0)
    assert "delta1" in printed.read().splitlines()[-1]


def test_paths_are_neither_markup_nor_mathematics(tmp_path, capsys):
    names = ["a$_$.csv", "_b:c.csv"]
    for seed, name in enumerate(names):
        points = np.random.default_rng(seed).random((60, 2))
        rows = (f"{x},{y},{'ab'[int(x > y)]}" for x, y in points)
        (tmp_path / name).write_text("\n".join(["x1,x2,label", *rows]))
    vary = f"training.dataset={','.join(str(tmp_path / name) for name in names)}"
    options = *SET_SMALL, "--set", "training.validation_points=none", "--json"
    out = tmp_path / "[" / "x]"
    main(
        [
            "sweep",
            "paper",
            "--vary",
            vary,
            "--vary",
            "training.logit_gain=30,40",
            *options,
            "--out",
            str(out),
        ]
    )
    found = json.loads(capsys.readouterr().out)
    legend = cl.plot_sweep(cl.load_result(found["result"])).axes[0].get_legend()
    assert [text.get_text().replace("\\$", "$") for text in legend.texts] == names
    assert found["failed"] == 0 and (out / "sweep.png").exists()


def test_a_sweep_takes_a_setting_that_counts_at_some_of_its_points():
    length = {"cell.length": "5 mm"}
    assert len(SweepGrid("clean", {"cell.model": ["thin", "sliced"]}, length).points) == 2
    with pytest.raises(cl.SettingsError, match=r"cell\.length = .* has no effect"):
        SweepGrid("clean", {"cell.length": "5mm,10mm"}, {"cell.model": "thin"})
