"""The whole set of settings, and the rules that tie its sections together."""

from collections.abc import Iterator, Mapping
from difflib import get_close_matches
from pathlib import Path
from typing import Any, Self

from pydantic import BaseModel, ConfigDict, Field

from counterlight.errors import SettingsError
from counterlight.settings import schema
from counterlight.settings.data import BUILT_IN, GENERATED, TRAINING_POINTS, Data, data_files
from counterlight.settings.masks import Convolutional, Diffractive, mask_rules
from counterlight.settings.network import Amplifier, Network, Training
from counterlight.settings.section import Section
from counterlight.settings.units import SI, from_si

GUARD_PERIODS = 2
"""The blank band round an SLM's blocks."""

MASK_KINDS = "diffractive", "convolutional"
MAX_SAMPLES, MAX_UPDATES = 20_000_000, 1_000_000

Rule = tuple[bool, str, str]
"""What must hold, the key to blame, and the fix."""


def _section(kind: type[Section], description: str) -> Any:
    return Field(default_factory=kind, description=description)


class Settings(BaseModel):
    """An experiment, in SI units. Make one with `load_settings`."""

    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True)

    network: Network = _section(Network, "The network's shape")
    training: Training = _section(Training, "Training")
    data: Data = _section(Data, "How a real data set is read")
    laser: schema.Laser = _section(schema.Laser, "The laser")
    dmd: schema.Dmd = _section(schema.Dmd, "The micromirror chip, and its relay to SLM-1")
    hologram: schema.Hologram = _section(schema.Hologram, "The pattern on both SLMs")
    optics: schema.Optics = _section(schema.Optics, "Focal lengths and apertures")
    slm1: schema.Slm = _section(schema.Slm, "The first layer's SLM")
    iris1: schema.Iris = _section(schema.Iris, "The iris after SLM-1")
    lens1: schema.Cylinder = _section(schema.Cylinder, "The first layer's fan-in lens")
    slit: schema.Slit = _section(schema.Slit, "The slit before the cell")
    relay1: schema.Relay = _section(schema.Relay, "The relay into the cell")
    cell: schema.Cell = _section(schema.Cell, "The rubidium cell")
    relay2: schema.Relay = _section(schema.Relay, "The relay out of the cell")
    slit2: schema.SecondSlit = _section(schema.SecondSlit, "The slit after the cell")
    lens2: schema.Cylinder = _section(schema.Cylinder, "The fan-out lens")
    slm2: schema.Slm = _section(schema.Slm, "The second layer's SLM")
    iris2: schema.Iris = _section(schema.Iris, "The iris after SLM-2")
    lens3: schema.Cylinder = _section(schema.Cylinder, "The second layer's fan-in lens")
    amplifier: Amplifier = _section(Amplifier, "The gain between two hidden layers")
    diffractive: Diffractive = _section(Diffractive, "A diffractive network")
    convolutional: Convolutional = _section(Convolutional, "A convolutional network")
    probe: schema.Probe = _section(schema.Probe, "The backward beam")
    camera: schema.Camera = _section(schema.Camera, "The three cameras")
    calibration: schema.Calibration = _section(schema.Calibration, "Calibration, with the cell out")
    sampling: schema.Sampling = _section(schema.Sampling, "Numerical accuracy")

    def __getitem__(self, key: str) -> Any:
        """The value of a dotted key, in SI. An aberration that is not set is zero."""
        section, name, *mode = split_key(key)
        value = getattr(getattr(self, section), name)
        return value.get(mode[0], 0.0) if mode else value

    def items(self) -> Iterator[tuple[str, Any]]:
        """Every dotted key with its value."""
        for section, values in self:
            for name, value in values:
                if isinstance(value, dict):
                    yield from ((f"{section}.{name}.{mode}", size) for mode, size in value.items())
                else:
                    yield f"{section}.{name}", value

    def written(self) -> dict[str, Any]:
        """Every setting as `load_settings` reads it back, exactly."""
        return {
            key: f"{value!r} {SI[unit]}" if (unit := unit_of(key)) and value is not None else value
            for key, value in self.items()
        }

    def with_values(self, values: Mapping[str, Any]) -> Self:
        """A copy with SI values put in unchecked, so they may be traced by JAX."""
        changed = self
        for key, value in values.items():
            section, name, *mode = split_key(key)
            old = getattr(changed, section)
            value = {**getattr(old, name), mode[0]: value} if mode else value
            changed = changed.model_copy(update={section: old.model_copy(update={name: value})})
        return changed

    def files(self) -> list[Path]:
        """Every file that the settings name."""
        named = {key: value for key, value in self.items() if names_file(key, value)}
        data = data_files(named.pop("training.dataset")) if "training.dataset" in named else []
        return [*data, *map(Path, named.values())]

    def require_two_layers(self, purpose: str) -> None:
        if self.network.kind != "dense" or len(self.network.layers) != 3:
            raise SettingsError(
                f"network.layers = {list(self.network.layers)} ({self.network.kind}): {purpose} "
                "needs two dense layers, as in the paper, clean and wide presets."
            )

    def check_consistency(self) -> None:
        """Refuse settings that are each allowed, but not together."""
        own = self._dense_rules() if self.network.kind == "dense" else mask_rules(self)
        for rules in (own, self._common_rules(), schema.bench_rules(self)):
            for holds, key, fix in rules:
                if not holds:
                    raise SettingsError(f"{key} = {self.written()[key]}: {fix}.")

    def _dense_rules(self) -> Iterator[Rule]:
        inputs, *hidden, outputs = self.network.layers
        yield (
            bool(hidden),
            "network.layers",
            "a dense network needs a hidden layer, as in [3, 5, 2]",
        )
        dmd, hologram = self.dmd, self.hologram
        block = hologram.column_pixels(dmd)
        columns = int(min(dmd.columns / dmd.mirrors, hologram.columns / block) + 1e-9)
        height = min(dmd.rows * block / dmd.mirrors, hologram.rows)
        rows = int(height / hologram.row_spacing + 1e-9)
        spacing = min(block, hologram.row_spacing) * hologram.pitch * self.optics.fan_magnification
        yield from (
            (inputs + outputs <= columns and max(hidden) <= rows, "network.layers",
             f"the devices hold {columns} inputs and outputs together, and {rows} hidden neurons. "
             "Use a smaller network, lower dmd.mirrors or hologram.row_spacing, or start from the "
             "wide preset, which derives them. data.side shrinks images"),
            (hologram.row_height <= hologram.row_spacing, "hologram.row_spacing",
             f"it must be at least hologram.row_height, {hologram.row_height}"),
            (self.camera.pixel * self.camera.binning <= spacing, "camera.binning",
             f"bins would overlap, as neurons lie {spacing * 1e6:.0f} µm apart. Bin fewer pixels"),
            (self.amplifier.gain is None or len(hidden) > 1, "amplifier.gain",
             "an amplifier stands between two hidden layers. Start from the deep preset"),
        )  # fmt: skip
        for kind in MASK_KINDS:
            for name, value in getattr(self, kind):
                usual = value == SECTIONS[kind].model_fields[name].default
                yield (
                    usual,
                    f"{kind}.{name}",
                    f"this network is dense. Start from the {kind} preset",
                )

    def _common_rules(self) -> Iterator[Rule]:
        training = self.training
        drawn = training.dataset in GENERATED
        points = training.training_points or drawn * TRAINING_POINTS
        samples = (training.epochs or 1) * points
        yield from (
            (not drawn or points % training.batch_size == 0, "training.batch_size",
             f"it must divide training.training_points, {points}"),
            (samples <= min(MAX_SAMPLES, MAX_UPDATES * training.batch_size), "training.epochs",
             "a run is limited to a million updates and 20 million samples"),
            (self.network.kind == "dense" or training.gradient in ("optical", "exact", "spsa"),
             "training.gradient", "it models dense layers. Use optical, exact or spsa"),
        )  # fmt: skip


SECTIONS: dict[str, Any] = {name: info.annotation for name, info in Settings.model_fields.items()}
_KNOWN = dict.fromkeys(f"{s}.{name}" for s, kind in SECTIONS.items() for name in kind.model_fields)


def split_key(key: str) -> list[str]:
    """A known key's section, name and any Zernike mode. An unknown one gets a suggestion."""
    parts = key.split(".")
    stem = ".".join(parts[:2])
    if stem in _KNOWN and len(parts) == (3 if parts[1] == "aberration" else 2):
        return parts
    if stem in _KNOWN and parts[1] == "aberration":
        raise SettingsError(f"{key} needs one mode, as in {stem}.astigmatism.")
    close = get_close_matches(stem, _KNOWN, 1, 0.7) or [
        k for k in _KNOWN if k.endswith(f".{parts[-1]}")
    ]
    if close and close[0].endswith(".aberration"):
        close = [".".join([close[0], *parts[2:]])]
    hint = f"Did you mean {close[0]}?" if close else "`counterlight init` lists the settings."
    raise SettingsError(f"{key} is not a setting. {hint}")


def unit_of(key: str) -> str:
    """The unit that a setting is shown in, or an empty string."""
    section, name, *_ = split_key(key)
    return SECTIONS[section].about(name)["unit"]


def names_file(key: str, value: Any) -> bool:
    """Whether a setting's value is the path of a file."""
    section, name, *_ = split_key(key)
    words = BUILT_IN if key == "training.dataset" else ("none",)
    takes_path = key == "training.dataset" or "file" in SECTIONS[section].about(name)
    return takes_path and isinstance(value, str | Path) and str(value).strip().lower() not in words


def shown(settings: Settings, key: str) -> Any:
    """A setting's value as a person would write it."""
    value, unit = settings[key], unit_of(key)
    if value is None:
        return "none"
    if unit:
        return f"{from_si(value, unit, settings.laser.wavelength):.9g} {unit}"
    return float(f"{value:.9g}") if isinstance(value, float) else value
