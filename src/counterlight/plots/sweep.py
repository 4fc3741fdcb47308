"""Line plots and heat maps of a sweep, as means over its seeds with their 95% intervals."""

from itertools import product
from os.path import basename, isabs
from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, NullLocator

from counterlight.analysis.sweeps.gathering import headlines, varied_keys
from counterlight.analysis.sweeps.summaries import over_seeds, tuned_keys
from counterlight.plots.names import quantity
from counterlight.plots.style import PALETTE, literal, styled
from counterlight.results import settings_of
from counterlight.settings.units import from_si

if TYPE_CHECKING:
    import xarray as xr

LABELS = {
    "accuracy": ("Validation accuracy (%)", 100),
    "loss": ("Validation loss", 1),
    "snr_mvm1": ("SNR of MVM-1", 1),
    "snr_mvm2a": ("SNR of MVM-2a", 1),
    "snr_mvm2b": ("SNR of MVM-2b", 1),
    "slit_transmission": ("Slit transmission (%)", 100),
    "fitted_optical_depth": ("Fitted optical depth", 1),
    "gradient_cosine": ("Gradient cosine", 1),
}
"""Each variable's label, and the factor that it is shown by."""

MAX_ROWS = 12

_UNITS = {"um": "µm", "uW": "µW", "us": "µs", "degC": "°C", "deg": "°", "mW/cm^2": "mW/cm²"}
_MOST_LINES, _MOST_TICKS, _MOST_NUMBERS = 3, 10, 8


def shown(result: "xr.Dataset", key: str) -> tuple[np.ndarray, str]:
    """A varied setting's values in its usual unit, and that unit. Text stays as it is."""
    values, unit = result[key].values, "" if key == "seed" else settings_of(result).known.unit(key)
    if not unit or not _numeric(values):
        return values, ""
    return from_si(values, unit, settings_of(result).laser.wavelength), _UNITS.get(unit, unit)


def tuned_as_shown(result: "xr.Dataset", key: str) -> tuple["xr.DataArray", str]:
    """The values that a setting was tuned to, in its usual unit, and their label."""
    values, settings = result[tuned_keys(result)[key]], settings_of(result)
    label = f"{quantity(key)}, as tuned"
    if not (unit := settings.known.unit(key)):
        return values, label
    converted = from_si(values.values, unit, settings.laser.wavelength)
    return values.copy(data=converted), f"{label} ({_UNITS.get(unit, unit)})"


def draw_line(
    axes: Axes, result: "xr.Dataset", variable: str, key: str | None = None, **style: Any
) -> None:
    """The mean against `key`, within a band for its 95% interval.

    Select one value of any other varied setting first. Text values get bars in place of bands.
    """
    key = key or varied_keys(result)[0]
    result = _in_order(result, key)
    values, _ = shown(result, key)
    mean, low, high = _estimates(result, variable, key)
    places = values if _numeric(values) else np.arange(len(values)) + style.pop("offset", 0)
    style.pop("offset", None)
    joined = _numeric(values) and len(values) > 1
    line = {"marker": "o", "markersize": 3.5, "linestyle": "-" if joined else "none"}
    colour = axes.plot(places, mean, **line | style)[0].get_color()
    if joined:
        axes.fill_between(places, low, high, color=colour, alpha=0.18, linewidth=0)
    else:
        axes.vlines(places, low, high, color=colour, alpha=0.6, linewidth=2)
    if not _numeric(values):
        axes.set_xticks(range(len(values)), _drawn_texts(values))
        axes.set_xlim(-0.5, len(values) - 0.5)
    elif _logarithmic(values):
        axes.set_xscale("log")
        if len(values) <= _MOST_TICKS:
            axes.set_xticks(values, tick_texts(values))
            axes.xaxis.set_minor_locator(NullLocator())
    elif values.dtype.kind == "i":
        axes.xaxis.set_major_locator(MaxNLocator(6, integer=True, min_n_ticks=1))
    axes.set(xlabel=axis_label(result, key), ylabel=_about(variable)[0])


def draw_lines(axes: Axes, result: "xr.Dataset", variable: str, key: str, by: str) -> None:
    """One line against `key` for each value of `by`."""
    result = _in_order(result, by)
    names = _drawn_texts(shown(result, by)[0])
    for place, name in enumerate(names):
        many = len(names) > len(PALETTE)
        colour = colormaps["viridis"](place / len(names)) if many else PALETTE[place]
        offset = 0.5 * ((place + 0.5) / len(names) - 0.5)
        draw_line(
            axes, result.isel({by: place}), variable, key, label=name, color=colour, offset=offset
        )
    # Bars fill the height of the axes, so their legend goes above.
    above: dict[str, Any] = {"loc": "lower center", "bbox_to_anchor": (0.5, 1), "ncols": 3}
    position = {} if _numeric(result[key].values) else above
    lines = axes.lines[-len(names) :]  # Named outright, or a name that starts with _ is left out.
    axes.legend(lines, names, title=axis_label(result, by), title_fontsize=8, **position)


def draw_map(
    axes: Axes,
    result: "xr.Dataset",
    variable: str,
    x: str,
    y: str,
    spread: bool = False,
    **style: Any,
) -> None:
    """The mean over seeds, or with `spread` the width of its interval. × marks a failed cell."""
    result = _in_order(_in_order(result, x), y)
    mean, low, high = _estimates(result, variable, y, x)
    values = high - low if spread else mean
    colours: dict[str, Any] = {"cmap": "viridis"}
    if spread:
        colours = {"cmap": "magma", "vmin": 0, "vmax": np.nan_to_num(values).max() or 1}
    image = axes.imshow(values, origin="lower", aspect="auto", **colours | style)
    label = _about(variable)[0]
    bar = axes.figure.colorbar(
        image, ax=axes, label=f"{label},\nwidth of its interval" if spread else label
    )
    bar.formatter.set_useOffset(False)  # pyright: ignore[reportAttributeAccessIssue]
    for axis, key in ((axes.xaxis, x), (axes.yaxis, y)):
        texts = _drawn_texts(shown(result, key)[0])
        step = -(-len(texts) // _MOST_TICKS)
        axis.set_ticks(range(0, len(texts), step), texts[::step])
        axis.set_label_text(axis_label(result, key))
    axes.plot(*np.nonzero(np.isnan(values))[::-1], "x", color="black", scalex=False, scaley=False)
    if max(values.shape) <= _MOST_NUMBERS:
        for row, column in np.argwhere(np.isfinite(values)).tolist():
            red, green, blue, _ = image.cmap(image.norm(value := values[row, column]))
            colour = "black" if 0.3 * red + 0.6 * green + 0.1 * blue > 0.5 else "white"
            text = f"{value:.3f}" if abs(value) < 1 else f"{value:.3g}"
            axes.text(column, row, text, ha="center", va="center", fontsize=6.5, color=colour)


@styled
def plot_sweep(result: "xr.Dataset") -> Figure:
    """Lines for one setting, and maps for two. Further settings get a row for each combination.

    Args:
        result: From `sweep`.
    """
    shown_tuned = (tuned_as_shown(result, key) for key in tuned_keys(result))
    result = result.assign(tuned := {label: values for values, label in shown_tuned})
    keys = [key for key in varied_keys(result) if result.sizes[key] > 1] or varied_keys(result)[:1]
    # The longest numeric settings go on the axes.
    keys.sort(key=lambda key: (not _numeric(result[key].values), -result.sizes[key]))
    result = result.squeeze([key for key in varied_keys(result) if key not in keys])
    seeds, (drawn, others) = result.sizes["seed"], (keys[:2], keys[2:])
    mapped = len(drawn) == 2 and result.sizes[drawn[1]] > _MOST_LINES
    spreads = (False, True) if mapped and seeds > 1 else (False,)
    panels = [(variable, spread) for variable in headlines(result) for spread in spreads]
    panels += [(variable, False) for variable in tuned]
    selections = list(product(*(range(result.sizes[key]) for key in others)))
    columns = 3 if len(panels) % 3 == 0 and len(spreads) == 1 else 4 if len(panels) > 4 else 2
    rows = max(-(-len(panels) // columns), 1)
    kept = selections[: max(MAX_ROWS // rows, 1)]
    figure = Figure(figsize=(4.2 * columns, 3.1 * rows * len(kept) + 0.4), layout="constrained")
    for part, places in zip(figure.subfigures(len(kept), squeeze=False).flat, kept, strict=True):
        chosen = result.isel(dict(zip(others, places, strict=True)))
        if others:
            part.suptitle(", ".join(_setting(chosen, key) for key in others), fontsize=9)
        for number, (variable, spread) in enumerate(panels, 1):
            axes = part.add_subplot(rows, columns, number)
            if mapped:
                draw_map(axes, chosen, variable, drawn[0], drawn[1], spread)
            elif len(drawn) == 2:
                draw_lines(axes, chosen, variable, *drawn)
            elif drawn:
                draw_line(axes, chosen, variable, drawn[0])
            else:
                axes.plot(chosen["seed"], _about(variable)[1] * chosen[variable], "o")
                axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
                axes.set(xlabel="Seed", ylabel=_about(variable)[0])
    first = int(result["seed"][0])
    notes = [f"Means of {seeds} seeds, with their 95% intervals" if drawn else f"{seeds} seeds"]
    notes = notes if seeds > 1 else [f"Seed {first}"]
    if "status" in result and (stalled := int((result["status"] == "stalled").sum())):
        notes.append(f"{stalled} of {result['status'].size} runs stalled")
    if failed := int((result["error"] != "").sum()):
        notes.append(f"{failed} of {result['error'].size} points failed")
    if len(kept) < len(selections):
        notes.append(f"The first {len(kept)} of {len(selections)} slices")
    figure.suptitle(". ".join(notes), fontsize=10)
    return figure


def _about(variable: str) -> tuple[str, float]:
    return LABELS.get(variable, (variable[:1].upper() + variable[1:].replace("_", " "), 1))


def _estimates(result: "xr.Dataset", variable: str, *keys: str) -> np.ndarray:
    """The mean over the seeds that did not fail, and both ends of its interval, as shown."""
    found = over_seeds(result[variable]).to_dataarray("end")
    found = found.squeeze([d for d, n in found.sizes.items() if n == 1 and d not in keys])
    return _about(variable)[1] * found.transpose("end", *keys).values


def _numeric(values: np.ndarray) -> bool:
    return values.dtype.kind in "iuf"


def _logarithmic(values: np.ndarray) -> bool:
    """Whether sorted values lie more evenly on a log axis than on a linear one."""
    if len(values) < 3 or values[0] <= 0 or values[-1] < 4 * values[0]:
        return False
    linear, logarithmic = (np.diff(v).std() / np.diff(v).mean() for v in (values, np.log(values)))
    return bool(logarithmic < linear)


def _in_order(result: "xr.Dataset", key: str) -> "xr.Dataset":
    return result.sortby(key) if _numeric(result[key].values) else result


def tick_texts(values: np.ndarray) -> list[str]:
    """With as few digits as tell the values apart."""
    if values.dtype.kind != "f":
        return [str(value) for value in values]
    options = ([f"{float(f'{v:.{digits}g}'):.12g}" for v in values] for digits in range(3, 18))
    return next(texts for texts in options if len(set(texts)) == len(set(values)))


def _drawn_texts(values: np.ndarray) -> list[str]:
    """`tick_texts` for a picture. Files go by their names, if those tell them apart."""
    texts = tick_texts(values)
    names = [basename(text) if isabs(text) else text for text in texts]
    return list(map(literal, names if len(set(names)) == len(texts) else texts))


def axis_label(result: "xr.Dataset", key: str) -> str:
    unit = shown(result, key)[1]
    return f"{quantity(key)} ({unit})" if unit else quantity(key)


def _setting(result: "xr.Dataset", key: str) -> str:
    value, unit = shown(result, key)
    return f"{quantity(key)} = {_drawn_texts(np.atleast_1d(value))[0]} {unit}".strip()
