"""Every command takes every network. The presets are shrunk, and keep their own devices."""

import json

import pytest
from trains import SMALL

import counterlight as cl
from counterlight.cli.app import main
from counterlight.settings.presets import PRESETS
from counterlight.settings.template import train_file

QUICK = {
    "training.dataset": "xor",
    "training.epochs": 1,
    "training.training_points": 20,
    "training.validation_points": 20,
    "training.batch_size": 5,
    "sampling.tolerance": 0.1,
}
# The mask networks and the listed train keep their sliced cells.
TINY = {"network.layers": [3, 2, 2], "cell.model": "thin"}
SHRUNK = {
    "clean": TINY,
    "paper": TINY | {"probe.iterations": 1},
    "wide": TINY,
    "deep": TINY | {"network.layers": [3, 2, 2, 2]},
    "diffractive": {"diffractive.masks": 2, "diffractive.pixels": 10},
    "convolutional": {"convolutional.channels": 1},
}


@pytest.mark.parametrize(
    "network", ["listed", *(pytest.param(name, marks=pytest.mark.slow) for name in PRESETS)]
)
def test_every_command_runs(network, tmp_path, capsys):
    changes, depth = QUICK | SHRUNK.get(network, {}), "cell.optical_depth"
    if network == "listed":
        network, depth = str(tmp_path / "own.toml"), "cell1.optical_depth"
        (tmp_path / "own.toml").write_text(train_file(cl.load_settings(SMALL), tmp_path, [], {}))
    experiment = [network, *(f"--set={key}={value}" for key, value in changes.items())]

    def run(command, *arguments):
        main([command, *map(str, arguments), f"--out={tmp_path / command}", "--json"])
        return json.loads(capsys.readouterr().out, parse_constant=pytest.fail)

    trained = run("train", *experiment, f"--set={depth}=3")
    assert run("evaluate", tmp_path / "train")["loss"] == pytest.approx(trained["loss"], rel=1e-5)
    assert len(run("export", tmp_path / "train", "--examples=0")["frames"]) >= 10
    (point,) = run("sweep", *experiment, f"--vary={depth}=3")["points"]
    assert point["loss"] == pytest.approx(trained["loss"], rel=1e-5)
    assert 0 < run("check", *experiment)["error"] <= 0.1
    assert run("view", *experiment)["notes"] == []
    measured = run("characterize", *experiment, f"--set={depth}=3")
    assert measured["optical_depth"] == pytest.approx(3, rel=0.1)
    assert ("snr" in measured) != bool(measured["notes"])
    data = f"--data={measured['measurements']}"
    fitted = run("fit", *experiment, f"--set={depth}=3.3", data, f"--free={depth}")
    assert cl.load_settings(fitted["experiment"])[depth] == pytest.approx(3, rel=0.03)


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("probe", {"vary": {"probe.power": [0.02, 2]}}),
        (
            "depth",
            {
                "vary": {
                    "cell1.optical_depth": [2, 5],
                    "cell1.temperature": ["70 degC"],
                    "input.power": "30uW",
                }
            },
        ),
        ("aberrations", {"vary": {"mask1.aberration.coma_x": ["0.1 waves"]}, "planes": ["mask2"]}),
    ],
)
def test_a_study_of_a_listed_train_says_what_it_leaves_out(name, options, tmp_path):
    result = cl.study(name, SMALL, QUICK, seeds=1, **options)
    report = cl.save_study(result, tmp_path)
    assert len(report.findings) >= 3 and "left out" in report.warnings[0]
    assert "nan" not in " ".join(report.findings).split()
