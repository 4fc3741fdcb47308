"""Pictures of one field: across the beam, and along it."""

import numpy as np
from matplotlib.colors import LogNorm, Normalize
from matplotlib.figure import Figure

from counterlight.engine.side_view import SideView
from counterlight.errors import SamplingError
from counterlight.optics.field import Field
from counterlight.plots.style import styled

_UNITS = (("km", 1e3), ("m", 1.0), ("mm", 1e-3), ("µm", 1e-6))
_DARK = 1e-3
"""No phase is drawn where the amplitude is under this share of its peak."""


def _unit(span: tuple[float, ...]) -> tuple[str, float]:
    return next((unit for unit in _UNITS if max(map(abs, span)) >= unit[1]), _UNITS[-1])


@styled
def plot_field(field: Field) -> Figure:
    """The amplitude and the phase of one field, side by side, with y upwards.

    Args:
        field: Not a batch.
    """
    values, grid = np.asarray(field.values), field.grid
    if values.ndim != 2:
        raise SamplingError(f"Plot one field at a time, not a batch of shape {values.shape[:-2]}.")
    amplitude, (unit, scale) = np.abs(values), _unit((*grid.y.edges, *grid.x.edges))
    phase = np.ma.masked_where(amplitude <= _DARK * amplitude.max(), np.angle(values))
    square = 1 / 3 < grid.y.width / grid.x.width < 3
    figure = Figure(figsize=(7.6, 3.1), layout="constrained")
    panels = (
        (amplitude, "Amplitude (√W/m)", "magma", Normalize(0, amplitude.max() or 1)),
        (phase, "Phase (rad)", "twilight", Normalize(-np.pi, np.pi)),
    )
    for axes, (shown, label, colours, norm) in zip(figure.subplots(1, 2), panels, strict=True):
        left, right, bottom, top = np.divide((*grid.x.edges, *grid.y.edges), scale)
        image = axes.imshow(
            shown,
            colours,
            norm,
            aspect="equal" if square else "auto",
            interpolation="nearest",
            origin="lower",
            extent=(left, right, bottom, top),
        )
        axes.set(xlabel=f"x ({unit})", ylabel=f"y ({unit})")
        figure.colorbar(image, label=label)
    return figure


@styled
def plot_side_view(view: SideView, decades: float | None = 4) -> Figure:
    """Draw the irradiance along a train.

    Args:
        view: From `side_view`.
        decades: The range of a logarithmic scale, or `None` for a linear one.
    """
    irradiance, length = np.abs(view.values.T) ** 2, view.z[0] + view.z[-1]
    (along, z_scale), (across, scale) = _unit((0, length)), _unit(view.axis.edges)
    peak = irradiance.max() or 1
    norm = Normalize(0, peak) if decades is None else LogNorm(peak / 10**decades, peak, clip=True)
    figure = Figure(figsize=(7.6, 3.1), layout="constrained")
    axes, (bottom, top) = figure.subplots(), np.divide(view.axis.edges, scale)
    image = axes.imshow(
        np.maximum(irradiance, np.finfo(irradiance.dtype).tiny),
        "magma",
        norm,
        aspect="auto",
        origin="lower",
        extent=(0, length / z_scale, bottom, top),
    )
    axes.set(xlabel=f"z ({along})", ylabel=f"{view.direction} ({across})")
    figure.colorbar(image, label="Irradiance (W/m²)")
    labels: dict[float, list[str]] = {}
    for z, label in view.marks:
        labels.setdefault(round(z / z_scale, 9), []).append(label)
        axes.axvline(z / z_scale, color="white", linewidth=0.6, linestyle=":")
    names = axes.secondary_xaxis("top")
    names.set_xticks(list(labels), ["\n".join(each) for each in labels.values()], parse_math=False)
    return figure
