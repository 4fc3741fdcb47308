"""The panels of the paper's Fig. 2, from a characterisation."""

from itertools import count
from typing import TYPE_CHECKING

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from counterlight.bench.products import straightened
from counterlight.learning.activation import Activation
from counterlight.plots.style import BLUE, GREY, ORANGE, RED, literal, styled

if TYPE_CHECKING:
    import xarray as xr

PRODUCTS = {
    "mvm1": ("MVM-1", "z⁽¹⁾", "ideal_z1", "a1"),
    "mvm2a": ("MVM-2a", "z⁽{raised}⁾", "ideal_z{depth}", "z{depth}"),
    "mvm2b": ("MVM-2b", "δ⁽¹⁾", "ideal_delta1", "delta1"),
}
_DOTS = {"s": 4, "color": BLUE, "alpha": 0.45, "linewidths": 0, "rasterized": True}


def draw_product(scatter: Axes, histogram: Axes, result: "xr.Dataset", product: str) -> None:
    """Measured against theory with the cell out, and the spreads of signal and noise."""
    depth = next(n for n in count(2) if f"z{n}" in result)
    title, symbol, *names = (
        text.format(depth=depth, raised="⁰¹²³⁴⁵⁶⁷⁸"[depth]) for text in PRODUCTS[product]
    )
    theory, measured = (result[name].sel(cell="out").values for name in names)
    measured, limit = straightened(theory, measured), 1.1 * np.abs(theory).max()
    scatter.axline((0, 0), slope=1, color=GREY, linewidth=0.7)
    scatter.scatter(theory, measured, **_DOTS)
    scatter.set(
        xlim=(-limit, limit),
        ylim=(-limit, limit),
        xlabel=f"{symbol}, theory",
        ylabel=f"{symbol}, measured",
    )
    scatter.set_title(f"{title}: SNR {float(result.snr.sel(product=product)):.1f}")
    bins = np.linspace(-limit, limit, 62).tolist()
    histogram.hist(
        theory.ravel(), bins, color=BLUE, histtype="stepfilled", alpha=0.7, label="Signal"
    )
    histogram.hist(
        (measured - theory).ravel(),
        bins,
        color=ORANGE,
        histtype="step",
        linewidth=1.2,
        label="Noise",
    )
    histogram.set(xlim=(-limit, limit), xlabel=f"{symbol}, or its error", ylabel="Count")
    histogram.legend(handlelength=1)


def _fitted(result: "xr.Dataset") -> tuple[Activation, np.ndarray, np.ndarray]:
    fit = Activation(*(float(result[f"fitted_{name}"]) for name in Activation._fields))
    z1 = result.ideal_z1.sel(cell="in").values
    return fit, z1, np.linspace(z1.min(), z1.max(), 400)


def draw_activation(axes: Axes, result: "xr.Dataset") -> None:
    fit, z1, line = _fitted(result)
    axes.scatter(z1, result.a1.sel(cell="in"), label="Measured", **_DOTS)
    axes.plot(line, fit(line), color=RED, label=f"Eq. 5 fit, α₀ = {fit.optical_depth:.1f}")
    axes.set(xlabel="z⁽¹⁾, theory", ylabel="a⁽¹⁾, after the cell")
    axes.legend(markerscale=2)


def draw_probe_response(axes: Axes, result: "xr.Dataset") -> None:
    """The probe's amplitude transmission, for the half of the frames with the most probe."""
    fit, z1, line = _fitted(result)
    frames = result.sel(cell="in")
    sent, read = np.einsum("fo,foh->fh", frames.delta2, frames.w2), frames.delta1.values
    bright = np.abs(sent) > np.median(np.abs(sent))
    z1, transmission = z1[bright], read[bright] / sent[bright]
    axes.scatter(z1, transmission, label="Measured", **_DOTS)
    curves = (
        (fit.transmission, RED, "-", "Transmissivity, rescaled"),
        (fit.derivative, "k", "--", "g′, rescaled"),
    )
    for curve, colour, style, label in curves:
        scale = curve(z1) @ transmission / (curve(z1) @ curve(z1))
        axes.plot(line, scale * curve(line), style, color=colour, label=label)
    axes.set(xlabel="z⁽¹⁾, theory", ylabel="Probe's amplitude transmission")
    axes.set_ylim(top=1.3 * axes.get_ylim()[1])
    axes.legend(markerscale=2, loc="upper center")


def draw_crosstalk(axes: Axes, matrix: np.ndarray) -> None:
    """Off-diagonal entries, in per cent."""
    shares = 100 * np.where(np.eye(len(matrix)), np.nan, matrix)
    limit, size = max(np.nan_to_num(np.abs(shares)).max(), 0.1), len(matrix)
    image = axes.imshow(
        shares, "PuOr_r", vmin=-limit, vmax=limit, extent=(0.5, size + 0.5, size + 0.5, 0.5)
    )
    axes.locator_params(integer=True)
    axes.set(xlabel="Neuron changed", ylabel="Neuron read")
    axes.figure.colorbar(image, ax=axes, label="Crosstalk (%)")


def _without_matrices(result: "xr.Dataset") -> Figure:
    figure = Figure(figsize=(8.2, 3.5), layout="constrained")
    media, gradients = figure.subplots(1, 2)
    read = result.outputs.transpose("cell", ...).values.reshape(2, -1)
    bins = np.linspace(read.min(), np.quantile(read, 0.995), 50).tolist()
    for values, label, colour in zip(read, ("Media out", "Media in"), (GREY, BLUE), strict=True):
        media.hist(values, bins, color=colour, histtype="step", linewidth=1.2, label=label)
    media.set(xlabel="Output, for random weights and inputs", ylabel="Count")
    media.legend()
    names = [literal(str(name)) for name in result.modulator.values]
    for place, cosines in enumerate(result.cosines.values):
        gradients.plot(place + np.linspace(-0.15, 0.15, len(cosines)), cosines, ".", color=BLUE)
    gradients.set_xticks(range(len(names)), names)
    gradients.set(
        xlim=(-0.5, len(names) - 0.5), ylabel="Cosine of the probe's and the exact gradient"
    )
    return figure


@styled
def plot_characterisation(result: "xr.Dataset") -> Figure:
    """The paper's Fig. 2 for matrix layers. Other networks get their outputs and their gradients.

    Args:
        result: From `characterize`.
    """
    if "snr" not in result:
        return _without_matrices(result)
    figure = Figure(figsize=(9.6, 7.6), layout="constrained")
    scatters, histograms, cell = figure.subplots(3, 3, height_ratios=[2, 1, 2.2])
    for scatter, histogram, product in zip(scatters, histograms, PRODUCTS, strict=True):
        draw_product(scatter, histogram, result, product)
    draw_activation(cell[0], result)
    draw_probe_response(cell[1], result)
    draw_crosstalk(cell[2], result.crosstalk.values)
    return figure
