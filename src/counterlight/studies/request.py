"""What a study is asked to do, checked before JAX starts."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

from counterlight.analysis.sweeps.points import SEED, positive_count
from counterlight.analysis.sweeps.values import limit_points, new_key, read_values
from counterlight.errors import SettingsError
from counterlight.settings import schema
from counterlight.settings.kinds.devices import Trained
from counterlight.settings.loading import load_settings
from counterlight.settings.mask_rules import is_modelled
from counterlight.settings.model import MASK_KINDS, Settings

STUDIES = ("slit", "depth", "aberrations", "parts", "crosstalk", "probe")

FILES = ("study.nc", "study.png", "report.html")

DEFAULT_SEEDS = 8
DEFAULT_LIMIT = 0.05
PAPER_PROBE = 0.02

_WIDE_SLIT = 200e-6
"""The depth study sets a slit of this width or more beside a narrower one, and not a wider."""

WIDTH, BINNING = "slit.width", "camera.binning"
SPACING, LENGTH, LAYERS = "hologram.row_spacing", "cell.length", "network.layers"
MEMORY, POWER, METHOD = "cell.memory", "probe.power", "training.gradient"
DRIVE = "laser.drive"


def has(settings: Settings, key: str) -> bool:
    """Whether the experiment's network has the part that a key describes."""
    return key in settings.known and (
        settings.kind not in MASK_KINDS or is_modelled(settings.kind, key)
    )


def planes_of(settings: Settings) -> list[str]:
    """The parts that can have an aberration."""
    return [name for name in settings.known.sections if has(settings, f"{name}.aberration")]


def first_cell(settings: Settings) -> str:
    """The name of the cell whose depth is studied. A preset's cells all share one section."""
    if not (cells := settings.sections(schema.Cell)):
        raise SettingsError("The depth study needs a cell, and this train has none.")
    return next(iter(cells))


def depth_keys(settings: Settings) -> tuple[str, str]:
    """The keys of that cell's optical depth and of its temperature."""
    return f"{first_cell(settings)}.optical_depth", f"{first_cell(settings)}.temperature"


def power_key(settings: Settings) -> str:
    """The setting that an experimenter would turn to bring more or less light to the cell."""
    keys = (f"{name}.power" for name in settings.parts)
    return next((key for key in keys if key in settings.known), DRIVE)


def other_binning(settings: Settings) -> int | None:
    """Bins that follow the mode if the experiment's are fixed, or else ones of half its slit."""
    half = max(round(settings.slit.width / settings.camera.pixel / 2), 1)
    return None if settings.camera.binning else half


class Request:
    """The arguments are those of `study`.

    Attributes:
        values: Each varied setting's values, as a file writes them and in rising order.
        tune: For a study with a tuned curve, the key of the laser's power, and any values to try.
    """

    def __init__(
        self,
        name: str,
        settings: Settings,
        vary: Mapping[str, Sequence | str] | None = None,
        seeds: int = DEFAULT_SEEDS,
        limit: float | None = None,
        planes: Sequence[str] = (),
    ) -> None:
        if name not in STUDIES:
            raise SettingsError(f"{name!r} is not a study. Use one of: {', '.join(STUDIES)}.")
        self.name, self.settings, self.seeds = name, settings, positive_count("seeds", seeds)
        self.limit = DEFAULT_LIMIT if limit is None else limit
        self.planes = [plane for plane in planes_of(settings) if not planes or plane in planes]
        self.named_planes = list(planes)
        self._check(limit, planes)
        load_settings(settings, {SEED: settings[SEED] + seeds - 1})

        given: dict[str, list[Any]] = {}
        for key, values in (vary or {}).items():
            key = new_key(settings.known, key, given)
            given[key] = read_values(settings.known, key, values)
        usual = _usual_values(name, settings)
        if name == "aberrations" and (keys := [key for key in given if ".aberration." in key]):
            usual = {keys[0]: next(iter(usual.values()))}
        tunes = name in ("slit", "depth")
        self.tune = {(power := power_key(settings)): given.pop(power, None)} if tunes else {}
        for key, values in self.tune.items():
            for value in values or ():
                self.variant(key, value)
        if strangers := [key for key in given if key not in usual]:
            known = "one aberration" if name == "aberrations" else ", ".join(usual) or "its faults"
            known = ", ".join([known, *self.tune])
            raise SettingsError(
                f"The {name} study varies {known}, and not {strangers[0]}. "
                "Fix that setting with --set, or vary it with `counterlight sweep`."
            )
        limit_points(seeds, *map(len, given.values()))
        self.given = set(given)
        self.values = {
            key: self._distinct(key, given.get(key) or self._possible(key, values))
            for key, values in usual.items()
        }

    def variant(self, key: str, value: Any) -> Settings:
        """The settings with one changed. More hidden neurons share the same lit height."""
        changes = {key: value}
        if key == LAYERS:
            rows, hidden = self.settings.hologram, self.settings.network.layers[1]
            small = {"hologram.row_height": 4, SPACING: 4, "optics.fan_magnification": 2}
            small |= {BINNING: 1, "camera.pixel": "0.5 um"}
            count = load_settings(self.settings, small | changes).network.layers[1]
            changes[SPACING] = rows.row_spacing * hidden // count
            changes["hologram.row_height"] = rows.row_height * hidden // count
        return load_settings(self.settings, changes)

    def variants(self, key: str) -> list[Settings]:
        return [self.variant(key, value) for value in self.values[key]]

    def _possible(self, key: str, values: list[Any]) -> list[Any]:
        """The usual values, without those that this experiment's devices cannot hold."""
        kept = []
        for value in values:
            with suppress(SettingsError):
                self.variant(key, value)
                kept.append(value)
        return kept

    def _distinct(self, key: str, values: list[Any]) -> list[Any]:
        found = {self.variant(key, value)[key]: value for value in values}
        for size, value in found.items():
            if size is None or (key.endswith((".optical_depth", POWER)) and not size):
                raise SettingsError(f"{key} = {value}: this study needs values above zero.")
            if key == LAYERS and (size[1] < 2 or size[::2] != self.settings[LAYERS][::2]):
                raise SettingsError(
                    f"{key} = {value}: keep the inputs and outputs, with at least two hidden."
                )
        return [found[size] for size in sorted(found)]

    def _check(self, limit: float | None, planes: Sequence[str]) -> None:
        name, settings = self.name, self.settings
        known = list(settings.known.sections) if name == "parts" else planes_of(settings)
        unknown = next((plane for plane in planes if plane not in known), None)
        rules = (
            (0.005 <= self.limit <= 0.5, f"limit = {limit}: use a fraction from 0.005 to 0.5."),
            (
                limit is None or name in ("aberrations", "parts", "crosstalk"),
                "Only the aberrations, parts and crosstalk studies take a limit.",
            ),
            (
                not planes or name in ("aberrations", "parts"),
                "Only the aberrations and parts studies take planes.",
            ),
            (unknown is None, f"{unknown!r} is not a plane. Use any of: {', '.join(known)}."),
            (
                name == "slit" or not settings.probe.blocked,
                f"probe.blocked = true: the {name} study measures the probe, so let it through.",
            ),
            (
                name != "crosstalk" or settings.network.layers[1] > 1,
                f"{LAYERS} = {list(settings[LAYERS])}: crosstalk needs two hidden neurons or more.",
            ),
        )
        for holds, message in rules:
            if not holds:
                raise SettingsError(message)


def _usual_values(name: str, settings: Settings) -> dict[str, list[Any]]:
    def about(key: str, *factors: float) -> list[str]:
        return [f"{settings[key] * factor:.12g} m" for factor in factors]

    if name == "parts":
        return {}
    if name == "aberrations":
        grown = f"{next(iter(settings.sections(Trained)), 'slm1')}.aberration.astigmatism"
        return {grown: [f"{size} waves" for size in (0, 0.05, 0.1, 0.2, 0.4)]}
    if name == "probe":
        powers = [float(f"{PAPER_PROBE}e{decade}") for decade in range(-6, 3)]
        return {POWER: [*powers, settings.probe.power or PAPER_PROBE]}
    if name == "depth":
        depth, temperature = depth_keys(settings)
        other = 3 if has(settings, WIDTH) and settings[WIDTH] < _WIDE_SLIT else 1 / 3
        return {
            depth: [1.0, 2.0, 3.0, 5.0, 8.6, 13.0, 20.0],
            **({WIDTH: about(WIDTH, 1, other)} if has(settings, WIDTH) else {}),
            temperature: [f"{degrees} degC" for degrees in (55, 62, 70, 75, 80)],
        }
    settings.require_two_layers(f"the {name} study")
    if name == "slit":
        return {WIDTH: about(WIDTH, 0.25, 0.5, 1, 1.5, 2, 3, 4)}
    (inputs, hidden, outputs), rows = settings.network.layers, settings.hologram
    counts = [round(hidden * factor) for factor in (0.6, 1, 1.4, 1.8, 2.4, 3, 3.6, 4.4)]
    spacings = [round(rows.row_height * factor) for factor in (1, 1.2, 2, 2.5)]
    return {
        SPACING: [*spacings, rows.row_spacing],
        LENGTH: about(LENGTH, 0.25, 1, 2, 4),
        LAYERS: [[inputs, count, outputs] for count in counts if count > 1],
        MEMORY: ["26.2 ns", "100 ns", "300 ns", "1000 ns"],
    }
