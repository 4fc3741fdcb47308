"""The whole set of an experiment's settings."""

import inspect
from collections.abc import Iterator, Mapping
from functools import cache
from pathlib import Path
from typing import Any, Self

from pydantic import BaseModel, ConfigDict, Field

from counterlight.errors import SettingsError
from counterlight.settings import kinds, schema
from counterlight.settings.data import Data, data_files
from counterlight.settings.keys import Keys
from counterlight.settings.masks import Convolutional, Diffractive
from counterlight.settings.network import Network, Training
from counterlight.settings.part import Part
from counterlight.settings.section import Section
from counterlight.settings.units import SI, from_si

GUARD_PERIODS = 2
"""The blank band round an SLM's blocks."""

MASK_KINDS = "diffractive", "convolutional"
MAX_SAMPLES, MAX_UPDATES = 20_000_000, 1_000_000
RUN_FILE = "training.nc"

SHARED = "network", "training", "data", "laser", "probe", "calibration", "drift", "sampling"
"""The sections that a listed train has too. Its tables take the place of the others."""

_IN_TABLES = frozenset(
    {"network.kind", "network.layout", "laser.drive", "probe.unabsorbed"}
    | {f"probe.{name}_{axis}" for name in ("shift", "tilt") for axis in "xy"}
)


def _section(kind: type[Section], description: str) -> Any:
    return Field(default_factory=kind, description=description)


class Settings(BaseModel):
    """An experiment, in SI units. Make one with `load_settings`.

    `settings["slit.width"]` gives any value by its dotted key. A listed train's tables are in
    `parts`, by name and in order, and their keys are `<name>.<field>`.
    """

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
    amplifier: schema.Amplifier = _section(schema.Amplifier, "The gain between two hidden layers")
    diffractive: Diffractive = _section(Diffractive, "A diffractive network")
    convolutional: Convolutional = _section(Convolutional, "A convolutional network")
    probe: schema.Probe = _section(schema.Probe, "The backward beam")
    camera: schema.Camera = _section(schema.Camera, "The three cameras")
    calibration: schema.Calibration = _section(schema.Calibration, "Calibration, with the cell out")
    drift: schema.Drift = _section(schema.Drift, "Slow drift, from the calibration on")
    windows: schema.Windows = _section(schema.Windows, "Dust and spurious reflections")
    sampling: schema.Sampling = _section(schema.Sampling, "Numerical accuracy")
    parts: dict[str, Any] = Field(default_factory=dict)

    @property
    def kind(self) -> str:
        """`dense`, `diffractive`, `convolutional`, or `listed` for `[[train]]` tables."""
        return "listed" if self.parts else self.network.kind

    @property
    def known(self) -> Keys:
        """This experiment's keys, with their units and limits."""
        return keys_for(tuple((name, type(part)) for name, part in self.parts.items()))

    def section(self, name: str) -> Any:
        """A section, or a listed train's table, by name."""
        return self.parts[name] if name in self.parts else getattr(self, name)

    def sections(self, kind: Any = Section) -> dict[str, Any]:
        """This experiment's sections and tables that are of `kind`, by name."""
        found = ((name, self.section(name)) for name in self.known.sections)
        return {name: section for name, section in found if isinstance(section, kind)}

    def __getitem__(self, key: str) -> Any:
        """The value of a dotted key, in SI. An aberration that is not set is zero."""
        section, name, *mode = self.known.split(key)
        value = getattr(self.section(section), name)
        return value.get(mode[0], 0.0) if mode else value

    def items(self) -> Iterator[tuple[str, Any]]:
        """Every dotted key with its value."""
        for key in self.known:
            section, name = key.split(".")
            if isinstance(value := getattr(self.section(section), name), dict):
                yield from ((f"{key}.{mode}", size) for mode, size in value.items())
            else:
                yield key, value

    def written(self) -> dict[str, Any]:
        """Every setting as `load_settings` reads it back, exactly. `train` lists any tables."""
        unit_of = self.known.unit
        values = {
            key: f"{value!r} {SI[unit]}" if (unit := unit_of(key)) and value is not None else value
            for key, value in self.items()
        }
        return {"train": self.outline(), **values} if self.parts else values

    def outline(self) -> list[dict[str, str]]:
        """The kind and the name of each table of a listed train, in order."""
        return [{"kind": part.kind, "name": name} for name, part in self.parts.items()]

    def with_values(self, values: Mapping[str, Any]) -> Self:
        """A copy with SI values put in unchecked, so they may be traced by JAX."""
        changed, known = self, self.known
        for key, value in values.items():
            section, name, *mode = known.split(key)
            old = changed.section(section)
            value = {**getattr(old, name), mode[0]: value} if mode else value
            update = {section: old.model_copy(update={name: value})}
            update = {"parts": changed.parts | update} if section in self.parts else update
            changed = changed.model_copy(update=update)
        return changed

    def files(self) -> list[Path]:
        """Every file that the settings name, and the source of each kind that a user has added."""
        names_file = self.known.names_file
        named = {key: value for key, value in self.items() if names_file(key, value)}
        data = data_files(named.pop("training.dataset")) if "training.dataset" in named else []
        if "training.start" in named:
            named["training.start"] = run_file(named["training.start"])
        return [*data, *map(Path, named.values()), *_sources(self.parts)]

    def require_two_layers(self, purpose: str) -> None:
        if self.kind != "dense" or len(self.network.layers) != 3:
            raise SettingsError(
                f"network.layers = {list(self.network.layers)} ({self.kind}): {purpose} "
                "needs two dense layers, as in the paper, clean and wide presets."
            )


SECTIONS: dict[str, Any] = {
    name: info.annotation for name, info in Settings.model_fields.items() if name != "parts"
}


@cache
def keys_for(tables: tuple[tuple[str, type[Part]], ...] = ()) -> Keys:
    """The keys of a listed train with these names and kinds, or without any, of the presets."""
    if not tables:
        return Keys(SECTIONS)
    names = ", ".join(name for name, _ in tables)
    sections = {name: SECTIONS[name] for name in SHARED} | dict(tables)
    return Keys(sections, _IN_TABLES, f"A table's keys start with its name: {names}.")


def run_file(run: str | Path) -> Path:
    """A training's result, from that file or from its folder."""
    return Path(run) / RUN_FILE if Path(run).is_dir() else Path(run)


def shown(settings: Settings, key: str, digits: int = 9) -> Any:
    """A setting's value as a person would write it."""
    value, unit = settings[key], settings.known.unit(key)
    if value is None:
        return "none"
    if unit:
        return f"{from_si(value, unit, settings.laser.wavelength):.{digits}g} {unit}"
    return float(f"{value:.{digits}g}") if isinstance(value, float) else value


def _sources(parts: Mapping[str, Part]) -> list[Path]:
    """A kind that was typed into a notebook has no file."""
    own = (type(part) for part in parts.values())
    modules = {inspect.getmodule(k) for k in own if not k.__module__.startswith(kinds.__name__)}
    return sorted(Path(file) for module in modules if (file := getattr(module, "__file__", None)))
