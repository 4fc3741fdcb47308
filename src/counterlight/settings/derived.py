"""Settings that follow others: the network's ends follow the data, and its layout its shape."""

from collections.abc import Callable, Collection
from math import log10, pi, sin
from typing import Any, NamedTuple

from counterlight.atoms import RUBIDIUM_D2, d_line_at
from counterlight.errors import SettingsError
from counterlight.settings import schema
from counterlight.settings.data import data_shape
from counterlight.settings.model import GUARD_PERIODS, Settings

LAYERS = "network.layers"

_LEAST_COLUMN_PERIODS, _LEAST_ROW_PERIODS, _LEAST_MIRRORS = 3, 4, 15
_ROW_SPACING = 1.5  # In row heights, as in the paper's layout.
_SLIT = 0.3  # In λf/D.
_PUPIL_FRINGES = 3


class Rule(NamedTuple):
    value: Callable[[Settings], Any]
    origin: str


def _columns(s: Settings) -> int:
    """The SLM's pixels across, less the guard bands of its weights and of its sign area."""
    return s.hologram.columns - 4 * GUARD_PERIODS * s.hologram.period


def _rows(s: Settings) -> int:
    """The SLM's pixels down that the DMD's image can light."""
    lit = s.dmd.rows * s.hologram.column_pixels(s.dmd) / s.dmd.mirrors
    return int(min(lit, s.hologram.rows - 2 * GUARD_PERIODS * s.hologram.period))


def _ends(s: Settings) -> int:
    return s.network.layers[0] + s.network.layers[-1]


def _row_height(s: Settings) -> int:
    """Whole periods. A taller row would need an iris that blurs the outputs into each other."""
    room = _rows(s) // max(s.network.layers[1:-1]) / _ROW_SPACING
    pixels = min(room, 4 * s.hologram.column_pixels(s.dmd) / 3, 60)
    return max(int(pixels // s.hologram.period), _LEAST_ROW_PERIODS) * s.hologram.period


def _resolving(s: Settings, pixels: float, fringes: float) -> float:
    """The width of a relay's stop that passes so many fringes of a block, on each side."""
    spot = s.laser.wavelength * s.optics.imaging_focal_length / (pixels * s.hologram.pitch)
    return 2 * fringes * spot


def _iris(s: Settings) -> float:
    return _resolving(s, s.hologram.row_height, 2)


def _slit(s: Settings) -> float:
    """Other rules use this width and not the one that is set, so a sweep changes the slit alone."""
    inputs, *hidden, outputs = s.network.layers
    columns = max(inputs, outputs) * s.hologram.column_pixels(s.dmd)
    pixels = max(columns, max(hidden) * s.hologram.row_spacing if len(hidden) > 1 else 0)
    spot = s.laser.wavelength * s.optics.fan_focal_length / (pixels * s.hologram.pitch)
    return _rounded(_SLIT * spot)


def _relay_aperture(s: Settings) -> float:
    """Passes the slit's main lobe, and what the iris left of a row."""
    height = s.hologram.row_height * s.hologram.pitch * s.optics.fan_magnification
    return 2 * s.laser.wavelength * s.optics.relay_focal_length / min(_slit(s), height / 2)


def _gain(s: Settings) -> float | None:
    """Makes up the loss from cell to cell, for neurons that add up as independent values do."""
    hidden, hologram = s.network.layers[1:-1], s.hologram
    if len(hidden) < 2:
        return None
    height = hologram.row_height * hologram.pitch
    fanned = _slit(s) * height / (s.laser.wavelength * s.optics.fan_focal_length)
    grating = (sin(pi / hologram.period) * hologram.period / pi) ** 2
    amplitude = fanned * grating * (1 - s.camera.reflectance)
    return -10 * log10(amplitude**2 * max(hidden[:-1]) / 3)


RULES = {
    "dmd.mirrors": Rule(
        lambda s: min(s.dmd.columns // _ends(s), 1024), "the inputs and DMD-2 fill the chip"
    ),
    "hologram.column_width": Rule(
        lambda s: _columns(s) // _ends(s), "the inputs and the sign area fill the SLM"
    ),
    "dmd.magnification": Rule(
        lambda s: s.hologram.magnification(s.dmd), "a logical pixel lands on its block"
    ),
    "hologram.row_height": Rule(_row_height, "the hidden neurons fill the devices' height"),
    "hologram.row_spacing": Rule(
        lambda s: round(_ROW_SPACING * s.hologram.row_height), "one and a half row heights"
    ),
    "dmd.pupil": Rule(
        lambda s: max(_resolving(s, s.hologram.column_pixels(s.dmd), _PUPIL_FRINGES), 1.5e-3),
        "resolves a logical pixel",
    ),
    "iris1.width": Rule(_iris, "ends on a row's second null"),
    "iris2.width": Rule(_iris, "ends on a row's second null"),
    "slit.width": Rule(_slit, "0.3 λf/D, for the widest lit area D"),
    "optics.fan_magnification": Rule(
        lambda s: 2 * _slit(s) / (s.hologram.row_height * s.hologram.pitch),
        "modes twice as high as wide, as the paper's are",
    ),
    "optics.relay_aperture": Rule(_relay_aperture, "passes the slit's main lobe"),
    "amplifier.gain": Rule(_gain, "makes up the loss between two cells"),
    "laser.drive": Rule(
        lambda s: 75e-6 * 3 / s.network.layers[0] * (_slit(s) / 60e-6) ** 2,
        "saturates these modes, from these inputs, as the clean preset's drive does its own",
    ),
    "training.logit_gain": Rule(
        lambda s: 120 / s.network.layers[0] / 2 ** (len(s.network.layers) - 3),
        "tuned for accuracy on seeds from 100",
    ),
}
"""In order: each rule may use the values before it."""


def following(settings: Settings, chosen: Collection[str], before: Settings | None) -> Settings:
    """Fill in what the user has not `chosen`, now or in the settings `before` these."""
    if LAYERS not in chosen and (before is None or _data(before) != _data(settings)):
        features, classes = data_shape(*_data(settings))
        layers = features + 1, *settings.network.layers[1:-1], classes
        settings = settings.with_values({LAYERS: layers})
    for name in settings.sections(schema.Cell):
        key = f"{name}.saturation_irradiance"
        if key not in chosen and not (before and before[key] != _saturating(before, name)):
            settings = settings.with_values({key: _saturating(settings, name)})
    if not is_derived(settings):
        return settings
    _refuse_what_cannot_fit(settings)
    for key, rule in RULES.items():
        was_set = before and is_derived(before) and before[key] != _rounded(rule.value(before))
        if key not in chosen and not was_set:
            settings = settings.with_values({key: _rounded(rule.value(settings))})
    return settings


def is_derived(settings: Settings) -> bool:
    network = settings.network
    return (settings.kind, network.layout) == ("dense", "derived") and len(network.layers) > 2


def _saturating(settings: Settings, name: str) -> float:
    """The saturation irradiance of a cell's D line. An absorber of no real atoms has rubidium's."""
    cell = settings.section(name)
    found = d_line_at(cell.resonance or settings.laser.wavelength) if cell.names_atoms else None
    return float(f"{(found or RUBIDIUM_D2).saturation_irradiance:.4g}")


def _data(settings: Settings) -> tuple[Any, Any]:
    return settings.training.dataset, settings.data


def _rounded(value: Any) -> Any:
    """Short enough to survive being written and read."""
    return float(f"{value:.6g}") if isinstance(value, float) else value


def _refuse_what_cannot_fit(s: Settings) -> None:
    period = s.hologram.period
    ends = min(_columns(s) // (_LEAST_COLUMN_PERIODS * period), s.dmd.columns // _LEAST_MIRRORS)
    shown = min(_ends(s), max(ends, 1))
    blocks = {"dmd.mirrors": max(s.dmd.columns // shown, 1)}
    blocks["hologram.column_width"] = _columns(s) // shown
    hidden = _rows(s.with_values(blocks)) // round(_ROW_SPACING * _LEAST_ROW_PERIODS * period)
    if _ends(s) > ends or max(s.network.layers[1:-1]) > hidden:
        raise SettingsError(
            f"{LAYERS} = {list(s.network.layers)}: the devices hold {ends} inputs and outputs "
            f"together, and {hidden} neurons in a hidden layer. Use a smaller network, fewer "
            "features (data.side shrinks images), or larger devices (dmd.columns, dmd.rows, "
            "hologram.columns and hologram.rows)."
        )
