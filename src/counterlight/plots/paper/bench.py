"""Figs. 1 and 2: the bench, its products and its cell."""

import xarray as xr
from matplotlib.figure import Figure

from counterlight.plots.bench import plot_bench
from counterlight.plots.characterisation import (
    PRODUCTS,
    draw_activation,
    draw_probe_response,
    draw_product,
)
from counterlight.plots.paper.parts import letter
from counterlight.plots.style import styled


@styled
def fig1(result: xr.Dataset) -> Figure:
    figure = plot_bench(result)
    for panel, name in zip(figure.subfigs, "ab", strict=True):
        letter(panel, name)
    return figure


@styled
def fig2(result: xr.Dataset) -> Figure:
    figure = Figure(figsize=(8.4, 7.4), layout="constrained")
    top, bottom = figure.subfigures(2, 1, height_ratios=[1.35, 1], squeeze=False).flat
    scatters, histograms = top.subplots(2, 3, height_ratios=[2, 1])
    for scatter, histogram, product in zip(scatters, histograms, PRODUCTS, strict=True):
        draw_product(scatter, histogram, result, product)
    pump, probe = bottom.subplots(1, 2)
    draw_activation(pump, result)
    draw_probe_response(probe, result)
    for axes, name in zip((scatters[0], pump, probe), "abc", strict=True):
        letter(axes, name)
    return figure
