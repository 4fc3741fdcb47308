"""`counterlight figures`, at a small size."""

import contextlib
import io
import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from matplotlib.image import imread

import counterlight
from counterlight import CounterlightError, load_result, settings_of
from counterlight.cli.app import main
from counterlight.designs.setup import Setup

NAMES = ["fig1", "fig2", "fig3", "curves", "methods", "gap"]
SMALL = {
    "network.layers": [3, 2, 2],
    "sampling.tolerance": 0.1,
    "hologram.row_spacing": 392,
    "cell.model": "thin",
    "training.seed": 7,
    "training.epochs": 2,
    "training.batch_size": 10,
    "training.training_points": 40,
    "training.validation_points": 100,
}
CHANGES = [f"--set={key}={value}" for key, value in SMALL.items()]


def command(*arguments):
    with contextlib.redirect_stdout(io.StringIO()) as printed:
        main(["figures", *map(str, arguments), "--json"])
    return [Path(path) for path in json.loads(printed.getvalue())["figures"]]


def test_one_figure_is_drawn_and_drawn_again_from_its_data(tmp_path):
    first = command("clean", *CHANGES, "--only=curves", "--seeds=1", "--out", tmp_path / "first")
    again = command("--redraw", tmp_path / "first", "--only=curves", "--out", tmp_path / "again")
    assert (imread(first[0])[..., :3].min(axis=-1) < 0.9).mean() > 0.02
    np.testing.assert_array_equal(imread(again[0]), imread(first[0]))


@pytest.fixture(scope="module")
def pictures(tmp_path_factory):
    return command("clean", *CHANGES, "--seeds", 2, "--out", tmp_path_factory.mktemp("figures"))


@pytest.fixture(scope="module")
def data(pictures):
    return {name: load_result(pictures[0].with_name(f"{name}.nc")) for name in NAMES}


@pytest.mark.slow
def test_every_figure_is_drawn_for_the_bench_asked_for(pictures, data):
    assert [p.name for p in pictures] == [f"{n}.{kind}" for n in NAMES for kind in ("png", "pdf")]
    for png, pdf in zip(pictures[::2], pictures[1::2], strict=True):
        assert (imread(png)[..., :3].min(axis=-1) < 0.9).mean() > 0.02
        assert pdf.read_bytes().startswith(b"%PDF")
        assert settings_of(data[png.stem]).cell.model == "thin"


@pytest.mark.slow
def test_a_figure_shows_the_run_that_train_gives(data):
    chosen = {"training.dataset": "xor", "training.gradient": "hybrid", "training.seed": 8}
    alone = counterlight.train("clean", SMALL | chosen, map_epochs=())
    shown = data["methods"].sel(task="xor", gradient="hybrid", seed=8)
    np.testing.assert_allclose(shown.loss, alone.loss, rtol=1e-5)


@pytest.mark.slow
def test_measurements_count_every_exposure_and_the_fit(data):
    last = data["methods"].measurements.sel(task="rings", seed=7, epoch=2).to_series()
    samples, fit = 80, 300
    assert last.to_dict() == {
        "optical": 2 * samples,
        "exact": samples,
        "in-silico": fit,
        "hybrid": samples + fit,
        "spsa": 2 * samples,
        "dfa": samples + fit,
    }


@pytest.mark.slow
def test_optical_gradients_follow_digital_and_exact_ones(data):
    steps = data["fig3"]
    pairs = steps.optical_gradient.values.ravel(), steps.digital_gradient.values.ravel()
    assert np.corrcoef(*pairs)[0, 1] > 0.9
    assert data["curves"].cosine.sel(layer=1).median() > 0.9
    # δ2 = y − t is negative at a class's own output.
    assert (steps.mean_delta2.mean("step").values * (1 - 2 * np.eye(2)) > 0).all()


@pytest.mark.slow
def test_only_remedies_with_something_to_remove_change_the_ablation(data):
    missed = data["gap"].model_error
    changed = (missed != missed.sel(remedy="none")).any(["task", "seed"])
    # The small bench is already noiseless and perfect, with a thin cell and its rows apart.
    assert list(changed.remedy[changed]) == ["one mode", "whole mode", "all"]
    assert 0.01 < missed.sel(remedy="none").median() < 0.2


@pytest.mark.slow
def test_redrawing_gives_the_same_picture_without_simulating(pictures, tmp_path, monkeypatch):
    monkeypatch.setattr(Setup, "bench", None)
    png, _ = command("--redraw", pictures[0].parent, "--only", "methods", "--out", tmp_path)
    np.testing.assert_array_equal(imread(png), imread(pictures[0].with_name("methods.png")))
    assert sorted(path.name for path in tmp_path.iterdir()) == ["methods.pdf", "methods.png"]


@pytest.mark.slow
def test_another_figures_data_is_refused(pictures, tmp_path):
    (tmp_path / "fig3.nc").write_bytes(pictures[0].with_name("gap.nc").read_bytes())
    with pytest.raises(CounterlightError, match="holds gap data"):
        counterlight.redraw_figures(tmp_path, out=tmp_path)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--only", "fig9"], "'fig9' is not a figure"),
        (["--seeds", "0"], "seeds = 0"),
        (["--set", "training.gradient=spsa"], "training.gradient = spsa"),
        (["--set", "network.layers=[4,5,2]"], "use [3, 5, 2]"),
        (["--redraw", "nowhere"], "nowhere is not a folder"),
        (["--redraw", ".", "--set", "slit.width=30um"], "--redraw simulates nothing"),
    ],
)
def test_bad_input_is_refused(arguments, message, tmp_path, capsys):
    with pytest.raises(SystemExit):
        command(*arguments, "--out", tmp_path)
    assert message in capsys.readouterr().err
    assert not any(tmp_path.iterdir())


def test_earlier_results_are_kept_and_jax_is_not_started(tmp_path):
    (tmp_path / "gap.pdf").write_text("mine")
    script = (
        "import sys, counterlight\n"
        "try: counterlight.figures(out=sys.argv[1])\n"
        "except counterlight.CounterlightError as problem: print(problem, 'jax' in sys.modules)"
    )
    printed = subprocess.check_output([sys.executable, "-c", script, tmp_path], text=True)
    assert "gap.pdf exists" in printed
    assert printed.strip().endswith("False")
    assert (tmp_path / "gap.pdf").read_text() == "mine"
