"""Trains of one's own: their tables, their light and their gradients."""

import json
from dataclasses import replace
from pathlib import Path

import jax
import numpy as np
import pins
import pytest
from helpers import error
from pytest import approx
from test_probe import Frozen
from trains import CELL, INPUT, MASK, OTHER, OUTPUT, SMALL, STOP, listed, space

import counterlight as cl
from counterlight.cli.app import main

DOUBLE = {"sampling.precision": "complex128"}


def frames(bench, count=3):
    rng = np.random.default_rng(2)
    weights = tuple(rng.uniform(-1, 1, display.shape) for display in bench.displays)
    return weights, *(rng.uniform(0, 1, (count, bench.layers[end])) for end in (0, -1))


@pytest.mark.parametrize("preset", pins.PRESETS)
def test_a_preset_reads_as_it_was_pinned_and_is_the_train_that_init_writes(
    preset, tmp_path, capsys
):
    main(["init", "--train", preset])
    (written := tmp_path / "own.toml").write_text(capsys.readouterr().out, encoding="utf-8")
    with np.load(pins.PINNED) as pinned:
        for place, found in enumerate(pins.readings(pins.set_up(written))):
            assert error(found, pinned[f"{preset}{place}"]) < 1e-4
    own, usual = (cl.network_of(cl.load_settings(each)) for each in (written, preset))
    for first, second in zip(jax.tree.leaves(own.train), jax.tree.leaves(usual.train), strict=True):
        assert first == approx(second, rel=1e-11)


@pytest.mark.parametrize("train", [SMALL, OTHER], ids=["small", "other"])
def test_the_probe_is_autodiff_through_frozen_media(train):
    def frozen(part):
        return (
            replace(part, line=Frozen()) if isinstance(part, cl.SlicedCell | cl.Amplifier) else part
        )

    setup = cl.Setup(cl.load_settings(train), edit=lambda t: t.mapped(frozen), effort=-3)
    bench = setup.bench()
    (weights, inputs, errors), quiet = frames(bench), bench.silence(3)

    def total(weights):
        return (errors * bench.showing(weights, quiet).forward(inputs, quiet).outputs).sum()

    read = list(bench.quiet_readings(weights, inputs, errors).values())[1:]
    assert max(map(error, read, jax.jit(jax.grad(total))(weights), strict=True)) < 1e-4


def test_detectors_read_the_power_in_their_openings_and_fibres_only_its_mean_field():
    def outputs(kind):
        tables = INPUT, space(60), MASK, space(40), OUTPUT | {"kind": kind, "size": "200 um"}
        setup = cl.Setup(cl.load_settings(listed(*tables), DOUBLE))
        weights, inputs, errors = frames(setup.bench(), 1)
        beams = cl.Beams(setup, weights, inputs[0], errors[0])
        return beams, setup.bench().quiet_readings(weights, inputs, errors)["outputs"][0]

    beams, read = outputs("detectors")
    openings = (cl.Grid(cl.Axis(50, 4e-6), cl.Axis(50, 4e-6, x)) for x in (-150e-6, 150e-6))
    fields = np.array([beams.field("output", grid).values for grid in openings])
    powers, coupled = (abs(fields) ** 2).sum(axis=(1, 2)), abs(fields.sum(axis=(1, 2))) ** 2
    assert read == approx(powers / powers.mean(), abs=1e-3)
    assert outputs("fibres")[1] == approx(coupled / coupled.mean(), abs=1e-3) != read


def test_a_grating_modulator_without_cameras_is_trained_by_its_overlap(double):
    mirrors = {"kind": "mirrors", "mirrors": 40, "lit_rows": 90, "power": "1 mW"}
    slm = {"kind": "grating_modulator", "name": "slm", "input_spacing": 29, "neuron_spacing": 32}
    relay = {"kind": "relay", "focal_length": "200 mm", "stop": "1 mm"}
    tables = mirrors, relay, slm, relay, space(150), OUTPUT | {"kind": "homodyne_fibres"}
    bench = cl.Setup(cl.load_settings(listed(*tables), DOUBLE), effort=0).bench()
    (weights, inputs, errors), quiet = frames(bench), bench.silence(3)

    def total(weights):
        return (errors * bench.showing(weights, quiet).forward(inputs, quiet).outputs).sum()

    read = bench.quiet_readings(weights, inputs, errors)["gradient1"]
    assert error(read, jax.jit(jax.grad(total))(weights)[0]) < 1e-6


PASSIVE = {
    "space": ({"distance": "5 mm"}, cl.FreeSpace(5e-3)),
    "lens": ({"focal_length": "90 mm", "decentre_x": "50 um"}, cl.Lens(0.09, centre=(0, 50e-6))),
    "cylindrical_lens": (
        {"focal_length": "90 mm", "direction": "y"},
        cl.CylindricalLens(0.09, "y"),
    ),
    "fan_in": ({"focal_length": "300 mm", "magnification": 0.5}, cl.fan_in(0.3, 0.5, "x")),
    "fourier_lens": ({"focal_length": "200 mm"}, cl.fourier_lens(0.2)),
    "relay": ({"focal_length": "0.1 m", "second_focal_length": "0.2 m"}, cl.relay(0.1, 0.2)),
    "curved_mirror": ({"curvature": "4 1/m"}, cl.CurvedMirror(4.0)),
    "tilt": ({"x": "1 mrad"}, cl.Tilt(x=1e-3)),
    "attenuator": ({"transmission": 0.25, "phase": "90 deg"}, cl.Attenuator(0.5j)),
    "beam_splitter": ({"reflectance": 0.3}, cl.BeamSplitter(0.3)),
    "plane": ({}, cl.Plane()),
    "slit": ({"width": "300 um", "direction": "y"}, cl.Slit(300e-6, "y")),
    "rectangular_stop": ({"width": "0.3 mm", "height": "0.5 mm"}, cl.RectangularStop(5e-4, 3e-4)),
    "iris": ({"diameter": "0.4 mm", "defocus": "9 mm"}, cl.displaced(cl.Iris(4e-4), 9e-3)),
    "obstruction": ({"diameter": "0.2 mm"}, cl.Obstruction(2e-4)),
    "annulus": ({"inner_diameter": "0.2 mm", "outer_diameter": "0.5 mm"}, cl.Annulus(2e-4, 5e-4)),
    "gaussian_aperture": ({"radius": "0.3 mm"}, cl.GaussianAperture(3e-4)),
    "gaussian_beam": ({"waist": "0.3 mm"}, cl.GaussianAperture(3e-4)),
    "hermite_gauss_beam": ({"waist": "0.3 mm"}, cl.GaussianAperture(3e-4)),
    "laguerre_gauss_beam": ({"waist": "0.3 mm"}, cl.GaussianAperture(3e-4)),
    "zernike_plate": (
        {"radius": "1 mm", "aberration": {"astigmatism": "90 nm"}},
        cl.ZernikePlate({"astigmatism": 90e-9}, 1e-3),
    ),
    "mask": ({"pitch": "0.2 mm"}, cl.Mask(np.eye(4) / 2, cl.Grid.square(4, 2e-4, 1.0))),
    "phase_mask": ({"pitch": "0.2 mm"}, cl.PhaseMask(np.eye(4) / 2, cl.Grid.square(4, 2e-4, 1.0))),
}


@pytest.mark.parametrize("kind", PASSIVE)
def test_each_kind_acts_as_the_element_that_it_names(kind, tmp_path):
    fields, element = PASSIVE[kind]
    np.save(tmp_path / "values.npy", np.eye(4) / 2)
    fields = fields | ({"file": str(tmp_path / "values.npy")} if "mask" in kind else {})
    ends = [INPUT, space(50), MASK, space(50) | {"name": "gap"}], [space(50), OUTPUT]

    def field(*tables, edit=None):
        settings = cl.load_settings(listed(*ends[0], *tables, *ends[1]), DOUBLE)
        setup = cl.Setup(settings, edit=edit, effort=0)
        beams = cl.Beams(setup, [np.eye(5)], np.ones(3), np.ones(2))
        return beams.field("output", cl.Grid.square(9, 50e-6)).values

    expected = field(edit=lambda train: train.insert(element, after="gap"))
    assert error(field({"kind": kind.upper(), **fields}), expected) < 5e-3


@pytest.mark.parametrize(
    ("tables", "message"),
    [
        ([INPUT, {"kind": "lense"}], r"table 2: kind = 'lense'.*Did you mean lens\?"),
        ([INPUT, {"distance": "1 mm"}], "table 2: kind is missing"),
        ([INPUT, {"kind": "iris"}, MASK, OUTPUT], r"table 2 \(iris\): iris_2.diameter is missing"),
        ([INPUT, space(5) | {"lenght": 1}], r"table 2 \(space\).*lenght.*has: distance, method"),
        ([INPUT, MASK | {"pitch": 104}, OUTPUT], r"table 2 \(phase_modulator\): mask1.pitch.*unit"),
        ([INPUT, MASK, MASK, OUTPUT], "table 3: name = 'mask1': table 2 has that name"),
        ([INPUT, MASK | {"name": "laser"}], "table 2: name = 'laser': choose one"),
        ([MASK, OUTPUT], "table 1.*starts with it"),
        ([INPUT, MASK, OUTPUT, space(5)], "table 3.*ends so"),
        ([INPUT, space(5), OUTPUT], "nothing to train"),
        ([INPUT | {"pixels": 1}, MASK, OUTPUT], "input.pixels = 1: 2 features.*at least 2"),
        ([INPUT, MASK, OUTPUT | {"size": "1 mm"}], "output.spacing.*overlap"),
        ([INPUT, MASK, CELL | {"model": "thin"}, OUTPUT], "cell1.length.*has no effect"),
        ([INPUT, MASK | {"pixels": 10**6}, OUTPUT], "mask1.pixels.*512"),
    ],
)
def test_a_fault_is_named_with_its_table_and_field(tables, message):
    with pytest.raises(cl.SettingsError, match=message):
        cl.load_settings(listed(*tables))


def test_a_trains_keys_are_its_own():
    iris = {"kind": "iris", "name": "Iris1", "diameter": "1 mm"}
    settings = cl.load_settings(listed(INPUT, iris, MASK, OUTPUT), {"IRIS1.diameter": "2 mm"})
    assert settings["iris1.diameter"] == 2e-3 and cl.load_settings(settings) == settings
    for key in ("iris1.width", "slit.width", "laser.drive"):
        with pytest.raises(cl.SettingsError, match=f"{key} is not a setting"):
            cl.load_settings(settings, {key: "1 mm"})
    with pytest.raises(cl.SettingsError, match="both a preset and"):
        cl.load_settings(SMALL | {"preset": "clean"})


@pytest.mark.slow
def test_a_kind_from_one_file_is_read_from_toml_and_swept(tmp_path, capsys, monkeypatch):
    page = Path(__file__).parent.parent / "docs/how-to/add-a-kind.md"
    text = page.read_text(encoding="utf-8")
    code, table = (text.split(f"```{kind}\n")[1].split("```")[0] for kind in ("python", "toml"))
    (tmp_path / "ripple.py").write_text(code, encoding="utf-8")
    tables = (INPUT, space(60), MASK, space(30)), (space(30), OUTPUT)
    first, last = (
        "".join(
            "[[train]]\n" + "".join(f"{k} = {json.dumps(v)}\n" for k, v in t.items()) for t in some
        )
        for some in tables
    )
    (tmp_path / "own.toml").write_text(first + table + last, encoding="utf-8")
    monkeypatch.chdir(tmp_path)
    command = ["sweep", "own.toml", "--vary=window.depth=0nm,150nm", "--set=training.epochs=1"]
    with pytest.raises(SystemExit):
        main(command)
    assert "--kinds" in capsys.readouterr().err
    main([*command, "--kinds=ripple.py", "--json"])
    found = json.loads(capsys.readouterr().out)
    flat, rippled = found["points"]
    assert rippled["settings"] == {"window.depth": 150e-9} and not found["failed"]
    assert abs(flat["loss"] - rippled["loss"]) > 1e-3
    assert "ripple.py" in cl.load_result(found["result"]).attrs["files"]


class TestEditsFindPartsByNameAndKind:
    SETTINGS = cl.load_settings("clean", DOUBLE | {"network.layers": [2, 2, 2]})

    def readings(self, edit, cell=True):
        bench = cl.Setup(self.SETTINGS, edit=edit, effort=0).bench(cell=cell)
        weights, inputs, errors = frames(bench)
        return (
            bench,
            (weights, inputs, errors),
            bench.measure(weights, inputs, errors, bench.silence(3)),
        )

    def test_an_added_amplifier_emits(self):
        gain = [cl.Amplifier(1.0, 1e-5, 1e7, emission=1e6), cl.FreeSpace(-1e-5)]
        bench, shown, quiet = self.readings(lambda t: t.insert(cl.Train(gain), after="cell"))
        drawn = bench.noise(np.random.default_rng(0).standard_normal, 3).emission
        noisy = bench.measure(*shown, bench.silence(3)._replace(emission=drawn))
        assert list(drawn) == ["medium1"] and error(noisy[0], quiet[0]) > 1e-3

    def test_a_second_cell_comes_out_for_calibration_and_the_drive_is_set_at_the_named_one(self):
        def second(train):
            extra = cl.ThinCell(3.0, name="first")
            return train.replace("cell_entrance", extra, train["cell_entrance"])

        (usual, _, expected), (bench, _, found) = (self.readings(e, False) for e in (None, second))
        assert max(map(error, found, expected, strict=True)) < 1e-6
        assert bench.pump_amplitude == approx(usual.pump_amplitude, rel=0.01)

    def test_the_cell_can_be_taken_out(self):
        found = self.readings(lambda train: train.replace("cell", cl.FreeSpace(10e-3)))[2]
        assert max(map(error, found, self.readings(None, cell=False)[2], strict=True)) < 1e-6


def test_a_train_whose_detectors_are_dark_is_refused():
    shut = STOP | {"width": "0.1 um", "decentre_x": "3 mm"}
    with pytest.raises(cl.CounterlightError, match=r"no light|no opening"):
        cl.Setup(cl.load_settings(listed(INPUT, space(50), MASK, shut, space(50), OUTPUT)))
