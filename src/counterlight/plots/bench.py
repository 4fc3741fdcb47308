"""The train, unfolded, and both beams at its main planes."""

from math import ceil
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure, FigureBase
from matplotlib.patches import Ellipse, Rectangle

from counterlight.cameras import sees_probe
from counterlight.plots.names import camera_symbol, element_label, plane_title
from counterlight.plots.style import BLUE, GREEN, GREY, ORANGE, PURPLE, RED, SKY, literal, styled
from counterlight.results import settings_of

if TYPE_CHECKING:
    import xarray as xr

_KEY = (
    ("lens", True, "Lens"),
    ("lens", False, "Cylindrical lens, flat side"),
    ("stop", True, "Stop or slit"),
    ("splitter", True, "Splitter to a camera"),
    ("space", True, "Free space"),
)
_LONGEST_LINE, _WIDEST_ROW = 44, 7.2  # In elements, and in panel heights.


class _Part(NamedTuple):
    kind: str
    name: str
    acts: tuple[bool, bool]
    label: str


def _lines(result: "xr.Dataset") -> list[list[_Part]]:
    """The elements that are drawn, broken into lines of equal length."""
    columns = result.element_kind.values, result.element_name.values, result.element_acts.values
    tables = settings_of(result).parts

    def label(kind: str, name: str) -> str:
        """The parts of a user's own train keep their own names."""
        if tables:
            return literal(name) * (
                name in tables and (kind != "plane" or tables[name].kind != "plane")
            )
        return (name or "Plate") if kind == "plate" else element_label(name)

    parts = [
        _Part(k, name, tuple(acts), label(k, name)) for k, name, acts in zip(*columns, strict=True)
    ]
    parts = [part for part in parts if part.kind != "plane" or part.label]
    length = ceil(len(parts) / ceil(len(parts) / _LONGEST_LINE))
    return [parts[start : start + length] for start in range(0, len(parts), length)]


def _sides(lines: list[list[_Part]]) -> tuple[str, ...]:
    """The axes to draw the train along: only one, if it is the same along both."""
    return ("x, y",) if all(all(part.acts) for line in lines for part in line) else ("y", "x")


def draw_train(axes: Axes, result: "xr.Dataset") -> None:
    """Elements in their order, evenly spaced, as seen along x and along y."""
    lines = _lines(result)
    sides, end = _sides(lines), len(lines[0]) - 1
    top, unit = 1.3 * (len(sides) - 1), (end + 2.6) / 42
    floors = -(top + 2.5) * np.arange(len(lines))
    for line, floor in zip(lines, floors, strict=True):
        _draw_line(axes, line, sides, floor, unit)
    axes.text(0, top + 0.8, "Pump →", color=RED, va="bottom")
    axes.text(
        len(lines[-1]) - 1, floors[-1] + top + 0.8, "← Probe", color=BLUE, ha="right", va="bottom"
    )
    used = {(part.kind, acting) for line in lines for part in line for acting in part.acts}
    key = [entry for entry in _KEY if entry[:2] in used]
    for place, (kind, acting, label) in zip(
        np.linspace(0.08, 0.78, max(len(key), 4)) * end, key, strict=False
    ):
        _draw_element(axes, kind, place, floors[-1] - 1.85, acting, unit)
        axes.text(place + 0.55 * unit, floors[-1] - 1.85, label, va="center", size=8, color=GREY)
    axes.set(xlim=(-1.4, end + 1.2), ylim=(floors[-1] - 2.4, top + 1.3))
    axes.set_axis_off()


def _draw_line(
    axes: Axes, line: list[_Part], sides: tuple[str, ...], floor: float, unit: float
) -> None:
    heights = floor + 1.3 * np.arange(len(sides))
    for place, (kind, name, acts, label) in enumerate(line):
        for height, acting in zip(heights, acts, strict=False):
            _draw_element(axes, kind, place, height, acting, unit)
        if kind == "splitter":
            colour, top = BLUE if sees_probe(name) else RED, heights[-1]
            axes.plot([place, place], [top, top + 0.75], color=colour, linewidth=1)
            box = {"fc": "#EEEEEE", "ec": GREY, "pad": 2}
            axes.text(place, top + 0.8, camera_symbol(name), ha="center", va="bottom", bbox=box)
        elif kind != "space" and label:
            axes.text(place, floor - 0.62, label, ha="center", va="top", size=8)
    for height, side in zip(heights, sides, strict=True):
        axes.plot([0, len(line) - 1], [height + 0.04] * 2, color=RED, linewidth=1.2, zorder=0)
        axes.plot(
            [0, len(line) - 1], [height - 0.04] * 2, "--", color=BLUE, linewidth=1.2, zorder=0
        )
        axes.text(-0.9, height, side, ha="center", va="center", style="italic")


def _draw_element(
    axes: Axes, kind: str, place: float, height: float, acting: bool, unit: float
) -> None:
    """Widths are in `unit`s, so that they stay the same however many elements share a line."""

    def block(width: float, colour: str, **style: Any) -> None:
        width *= unit
        axes.add_patch(
            Rectangle(
                (place - width / 2, height - 0.45), width, 0.9, color=colour, linewidth=0, **style
            )
        )

    if kind == "lens" and acting:
        axes.add_patch(
            Ellipse((place, height), 0.36 * unit, 0.9, facecolor=SKY, edgecolor=BLUE, linewidth=0.5)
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
            [place - unit / 4, place + unit / 4],
            [height - 0.25, height + 0.25],
            color=GREY,
            linewidth=1.5,
        )
    elif kind == "space":
        ends = (place - 0.5 * unit, height + 0.25), (place + 0.5 * unit, height + 0.25)
        axes.annotate(
            "", *ends, arrowprops={"arrowstyle": "<->", "color": GREY, "shrinkA": 0, "shrinkB": 0}
        )
    elif kind != "stop":
        width, colour = {
            "cell": (0.8, PURPLE),
            "amplifier": (0.8, ORANGE),
            "modulator": (0.4, GREEN),
            "plate": (0.15, ORANGE),
        }.get(kind, (0.4, GREY))
        block(width, colour, alpha=0.85)


def draw_beams(figure: FigureBase, result: "xr.Dataset", origin: Literal["lower", "upper"]) -> None:
    """Amplitudes, each panel scaled to its own peak, with a bar for length."""
    heights, widths = result.window.values.T
    own = bool(settings_of(result).parts)
    panels = figure.subplots(2, len(widths), width_ratios=widths / heights, squeeze=False)
    for plane, column in zip(result.plane.values, panels.T, strict=True):
        height, width = 1e3 * result.window.sel(plane=plane).values
        column[0].set_title(
            literal(plane.replace("_entrance", ", front")) if own else plane_title(plane), size=8
        )
        for axes, beam, colours in zip(column, ("pump", "probe"), ("Reds", "Blues"), strict=True):
            amplitude = np.sqrt(result.irradiance.sel(plane=plane, beam=beam).values)
            amplitude = np.sqrt(amplitude) if plane == "orders1" else amplitude
            axes.imshow(amplitude, colours, origin=origin, extent=(0, width, 0, height), vmin=0)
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


def _rows(result: "xr.Dataset") -> list["xr.Dataset"]:
    """The planes, broken into rows of about equal width."""
    heights, widths = result.window.values.T
    middles = np.cumsum(widths / heights) - widths / heights / 2
    total = (widths / heights).sum()
    count = ceil(total / _WIDEST_ROW)
    rows = middles // (total / count)
    return [result.isel(plane=rows == row) for row in range(count)]


@styled
def plot_bench(result: "xr.Dataset") -> Figure:
    """Draw the train, and the irradiance of both beams at each plane.

    Args:
        result: From `view`.
    """
    lines, rows = _lines(result), _rows(result)
    heights = [0.5 + len(lines) * (0.65 + 0.64 * len(_sides(lines)))]
    for row in rows:
        across = float((row.window.sel(axis="x") / row.window.sel(axis="y")).sum())
        heights.append(0.65 + 2 * min(1.56, 9.4 / across))
    figure = Figure(figsize=(10.4, sum(heights)), layout="constrained")
    top, *others = figure.subfigures(len(heights), 1, height_ratios=heights, squeeze=False).flat
    draw_train(top.subplots(), result)
    for panel, row in zip(others, rows, strict=True):
        # An image's first row is its top.
        draw_beams(panel, row, "lower" if "splitter" in result.element_kind else "upper")
    return figure
