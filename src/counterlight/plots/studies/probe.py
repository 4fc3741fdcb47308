"""The probe study's report."""

import numpy as np
import xarray as xr
from matplotlib.figure import Figure

from counterlight.plots.report import Report
from counterlight.plots.studies import common
from counterlight.plots.studies.common import Groups, mean, setting, spread, trend
from counterlight.plots.style import GREY, styled
from counterlight.plots.sweep import draw_line
from counterlight.settings.model import Settings
from counterlight.studies.request import PAPER_PROBE, POWER

_ERRORS = {"noise_error": "Noise", "saturation_error": "Saturation", "total_error": "Both"}
_NO_CAMERAS = "This network has no matrix layers, so MVM-2b's SNR is left out."


def report(groups: Groups, settings: Settings, limit: float) -> Report:
    measured = groups["characterisation"]
    matrices = "snr_mvm2b" in measured
    read = "δ1" if matrices else "the first gradient"
    fits = measured.assign(fit=-measured["total_error"])
    least = common.best(fits, "fit", POWER)
    near = measured.isel({POWER: np.abs(np.log(measured[POWER].values / PAPER_PROBE)).argmin()})
    where = "the paper's 2%" if near[POWER] == PAPER_PROBE else f"{setting(near, POWER)}"
    findings = [
        f"At {where}, saturation by the probe changes {read} by "
        f"{spread(near['saturation_error'])} and noise by {spread(near['noise_error'])}. The "
        f"gradient cosine is {spread(near['gradient_cosine'], '.3f')}.",
        f"Together they change {read} by {spread(least['total_error'])} at least. That change "
        f"{common.optimum(fits, 'fit', POWER, 'least')}.",
        _floor(measured, limit, read),
        f"The cosine is {trend(measured, 'gradient_cosine', POWER, '.3f')}. It "
        f"{common.optimum(measured, 'gradient_cosine', POWER)}.",
    ]
    columns = {
        **{label: (measured[name], ".1%") for name, label in _ERRORS.items()},
        "Gradient cosine": (measured["gradient_cosine"], ".3f"),
        **({"SNR of MVM-2b": (measured["snr_mvm2b"], ".1f")} if matrices else {}),
    }
    method = [
        "The probe's power is its full scale over the pump's. The camera's reference and "
        "exposure are set afresh at each power, up to camera.exposure. Errors are L2 norms over "
        f"{100 if matrices else 20} random frames, relative to what a probe that saturates "
        "nothing reads with no noise. They include any change of scale, which a learning rate "
        "would absorb and the cosine ignores. The cosine compares the first-layer gradient with "
        "autodiff's, at random weights.",
        f"The probe and pump are made consistent in {settings.probe.iterations} iterations. For a "
        "probe as bright as the pump, raise probe.iterations to confirm a number.",
        common.about_seeds(measured),
    ]
    figures = {"Gradient quality against the probe's power.": _figure(measured)}
    tables = {f"Errors of {read}, and gradient quality.": common.table(measured, POWER, columns)}
    return Report(
        "Probe power", findings, figures, tables, method, [] if matrices else [_NO_CAMERAS]
    )


def _floor(measured: xr.Dataset, limit: float, read: str) -> str:
    noise = mean(measured["noise_error"])
    if noise.max() < 1e-4:
        return "This experiment has no noise, so it has no noise floor."
    risen = np.flatnonzero(noise > max(2 * float(noise.min()), limit))
    if not (risen := risen[risen < noise.values.argmin()]).size:
        return f"The noise floor is not reached: noise changes {read} by at most {noise.max():.1%}."
    point = measured.isel({POWER: risen[-1]})
    return (
        f"The noise floor sets in at {setting(point, POWER)}: there noise changes {read} by "
        f"{spread(point['noise_error'])}, against its least of {float(noise.min()):.1%}."
    )


@styled
def _figure(measured: xr.Dataset) -> Figure:
    figure, (errors, cosine, *snr) = common.panels(1, 2 + ("snr_mvm2b" in measured))
    percent = measured.assign({name: 100 * measured[name] for name in _ERRORS})
    for name, label in _ERRORS.items():
        style = {"color": GREY, "linestyle": "--", "marker": ""} if name == "total_error" else {}
        draw_line(errors, percent, name, POWER, label=label, **style)
    errors.set_yscale("symlog", linthresh=1)
    errors.set(
        ylabel="Error of δ⁽¹⁾ (%)" if snr else "Error of the first gradient (%)", ylim=(0, None)
    )
    errors.yaxis.set_major_formatter("{x:g}")
    draw_line(cosine, measured, "gradient_cosine", POWER)
    for axes in snr:
        draw_line(axes, measured, "snr_mvm2b", POWER)
        axes.set_ylim(0, 1.1 * float(measured["snr_mvm2b"].max()))
    for axes in figure.axes:
        axes.set_xscale("linear")  # Going back to a log scale then restores its own ticks.
        axes.set(xscale="log", xlabel="Probe's power over the drive")
        common.mark(axes, PAPER_PROBE, "The paper's 2%")
    errors.legend(loc="upper center", frameon=True, framealpha=1, edgecolor="none")
    return figure
