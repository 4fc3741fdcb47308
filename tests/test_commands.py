import csv
import json
import subprocess
import sys
from itertools import pairwise

import numpy as np
import pytest

import counterlight as cl
from counterlight.cli.app import main


@pytest.fixture
def command(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        main([*arguments, "--json"])
        return json.loads(capsys.readouterr().out)

    return run


def test_train_from_a_printed_file_and_never_overwrite(command, capsys, tmp_path):
    main(["init", "clean"])
    (tmp_path / "mine.toml").write_text(capsys.readouterr().out, encoding="utf-8")
    arguments = (
        "train",
        "mine.toml",
        "--set",
        "training.epochs=2",
        "--set",
        "training.seed=3",
        "--out",
        "run",
    )
    found = command(*arguments)
    saved = cl.load_result(found["result"])
    assert (found["epochs"], saved.seed) == (2, 3) and found["seconds"] > 0
    assert (found["accuracy"], found["loss"]) == (saved.accuracy[-1], saved.loss[-1])
    assert (tmp_path / found["picture"]).read_bytes().startswith(b"\x89PNG")
    with pytest.raises(SystemExit, match="2"):
        command(*arguments, "--set", "training.seed=4")
    assert "--overwrite" in capsys.readouterr().err and cl.load_result(found["result"]).seed == 3
    assert (
        cl.load_result(
            command(*arguments, "--set", "training.seed=4", "--overwrite")["result"]
        ).seed
        == 4
    )


@pytest.mark.parametrize(
    "experiment",
    [
        ["paper"],
        ["clean"],
        ["clean", "--set", "slit.width=20um"],
        ["clean", "--set", "slit.width=200um"],
    ],
    ids=" ".join,
)
def test_check_stays_under_half_a_per_cent(command, experiment):
    found = command("check", *experiment)
    assert 1e-5 < found["error"] <= 0.005
    pump = [row["pump"] for row in found["power"].values()]
    assert all(later <= earlier * 1.001 for earlier, later in pairwise(pump))


@pytest.mark.slow
def test_the_largest_network_that_fits_multiplies_correctly():
    bench = cl.Setup(cl.load_settings("paper", {"network.layers": [9, 8, 6]})).bench(cell=False)
    rng, quiet = np.random.default_rng(0), bench.silence(8)
    weights, inputs = (rng.uniform(-1, 1, (8, 9)), np.zeros((6, 8))), rng.uniform(0, 1, (8, 9))
    a1 = bench.showing(weights, quiet).forward(inputs, quiet).a1
    assert np.corrcoef(a1.ravel(), (inputs @ weights[0].T).ravel())[0, 1] > 0.98


def test_check_sees_a_coarse_plan():
    assert cl.check("clean", {"sampling.tolerance": 0.1}).error > 0.01


def test_view_draws_both_beams(command):
    result = cl.load_result(command("view", "clean")["result"])
    slit = result.irradiance.sel(plane="slit", beam="pump").sum("row")
    width = (slit > slit.max() / 4).sum() / len(slit) * result.window.sel(plane="slit", axis="x")
    assert float(width) == pytest.approx(60e-6, abs=6e-6)
    assert result.irradiance.sel(plane="delta1", beam="probe").max() > 0


def test_characterize_measures_the_paper_bench(command):
    found = command("characterize")
    assert found["snr"]["mvm1"] == pytest.approx(14.9, rel=0.2)
    assert found["snr"]["mvm2b"] == pytest.approx(6.7, rel=0.2)
    assert found["snr"]["mvm2a"] < found["snr"]["mvm1"]
    # The laser is locked 46 MHz from the Doppler peak, where the depth is 8.6.
    assert found["optical_depth"] == pytest.approx(8.6 * np.exp(-((46 / 330) ** 2)), abs=0.02)
    # The probe follows the true gradient closely, until the bench's noise and faults blur it.
    clean = float(cl.characterize("clean").gradient_cosine)
    assert clean > 0.9 and 0.7 < found["gradient_cosine"] < clean
    assert np.array(found["crosstalk"]) == pytest.approx(np.eye(5), abs=0.05)
    with open(found["measurements"], newline="", encoding="utf-8") as file:
        rows = [row for row in csv.DictReader(file) if row["cell"] == "out"]
    products = [sum(float(row[f"w1_2_{j}"]) * float(row[f"x_{j}"]) for j in "123") for row in rows]
    assert len(rows) == 300
    assert np.corrcoef(products, [float(row["a1_2"]) for row in rows])[0, 1] > 0.99


@pytest.mark.parametrize(
    ("arguments", "status", "expected"),
    [
        (["--help"], 0, "characterize"),
        (["train", "--set", "slit.width=60"], 2, '"60 um"'),
        (["check", "cleen"], 2, "Did you mean clean?"),
    ],
)
def test_help_and_bad_settings_come_back_without_jax(arguments, status, expected, tmp_path):
    program = [sys.executable, "-X", "importtime", "-m", "counterlight", *arguments]
    done = subprocess.run(program, capture_output=True, text=True, cwd=tmp_path)
    assert done.returncode == status and expected in done.stdout + done.stderr
    assert "pydantic" in done.stderr and "jaxlib" not in done.stderr
    assert "Traceback" not in done.stderr and not list(tmp_path.iterdir())
