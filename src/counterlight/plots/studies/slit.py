"""The slit study's report."""

import xarray as xr
from matplotlib.figure import Figure

from counterlight.plots.report import Report
from counterlight.plots.studies import common
from counterlight.plots.studies.common import Groups, setting, spread, trend
from counterlight.plots.style import styled
from counterlight.plots.sweep import draw_line
from counterlight.settings.model import Settings
from counterlight.studies.request import WIDTH, other_binning

_SNRS = {
    "snr_mvm1": "MVM-1",
    "snr_mvm2a": "MVM-2a",
    "snr_mvm2b": "MVM-2b",
}


def _snrs(measured: xr.Dataset, settings: Settings) -> dict[str, str]:
    """Each SNR's label. Format 1 has only the experiment's own bins."""

    def label(binning: int | None) -> str:
        size = f"{1e6 * binning * settings.camera.pixel:.3g} µm bins" if binning else "whole mode"
        return f"MVM-1, no noise, {size}"

    quiet = {
        "noiseless_snr_mvm1": label(settings.camera.binning),
        "noiseless_snr_mvm1_other_bins": label(other_binning(settings)),
    }
    return _SNRS | {name: text for name, text in quiet.items() if name in measured}


def report(groups: Groups, settings: Settings, limit: float) -> Report:
    measured, training = groups["characterisation"], groups["training"]
    own = measured.sel({WIDTH: settings[WIDTH]}, method="nearest")
    tuned = groups.get("tuned")
    snrs = _snrs(measured, settings)
    findings = [
        *common.retuning(training, tuned, WIDTH, settings[WIDTH]),
        f"Of the focused power, the slit passes {trend(measured, 'slit_transmission', WIDTH)}.",
        f"MVM-1's SNR is {trend(measured, 'snr_mvm1', WIDTH, '.1f')}.",
        *(
            f"{label}: the SNR is {trend(measured, name, WIDTH, '.1f')}."
            for name, label in snrs.items()
            if name not in _SNRS
        ),
        f"MVM-2a's SNR is {trend(measured, 'snr_mvm2a', WIDTH, '.1f')}.",
        f"The gradient cosine is {trend(measured, 'gradient_cosine', WIDTH, '.3f')}.",
        f"At {setting(own, WIDTH)}, the width nearest the experiment's own, the slit passes "
        f"{spread(own['slit_transmission'])}, MVM-1's SNR is {spread(own['snr_mvm1'], '.1f')} and "
        f"the cosine is {spread(own['gradient_cosine'], '.3f')}. The paper has 14.9 at 60 µm.",
    ]
    columns = {
        "Transmission": (measured["slit_transmission"], ".1%"),
        "Laser (mW)": (1e3 * measured["laser_power"], ".1f"),
        **{label: (measured[name], ".1f") for name, label in snrs.items()},
        "Cosine": (measured["gradient_cosine"], ".3f"),
    }
    caption = (
        "Throughput, SNR, gradient cosine and accuracy. The dotted line is the experiment's slit."
    )
    method = [
        "The bench is planned and calibrated afresh at each width, and the laser is set to bring "
        "the same power to the cell. The second slit follows the first unless slit2.width is set. "
        "SNRs come from 300 random products with the cell out. A camera's bins follow the mode, "
        "unless camera.binning fixes them. A small fixed bin reads only the middle of a mode, so "
        "acts as a slit of its own; the second layer takes the whole mode. The cosine compares "
        "the probe's first-layer gradient with autodiff's, at random weights.",
        common.about_training(settings, tuned),
        common.about_seeds(training),
    ]
    tables = {
        "Accuracy by width.": common.table(
            training, WIDTH, common.accuracy_columns(training, tuned)
        ),
        "The optics by width. The MVM columns are SNRs.": common.table(measured, WIDTH, columns),
    }
    return Report("Slit width", findings, {caption: _figure(groups, settings)}, tables, method)


@styled
def _figure(groups: Groups, settings: Settings) -> Figure:
    measured = groups["characterisation"]
    tuned = groups.get("tuned")
    figure, (light, snr, *others) = common.panels(2, 2 if tuned is None else 3)
    cosine, accuracy, *more = others
    draw_line(light, measured, "slit_transmission", WIDTH)
    for name, label in _snrs(measured, settings).items():
        dashes = "--" if "noiseless" in name else "-"
        draw_line(snr, measured, name, WIDTH, label=label, linestyle=dashes)
    snr.set(ylabel="SNR", ylim=(0, 1.45 * snr.get_ylim()[1]))
    snr.legend(
        loc="upper center", ncols=2, fontsize=6.5, frameon=True, framealpha=1, edgecolor="none"
    )
    draw_line(cosine, measured, "gradient_cosine", WIDTH)
    common.draw_accuracy(accuracy, groups["training"], tuned, WIDTH)
    if tuned is not None:
        common.draw_tuned_power(more[0], tuned, WIDTH)
        more[1].remove()
    for axes in figure.axes:
        common.mark(axes, 1e6 * settings[WIDTH])
        axes.tick_params("x", labelsize=7.5)
    return figure
