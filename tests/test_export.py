"""Exported frames, read back from their files and shown pixel by pixel on the simulated bench."""

import json
import re
from copy import copy
from dataclasses import fields, replace

import numpy as np
import pytest
from benches import uncalibrated
from helpers import error
from PIL import Image
from pytest import approx

import counterlight as cl
from counterlight.analysis.drawing import FrameMaker
from counterlight.cli.app import main
from counterlight.devices.detectors import Conditions
from counterlight.learning.datasets import split_examples
from counterlight.learning.run import stream
from counterlight.learning.trained import weights_of
from counterlight.results import labelled
from counterlight.settings.lab import SlmFiles

PITCH, LASER = 10.4e-6, 780.2413e-9
Y, X = cl.Grid(cl.Axis(1050, PITCH), cl.Axis(1440, PITCH)).coordinates
PANEL_ERROR = LASER * (2e4 * X**2 + 5e4 * Y**2 + 3e4 * X * Y + 4e6 * X**2 * Y + 150 * X)
"""Several waves of delay, with no symmetry."""


class Pixels(cl.GratingModulator):
    """A panel with one coefficient for each pixel, which knows nothing of blocks or gratings."""

    def factors(self, direction, pixel, position):
        carrier = np.exp(-2j * np.pi * position / (self.period * self.pitch))
        return (carrier * (pixel == np.arange(self.pixels(direction).size)[:, None]))[None]

    def coefficients(self):
        return np.zeros((1, self.rows.size, self.columns.size), complex)


def pixelated(train):
    for name in filter(re.compile(r"slm\d").fullmatch, train.planes):
        slm = train[name]
        train = train.replace(name, Pixels(**{f.name: getattr(slm, f.name) for f in fields(slm)}))
    return train


SETUPS = {}


def set_up_once(settings, **options):
    key = str(settings.written()), *options
    if key not in SETUPS:
        SETUPS[key] = cl.Setup(settings, effort=0, **options)
    return SETUPS[key]


@pytest.fixture(autouse=True)
def _share_setups(monkeypatch):
    monkeypatch.setattr("counterlight.analysis.exporting.Setup", set_up_once)


def picture(path):
    with Image.open(path) as image:
        return np.array(image)


def window(area, margin=0):
    return np.s_[
        area["top"] - margin : area["top"] + area["height"] + margin,
        area["left"] - margin : area["left"] + area["width"] + margin,
    ]


def displayed(folder, phase_of, delay=0.0, added=0):
    """The outputs for the frames in `folder`, and those that its manifest expects.

    The panels add their own `delay`, and are sent the `added` levels too. They are built without
    the lab's files, and only the laser's power and the cameras' calibration come from those.
    """
    manifest = json.loads((folder / "manifest.json").read_text())
    settings = cl.load_settings("clean", manifest["settings"])
    bare = {}
    for slm in ("slm1", "slm2"):
        bare |= {f"{slm}.{name}": None for name in SlmFiles.model_fields}
        bare |= {f"{slm}.curvature": 0.0} if settings[f"{slm}.map"] else {}
    calibration = set_up_once(settings).calibration
    setup = copy(set_up_once(settings.with_values(bare), edit=pixelated, calibration=calibration))
    setup.calibration = calibration
    bench, pixels = setup.bench().with_ideal_sensors(), {}
    for slm in (each.modulator for each in bench.displays):
        lit = window(manifest["slms"][slm.name]["weights"], slm.rows.guard)
        phases = phase_of(picture(folder / f"{slm.name}.png").astype(int) + added)
        own = np.exp(2j * np.pi / LASER * np.broadcast_to(delay, phases.shape)[lit])
        if slm.panel.fringing:
            phases = np.lib.stride_tricks.sliding_window_view(np.pad(phases, 1), (3, 3))
        pixels[slm.name] = (own * slm.panel.transmission(phases[lit], 1 / slm.period))[None]
    bench = replace(bench, optics=bench.optics.showing(pixels))
    frames = (picture(folder / each["file"]) for each in manifest["examples"])
    on = np.array([frame[window(manifest["dmd"]["dmd1"])].mean(axis=0) for frame in frames])
    mirrors = (on + bench.source.mirrors.leakage * (1 - on))[:, None].astype(np.float32)
    field = bench.field_at(bench.output, bench.optics.train.forward(bench.pump_amplitude * mirrors))
    expected = [each["outputs"] for each in manifest["examples"]]
    return bench.output.read(field, Conditions()), np.array(expected)


def linear(levels):
    """A panel on which rising levels remove delay."""
    return 2 * np.pi * (0.5 - levels / 1023)


def accuracy(outputs, settings):
    labels = split_examples(settings, stream(settings, "data"))[1].labels
    return (outputs.argmax(axis=1) == labels).mean()


def untrained(preset, overrides):
    """A training result that holds random weights."""
    settings, rng = cl.load_settings(preset, overrides), np.random.default_rng(1)
    layers = settings.network.layers
    weights = {
        f"w{n}": ((f"layer{n}", f"layer{n - 1}"), rng.uniform(-1, 1, (layers[n], layers[n - 1])))
        for n in range(1, len(layers))
    }
    return labelled("training", settings, weights)


def correction_settings(folder, steepness=1):
    """A vendor's map of `PANEL_ERROR`: the grey levels that cancel it, wrapped."""
    levels = np.round(steepness * PANEL_ERROR / LASER * 1023) % 1023
    Image.fromarray(levels.astype(np.uint16)).save(folder / "flatness.png")
    details = {
        "map": str(folder / "flatness.png"),
        "map_kind": "correction",
        "map_pitch": "10.4 um",
        "map_level_2pi": 1023,
        "map_wavelength": f"{LASER} m",
    }
    return levels.astype(int), {"slm1": details, "slm2": details}


@pytest.fixture(scope="module")
def trained():
    short = {"training.dataset": "xor", "training.validation_points": 40, "training.epochs": 8}
    return cl.train("clean", short, map_epochs=())


def test_frames_give_the_trained_accuracy(trained, tmp_path):
    settings = cl.settings_of(trained)
    cl.export(trained, tmp_path, examples=range(40))
    outputs, expected = displayed(tmp_path, linear)
    assert error(outputs, expected) < 0.01
    assert accuracy(outputs, settings) == trained.accuracy[-1] > 0.9


def test_a_correction_map_must_be_applied_exactly_once(trained, tmp_path):
    levels, overrides = correction_settings(tmp_path)
    settings = cl.settings_of(trained)
    cl.export(trained, tmp_path, overrides, examples=range(40))
    once, never, twice = (
        displayed(tmp_path, linear, PANEL_ERROR, more * levels) for more in (0, -1, 1)
    )
    assert error(*once) < 0.01 and accuracy(once[0], settings) == trained.accuracy[-1]
    for outputs, expected in (never, twice):
        assert error(outputs, expected) > 0.5 and accuracy(outputs, settings) < 0.75


def test_a_map_that_the_pistons_correct_is_not_added_again(tmp_path):
    np.save(tmp_path / "error.npy", 1e9 * PANEL_ERROR[2::5, 2::5] / 4)
    details = {"map": str(tmp_path / "error.npy"), "map_kind": "error", "map_unit": "nm"}
    details["map_pitch"] = "52 um"
    result = untrained("clean", {"slm1": details, "slm2": details})
    cl.export(result, tmp_path, examples=range(5))
    assert np.ptp(picture(tmp_path / "slm1.png")[:200]) == 0
    assert error(*displayed(tmp_path, linear, PANEL_ERROR / 4)) < 0.01


@pytest.mark.parametrize("steepness", [0, pytest.param(1, marks=pytest.mark.slow), 10])
def test_frames_suit_the_papers_imperfect_panels(steepness, tmp_path):
    def curve(levels):
        grey = 1 - levels / 1023
        return 2 * np.pi * 0.98 * (grey + 0.05 * grey * (1 - grey)) - np.pi

    result = untrained("paper", correction_settings(tmp_path, steepness)[1] if steepness else {})
    cl.export(result, tmp_path, examples=range(5))
    assert error(*displayed(tmp_path, curve, steepness * PANEL_ERROR)) < (
        2e-3 if steepness else 1e-4
    )


@pytest.mark.parametrize(("rising", "sign"), [("adds delay", -1), ("removes delay", 1)])
def test_the_manifest_says_which_way_the_first_order_leaves(rising, sign, tmp_path):
    cl.export(untrained("clean", {"slm1.rising_grey": rising}), tmp_path, examples=[0])
    slm = json.loads((tmp_path / "manifest.json").read_text())["slms"]["slm1"]
    delay = (
        sign
        * linear(picture(tmp_path / "slm1.png")[window(slm["weights"])].astype(int))[:400, :270]
    )
    beam = cl.Field(np.exp(1j * delay), cl.Grid(cl.Axis(400, PITCH), cl.Axis(270, PITCH)), LASER)
    lens, sines = cl.fourier_lens(1.0), slm["first_order"]
    ahead, behind = (
        cl.Plan(lens, beam.grid, LASER, output=cl.Grid(y, x)).forward(lens, beam).power
        for side in (1, -1)
        for y, x in [[cl.Axis(40, 5e-5, side * sines[name]) for name in ("sine_y", "sine_x")]]
    )
    assert slm["rising_grey"] == rising and ahead > 5 * behind


def test_frames_suit_a_falling_response_with_a_map_from_another_wavelength(tmp_path):
    def curve(levels):
        return 2 * np.pi * (0.7 - 1.2 * (levels / 255) ** 1.5)

    grey = np.arange(256)
    np.savetxt(tmp_path / "lut.csv", np.c_[grey, curve(grey)], header="grey phase_rad")
    np.save(tmp_path / "map.npy", np.angle(np.exp(-2j * np.pi * PANEL_ERROR / 633e-9)))
    details = {"response": str(tmp_path / "lut.csv"), "map": str(tmp_path / "map.npy")}
    details |= {"map_kind": "correction", "map_unit": "rad", "map_wavelength": "633 nm"}
    details["map_pitch"] = "10.4 um"
    result = untrained("clean", {"slm1": details, "slm2": details})
    cl.export(result, tmp_path, examples=range(5))
    assert picture(tmp_path / "slm1.png").dtype == np.uint8
    assert error(*displayed(tmp_path, curve, PANEL_ERROR)) < 0.02


def test_every_slm_of_a_deep_bench_has_its_frame(tmp_path):
    result = untrained("deep", {"training.dataset": "xor", "network.layers": [3, 4, 3, 2]})
    frames, _ = cl.export(result, tmp_path, examples=range(3))
    assert [path.name for path in frames if path.suffix == ".npy"] == [
        f"slm{layer}.npy" for layer in (1, 2, 3)
    ]
    assert error(*displayed(tmp_path, linear)) < 0.01


def test_the_manifest_finds_each_weight_and_input(tmp_path):
    result = untrained("clean", {})
    cl.export(result, tmp_path, inputs=np.array([[0.25, 0.5]]))
    manifest = json.loads((tmp_path / "manifest.json").read_text())
    for weights, (name, slm) in zip(weights_of(result), manifest["slms"].items(), strict=True):
        light = np.exp(1j * linear(picture(tmp_path / f"{name}.png").astype(int)))
        light *= np.exp(-2j * np.pi * np.add.outer(np.arange(1050), np.arange(1440)) / 10)
        light = light if "rows" in slm["to"] else light.T
        (after,), (before,) = slm["to"].values(), slm["from"].values()
        orders = np.array([[light[slice(*i), slice(*j)].mean() for j in before] for i in after])
        assert abs(orders) / abs(orders).max() == approx(
            abs(weights) / abs(weights).max(), abs=0.12
        )
    area, frame = manifest["dmd"]["dmd1"], picture(tmp_path / "dmd-0000.png")
    assert frame[window(area)].reshape(-1, 3, 128).mean(axis=(0, 2)).tolist() == [1, 0.5, 0.25]
    assert frame.sum() == frame[window(area)].sum()


@pytest.mark.parametrize(
    "experiment",
    [("clean", {}), ("clean", {"network.layers": [12, 8, 3]}), ("wide", {}), ("deep", {})],
    ids=str,
)
def test_the_areas_lie_apart_on_the_devices_and_image_each_other(experiment):
    settings = cl.load_settings(*experiment)
    settings = settings.with_values({"slm1.grey_levels": 256, "slm2.grey_levels": 256})
    bench = uncalibrated(settings.with_values({"sampling.tolerance": 0.1})).bench()
    maker, weights = FrameMaker(settings, bench), [np.zeros(each.shape) for each in bench.displays]
    dmd, slm = maker.source()["dmd"], maker.modulators(weights)["slm1"].entry
    for device, names in ((dmd, ("dmd1", "dmd2")), (slm, ("weights", "sign_area"))):
        covered = np.zeros((device["rows"], device["columns"]), bool)
        for name in names:
            covered[window(device[name])] = True
        assert covered.sum() == sum(device[n]["height"] * device[n]["width"] for n in names)

    def apart(first, second):
        return second["left"] + second["width"] / 2 - first["left"] - first["width"] / 2

    image = -apart(dmd["dmd1"], dmd["dmd2"]) * settings.dmd.pitch * settings.dmd.magnification
    assert image == approx(apart(slm["weights"], slm["sign_area"]) * PITCH, abs=PITCH)
    assert (dmd["dmd1"]["height"], dmd["dmd2"]["height"]) == tuple(
        round(grid.y.width / settings.dmd.pitch)
        for grid in (bench.source.grid, bench.probe_source.stripes.grid)
    )


def test_the_command_writes_each_form_and_never_overwrites(tmp_path, capsys):
    cl.save_result(untrained("clean", {}), tmp_path / "run" / "training.nc")
    out = tmp_path / "frames"
    arguments = ["export", str(tmp_path / "run"), "--out", str(out), "--examples", "3-4,7"]
    main([*arguments, "--json"])
    frames = json.loads(capsys.readouterr().out)["frames"]
    assert sorted(frames) == sorted(map(str, set(out.iterdir()) - {out / "manifest.json"}))
    assert [name[-8:-4] for name in frames[8::2]] == ["0003", "0004", "0007"]
    with Image.open(frames[-1]) as image:
        assert (image.format, image.mode, image.size) == ("BMP", "1", (1920, 1080))
    assert (picture(frames[-1]) == picture(frames[-2])).all()
    levels, santec = np.load(out / "slm2.npy"), (out / "slm2.csv").read_text().splitlines()
    assert levels.shape == (1050, 1440) and (picture(out / "slm2.png") == levels).all()
    assert santec[0].startswith("Y/X,0,1,2,") and santec[-1].startswith("1049,")
    assert (np.loadtxt(santec[1:], int, delimiter=",")[:, 1:] == levels).all()
    red, green, blue = np.moveaxis(picture(out / "slm2.bmp").astype(int), -1, 0)
    assert (red * 4 + green // 2 + blue // 16 == levels).all()
    assert not (red % 32).any() and not (green % 32).any() and not (blue % 16).any()

    (out / "manifest.json").unlink()
    with pytest.raises(SystemExit, match="2"):
        main([*arguments, "--set", "slm2.grey_levels=256"])
    assert "--overwrite" in capsys.readouterr().err and np.load(out / "slm2.npy").max() > 255
    main([*arguments, "--set", "slm2.grey_levels=256", "--overwrite"])
    assert np.load(out / "slm2.npy").dtype == np.uint8
    assert (picture(out / "slm2.bmp") == np.load(out / "slm2.npy")).all()


def test_overwriting_removes_the_old_frames_and_nothing_else(tmp_path):
    result, out = untrained("clean", {}), tmp_path / "out"
    cl.export(result, out, examples=range(3))
    listed = json.loads((out / "manifest.json").read_text())
    listed["slms"]["slm1"]["files"] += ["../mine.png", "notes.txt"]
    (out / "manifest.json").write_text(json.dumps(listed))
    mine = {tmp_path / "mine.png", out / "notes.txt", out / "dmd-0099.png"}
    for path in mine:
        path.touch()
    frames, manifest = cl.export(
        result, out, {"slm1.grey_levels": 4096}, examples=[1], overwrite=True
    )
    assert {*out.iterdir(), *tmp_path.glob("*.png")} == {*frames, manifest, *mine}
    assert not (out / "slm1.csv").exists() and (out / "dmd-0001.bmp").exists()


def test_an_export_that_fails_leaves_the_earlier_one_whole(tmp_path, monkeypatch):
    def write_until_full(frame, path):
        path.write_bytes(b"part")
        if frame.dtype == bool:
            raise OSError(28, "No space left on device")

    cl.export(untrained("clean", {}), tmp_path, examples=[0, 1])
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    monkeypatch.setattr("counterlight.analysis.exporting.write_frame", write_until_full)
    with pytest.raises(cl.CounterlightError, match=r"dmd-0000\.png cannot be written: No space"):
        cl.export(untrained("clean", {}), tmp_path, examples=[0], overwrite=True)
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_a_result_whose_file_has_changed_is_refused(tmp_path):
    table = tmp_path / "lut.csv"
    table.write_text("grey,phase (waves)\n0,0\n255,1\n")
    result = untrained("clean", {"slm1.response": str(table)})
    table.write_text("grey,phase (waves)\n0,0\n255,1.1\n")
    with pytest.raises(cl.SettingsError, match=r"lut\.csv has changed"):
        cl.export(result, tmp_path / "out")
    table.unlink()
    assert cl.settings_of(result).slm1.response == str(table)
    with pytest.raises(cl.SettingsError, match=r"lut\.csv cannot be read"):
        cl.export(result, tmp_path / "out")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"examples": [200]}, "from 0 to 199"),
        ({"inputs": np.ones((2, 3))}, "2 features"),
        ({"inputs": np.array([[0.5, 1.5]])}, "from 0 to 1"),
        ({"inputs": np.ones((1, 2)), "examples": [0]}, "not both"),
        ({"overrides": {"network.layers": [3, 4, 2]}}, "does not fit the trained weights"),
    ],
)
def test_bad_requests_leave_nothing(options, message, tmp_path):
    with pytest.raises(cl.SettingsError, match=message):
        cl.export(untrained("clean", {}), tmp_path / "out", **options)
    assert not (tmp_path / "out").exists()


def test_only_trained_weights_are_exported(tmp_path):
    with pytest.raises(cl.SettingsError, match="no trained weights"):
        cl.export(labelled("view", cl.load_settings("clean"), {}), tmp_path)
    with pytest.raises(cl.SettingsError, match="does not fit the trained weights"):
        cl.export(labelled("training", cl.load_settings("diffractive"), {}), tmp_path)
