"""The lit faces of the DMD and the SLMs, as parts of a train."""

import numpy as np

from counterlight.bench.aberrations import plates
from counterlight.bench.layout import Layout
from counterlight.devices.dmd import blaze
from counterlight.devices.liquid_crystal import LiquidCrystal
from counterlight.devices.slm import Blocks, GratingModulator
from counterlight.lab.maps import block_offsets, require_cover, smooth_plate
from counterlight.lab.measured import map_is_displayed, map_of, profile_of, response_of, slm_section
from counterlight.lab.placement import weights_area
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
    if dmd.profile is not None:
        lit = Layout.of(nominal).dmd2 if probe else Layout.of(nominal).dmd1
        profile = [profile_of(nominal, lit.y.width, lit.x.width)]
    return [Attenuator(amplitude), *profile]


def slm(
    settings: Settings, layer: int, rows: Blocks, columns: Blocks, lit: tuple[float, float]
) -> Train:
    """The SLM of a `layer`, from 1. Those past the second are made as the second is."""
    section, hologram = slm_section(settings, layer)[1], settings.hologram
    panel = LiquidCrystal(
        section.grey_levels,
        section.stroke,
        section.nonlinearity,
        section.fringing,
        section.fill,
        section.reflection,
        response_of(settings, layer),
    )
    face: list[Element] = [CurvedMirror(section.curvature)]
    offsets = None
    if measured := map_of(settings, layer):
        area, wavelength = weights_area(settings, layer, rows, columns), settings.laser.wavelength
        require_cover(measured, area.inset(rows.guard).grid(settings))
        if map_is_displayed(settings, layer):
            face, blurs = [], section.fringing is not None
            offsets = block_offsets(measured, area.grid(settings), wavelength, rows, columns, blurs)
        else:
            face = [smooth_plate(measured, area.grid(settings), wavelength)]
    modulator = GratingModulator(
        np.zeros((rows.count, columns.count)),
        rows,
        columns,
        hologram.pitch,
        hologram.period,
        hologram.form,
        panel,
        offsets,
        name=f"slm{layer}",
    )
    return Train([*face, *plates(section, *lit), modulator])
