"""The manual's examples run, its links lead somewhere, and its table of settings is current."""

import re
import runpy
from pathlib import Path

import pytest

import counterlight as cl

ROOT = Path(__file__).resolve().parent.parent


def blocks(page, language):
    text = (ROOT / page).read_text(encoding="utf-8")
    return re.findall(rf"```{language}\n(.*?)```", text, re.DOTALL)


def run(page, folder):
    (folder / "example.py").write_text("\n".join(blocks(page, "python")), encoding="utf-8")
    return runpy.run_path(str(folder / "example.py"))


def test_the_readmes_example_trains(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert run("README.md", tmp_path)["result"].accuracy[-1] > 0.9


def test_the_examples_of_trains_run(tmp_path):
    found = run("docs/trains.md", tmp_path)
    assert found["at_slit"].power == pytest.approx(0.773e-3, rel=0.02)
    assert found["result"].sizes["epoch"] == 3


def test_the_example_experiment_loads(tmp_path):
    (tmp_path / "example.toml").write_text(blocks("docs/settings.md", "toml")[0])
    assert cl.load_settings(tmp_path / "example.toml").slit.width == 30e-6


def test_the_table_of_settings_is_current():
    script = runpy.run_path(str(ROOT / "scripts" / "settings_table.py"))
    assert script["page"]() == script["PAGE"].read_text(encoding="utf-8")


def test_every_link_leads_to_a_file():
    links = [
        page.parent / target
        for page in [ROOT / "README.md", *(ROOT / "docs").glob("*.md")]
        for target in re.findall(r"\]\((?!http)([^)#]+)", page.read_text(encoding="utf-8"))
    ]
    assert links and [link for link in links if not link.exists()] == []
