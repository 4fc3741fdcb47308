"""The whole set of settings, and the rules that tie its sections together."""

from collections.abc import Iterator, Mapping
from difflib import get_close_matches
from typing import Any, Self

from pydantic import BaseModel, ConfigDict, Field

from counterlight.errors import SettingsError
from counterlight.settings import schema
from counterlight.settings.section import Section
from counterlight.settings.units import SI


def _section(kind: type[Section], description: str) -> Any:
    return Field(default_factory=kind, description=description)


class Settings(BaseModel):
    """An experiment, in SI units. Make one with `load_settings`."""

    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True)

    network: schema.Network = _section(schema.Network, "The network's shape")
    training: schema.Training = _section(schema.Training, "Training")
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

    def check_consistency(self) -> None:
        """Refuse settings that are each allowed, but not together."""
        inputs, hidden, outputs = self.network.layers
        dmd, hologram, cell, training = self.dmd, self.hologram, self.cell, self.training
        block = dmd.mirrors * dmd.pitch
        columns = int(
            min(dmd.columns * dmd.pitch, hologram.columns * hologram.pitch) / block + 1e-9
        )
        height = min(dmd.rows * dmd.pitch, hologram.rows * hologram.pitch)
        rows = int(height / (hologram.row_spacing * hologram.pitch) + 1e-9)
        spacing = min(block, hologram.row_spacing * hologram.pitch) * self.optics.fan_magnification
        has_isotope = (cell.rb85 if cell.line.startswith("85") else 1 - cell.rb85) > 0
        samples = (training.epochs or 30) * training.training_points
        rules = (
            (inputs + outputs <= columns and hidden <= rows, "network.layers",
             f"the devices hold {columns} inputs and outputs together, and {rows} hidden neurons. "
             "Use a smaller network, or lower dmd.mirrors or hologram.row_spacing"),
            (hologram.row_height <= hologram.row_spacing, "hologram.row_spacing",
             f"it must be at least hologram.row_height, {hologram.row_height}"),
            (self.camera.pixel * self.camera.binning <= spacing, "camera.binning",
             f"bins would overlap, as neurons lie {spacing * 1e6:.0f} µm apart. Bin fewer pixels"),
            (self.camera.bits is None or self.camera.full_well is not None, "camera.bits",
             "the converter needs a range, so set camera.full_well too"),
            (training.training_points % training.batch_size == 0, "training.batch_size",
             f"it must divide training.training_points, {training.training_points}"),
            (samples <= min(2e7, 1e6 * training.batch_size), "training.epochs",
             "a run is limited to a million updates and 20 million samples"),
            (cell.optical_depth is not None or cell.temperature is not None, "cell.optical_depth",
             "set it, or set cell.temperature"),
            (cell.detuning is None or (cell.model, cell.broadening) == ("sliced", "doppler"),
             "cell.detuning", "it needs the sliced, Doppler-broadened cell"),
            (has_isotope, "cell.rb85", f"the cell holds none of the isotope of {cell.line}"),
        )  # fmt: skip
        for holds, key, fix in rules:
            if not holds:
                raise SettingsError(f"{key} = {self.written()[key]}: {fix}.")


SECTIONS: dict[str, Any] = {name: info.annotation for name, info in Settings.model_fields.items()}


def split_key(key: str) -> list[str]:
    """A known key's section, name and any Zernike mode. An unknown one gets a suggestion."""
    known = [
        f"{section}.{name}" for section, kind in SECTIONS.items() for name in kind.model_fields
    ]
    parts = key.split(".")
    stem = ".".join(parts[:2])
    if stem in known and len(parts) == (3 if parts[1] == "aberration" else 2):
        return parts
    if stem in known and parts[1] == "aberration":
        raise SettingsError(f"{key} needs one mode, as in {stem}.astigmatism.")
    close = get_close_matches(stem, known, 1, 0.7) or [
        k for k in known if k.endswith(f".{parts[-1]}")
    ]
    if close and close[0].endswith(".aberration"):
        close = [".".join([close[0], *parts[2:]])]
    hint = f"Did you mean {close[0]}?" if close else "`counterlight init` lists them all."
    raise SettingsError(f"{key} is not a setting. {hint}")


def unit_of(key: str) -> str:
    """The unit that a setting is shown in, or an empty string."""
    section, name, *_ = split_key(key)
    return SECTIONS[section].about(name)["unit"]
