"""The table of measurements, the fit's statistics, and fits to a simulated bench."""

import json
import re
import tomllib

import numpy as np
import pytest
from helpers import error

import counterlight as cl
from counterlight.analysis import measurements
from counterlight.analysis.fitting.batches import batched, folds_of, matrices_of
from counterlight.analysis.fitting.covering import corners
from counterlight.analysis.fitting.linear import Linearised
from counterlight.analysis.fitting.twin import Replay
from counterlight.analysis.fitting.weighting import Weighting
from counterlight.analysis.measurements import Columns, load_measurements
from counterlight.bench.frames import Frames
from counterlight.bench.products import quiet_readings
from counterlight.cli.app import main
from counterlight.engine.ranges import Ranges
from counterlight.settings.template import settings_file

LAYERS = (3, 5, 2)
COLUMNS = Columns.of(cl.network_of(cl.load_settings("clean")))
# Format 1, as released.
HEADER = (
    "format cell x_1 x_2 x_3 w1_1_1 w1_1_2 w1_1_3 w1_2_1 w1_2_2 w1_2_3 w1_3_1 w1_3_2 w1_3_3 w1_4_1 "
    "w1_4_2 w1_4_3 w1_5_1 w1_5_2 w1_5_3 w2_1_1 w2_1_2 w2_1_3 w2_1_4 w2_1_5 w2_2_1 w2_2_2 w2_2_3 "
    "w2_2_4 w2_2_5 delta2_1 delta2_2 a1_1 a1_2 a1_3 a1_4 a1_5 z2_1 z2_2 delta1_1 delta1_2 delta1_3 "
    "delta1_4 delta1_5"
)
FRAMES = Frames.random(np.random.default_rng(1), LAYERS, 40, 3)
HIDDEN = {"slit.width": "85 um", "slm1.aberration.coma_x": "-0.08 waves"}


def columns_of(readings):
    """The table's columns, for `FRAMES` shown with the cell in."""
    weights, inputs, errors = FRAMES
    parts = inputs, *(each.repeat(3, axis=1) for each in weights), errors, *readings
    numbers = np.concatenate([each.reshape(120, -1) for each in parts], axis=1)
    return dict(zip(HEADER.split(), [[1] * 120, ["in"] * 120, *numbers.T], strict=True))


def measured(overrides):
    bench = cl.Setup(cl.load_settings("clean", overrides)).bench()
    return columns_of(quiet_readings(bench, FRAMES))


def text_of(columns, separator=","):
    rows = [columns, *zip(*columns.values(), strict=True)]
    return "".join(separator.join(map(str, row)) + "\n" for row in rows)


def without(columns, *starts):
    return {name: cells for name, cells in columns.items() if not name.startswith(starts)}


def changed(columns, name, row, cell):
    return columns | {name: [*columns[name][:row], cell, *columns[name][row + 1 :]]}


@pytest.fixture(scope="module")
def save(tmp_path_factory):
    def write(contents):
        path = tmp_path_factory.mktemp("table") / "table.csv"
        text = contents if isinstance(contents, str) else text_of(contents)
        path.write_text(text, encoding="utf-8", newline="")
        return path

    return write


IDEAL = columns_of(FRAMES.ideal.values())


def test_a_table_is_read_in_format_1_and_as_a_spreadsheet_saves_it(save):
    edited = {
        name.upper().replace("_", " "): IDEAL[name] for name in reversed(without(IDEAL, "format"))
    }
    edited |= {"CELL": ["In"] * 120, "Notes": ["", "realigned"] * 60}
    sheet = "\ufeffTuesday's run\n\n" + text_of(edited, ";").replace(".", ",")
    for contents in (IDEAL, sheet.replace("\n", "\r\n")):
        data = load_measurements(save(contents), COLUMNS)
        assert np.array_equal(data.weights[1][::3], FRAMES.weights[1][:, 0])
        assert np.array_equal(data.inputs, FRAMES.inputs.reshape(-1, 3))
        assert np.array_equal(data.errors, FRAMES.errors.reshape(-1, 2))
        assert np.array_equal(data.readings[:, 5:7], FRAMES.ideal["z2"].reshape(-1, 2))
        assert data.cell_in.all() and len(data.remarks) == (contents is not IDEAL)


def test_another_column_is_named_and_a_reading_with_a_unit_is_refused(save):
    (remark,) = load_measurements(save(IDEAL | {"time": range(120)}), COLUMNS).remarks
    assert remark.endswith("column 45 (time) is left out.")
    renamed = {name.replace("a1_2", "a1_2 (V)"): cells for name, cells in IDEAL.items()}
    with pytest.raises(cl.SettingsError, match=r"'a1_2 \(v\)' is not understood"):
        load_measurements(save(renamed), COLUMNS)


def test_a_table_needs_only_what_its_readings_depend_on(save):
    columns = without(IDEAL, "cell", "w2", "delta", "z2", "a1_2") | {"a1_4": [""] * 120}
    data = load_measurements(save(columns), COLUMNS)
    assert data.channels == ("a1_1", "a1_3", "a1_5")
    assert data.cell_in.all() and "taken to be in" in data.remarks[0]


@pytest.mark.parametrize(
    ("contents", "message"),
    [
        ("", "is empty"),
        (HEADER.replace(" ", ","), "no rows of data"),
        (text_of(IDEAL)[:-200], "cut short"),
        ("grey,phase\n0,0\n255,6.28\n", "no table of measurements"),
        (text_of(IDEAL).partition("\n")[2], "no table of measurements"),
        (text_of(IDEAL).replace("a1_2", "a1_1"), "name the same thing"),
        (without(IDEAL, "a1", "z2", "delta1"), "no readings"),
        (without(IDEAL, "w1_5"), r"no column w1_5_1, which .* weights of 5 × 3 and 2 × 5"),
        (without(IDEAL, "delta2"), "no column delta2_1"),
        (IDEAL | {"a1_6": IDEAL["a1_5"]}, "has a column a1_6"),
        (changed(IDEAL, "format", 0, 2), "reads format 1"),
        (changed(IDEAL, "cell", 3, "hot"), "row 5, column 2 .* in or out"),
        (changed(IDEAL, "w1_1_1", 0, 128), "row 2, column 6 .* from -1 to 1"),
        (changed(IDEAL, "z2_1", 0, 2047), "not counts"),
        (changed(IDEAL, "z2_1", 9, "#N/A"), "row 11, .* not a number"),
        ({name: cells[:9] for name, cells in IDEAL.items()}, "3 different matrices"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 40 else "",
)
def test_a_bad_table_is_refused_with_its_cause(save, contents, message):
    with pytest.raises(cl.SettingsError, match=message):
        cl.fit("clean", data=save(contents), free="slit.width")


@pytest.mark.parametrize("limit", ["MAX_BYTES", "MAX_FRAMES"])
def test_an_oversized_table_is_refused(save, monkeypatch, limit):
    monkeypatch.setattr(measurements, limit, 100)
    with pytest.raises(cl.SettingsError, match="the limit is 100"):
        load_measurements(save(IDEAL), COLUMNS)


@pytest.mark.parametrize(
    ("free", "message"),
    [
        (["slit.widht"], "Did you mean slit.width"),
        (["cell.model"], "cell.model: this setting is not continuous"),
        (["dmd.mirrors"], "dmd.mirrors: this setting is not continuous"),
        (["dmd.pitch"], "dmd.pitch: this setting fixes the layout"),
        (["laser.power_noise"], "laser.power_noise: this setting sets only the size of the noise"),
        (["training.logit_gain"], "training.logit_gain: this setting is no part of the bench"),
        (["slm1.map_pitch"], "slm1.map_pitch: this setting says how to read a file"),
        (["cell.temperature"], "cell.temperature: it is none"),
        (["cell.aberration.blur"], "blur"),
        (["cell.aberration.defocus", "cell.aberration.noll_4"], "noll_4 is freed twice"),
    ],
)
def test_the_command_names_what_it_cannot_fit(save, capsys, tmp_path, free, message):
    options = [f"--free={key}" for key in free]
    with pytest.raises(SystemExit, match="2"):
        main(["fit", "--data", str(save(IDEAL)), "--out", str(tmp_path / "out"), *options])
    assert message in capsys.readouterr().err and not (tmp_path / "out").exists()


def test_whole_matrices_are_held_out_whatever_the_order_of_the_rows(save):
    order = np.random.default_rng(0).permutation(120)[:100]
    columns = {name: np.array(cells)[order] for name, cells in IDEAL.items()}
    data = load_measurements(save(columns | {"cell": ["in", "out"] * 50}), COLUMNS)
    held = folds_of(data, matrices_of(data)) == 0
    assert len(set(order[held] // 3)) == 8 and not set(order[held] // 3) & set(order[~held] // 3)
    shown = []
    for cell, (frames, rows) in batched(data).items():
        assert (data.cell_in[rows] == cell).all()
        assert (data.weights[0][rows] == frames.weights[0][:, None]).all()
        shown += rows.ravel().tolist()
    assert set(shown) == set(range(100))


def test_uncertainties_are_honest_when_frames_and_matrices_share_noise(save):
    data, rng = load_measurements(save(IDEAL), COLUMNS), np.random.default_rng(2)
    matrices, rows, far = matrices_of(data), np.ones(120, bool), np.full(2, 9.0)
    # A gain, which each matrix's flicker mimics, and a slope that the laser's offset would hide.
    slopes = np.stack([data.readings, 1 + rng.normal(size=data.readings.shape) / 3], axis=-1)
    errors, sizes = [], []
    for _ in range(300):
        flicker, laser = rng.normal(0, 0.01, 40)[matrices, None], rng.normal(0, 0.05, (120, 1))
        noise = flicker * data.readings + laser + rng.normal(0, 0.005, data.readings.shape)
        linear = Linearised(np.zeros(2), noise, slopes, Weighting(data, noise, rows), rows)
        errors.append(linear.step(-far, far)[0])
        sizes.append(np.sqrt(linear.covariance(matrices).diagonal()))
    assert np.sqrt(np.mean(np.divide(errors, sizes) ** 2, axis=0)) == pytest.approx([1, 1], 0.12)
    unweighted = 0.05 / np.sqrt(120)
    assert np.std(errors, axis=0)[1] < unweighted / 4


def test_a_few_corners_cover_a_whole_box_of_settings():
    box = dict.fromkeys(["cell.aberration.defocus", "cell.aberration.astigmatism"], (-1e-7, 1e-7))
    box |= {"slit.width": (40e-6, 90e-6), "slit.tilt": (-0.3, 0.4), "dmd.shift_x": (-1e-4, 2e-4)}
    nominal = cl.load_settings("clean").with_values({key: high for key, (_, high) in box.items()})
    chosen = corners(nominal, box)
    ranges = Ranges([cl.network_of(each, [nominal]).train for each in chosen])
    for shares in np.random.default_rng(0).beta(0.2, 0.2, (30, len(box))):
        values = [
            np.interp(share, (0, 1), ends) for share, ends in zip(shares, box.values(), strict=True)
        ]
        ranges.checked(
            cl.network_of(nominal.with_values(dict(zip(box, values, strict=True))), [nominal]).train
        )
    assert len(chosen) <= 4


@pytest.fixture(scope="module")
def fitter():
    return cl.Fitter("clean", free=list(HIDDEN))


@pytest.fixture(scope="module")
def hidden():
    return without(measured(HIDDEN), "delta", "z2")


def test_noiseless_data_give_back_the_hidden_values(fitter, hidden, save):
    found, truth = cl.fit_summary(fitter.fit(save(hidden))), cl.load_settings("clean", HIDDEN)
    for key, fitted in found["fitted"].items():
        assert abs(fitted["value"] - truth[key]) < fitted["uncertainty"] < 0.005 * abs(truth[key])
    assert found["explained"] and found["settled"]
    assert found["held_out"]["a1"]["after"] < 1e-4 < 1e-3 < found["held_out"]["a1"]["before"]


def test_the_slopes_include_the_benchs_own_recalibration(fitter, hidden, save):
    table = save(hidden)
    replay, freedoms = Replay(load_measurements(table, COLUMNS), COLUMNS), fitter.freedoms
    point, step = np.array([0.3, 0.2]), np.array([0.0, 0.02])
    slopes = fitter.coarse_models[0].slopes(point, replay) @ step
    ahead, behind = (cl.Setup(freedoms.at(point + side * step)) for side in (0.5, -0.5))
    held = cl.Setup(ahead.settings, calibration=behind.calibration)
    assert error(slopes, replay.readings(ahead) - replay.readings(behind)) < 0.1
    assert error(replay.readings(held) - replay.readings(behind), slopes) > 1


def test_a_misfit_and_a_stray_row_are_reported(fitter, hidden, save):
    rng = np.random.default_rng(3)
    noisy = {n: c + rng.normal(0, 2e-3, 120) if n[0] == "a" else c for n, c in hidden.items()}
    noisy["a1_2"] += 5e-3
    found = cl.fit_summary(fitter.fit(save(changed(noisy, "a1_4", 40, noisy["a1_4"][40] + 0.04))))
    notes = " ".join(found["notes"])
    assert not found["explained"] and found["pattern"] > 0.3
    assert "can be predicted" in notes and "row 42 has a1_4" in notes


@pytest.mark.slow
def test_the_model_that_made_the_data_explains_them_though_its_pixels_wrap(tmp_path):
    key = "slm1.aberration.astigmatism"
    quick = {"sampling.tolerance": 0.02, "cell.model": "thin", "probe.iterations": 1}
    hidden = cl.load_settings("paper", {key: "0.3 waves"} | quick)
    table = measurements.save_measurements(cl.characterize(hidden), tmp_path / "table.csv")
    found = cl.fit_summary(cl.fit(hidden, {key: "0.28 waves"}, data=table, free=key))
    value, uncertainty = (found["fitted"][key][name] for name in ("value", "uncertainty"))
    assert found["explained"] and found["calibration_jumps"] > 1e-3
    assert abs(value - hidden[key]) < found["interval_factor"] * uncertainty


@pytest.mark.slow
def test_settings_that_the_data_do_not_fix_are_named(save, tmp_path):
    free = ["laser.drive", "cell.saturation_irradiance", "camera.exposure", "cell.optical_depth"]
    thin = {"cell.model": "thin", "cell.optical_depth": 90, "laser.drive": "500 uW"}
    settings = cl.load_settings("clean", thin)
    deeper = cl.Setup(settings.with_values({"cell.optical_depth": 110.0})).bench()
    table = save(without(columns_of(quiet_readings(deeper, FRAMES)), "delta", "z2"))
    result = cl.fit(settings, data=table, free=free)
    found = cl.fit_summary(result)
    drive, saturation, exposure, depth = found["fitted"].values()
    assert result.status.values.tolist() == ["confounded", "confounded", "unseen", "on a limit"]
    assert drive["uncertainty"] > drive["value"] and saturation["uncertainty"] > saturation["value"]
    assert (exposure["value"], depth["value"]) == pytest.approx((100e-6, 100))
    notes = " ".join(found["notes"])
    assert re.search(
        r"cannot tell laser.drive(,| and) cell.saturation_irradiance[^:]* apart", notes
    )
    assert "cannot see camera.exposure" in notes and "cell.optical_depth ended on a limit" in notes
    json.dumps(found, allow_nan=False)

    lines = cl.save_twin(result, tmp_path / "twin.toml").read_text(encoding="utf-8").splitlines()
    marks = {line.split()[0]: line.partition("#")[2] for line in lines if line}
    assert marks["drive"].startswith(" fitted to table.csv") and "not fitted" in marks["exposure"]
    with pytest.raises(cl.SettingsError, match="exists"):
        cl.save_twin(result, tmp_path / "twin.toml")


def test_a_written_twin_keeps_its_files_and_its_derived_layout(tmp_path):
    (tmp_path / "phase.csv").write_text("grey,phase (rad)\n0,0\n128,3.3\n255,6.3\n")
    start = cl.load_settings("wide", {"slm1.response": str(tmp_path / "phase.csv")})
    twin, folder = start.with_values({"slit.width": 33e-6}), tmp_path / "a" / "b"
    folder.mkdir(parents=True)
    text = settings_file(twin, folder, ["two\nlines"], {"slit.width": "fitted"})
    (folder / "twin.toml").write_text(text, encoding="utf-8")
    assert cl.load_settings(folder / "twin.toml") == twin
    assert tomllib.loads(text)["slm1"] == {"response": "../../phase.csv"}
