"""The ready-made studies, each run once at a small size, and their reports."""

import json
import subprocess
import sys
from html.parser import HTMLParser

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure

from counterlight import SettingsError, Setup, load_settings, load_study, save_study, study
from counterlight.analysis.characterisation import crosstalk
from counterlight.cli.app import main
from counterlight.designs.media import peak_depth
from counterlight.optics.arrays import relative_error
from counterlight.plots.report import Report
from counterlight.plots.studies.common import comparison, optimum
from counterlight.plots.studies.saving import study_report
from counterlight.results import labelled, save_result
from counterlight.studies.causes import worst_neuron
from counterlight.studies.faults import faults_of, with_faults
from counterlight.studies.remedies import ARRANGEMENTS, leakage
from counterlight.studies.request import LAYERS, STUDIES, WIDTH, Request
from counterlight.studies.tolerances import MODES, Tolerancer

DEPTH, TEMPERATURE = "cell.optical_depth", "cell.temperature"
SMALL = {
    "network.layers": [3, 3, 2],
    "sampling.tolerance": 0.02,
    "training.epochs": 1,
    "training.training_points": 40,
    "training.validation_points": 20,
}
THIN = SMALL | {"cell.model": "thin"}


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.links, self.text = set(), [], ""
        self.feed(html)

    def handle_starttag(self, tag, attrs):
        self.tags.add(tag)
        self.links += [value for name, value in attrs if name in ("src", "href")]

    def handle_data(self, data):
        self.text += data


@pytest.mark.slow
def test_the_slit_command_leaves_a_report_and_resumes(tmp_path, capsys):
    changes = [f"--set={key}={value}" for key, value in THIN.items()]
    command = ["study", "slit", "clean", *changes, "--vary=slit.width=240um,30um", "--seeds=2"]
    command += ["--vary=laser.drive=75uW", f"--out={tmp_path}", "--json"]
    main(command)
    printed = json.loads(capsys.readouterr().out)
    result = load_study(printed["result"])
    measured = result["characterisation"].to_dataset().median("seed", keep_attrs=True)
    narrow, wide = (measured.sel({WIDTH: width}) for width in (30e-6, 240e-6))
    assert wide.slit_transmission > 4 * narrow.slit_transmission
    assert narrow.laser_power > 4 * wide.laser_power
    assert narrow.snr_mvm2a > 1.5 * wide.snr_mvm2a
    # `clean` has no noise, so the two SNRs differ only in their random frames.
    np.testing.assert_allclose(measured.noiseless_snr_mvm1, measured.snr_mvm1, rtol=0.3)

    page = Page((tmp_path / "report.html").read_text(encoding="utf-8"))
    assert printed["report"] == str(tmp_path / "report.html")
    assert page.links and all(link.startswith("data:image/png") for link in page.links)
    assert not page.tags & {"script", "link"}
    assert f"{float(wide.slit_transmission):.1%} at 240 µm" in page.text
    assert study_report(result).findings == printed["findings"]
    (stalls,) = json.loads(result["training"].attrs["notes"])  # One epoch is too few.
    assert f"In the group 'training': {stalls}" in printed["notes"]

    with pytest.raises(SystemExit):
        main(command)
    assert "--overwrite" in capsys.readouterr().err
    with pytest.raises(SettingsError, match="exists"):
        save_study(result, tmp_path)
    main([*command, "--overwrite"])
    assert json.loads(capsys.readouterr().out)["findings"] == printed["findings"]


@pytest.fixture(scope="module")
def depth():
    vary = {DEPTH: [8, 0.5], WIDTH: ["60 um"], TEMPERATURE: ["70 degC"], "laser.drive": "75uW"}
    return study("depth", "clean", THIN | {TEMPERATURE: "60 degC"}, vary=vary, seeds=1)


def test_a_thin_cell_gives_the_probe_the_transmission_of_eq_5(depth):
    curves = depth["depth_curves"].to_dataset()
    dark = curves.probe_response.isel(z1=0)
    np.testing.assert_allclose(dark, np.exp(-curves[DEPTH] / 2), rtol=0.1, atol=0.005)
    shallow, deep = curves.approximation_error.values
    assert shallow < deep / 2
    assert curves.nonlinearity[0] < curves.nonlinearity[1] / 2
    # ElecSus gives 922.93 per metre at 70 °C.
    assert depth["temperature_curves"]["peak_depth"].item() == pytest.approx(9.23, rel=0.02)


def test_findings_follow_the_data_and_own_up_to_failed_points(depth):
    changed = depth.copy(deep=True)
    changed["map"]["accuracy"].values[:] = np.reshape([0.625, np.nan], (2, 1, 1))
    changed["map"]["error"].values[1] = "too <wide>"
    report = study_report(changed)
    assert "62.5% at 0.5 and not measured at 8" in report.findings[1]
    assert "needs 5 seeds or more" in report.findings[1]
    assert "1 of the points failed, and are left out: too <wide>" in Page(report.html()).text


def test_a_report_claims_only_what_the_paired_seeds_support():
    luck = np.random.default_rng(0).normal(0, 0.05, 8)
    noise = np.random.default_rng(1).normal(0, 0.003, (2, 3, 8))

    def runs(means, scatter):
        accuracy = (DEPTH, "seed"), np.array(means)[:, None] + luck + scatter
        return labelled(
            "sweep",
            load_settings("clean"),
            {"accuracy": accuracy},
            {DEPTH: [1, 3, 9], "seed": range(8)},
        )

    def claim(*means):
        return optimum(runs(means, noise[0]), "accuracy", DEPTH)

    assert claim(0.8, 0.82, 0.8) == "is highest at 3"
    assert "among 3 and 9" in claim(0.7, 0.801, 0.8)
    assert "no optimum" in claim(0.8, 0.801, 0.8)
    first, second = runs([0.8, 0.8, 0.7], noise[0]), runs([0.8, 0.801, 0.75], noise[1])
    text = comparison(first.accuracy, second.accuracy, first, DEPTH)
    assert text.startswith("loses") and text.count(" at ") == 1 and "at 9; elsewhere" in text


def test_a_parts_tolerance_reaches_its_limit_and_a_budget_keeps_within_it(tmp_path, monkeypatch):
    quick = [each for each in faults_of(load_settings("clean")) if each.key == WIDTH]
    monkeypatch.setattr("counterlight.studies.parts.faults_of", lambda settings: quick)
    result = study("parts", "clean", THIN, seeds=1, limit=0.03)
    found = result["parts"].to_dataset().sel(criterion="readings")
    drifted, recalibrated = (found.tolerance.sel(bench=each) for each in found.bench.values)
    assert recalibrated.sel(fault=WIDTH) > 3 * drifted.sel(fault=WIDTH)
    # A second, independent set-up, with the width written as a user would.
    designed = Setup(load_settings("clean", THIN | {"slit2.width": "60 um"}))
    frames, size = designed.trials()[-1], float(drifted.sel(fault=WIDTH))

    def change(width):
        other = load_settings(designed.settings, {WIDTH: f"{width} um"})
        benches = Setup(other, calibration=designed.calibration).bench(), designed.bench()
        return max(
            map(relative_error, *(b.quiet_readings(*frames).values() for b in benches), strict=True)
        )

    assert max(change(60 + size), change(60 - size)) == pytest.approx(0.03, rel=0.25)
    assert (found.change < 0.04).all() and (abs(found["size"]) <= found.budget).all()
    assert "Slit width (±" in " ".join(save_study(result, tmp_path).findings)


def test_a_warmer_cell_is_as_much_deeper_whichever_way_its_depth_is_given():
    def deepening(changes):
        settings = load_settings("clean", changes)
        (fault,) = (each for each in faults_of(settings) if each.part == "cell")
        depths = (
            peak_depth(s.cell, s.laser.wavelength)
            for s in (with_faults(settings, {fault: 2}), settings)
        )
        return np.divide(*depths)

    assert deepening({}) == pytest.approx(deepening({TEMPERATURE: "70 degC"}), rel=0.01)


@pytest.mark.slow
def test_a_faint_probe_is_noisy_and_a_bright_one_saturates():
    noise = {"camera.shot_noise": True, "camera.read_noise": 30}
    result = study("probe", "clean", THIN | noise, vary={"probe.power": "2e-8,0.02,2"}, seeds=1)
    measured = result["characterisation"].to_dataset().squeeze("seed")
    noisy, saturated = measured.noise_error.values, measured.saturation_error.values
    assert noisy[0] > 30 * noisy[1]
    assert saturated[0] < 1e-3 < saturated[1] < saturated[2] / 3
    assert measured.total_error.values.argmin() == 1
    assert measured.gradient_cosine[0] < measured.gradient_cosine[1]
    assert "noise floor sets in at 2e-08" in Page(study_report(result).html()).text


@pytest.fixture(scope="module")
def aberrations():
    vary = {"slm1.aberration.defocus": ["0.3 waves"]}
    return study("aberrations", "clean", THIN, vary=vary, seeds=1, planes=["slm2"], limit=0.02)


@pytest.mark.slow
def test_autodiff_tolerances_hold_when_the_light_is_propagated(aberrations):
    found = aberrations["tolerances"].to_dataset().sel(plane="slm2")
    tolerancer = Tolerancer(load_settings("clean", THIN), 0.02)
    for mode in ("tilt_y", "astigmatism"):
        waves = found.tolerance.values * (np.array(MODES) == mode)
        worst = max(tolerancer.errors("slm2", sign * waves)[0] for sign in (1, -1))
        assert worst == pytest.approx(0.02, rel=0.15)
        assert float(found.series_tolerance.sel(mode=mode)) == pytest.approx(waves.sum(), rel=0.15)
    np.testing.assert_allclose(((found.mixture / found.tolerance) ** 2).sum("mode"), 1)
    assert (found.recalibrated_error < found.held_error).all()


@pytest.mark.slow
def test_a_wrong_guess_still_leads_to_the_tolerance_of_the_worse_sign():
    tolerancer = Tolerancer(load_settings("clean", THIN), 0.05)
    size, _ = tolerancer.propagated_tolerance("lens1", "spherical", 0.004)
    waves = size * np.equal(MODES, "spherical")
    worst = max(tolerancer.errors("lens1", sign * waves)[0] for sign in (1, -1))
    assert size > 0.008 and worst == pytest.approx(0.05, rel=0.1)


@pytest.mark.slow
def test_a_plate_after_a_camera_leaves_it_alone_and_one_before_acts_at_second_order(aberrations):
    found = aberrations["tolerances"].to_dataset().sel(plane="slm2")
    assert found.second_order.sel(camera="a1").max() == 0
    # A small phase is in quadrature with the reference.
    assert found.order.sel(mode="defocus") == 2
    text = Page(study_report(aberrations).html()).text
    assert f"({float(found.tolerance.min()):.2g})" in text
    assert "SLM-1 defocus, with no corrections: at 0.3 waves" in text


def test_crosstalk_splits_into_the_causes_that_are_there():
    settings = load_settings("clean", SMALL | {"cell.memory": "500 ns"})
    vary = {"hologram.row_spacing": [90], "cell.length": ["10 mm"], "cell.memory": ["500 ns"]}
    result = study("crosstalk", settings, vary=vary | {LAYERS: [[3, 3, 2]]}, limit=0.5)
    bench = result["bench"].to_dataset()
    whole = np.array(crosstalk(Setup(settings).bench())) - np.eye(3)
    np.testing.assert_allclose(bench.matrix.sum("cause"), whole, atol=1e-6)
    forward = bench.part.sel(beam="forward")
    assert forward.sel(cause="SLM fringing") == 0
    assert forward.idxmax() == "moving atoms"
    assert forward.sel(cause="remainder") < forward.sel(cause="iris")
    # 1080 mirrors of 7.56 µm hold eight rows of 90 pixels of 10.4 µm.
    assert result["filled"]["count"] == 8
    report = study_report(result)
    assert "carries 3 modes" in Page(report.html()).text
    result["by_modes"]["carried"].values[:] = False
    assert "none of the numbers tried" in study_report(result).findings[0]


def test_the_line_of_modes_agrees_with_the_bench_and_walls_stop_atoms():
    request = Request("crosstalk", load_settings("clean", {"camera.binning": 6}))
    tight = request.variant(LAYERS, [3, 9, 2])
    bench = worst_neuron(np.array(crosstalk(Setup(tight).bench())))
    line, square = (leakage(tight, ARRANGEMENTS[name]) for name in ("line", "square"))
    np.testing.assert_allclose(line, bench, rtol=0.2)
    assert (square > line).all()

    slow = tight.with_values({"cell.memory": 1e-6})
    undivided, walled = (
        leakage(slow, ARRANGEMENTS[name])[0] for name in ("line", "line of short microcells")
    )
    assert undivided > 5 * walled


def test_the_worst_neuron_adds_the_others_in_quadrature():
    assert worst_neuron(np.array([[1, 0.3, -0.4], [0.1, 1, 0], [0, 0.45, 1]])) == pytest.approx(0.5)


@pytest.mark.parametrize("name", STUDIES)
@pytest.mark.parametrize("changes", [{LAYERS: [3, 8, 2]}, {LAYERS: [3, 2, 2], WIDTH: "1 mm"}])
def test_usual_values_are_cut_to_what_the_devices_hold(name, changes):
    request = Request(name, load_settings("clean", changes))
    for key in request.values:
        values = [each[key] for each in request.variants(key)]
        assert len(values) > 1 and values == sorted(set(values))


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("width", {}, "not a study"),
        ("slit", {"seeds": 0}, "seeds"),
        (
            "slit",
            {"vary": {"cell.length": "1mm"}},
            "varies slit.width, laser.drive, and not cell.length",
        ),
        ("slit", {"vary": {WIDTH: "30,60"}}, "unit"),
        ("slit", {"limit": 0.1}, "take a limit"),
        ("slit", {"overrides": {LAYERS: [4, 5, 2]}}, "network.layers"),
        ("depth", {"vary": {DEPTH: [0, 1]}}, "above zero"),
        ("depth", {"vary": {TEMPERATURE: "150degC"}}, "past the limit"),
        ("probe", {"overrides": {"probe.blocked": True}}, "probe.blocked"),
        ("aberrations", {"planes": ["slm3"]}, "not a plane"),
        ("aberrations", {"limit": 5}, "fraction"),
        ("crosstalk", {"overrides": {LAYERS: [3, 1, 2]}}, "two hidden"),
        ("crosstalk", {"vary": {LAYERS: "[3,200,2]"}}, "hologram.row"),
    ],
)
def test_bad_requests_are_refused(name, options, message):
    with pytest.raises(SettingsError, match=message):
        study(name, **options)


def test_a_bad_command_is_refused_before_jax_starts(tmp_path):
    code = (
        "import sys; from counterlight.cli.app import main\n"
        "try: main(['study', 'slit', '--vary', 'slit.width=5m'])\n"
        "finally: print('jax' in sys.modules)"
    )
    done = subprocess.run(
        [sys.executable, "-c", code], cwd=tmp_path, capture_output=True, text=True
    )
    assert (done.returncode, done.stdout.strip()) == (2, "False")
    assert "slit.width" in done.stderr and not list(tmp_path.iterdir())


def test_other_results_are_not_taken_for_studies(tmp_path):
    path = save_result(labelled("check", load_settings("clean"), {}), tmp_path / "check.nc")
    with pytest.raises(SettingsError, match="not a study"):
        load_study(path)


def test_every_text_in_a_report_is_escaped():
    text = '"><b>bold</b>'
    tables = {text: pd.DataFrame({text: [text]})}
    page = Page(Report(text, [text], {text: Figure()}, tables, [text], [text], tables).html())
    assert "b" not in page.tags
    assert page.text.count(text) == 12
