"""A sweep's data set, table and pictures, from made-up outcomes."""

import csv
import json

import numpy as np
import pytest
from matplotlib.figure import Figure

from counterlight import load_result, plot_sweep, save_result, sweep_summary
from counterlight.analysis.sweeps.gathering import gather
from counterlight.analysis.sweeps.outcomes import Outcome
from counterlight.analysis.sweeps.points import SweepGrid
from counterlight.analysis.sweeps.summaries import summary_records
from counterlight.plots.sweep import draw_line, draw_map
from counterlight.studies.sweeps.table import records, save_summary, save_table

FORMULA = '=HYPERLINK("x"), with\nµ'


def made_up(vary, seeds=1, fails=lambda settings: False):
    """Accuracy is the width in mm plus a hundredth of the squared seed; loss is the depth."""
    grid = SweepGrid("clean", vary, seeds=seeds)

    def outcome(s):
        variables = {
            "accuracy": ((), np.array(1e3 * s.slit.width + s.training.seed**2 / 100), {}),
            "loss": ((), np.array(s.cell.optical_depth), {}),
            "crosstalk": (("hidden", "source"), np.eye(s.network.layers[1]), {}),
        }
        texts = {"status": "stalled" if variables["accuracy"][1] < 0.9 else "learned"}
        return Outcome({}, FORMULA) if fails(s) else Outcome(variables, texts=texts)

    return gather(grid, [outcome(point.settings) for point in grid.points], 0)


def test_text_and_ragged_values_survive_the_file_and_json(tmp_path):
    vary = {"network.layers": "[3,3,2],[3,2,2]", "slit2.width": "none,0.03mm"}
    result = made_up(vary, fails=lambda s: s.slit2.width is None)
    result = load_result(save_result(result, tmp_path / "sweep.nc"))
    assert result["network.layers"].values.tolist() == ["[3, 3, 2]", "[3, 2, 2]"]
    assert result["slit2.width"].values.tolist() == ["none", "30 um"]
    assert result.crosstalk.count(("hidden", "source")).values.ravel().tolist() == [0, 9, 0, 4]
    *_, failed, last = records(result, tmp_path)
    assert (failed["error"], failed["accuracy"], failed["crosstalk"]) == (FORMULA, None, None)
    assert last["settings"] == {"network.layers": [3, 2, 2], "slit2.width": 30e-6}
    assert last["crosstalk"] == [[1, 0], [0, 1]]


def test_the_table_keeps_numbers_as_numbers_and_text_as_text(tmp_path):
    vary = {"slit.decentre": "-1um,1um", "slit.width": "30um,60um"}
    result = made_up(vary, 2, fails=lambda s: s.slit.decentre > 0)
    with save_table(result, tmp_path / "sweep.csv").open(newline="", encoding="utf-8") as file:
        rows = list(csv.DictReader(file))
    assert [row["slit.decentre (m)"] for row in rows] == ["-1e-06"] * 4 + ["1e-06"] * 4
    assert [row["slit.width (m)"] for row in rows] == ["3e-05", "3e-05", "6e-05", "6e-05"] * 2
    assert [float(row["accuracy"]) for row in rows[:4]] == pytest.approx([0.03, 0.04, 0.06, 0.07])
    assert (rows[4]["accuracy"], rows[4]["error"]) == ("", f"'{FORMULA}")


def test_a_line_shows_the_mean_and_its_interval_in_the_usual_unit():
    axes, result = Figure().subplots(), made_up({"slit.width": "100um,10um,0.9mm"}, 4)
    draw_line(axes, result, "accuracy")
    np.testing.assert_allclose(axes.lines[0].get_xydata(), [[10, 4.5], [100, 13.5], [900, 93.5]])
    heights, summary = axes.collections[0].get_paths()[0].vertices[:, 1], sweep_summary(result)
    assert (heights.min(), heights.max()) == pytest.approx(
        (100 * summary.low.values.min(), 100 * summary.high.values.max())
    )
    assert (axes.get_xlabel(), axes.get_xscale()) == ("Slit width (µm)", "log")


def test_a_summary_counts_stalls_in_the_mean_and_leaves_failures_out(tmp_path):
    def fails(s):
        return s.slit.width < 1e-4 or s.training.seed == 1

    result = made_up({"slit.width": "0.85mm,30um"}, 4, fails)
    some, none = json.loads(json.dumps(list(summary_records(result))), parse_constant=int)
    assert some["settings"] == {"slit.width": 0.85e-3}
    assert (some["runs"], some["stalled"], some["failed"]) == (4, 2, 1)
    assert (
        0.5 < some["low"] < some["mean"] == pytest.approx(np.mean([0.85, 0.89, 0.94]))
        and some["mean"] < some["high"] < 1
    )
    assert (none["failed"], none["mean"], none["low"]) == (4, None, None)
    with save_summary(result, tmp_path / "summary.csv").open(newline="") as file:
        rows = list(csv.DictReader(file))
    assert [row["low"] for row in rows] == [repr(some["low"]), ""]
    assert sweep_summary(result.isel({"slit.width": 0, "seed": 0}), "loss")["mean"] == 8.6


def test_a_map_puts_each_value_in_its_cell_and_marks_failures():
    vary = {"slit.width": "60um,30um", "cell.optical_depth": "1,2,3"}
    result = made_up(vary, 3, fails=lambda s: (s.slit.width, s.cell.optical_depth) == (60e-6, 3))
    means, widths = Figure().subplots(2)
    draw_map(means, result, "accuracy", "cell.optical_depth", "slit.width")
    draw_map(widths, result, "accuracy", "cell.optical_depth", "slit.width", spread=True)
    expected = 5 / 3 + np.array([[3, 3, 3], [6, 6, np.nan]])
    np.testing.assert_allclose(means.images[0].get_array().filled(np.nan), expected)
    summary = sweep_summary(result).sortby("slit.width")
    np.testing.assert_allclose(
        widths.images[0].get_array().filled(np.nan), 100 * (summary.high - summary.low)
    )
    assert means.lines[0].get_xydata().tolist() == [[2, 1]]
    assert [label.get_text() for label in means.get_yticklabels()] == ["30", "60"]


@pytest.mark.parametrize(
    ("vary", "lines", "maps"),
    [
        ({}, 2, 0),
        ({"cell.model": "thin,sliced", "probe.power": "0.1"}, 2, 0),
        ({"cell.model": "thin,sliced", "slit.width": "30um,60um"}, 4, 0),
        (
            {"slit.width": "30um:60um:4", "probe.blocked": "true,false", "dmd.fill": "0.5:1:4"},
            8,
            8,
        ),
    ],
)
def test_any_grid_gets_a_picture(vary, lines, maps):
    axes = plot_sweep(made_up(vary, 2)).axes
    assert (sum(len(a.lines) for a in axes), sum(len(a.images) for a in axes)) == (lines, maps)
