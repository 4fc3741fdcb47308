"""The crosstalk study's report."""

import numpy as np
import pandas as pd
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from counterlight.notes import listed
from counterlight.plots.characterisation import draw_crosstalk
from counterlight.plots.report import Report
from counterlight.plots.studies import common
from counterlight.plots.studies.common import Groups
from counterlight.plots.style import PALETTE, styled
from counterlight.settings.model import Settings
from counterlight.studies.causes import OPENING
from counterlight.studies.remedies import PATCH, SHORT, WALL

_SERIES = {
    "spacing": ("Mode spacing in the cell", "µm", 1e6),
    "length": ("Cell length", "mm", 1e3),
    "modes": ("Modes in the same height", "modes", 1),
    "memory": ("Time an atom stays saturated", "ns", 1e9),
}
_PAPER_MODES = 5


def report(groups: Groups, settings: Settings, limit: float) -> Report:
    bench, remedies = groups["bench"], groups["remedies"]
    longest = (
        f"atoms that stay saturated for {1e9 * float(groups['by_memory']['memory'][-1]):.4g} ns"
    )
    atoms = {"own": "the experiment's own atoms", "longest memory": longest}
    findings = [
        _capacity(groups, limit),
        *_activation_noise(groups),
        *(_causes(bench.sel(beam=beam)) for beam in bench["beam"].values),
        "The worse beam's crosstalk is "
        + "; ".join(_trend(groups[f"by_{name}"], name) for name in _SERIES if name != "modes")
        + ".",
        *(_remedies(remedies.sel(atoms=name), words) for name, words in atoms.items()),
    ]
    figures = {
        "The worst neuron's crosstalk: each beam's total, and each cause's larger part. The "
        "last two panels are the remedies. The dotted line is the limit.": _figure(
            groups, atoms, limit
        ),
        "The experiment's own matrices, split by cause. Each has its own scale.": _matrices(bench),
    }
    tables = {f"{_SERIES[n][0]}: crosstalk in %.": _table(groups[f"by_{n}"], n) for n in _SERIES}
    for name, words in atoms.items():
        worse = 100 * remedies["leakage"].sel(atoms=name).max("beam")
        caption = f"Remedies, with {words}: the worse beam's crosstalk in %, by modes along a side."
        tables[caption] = (
            worse.to_dataset("arrangement").to_dataframe().reset_index().drop(columns="atoms")
        )
    method = [
        "Entry (i, j) of a matrix is the change in neuron i over that in neuron j, when j goes "
        "from ½ to 1 and the others stay at ½. The forward matrix reads a1. The backward one "
        "reads δ1, "
        "with z1 = 1 on every neuron. There is no noise. One figure of crosstalk is the largest "
        "root sum square of a row's off-diagonal entries.",
        "Causes are taken away in turn, and the bench is recalibrated each time: atoms are held "
        "still, so that none carries its saturation or its pumping elsewhere, the cell is made "
        "thin at the same depth, fringing is turned off, and the irises "
        f"and relay apertures are opened {OPENING}-fold along the line of modes. A cause's part is "
        "what goes with it, so the matrices sum to the total. Parts of opposite sign cancel, and a "
        "part can exceed the total. They interact, so another order would split them differently.",
        "Spacing is varied at a fixed mode size, and length at a fixed optical depth. More modes "
        "share the experiment's lit height, so they shrink, at the same power each. A sharp "
        "stop rings, so crosstalk does not rise smoothly. A number of modes is carried if it and "
        "every smaller number tried keep both beams within the limit.",
        "The remedies send flat modes of the bench's size and power through a relay, the cell and "
        f"a relay, and read the middle mode's leak into a patch of up to {PATCH} modes a side. A "
        "square has the line's pitch along both axes. A microcell has its own vapour, and walls "
        f"that take {WALL:.0%} of the pitch and absorb the light that meets them at either end. A "
        f"short one has {SHORT:.0%} of the length and the same depth. The optics that would "
        "address a square of modes are not simulated. Compare each remedy with this model's own "
        "line, which lacks the bench's modulators and their calibration.",
    ]
    return Report("Crosstalk", findings, figures, tables, method)


def _capacity(groups: Groups, limit: float) -> str:
    series = groups["by_modes"]
    modes, worse = series["modes"].values, series["total"].max("beam").values
    height, count = 1e3 * float(series["pitch"][0]) * modes[0], int(series["carried"].sum())
    start = f"Within {100 * limit:.3g}% crosstalk, {height:.2g} mm of the cell carries"
    if not count:
        return f"{start} none of the numbers tried: {modes[0]} modes give {worse[0]:.1%}."
    beyond = "the most tried" if count == len(modes) else f"{modes[count]} give {worse[count]:.1%}"
    filled = groups["filled"]
    return (
        f"{start} {modes[count - 1]} modes ({worse[count - 1]:.1%}; {beyond}), beside the paper's "
        f"{_PAPER_MODES}. At that spacing the modulators' full height holds "
        f"{int(filled['count'])} modes, with {float(filled['total'].max()):.1%}."
    )


def _activation_noise(groups: Groups) -> list[str]:
    series = groups["by_modes"]
    if "activation_noise" not in series:  # Format 1 did not measure it.
        return []
    noise = series["activation_noise"].transpose("modes", "motion").values
    texts = (
        f"{moving:.1%} ({still:.1%}) with {count}"
        for count, (moving, still) in zip(series["modes"].values, noise, strict=True)
    )
    return [
        f"Over random products, the other modes change the middle one's a1 by {listed(texts)} "
        "modes, as a share of its RMS. Figures in brackets are with the atoms held still."
    ]


def _causes(beam: xr.Dataset) -> str:
    parts = beam["part"].to_series().sort_values(ascending=False)
    return (
        f"The experiment's own {beam['beam'].item()} crosstalk is {float(beam['total']):.2%} "
        f"({float(beam['refined_total']):.2%} on refined grids). Its parts are "
        f"{listed(f'{cause} {part:.2%}' for cause, part in parts.items())}."
    )


def _trend(series: xr.Dataset, name: str) -> str:
    label, unit, factor = _SERIES[name]
    texts = (
        f"{float(end['total'].max()):.1%} at {factor * float(end[name]):.4g} {unit}"
        for end in common.ends(series, name)
    )
    return f"{' and '.join(dict.fromkeys(texts))} ({label.lower()})"


def _remedies(remedies: xr.Dataset, atoms: str) -> str:
    def carried(arrangement: str) -> str:
        each = remedies.sel(arrangement=arrangement)
        counts = each["count"].values[each["carried"].values]
        if not counts.size:
            return f"fewer than {int(each['count'][0])} in a {arrangement}"
        return f"{'at least ' * bool(each['carried'].all())}{counts[-1]} in a {arrangement}"

    texts = map(carried, remedies["arrangement"].values)
    return f"With {atoms}, the cell and relays alone carry {listed(texts)}."


def _table(series: xr.Dataset, name: str) -> pd.DataFrame:
    _, unit, factor = _SERIES[name]
    shares = series[["total"]].merge(series["part"].to_dataset("cause"))
    rows = (100 * shares).to_dataframe([name, "beam"]).round(2).reset_index()
    rows[name] = [f"{factor * value:.4g} {unit}" for value in rows[name]]
    return rows


@styled
def _figure(groups: Groups, atoms: dict[str, str], limit: float) -> Figure:
    figure, places = common.panels(2, 3)
    for axes, name in zip(places, _SERIES, strict=False):
        _draw_series(axes, groups[f"by_{name}"], name)
    for axes, (name, words) in zip(places[len(_SERIES) :], atoms.items(), strict=True):
        remedies = groups["remedies"].sel(atoms=name)
        for place, arrangement in enumerate(remedies["arrangement"].values):
            each = remedies.sel(arrangement=arrangement)
            style = {"color": PALETTE[place % 3], "marker": "os"[place // 3], "markersize": 3.5}
            style |= {"linestyle": ("-", "--")[place // 3], "label": arrangement}
            axes.plot(each["count"], 100 * each["leakage"].max("beam"), **style)
        axes.set(xscale="log", xlabel="Modes", title=f"With {words}")
        axes.xaxis.set_major_formatter("{x:g}")
    for axes in places:
        common.mark(axes, 100 * limit, vertical=False)
        axes.set_yscale("symlog", linthresh=0.1, linscale=0.3)
        axes.set(ylabel="Crosstalk (%)", ylim=(0, 150))
        axes.yaxis.set_major_formatter("{x:g}")
    figure.legend(handles=places[0].lines[:-1], loc="outside upper center", ncols=7)
    figure.legend(handles=places[-1].lines[:-1], loc="outside lower center", ncols=6)
    return figure


def _draw_series(axes: Axes, series: xr.Dataset, name: str) -> None:
    label, unit, factor = _SERIES[name]
    values = factor * series[name].values
    for beam, style in zip(series["beam"].values, ("o-", "s--"), strict=True):
        total = 100 * series["total"].sel(beam=beam)
        axes.plot(values, total, style, color="black", markersize=3.5, label=f"total, {beam}")
    worse = series["part"].max("beam")
    for cause, colour in zip(series["cause"].values, PALETTE, strict=False):
        axes.plot(
            values, 100 * worse.sel(cause=cause), ".-", color=colour, linewidth=1, label=cause
        )
    if name in ("length", "memory"):
        axes.set_xscale("log")
        axes.tick_params("x", which="minor", bottom=False, labelbottom=False)
    axes.set_xticks(values, [f"{value:.4g}" for value in np.round(values, int(name != "spacing"))])
    axes.set_xlabel(label if name == "modes" else f"{label} ({unit})")


@styled
def _matrices(bench: xr.Dataset) -> Figure:
    figure, places = common.panels(4, 3)
    for row, beam in enumerate(bench["beam"].values):
        parts = bench["matrix"].sel(beam=beam)
        shown = {"total": parts.sum("cause")} | {
            c: parts.sel(cause=c) for c in bench["cause"].values
        }
        for axes, (cause, matrix) in zip(places[6 * row :], shown.items(), strict=False):
            draw_crosstalk(axes, matrix.values)
            axes.set_title(f"{beam.capitalize()}: {cause}")
    return figure
