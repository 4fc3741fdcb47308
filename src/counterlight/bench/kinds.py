"""Sets up whichever kind of network the settings describe."""

from typing import Any

from counterlight.bench.setup import Setup
from counterlight.settings.model import Settings


def set_up(settings: Settings, **options: Any) -> Any:
    """A planned and calibrated network, whose `bench()` trains. The options are `Setup`'s."""
    if settings.network.kind == "dense":
        return Setup(settings, **options)
    from counterlight.bench.masks.setup import MaskSetup

    return MaskSetup(settings, **options)
