"""The train, unfolded, and both beams at its main planes."""

from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure, FigureBase
from matplotlib.patches import Ellipse, Rectangle

from counterlight.plots.style import BLUE, GREEN, GREY, ORANGE, PURPLE, RED, SKY, styled

if TYPE_CHECKING:
    import xarray as xr

_LABELS = {
    "dmd1": "DMD-1", "slm1": "SLM-1", "iris1": "Iris", "lens1": "Fan-in", "slit": "Slit",
    "cell": "Rb cell", "slit2": "Slit", "lens2": "Fan-out", "slm2": "SLM-2", "iris2": "Iris",
    "lens3": "Fan-in", "signs": "DMD-2\nand signs",
}  # fmt: skip
_CAMERAS = {"delta1": "δ⁽¹⁾", "a1": "a⁽¹⁾", "z2": "z⁽²⁾"}
_KEY = (
    ("lens", True, "Lens"),
    ("lens", False, "Cylindrical lens, flat side"),
    ("stop", True, "Stop or slit"),
    ("splitter", True, "Splitter to a camera"),
)
_TITLES = {
    "dmd1": "DMD-1", "orders1": "Fourier plane, √|E|", "products1": "SLM-1's image", "slit": "Slit",
    "cell_entrance": "Cell, front", "cell": "Cell, back", "products2": "SLM-2's image",
    **{name: f"{symbol} camera" for name, symbol in _CAMERAS.items()},
}  # fmt: skip


def draw_train(axes: Axes, result: "xr.Dataset") -> None:
    """Elements in their order, evenly spaced, as seen along x and along y."""
    rows = zip(
        result.element_kind.values,
        result.element_name.values,
        result.element_acts.values,
        strict=True,
    )
    drawn = [row for row in rows if row[0] != "plane" or row[1] in _LABELS]
    for place, (kind, name, acts) in enumerate(drawn):
        for height, acting in zip((0, 1.3), acts, strict=True):
            _draw_element(axes, kind, place, height, acting)
        if name in _CAMERAS:
            axes.plot(
                [place, place], [1.3, 2.05], color=BLUE if name == "delta1" else RED, linewidth=1
            )
            axes.text(
                place,
                2.1,
                _CAMERAS[name],
                ha="center",
                va="bottom",
                bbox={"fc": "#EEEEEE", "ec": GREY, "pad": 2},
            )
        elif name in _LABELS or kind == "plate":
            axes.text(
                place, -0.62, _LABELS.get(name, name or "Plate"), ha="center", va="top", size=8
            )
    end = len(drawn) - 1
    for height, label in ((0, "y"), (1.3, "x")):
        axes.plot([0, end], [height + 0.04] * 2, color=RED, linewidth=1.2, zorder=0)
        axes.plot([0, end], [height - 0.04] * 2, "--", color=BLUE, linewidth=1.2, zorder=0)
        axes.text(-0.9, height, label, ha="center", va="center", style="italic")
    axes.text(0, 2.1, "Pump →", color=RED, va="bottom")
    axes.text(end, 2.1, "← Probe", color=BLUE, ha="right", va="bottom")
    for place, (kind, acting, label) in zip(
        np.linspace(0.08, 0.78, len(_KEY)) * end, _KEY, strict=True
    ):
        _draw_element(axes, kind, place, -1.85, acting)
        axes.text(place + 0.55, -1.85, label, va="center", size=8, color=GREY)
    axes.set(xlim=(-1.4, end + 1.2), ylim=(-2.4, 2.6))
    axes.set_axis_off()


def _draw_element(axes: Axes, kind: str, place: float, height: float, acting: bool) -> None:
    def block(width: float, colour: str, **style: Any) -> None:
        axes.add_patch(
            Rectangle(
                (place - width / 2, height - 0.45), width, 0.9, color=colour, linewidth=0, **style
            )
        )

    if kind == "lens" and acting:
        axes.add_patch(
            Ellipse((place, height), 0.36, 0.9, facecolor=SKY, edgecolor=BLUE, linewidth=0.5)
        )
    elif kind == "lens":
        block(0.2, SKY, alpha=0.35)
    elif kind == "stop" and acting:
        axes.vlines(
            [place] * 2,
            [height - 0.45, height + 0.12],
            [height - 0.12, height + 0.45],
            "k",
            linewidth=2,
        )
    elif kind == "splitter":
        axes.plot(
            [place - 0.25, place + 0.25], [height - 0.25, height + 0.25], color=GREY, linewidth=1.5
        )
    elif kind != "stop":
        width, colour = {
            "cell": (0.8, PURPLE),
            "modulator": (0.4, GREEN),
            "plate": (0.15, ORANGE),
        }.get(kind, (0.4, GREY))
        block(width, colour, alpha=0.85)


def draw_beams(figure: FigureBase, result: "xr.Dataset") -> None:
    """Amplitudes, each panel scaled to its own peak, with a bar for length."""
    heights, widths = result.window.values.T
    panels = figure.subplots(2, len(widths), width_ratios=widths / heights)
    for plane, column in zip(result.plane.values, panels.T, strict=True):
        height, width = 1e3 * result.window.sel(plane=plane).values
        column[0].set_title(_TITLES[plane], size=8)
        for axes, beam, colours in zip(column, ("pump", "probe"), ("Reds", "Blues"), strict=True):
            amplitude = np.sqrt(result.irradiance.sel(plane=plane, beam=beam).values)
            amplitude = np.sqrt(amplitude) if plane == "orders1" else amplitude
            axes.imshow(amplitude, colours, origin="lower", extent=(0, width, 0, height), vmin=0)
            axes.set(xticks=[], yticks=[])
            axes.spines[:].set(visible=not np.isnan(amplitude).all(), color=GREY, linewidth=0.5)
            if not np.isnan(amplitude).all():
                bar = max(
                    size
                    for size in (0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1, 2, 5)
                    if size < 0.5 * width or size == 0.01
                )
                axes.plot(
                    [(width - bar) / 2, (width + bar) / 2],
                    [-0.04 * height] * 2,
                    "k",
                    linewidth=1.5,
                    clip_on=False,
                )
                axes.set(xlim=(0, width), ylim=(0, height))
                axes.set_xlabel(f"{bar:g} mm", size=7, labelpad=6)
    panels[0, 0].set_ylabel("Pump |E|", color=RED)
    panels[1, 0].set_ylabel("Probe |E|", color=BLUE)


@styled
def plot_bench(result: "xr.Dataset") -> Figure:
    figure = Figure(figsize=(10.4, 6.2), layout="constrained")
    top, bottom = figure.subfigures(2, 1, height_ratios=[1, 1.55], squeeze=False).flat
    draw_train(top.subplots(), result)
    draw_beams(bottom, result)
    return figure
