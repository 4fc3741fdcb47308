"""The manual's examples run, its links lead somewhere, and its table of settings is current."""

import doctest
import json
import re
import runpy
import shlex
from pathlib import Path

import jax.numpy as jnp
import numpy as np
import optax
import pytest

import counterlight as cl
from counterlight.cli.app import main

ROOT = Path(__file__).resolve().parent.parent


def blocks(page, language):
    text = (ROOT / page).read_text(encoding="utf-8")
    return re.findall(rf"```{language}\n(.*?)```", text, re.DOTALL)


def run(page, folder):
    (folder / "example.py").write_text("\n".join(blocks(page, "python")), encoding="utf-8")
    return runpy.run_path(str(folder / "example.py"))


def commands(page, capsys):
    """What each command on a page prints, by its name."""
    found = {}
    for line in "".join(blocks(page, "sh")).splitlines():
        _, *arguments = shlex.split(line)
        main([*arguments, "--json"])
        found[arguments[0]] = json.loads(capsys.readouterr().out)
    return found


@pytest.mark.slow
def test_the_tutorial_leads_from_an_empty_file_to_frames(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    Path("mine.toml").write_text("\n".join(blocks("docs/tutorials/own-train.md", "toml")))
    found = commands("docs/tutorials/own-train.md", capsys)
    assert found["train"]["accuracy"] > 0.95 and found["evaluate"]["loss"] > found["train"]["loss"]
    assert len({point["loss"] for point in found["sweep"]["points"]}) == 4
    assert Path("frames/mask2.png").exists() and Path("frames/input-0004.png").exists()


@pytest.mark.slow
def test_the_examples_of_training_run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    found = run("docs/how-to/training.md", tmp_path)
    assert found["second"].step_w1[0].values == pytest.approx(found["first"].w1.values)


def test_the_readmes_example_trains(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert run("README.md", tmp_path)["result"].accuracy[-1] > 0.9


@pytest.mark.slow
def test_the_examples_of_trains_run(tmp_path):
    found = run("docs/how-to/trains.md", tmp_path)
    assert found["at_slit"].power == pytest.approx(0.773e-3, rel=0.02)
    assert found["result"].sizes["epoch"] == 3


@pytest.mark.slow
def test_the_design_page_finds_an_interior_optimum_that_its_sweeps_confirm(tmp_path):
    found = run("docs/tutorials/design.md", tmp_path)
    best, (low, high) = found["best"], np.transpose(found["BOUNDS"])
    assert (low + 0.2 < best.x).all() and (best.x < high - 0.2).all()
    assert best.fun < min(found["swept"])
    assert best.fun == pytest.approx(found["centre"], rel=0.05)
    assert (found["around"] > found["centre"]).all()


@pytest.mark.slow
def test_the_lab_page_leads_from_measurements_to_frames(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    Path("slm1-phase.csv").write_text(*blocks("docs/tutorials/lab.md", "csv"))
    Path("bench.toml").write_text(*blocks("docs/tutorials/lab.md", "toml"))
    found = commands("docs/tutorials/lab.md", capsys)
    fit, twin = found["fit"], cl.load_settings("twin/twin.toml")
    for key, hidden in {"slit.width": 75e-6, "cell.optical_depth": 7}.items():
        value, uncertainty = fit["fitted"][key]["value"], fit["fitted"][key]["uncertainty"]
        assert abs(value - hidden) < 3 * uncertainty < 0.1 * hidden
        assert twin[key] == pytest.approx(value, rel=1e-8)
    assert fit["explained"] and fit["notes"] == []
    residuals = fit["held_out"]["a1"]
    assert residuals["after"] < min(1.2 * residuals["noise"], residuals["before"] / 1.2)
    assert Path(fit["picture"]).read_bytes().startswith(b"\x89PNG")
    assert found["check"]["error"] < 0.01 and found["train"]["accuracy"] > 0.9
    assert {"slm1.png", "slm2.png", "dmd-0004.png"} <= {
        each.name for each in Path().glob("frames/*")
    }


def test_the_example_experiment_loads(tmp_path):
    (tmp_path / "example.toml").write_text(blocks("docs/reference/settings.md", "toml")[0])
    assert cl.load_settings(tmp_path / "example.toml").slit.width == 30e-6


def test_the_tables_of_settings_and_kinds_are_current():
    pages = runpy.run_path(str(ROOT / "scripts" / "settings_table.py"))["pages"]()
    assert [path.read_text(encoding="utf-8") for path in pages] == list(pages.values()) != []


def test_every_link_leads_to_a_file():
    links = [
        page.parent / target
        for page in [ROOT / "README.md", *(ROOT / "docs").rglob("*.md")]
        for target in re.findall(r"\]\((?!http)([^)#]+)", page.read_text(encoding="utf-8"))
    ]
    assert links and [link for link in links if not link.exists()] == []


@pytest.mark.slow
def test_public_names_have_docstrings_whose_examples_run():
    names, runner = {"cl": cl, "np": np, "jnp": jnp, "optax": optax}, doctest.DocTestRunner()
    for name in cl.__all__:
        assert getattr(cl, name).__doc__, name
        for example in doctest.DocTestFinder().find(getattr(cl, name), globs=names):
            runner.run(example)
    assert runner.tries > 15 and runner.failures == 0
