"""The slit study's report."""

from matplotlib.figure import Figure

from counterlight.plots.report import Report
from counterlight.plots.studies import common
from counterlight.plots.studies.common import Groups, setting, spread, trend
from counterlight.plots.style import styled
from counterlight.plots.sweep import draw_line
from counterlight.settings.model import Settings
from counterlight.studies.ready.request import WIDTH

_SNRS = {
    "snr_mvm1": "MVM-1",
    "snr_mvm2a": "MVM-2a",
    "snr_mvm2b": "MVM-2b",
    "noiseless_snr_mvm1": "MVM-1, no noise",
    "noiseless_snr_activation": "Activation, no noise",
}


def report(groups: Groups, settings: Settings, limit: float) -> Report:
    measured, training = groups["characterisation"], groups["training"]
    own = measured.sel({WIDTH: settings[WIDTH]}, method="nearest")
    top = common.best(training, "accuracy", WIDTH)
    findings = [
        f"Accuracy is highest at {setting(top, WIDTH)}: {spread(top['accuracy'])}. It is within "
        f"one point of that at {common.near_best(training, 'accuracy', WIDTH, 0.01)}. At the ends "
        f"of the range it is {trend(training, 'accuracy', WIDTH)}.",
        f"The slit passes {trend(measured, 'slit_transmission', WIDTH)}, of the focused power.",
        f"MVM-1's SNR is {trend(measured, 'snr_mvm1', WIDTH, '.1f')}. With no noise it is "
        f"{trend(measured, 'noiseless_snr_mvm1', WIDTH, '.1f')}.",
        "With the cell in and no noise, a1 follows one curve of z1 with an SNR of "
        f"{trend(measured, 'noiseless_snr_activation', WIDTH, '.1f')}.",
        f"The gradient cosine is {trend(measured, 'gradient_cosine', WIDTH, '.3f')}.",
        f"At {setting(own, WIDTH)}, the width nearest the experiment's own, the slit passes "
        f"{spread(own['slit_transmission'])}, MVM-1's SNR is {spread(own['snr_mvm1'], '.1f')} and "
        f"the cosine is {spread(own['gradient_cosine'], '.3f')}. The paper has 14.9 at 60 µm.",
    ]
    columns = {
        "Transmission": (measured["slit_transmission"], ".1%"),
        "Laser (mW)": (1e3 * measured["laser_power"], ".1f"),
        **{label: (measured[name], ".1f") for name, label in _SNRS.items()},
        "Cosine": (measured["gradient_cosine"], ".3f"),
        "Accuracy": (training["accuracy"], ".1%"),
    }
    caption = (
        "Throughput, SNR, gradient cosine and accuracy. The dotted line is the experiment's slit."
    )
    method = [
        "The bench is planned and calibrated afresh at each width, and the laser is set to bring "
        "the same power to the cell. The second slit follows the first unless slit2.width is set. "
        "The MVMs' SNRs come from 300 random products with the cell out, where a camera's small "
        "bin reads the sum through any slit. The activation's is that of a1 about the fitted "
        "Eq. 5. The cosine compares the probe's "
        "first-layer gradient with autodiff's, at first weights.",
        common.about_training(settings),
        common.about_seeds(training),
    ]
    tables = {
        "By width. The MVM and activation columns are SNRs.": common.table(measured, WIDTH, columns)
    }
    return Report("Slit width", findings, {caption: _figure(groups, settings)}, tables, method)


@styled
def _figure(groups: Groups, settings: Settings) -> Figure:
    measured = groups["characterisation"]
    figure, (light, snr, cosine, accuracy) = common.panels(2, 2)
    draw_line(light, measured, "slit_transmission", WIDTH)
    for name, label in _SNRS.items():
        dashes = "--" if "noiseless" in name else "-"
        draw_line(snr, measured, name, WIDTH, label=label, linestyle=dashes)
    snr.set(yscale="log", ylabel="SNR")
    snr.legend()
    draw_line(cosine, measured, "gradient_cosine", WIDTH)
    draw_line(accuracy, groups["training"], "accuracy", WIDTH)
    for axes in figure.axes:
        common.mark(axes, 1e6 * settings[WIDTH])
    return figure
