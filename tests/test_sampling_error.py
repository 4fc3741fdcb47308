"""Every result states its sampling error, and a bench that misses its tolerance refines itself."""

import json
from dataclasses import replace

import numpy as np
import pytest

import counterlight as cl
from counterlight.bench.gauge import Trial
from counterlight.cli.app import main
from counterlight.engine.run import Effort
from counterlight.learning.trained import weights_of

SHORT = {"training.epochs": 1}
HARDER = {"slit.width": "15 um", "cell.length": "36 mm", "cell.optical_depth": 2}


def test_a_bench_that_misses_its_tolerance_refines_itself_until_it_truly_holds():
    settings = cl.load_settings("clean", HARDER)
    first, settled = cl.Setup(settings, effort=0), cl.Setup(settings)
    assert first.sampling_error > 5e-3 >= settled.sampling_error and any(settled.effort)
    tight = settings.with_values({"sampling.tolerance": 1e-3})
    (trial,) = settled.trials()
    found, exact = (
        setup.bench().quiet_readings(*trial)
        for setup in (settled, cl.Setup(tight, calibration=settled.calibration, effort=0))
    )
    true = max(np.linalg.norm(found[n] - exact[n]) / np.linalg.norm(exact[n]) for n in exact)
    assert true / 2 < settled.sampling_error < 2 * true


@pytest.mark.parametrize(("margin", "step"), [("points", "pitch"), ("slices", "slices")])
def test_a_bench_refines_chiefly_what_is_too_coarse(margin, step):
    def coarse(part):
        is_cell = isinstance(part, cl.SlicedCell)
        return replace(part, margins=part.margins._replace(**{margin: 0.4})) if is_cell else part

    setup = cl.Setup(cl.load_settings("clean"), edit=lambda train: train.mapped(coarse))
    assert setup.sampling_error <= 5e-3 and getattr(setup.effort, step) > sum(setup.effort) / 2


def test_rounding_is_no_sampling_error_but_a_dark_readings_own_error_is():
    def faint_probe(precision, light):
        changes = {"probe.power": 0.02, "probe.subtract": True, "network.layers": [3, 2, 2]}
        settings = cl.load_settings("clean", changes | {"sampling.precision": precision})
        setup = cl.Setup(settings, effort=0)
        (weights, inputs, errors), bench = setup.trials(few=True)[0], setup.bench()
        trial = Trial(weights, light * inputs, errors)
        return bench.quiet_readings(*trial), bench.gauge.errors([trial])

    (rounded, stated), (exact, true) = (faint_probe(p, 0.01) for p in ("complex64", "complex128"))
    assert abs(rounded["a1"] - exact["a1"]).max() > 1e-3 * abs(exact["a1"]).max()
    assert stated["a1"] <= true["a1"] < 1e-3
    assert true["delta1"] > 0.02 and stated["delta1"] == pytest.approx(true["delta1"], rel=0.05)


@pytest.mark.parametrize("mode", ["coma_y", pytest.param("trefoil_x", marks=pytest.mark.slow)])
def test_an_aberrated_fan_out_lens_needs_no_large_plane(mode):
    setup = cl.Setup(cl.load_settings("clean", {f"lens2.aberration.{mode}": "0.2 waves"}))
    assert max(link.largest for link in setup.plan.main.links) < 1e6


def test_a_tolerance_that_needs_too_large_a_cell_is_refused_before_calibration():
    with pytest.raises(cl.SettingsError, match=r"points over all .* sampling\.tolerance"):
        cl.Setup(cl.load_settings("clean", HARDER | {"sampling.tolerance": 3e-4}))


def test_a_plate_too_steep_to_calibrate_through_is_refused_at_once():
    with pytest.raises(cl.SettingsError, match="Weaken the aberrations"):
        cl.Setup(cl.load_settings("clean", {"lens1.aberration.noll_22": "0.3 waves"}))


def test_atoms_that_wander_far_need_no_finer_slices():
    assert (
        cl.Setup(cl.load_settings("clean", {"cell.memory": "1 us"}), effort=0).sampling_error < 3e-3
    )


def test_training_states_the_error_of_its_last_weights_and_repeats_a_run_that_misses():
    settings = cl.load_settings("clean", SHORT)
    coarse = cl.Setup(settings, effort=-3).bench()
    result = cl.train(settings, bench=coarse)
    assert 0 < result.sampling_error <= 5e-3
    trial = Trial(weights_of(result), result.training_inputs.values[:12], np.ones((12, 2)))
    assert coarse.gauge.error([trial]) > 5e-3
    changed = cl.train(settings, bench=replace(coarse, power_noise=0.01))
    assert changed.sampling_error > 5e-3 and "cannot refine itself" in changed.notes
    assert np.isnan(cl.train(settings, bench=replace(coarse, gauge=None)).sampling_error)


@pytest.mark.parametrize("preset", ["clean", "convolutional"])
def test_a_trial_with_no_errors_gives_the_pumps_readings_alone(preset):
    setup = cl.Setup(cl.load_settings(preset), effort=0)
    trial, bench = setup.trials(few=True)[0], setup.bench()
    every, alone = (bench.quiet_readings(*each) for each in (trial, trial._replace(errors=None)))
    assert set(alone) == {name for name in every if not name.startswith(("delta", "gradient"))}
    for name, values in alone.items():
        np.testing.assert_array_equal(values, every[name])


def test_a_step_of_the_window_holds_a_narrow_slits_fringes_in_few_more_points():
    settings = cl.load_settings("paper", {"slit.width": "15 um", "cell.optical_depth": 4})
    first = cl.Setup(settings, effort=0)
    wider = cl.Setup(settings, effort=Effort(window=1), calibration=first.calibration)
    trial = first.trials(few=True)[0]._replace(errors=None)
    assert wider.bench().gauge.error([trial]) < first.bench().gauge.error([trial]) / 3
    assert wider.plan.cell_points < 1.6 * first.plan.cell_points


def test_a_bench_that_cannot_be_refined_is_refused(monkeypatch):
    monkeypatch.setattr("counterlight.bench.ladder._MOST_STEPS", 0)
    with pytest.raises(
        cl.SamplingError, match=r"sampling\.tolerance = 0\.005: .* error is"
    ) as refusal:
        cl.Setup(cl.load_settings("clean", HARDER))
    assert "Raise sampling.tolerance" in str(refusal.value)


@pytest.mark.parametrize(
    "command",
    [
        ["train", "clean"],
        ["characterize", "clean"],
        ["sweep", "clean", "--seeds=2"],
        pytest.param(
            ["study", "probe", "clean", "--seeds=1", "--vary=probe.power=0.01,0.1"],
            marks=pytest.mark.slow,
        ),
    ],
    ids=lambda command: command[0],
)
def test_each_command_reports_it(command, tmp_path, capsys):
    quick = "training.epochs=1", "network.layers=[3,2,2]", "cell.model=thin"
    main([*command, *(f"--set={each}" for each in quick), f"--out={tmp_path}", "--json"])
    found = json.loads(capsys.readouterr().out)
    assert 1e-4 < found["sampling_error"] <= 5e-3
    assert cl.load_result(found["result"])["sampling_error"].max() == found["sampling_error"]
