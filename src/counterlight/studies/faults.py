"""The faults that a purchase order or an alignment sheet sets limits on."""

from collections.abc import Iterator, Mapping
from math import exp, hypot
from typing import Any, NamedTuple

from counterlight.atoms import metal_of
from counterlight.designs.media import temperature_of
from counterlight.media.vapour import density_slope
from counterlight.settings import schema
from counterlight.settings.kinds import optics
from counterlight.settings.model import Settings
from counterlight.studies.request import has

NOISE = "laser.power_noise"

_FLAT_RADIUS = 5e-3
"""A panel's flatness is the sag of a sphere across a circle of this radius."""


class Fault(NamedTuple):
    """One way in which a part can differ from its drawing.

    Attributes:
        key: The setting that it changes.
        name: What it is called, after its part.
        unit: Of its size. `per_unit` is the change of the setting, in SI, for one of those.
        usual, loosest: The size at which the search for its tolerance starts, and gives up.
    """

    key: str
    name: str
    unit: str
    per_unit: float
    usual: float
    loosest: float

    @property
    def part(self) -> str:
        return self.key.partition(".")[0]

    @property
    def signs(self) -> tuple[int, ...]:
        return (1,) if self.key == NOISE else (1, -1)


def faults_of(settings: Settings) -> list[Fault]:
    """Those of every lens, slit, modulator and cell that the experiment has, and of its laser."""
    found = (f for name in settings.known.sections for f in _faults_of_part(settings, name))
    return [fault for fault in found if has(settings, fault.key)]


def with_faults(settings: Settings, sizes: Mapping[Fault, float]) -> Settings:
    """The settings with these faults added to any that they have."""
    # A second slit that follows the first by default is still a part of its own.
    follows = has(settings, "slit2.width") and not settings.parts and settings.slit2.width is None
    own = settings.with_values({"slit2.width": settings.slit.width} if follows else {})
    changes: dict[str, Any] = {}
    for fault, size in sizes.items():
        change, part = size * fault.per_unit, own.section(fault.part)
        if fault.key == NOISE:
            changes[NOISE] = hypot(own[NOISE], change)
        elif isinstance(part, schema.Cell) and part.temperature is None:
            slope = density_slope(metal_of(part.line), temperature_of(part))
            changes[f"{fault.part}.optical_depth"] = own[f"{fault.part}.optical_depth"] * exp(
                slope * change
            )
        else:
            changes[fault.key] = (own[fault.key] or 0.0) + change
    return own.with_values(changes)


def _faults_of_part(settings: Settings, name: str) -> Iterator[Fault]:
    part = settings.section(name)

    def fault(field: str, *details: Any, called: str = "") -> Fault:
        return Fault(f"{name}.{field}", called or field.replace("_", " "), *details)

    if isinstance(part, schema.Cylinder | schema.Relay | optics.Lens | optics.CylindricalLens):
        shifts = (f for f in ("decentre", "decentre_x", "decentre_y") if hasattr(part, f))
        yield from (fault(field, "µm", 1e-6, 3, 1000) for field in shifts)
        yield fault("tilt", "mrad", 1e-3, 10, 100)
        yield fault("defocus", "mm", 1e-3, 0.3, 10)
        if hasattr(part, "rotation"):
            yield fault("rotation", "mrad", 1e-3, 3, 30)
    elif isinstance(part, schema.Slit | schema.SecondSlit | optics.Slit):
        width = 1e6 * (part.width or settings.slit.width)
        yield fault("width", "µm", 1e-6, width / 18, width / 2)
        yield fault("decentre", "µm", 1e-6, width / 9, width, called="position")
    elif isinstance(part, schema.Slm) and part.map is None:
        yield fault("curvature", "nm", 2e-9 / _FLAT_RADIUS**2, 100, 3000, called="flatness")
    elif isinstance(part, schema.Cell):
        yield fault("temperature", "K", 1.0, 1, 10)
    elif isinstance(part, schema.Laser):
        yield fault("power_noise", "% RMS", 1e-2, 6, 18, called="noise")
