"""The size and the brightness of a neuron's light on the dense bench, and the bins that read it."""

from math import prod

from counterlight.cameras import sees_probe
from counterlight.designs.layout import Layout
from counterlight.designs.place import square
from counterlight.optics.arrays import Scalar, namespace
from counterlight.settings.model import Settings


def finest_detail(settings: Settings) -> float:
    """The finest detail that the relays to the cell pass."""
    own = settings.optics
    return settings.laser.wavelength * own.relay_focal_length / own.relay_aperture


def mode_size(settings: Settings, nominal: Settings) -> tuple[Scalar, Scalar]:
    """Roughly the height and the width of one neuron's light in the cell."""
    row = nominal.hologram.row_height * nominal.hologram.pitch
    sides = row * settings.optics.fan_magnification, settings.slit.width
    height, width = (namespace(side).maximum(side, finest_detail(nominal)) for side in sides)
    return height, width


def peak_saturation(settings: Settings) -> float:
    """Roughly I/Iₛ in the cell, for a neuron with z1 = 1, or as much more as its inputs allow."""
    area = float(prod(mode_size(settings, settings)))
    # A few inputs may all pull one way. The powers of many add up as independent values' do.
    more = max(settings.network.layers[0] / 3, 1)
    brighter = max(more, min(more, 3) ** 2)
    return brighter * settings.laser.drive / (area * settings.cell.saturation_irradiance)


def bin_size(settings: Settings, nominal: Settings, camera: str) -> tuple[float, Scalar]:
    """A camera's bin along its row of neurons, and across it. `settings` may be traced.

    Unless `camera.binning` is set, it is the mode that the last slit has left. No slit stands
    before the outputs, so their bins do the summing: each is a fifth of λf/D wide, for the length D
    that is summed.
    """
    if nominal.camera.binning:
        return square(nominal.camera.pixel * nominal.camera.binning)
    layout = Layout(nominal)
    if camera == f"z{layout.depth}":
        column = layout.lengths[-1] * nominal.hologram.pitch * nominal.optics.fan_magnification
        spot = nominal.laser.wavelength / layout.lit[-2]
        width, planned = (spot * each.optics.fan_focal_length / 5 for each in (settings, nominal))
        return min(planned, column / 2), width
    first = sees_probe(camera) or settings.slit2.width is None
    slit = settings.slit.width if first else settings.slit2.width
    return mode_size(nominal, nominal)[0], namespace(slit).maximum(slit, finest_detail(nominal))
