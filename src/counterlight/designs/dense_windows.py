"""The planes of the dense bench that are worth looking at, and how much of each."""

from counterlight.bench.network import Window
from counterlight.cameras import numbered
from counterlight.designs.layout import Layout, oriented

_MOST_MIRRORS = 1000  # Past this, the unfiltered light of the DMD and SLM-1 takes gigabytes.
_FRINGES = 4  # Of the relays' stop, beyond the outermost neurons.


def views(layout: Layout) -> dict[str, Window]:
    s, lit, depth = layout.settings, layout.lit, layout.depth
    found: dict[str, Window] = {}
    if (area := layout.mirror_areas()[0]).width <= _MOST_MIRRORS:
        period = s.hologram.period * s.hologram.pitch
        order = s.laser.wavelength * s.optics.imaging_focal_length / period
        found["dmd1"] = 1.15 * area.height * s.dmd.pitch, 1.2 * area.width * s.dmd.pitch
        found["orders1"] = 2.8 * order, 2.8 * order
    found["products1"] = 1.15 * lit[1], 1.2 * lit[0]
    for layer in range(1, depth):
        cell, slit = numbered("cell", layer), numbered("slit", 2 * layer - 1)
        planes = f"delta{layer}", slit, f"{cell}_entrance", cell, f"a{layer}"
        found |= dict.fromkeys(planes, oriented(layer, _along(layout, layer), 4 * s.slit.width))
        margin = 1.5 if layer + 1 == depth else 1.15
        found[f"products{layer + 1}"] = oriented(layer, 1.15 * lit[layer], margin * lit[layer + 1])
    spot = s.laser.wavelength * s.optics.fan_focal_length / lit[-2]
    outputs = lit[-1] * s.optics.fan_magnification
    return found | {f"z{depth}": oriented(depth, 1.5 * outputs, 6 * spot)}


def meters(layout: Layout) -> dict[str, Window]:
    """Each meter catches the whole beam."""
    s, depth = layout.settings, layout.depth
    spread = s.iris1.width * s.optics.fan_focal_length / s.optics.imaging_focal_length
    first = s.slit.width + 2 * abs(s.slit.decentre)
    second = (s.slit2.width or s.slit.width) + 2 * abs(s.slit2.decentre)
    found: dict[str, Window] = {"iris1": (s.iris1.width, s.iris1.width)}
    for layer in range(1, depth):
        cell, along = numbered("cell", layer), _along(layout, layer)
        gain = [f"amplifier{layer}_entrance"] if layer > 1 and s.amplifier.gain is not None else []
        found |= {
            numbered("focus", layer): oriented(layer, along, spread),
            numbered("slit", 2 * layer - 1): oriented(layer, along, first),
            **dict.fromkeys([*gain, f"{cell}_entrance", cell], oriented(layer, along, None)),
            f"slit{2 * layer}": oriented(layer, along, second),
            f"iris{layer + 1}": (s.iris2.width, s.iris2.width),
        }
    outputs = layout.lit[-1] * s.optics.fan_magnification
    return found | {"output": oriented(depth, 2 * outputs, spread)}


def _along(layout: Layout, layer: int) -> float:
    """The length that a layer's neurons light at a focus, with their fringes."""
    s = layout.settings
    fringe = s.laser.wavelength * s.optics.imaging_focal_length / s.iris1.width
    return (layout.lit[layer] + 2 * _FRINGES * fringe) * s.optics.fan_magnification
