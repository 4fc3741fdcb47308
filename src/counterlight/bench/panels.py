"""The lit faces of the DMD and the SLMs, as parts of a train."""

from functools import lru_cache

import numpy as np

from counterlight.bench.aberrations import plates
from counterlight.bench.layout import Layout
from counterlight.devices.dmd import blaze
from counterlight.devices.liquid_crystal import LiquidCrystal
from counterlight.devices.slm import Blocks, GratingModulator
from counterlight.lab.maps import WavefrontMap, require_cover, smooth_plate
from counterlight.lab.measured import map_is_displayed, map_of, profile_of, response_of, slm_section
from counterlight.lab.placement import weights_area
from counterlight.optics.element import Element
from counterlight.optics.grid import Grid
from counterlight.optics.paraxial import CurvedMirror
from counterlight.optics.stops import GaussianAperture
from counterlight.optics.train import Attenuator, Train
from counterlight.settings.model import Settings

_OFFSETS = 8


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
            face, offsets = [], _offsets(measured, area.grid(settings), wavelength, rows, columns)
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


@lru_cache(maxsize=16)
def _offsets(
    measured: WavefrontMap, area: Grid, wavelength: float, rows: Blocks, columns: Blocks
) -> np.ndarray:
    """Evenly spaced quantiles of the correction that each block's pixels add."""
    correction = measured.correction(area, wavelength) % (2 * np.pi)
    shares = (np.arange(_OFFSETS) + 0.5) / _OFFSETS
    strips = (correction[rows.owners == i] for i in range(rows.count))
    blocks = ([strip[:, columns.owners == j] for j in range(columns.count)] for strip in strips)
    return np.array(
        [[np.quantile(each, shares, method="nearest") for each in row] for row in blocks]
    )
