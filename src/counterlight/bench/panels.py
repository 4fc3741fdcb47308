"""The lit faces of the DMD and the SLMs, as parts of a train."""

import numpy as np

from counterlight.bench.aberrations import plates
from counterlight.devices.dmd import blaze
from counterlight.devices.liquid_crystal import LiquidCrystal
from counterlight.devices.slm import Blocks, GratingModulator
from counterlight.optics.element import Element
from counterlight.optics.paraxial import CurvedMirror
from counterlight.optics.stops import GaussianAperture
from counterlight.optics.train import Attenuator, Train
from counterlight.settings.model import Settings


def illumination(settings: Settings, nominal: Settings, probe: bool = False) -> list[Element]:
    """What the laser and the mirrors make of a flat beam, on DMD-1 or on the `probe`'s DMD-2."""
    dmd = settings.dmd
    _, amplitude = blaze(nominal.laser.wavelength, dmd.pitch, dmd.fill, dmd.tilt, dmd.incidence)
    profile = [] if dmd.beam_radius is None else [GaussianAperture(dmd.beam_radius)]
    return [Attenuator(amplitude), *profile]


def slm(
    settings: Settings, layer: int, rows: Blocks, columns: Blocks, lit: tuple[float, float]
) -> Train:
    """The SLM of a `layer`, from 1. Those past the second are made as the second is."""
    section, hologram = settings.slm1 if layer == 1 else settings.slm2, settings.hologram
    panel = LiquidCrystal(
        section.grey_levels,
        section.stroke,
        section.nonlinearity,
        section.fringing,
        section.fill,
        section.reflection,
    )
    modulator = GratingModulator(
        np.zeros((rows.count, columns.count)),
        rows,
        columns,
        hologram.pitch,
        hologram.period,
        hologram.form,
        panel,
        name=f"slm{layer}",
    )
    return Train([CurvedMirror(section.curvature), *plates(section, *lit), modulator])
