"""What the presets share as they write themselves out as `[[train]]` tables."""

from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

from counterlight.bench.network import Window
from counterlight.optics.arrays import Scalar
from counterlight.settings.model import Settings
from counterlight.settings.part import Part, automatic_name
from counterlight.settings.section import Section

Table = tuple[str, Part]
"""A name, which may be empty, and the fields."""


class Listing(NamedTuple):
    """A preset as a listed train, with the planes that suit it best for `view` and for `check`."""

    settings: Settings
    views: Mapping[str, Window]
    meters: Mapping[str, Window]


def table(kind: type[Part], name: str = "", *sections: Section, **fields: Any) -> Table:
    """A table with these `fields`, and with any others that it shares with the `sections`.

    Nothing is checked, so values may be traced.
    """
    shared = (item for section in sections for item in section if item[0] in kind.model_fields)
    return name, kind.model_construct(**dict(shared) | fields)


def listed(
    settings: Settings, tables: Iterable[Table], source_over_drive: Scalar = 1.0
) -> Settings:
    """The settings with `tables` in place of the preset's own sections.

    A listed probe's power is a share of the source's, which is `source_over_drive` × laser.drive.
    """
    parts = {name or automatic_name(part.kind, n): part for n, (name, part) in enumerate(tables, 1)}
    layers = settings.network.layers
    ends = {"network.layers": (layers[0], layers[-1])}
    changed = settings.with_values(ends | {"probe.power": settings.probe.power / source_over_drive})
    return changed.model_copy(update={"parts": parts})
