"""The lit faces of the DMD and the SLMs, as parts of a train."""

from functools import partial
from typing import Any

import numpy as np

from counterlight.bench.aberrations import plates
from counterlight.bench.layout import Layout
from counterlight.devices.dmd import blaze
from counterlight.devices.liquid_crystal import LiquidCrystal
from counterlight.devices.mapped_slm import MappedModulator
from counterlight.devices.slm import Blocks, GratingModulator
from counterlight.lab.maps import WavefrontMap, plate_and_detail, require_cover
from counterlight.lab.measured import (
    delay_falls,
    map_is_displayed,
    map_of,
    profile_of,
    response_of,
    slm_section,
)
from counterlight.lab.placement import weights_area
from counterlight.notes import remembered
from counterlight.optics.element import Element
from counterlight.optics.grid import Grid
from counterlight.optics.paraxial import CurvedMirror
from counterlight.optics.stops import GaussianAperture
from counterlight.optics.train import Attenuator, Train
from counterlight.settings.model import Settings
from counterlight.settings.schema import Slm

_FINE_LEVELS = 1024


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
    settings: Settings,
    nominal: Settings,
    layer: int,
    rows: Blocks,
    columns: Blocks,
    lit: tuple[float, float],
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
        delay_falls(settings, layer),
    )
    face: list[Element] = [CurvedMirror(section.curvature)]
    kind: Any = GratingModulator
    if measured := map_of(settings, layer):
        area, wavelength = weights_area(settings, layer, rows, columns), settings.laser.wavelength
        require_cover(measured, area.inset(rows.guard).grid(settings))
        pixels = area.grid(settings)
        if not map_is_displayed(settings, layer):
            plate, detail = plate_and_detail(measured, pixels, wavelength)
            face = [plate]
            if detail is not None:
                kind = partial(MappedModulator, error=detail, correction=np.zeros_like(detail))
        else:
            face = []
            if _shows_its_wraps(slm_section(nominal, layer)[1]):
                correction = _wrapped_correction(measured, pixels, wavelength)
                kind = partial(MappedModulator, error=-correction, correction=correction)
    modulator = kind(
        np.zeros((rows.count, columns.count)),
        rows,
        columns,
        hologram.pitch,
        hologram.period,
        hologram.form,
        panel,
        name=f"slm{layer}",
    )
    return Train([*face, *plates(section, *lit), modulator])


def _shows_its_wraps(section: Slm) -> bool:
    """Whether it matters where phases wrap. On a perfect panel, a correction leaves no trace."""
    flaws = "fringing", "nonlinearity", "flicker", "reflection", "response"
    coarse = (section.grey_levels or _FINE_LEVELS) < _FINE_LEVELS
    return coarse or section.stroke != 1 or any(getattr(section, flaw) for flaw in flaws)


@remembered
def _wrapped_correction(measured: WavefrontMap, pixels: Grid, wavelength: float) -> np.ndarray:
    return measured.correction(pixels, wavelength) % (2 * np.pi)
