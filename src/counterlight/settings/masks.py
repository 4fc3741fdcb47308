"""The settings of the networks whose weights are masks in a two-dimensional beam."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from counterlight.settings.section import Section

if TYPE_CHECKING:
    from counterlight.settings.model import Settings


class Diffractive(Section):
    pass


class Convolutional(Section):
    pass


MASK_PRESETS: dict[str, dict[str, tuple[Any, str]]] = {}


def mask_rules(settings: "Settings") -> Iterator[tuple[bool, str, str]]:
    """What must hold, the key to blame, and the fix."""
    yield from ()
