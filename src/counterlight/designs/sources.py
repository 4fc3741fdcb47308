"""Builds the sources of the pump and of the probe, with their illumination."""

from math import isqrt

import numpy as np

from counterlight.designs.modulators import blocks_of
from counterlight.designs.place import Place, Size
from counterlight.devices.dmd import Micromirrors, blaze
from counterlight.devices.slm import GratingModulator
from counterlight.devices.sources import FlatPixels, SignedStripes, Source, Stripes
from counterlight.lab.measured import profile_of
from counterlight.optics.arrays import Scalar
from counterlight.optics.assemblies import relay
from counterlight.optics.element import Element
from counterlight.optics.grid import Axis, Grid
from counterlight.optics.stops import GaussianAperture, RectangularStop
from counterlight.optics.train import Attenuator, Train
from counterlight.settings.kinds import devices as kinds


def source_in_place(part: kinds.Input | kinds.Mirrors, place: Place) -> tuple[Source, Train, float]:
    """The source, the optics on its plane, and the area that shows one value."""
    if isinstance(part, kinds.Mirrors):
        stripes, lighting = _stripes(part, place, place.inputs)
        return stripes, Train(lighting, place.name), stripes.grid.sample_area * part.mirrors
    grid, shown = Grid.square(part.pixels, part.pitch, fill=1.0), picture(place.inputs, part.pixels)
    source = FlatPixels(place.name, grid, place.inputs, shown, part.levels, _leakage(part))
    lighting = _lighting(part, place, grid, (part.pitch, part.pitch))
    return source, Train(lighting, place.name), grid.sample_area


def probe_in_place(
    part: kinds.ProbeMirrors, place: Place, first: GratingModulator, last: kinds.GratingModulator
) -> tuple[SignedStripes, Train]:
    """The probe's source, and its relay to an area of the `first` modulator.

    That area has the blocks that the `last` modulator gives the outputs.
    """
    stripes, lighting = _stripes(part, place, place.outputs)
    blocks, turned = blocks_of(last, 1, place.outputs)[0], last.direction == "x"
    axes = Axis(1, part.sign_height, fill=1.0), Axis(blocks.size, first.pitch, fill=1.0)
    grid = Grid(*axes[:: -1 if turned else 1])
    pupil = RectangularStop(part.pupil, part.pupil, name="pupil")
    optics = relay(part.focal_length, part.focal_length * part.magnification, pupil)
    source = SignedStripes(place.name, grid, place.outputs, stripes, first, blocks, turned)
    return source, Train([*lighting, optics])


def picture(inputs: int, pixels: int) -> np.ndarray:
    """Which input each of pixels² shows. The last is the bias, which a border shows if it fits.

    A square number of features is an image. Any others share the pixels evenly, row by row.
    """
    side, features = max(pixels - 2, 0), inputs - 1
    root = isqrt(features)
    if side**2 < features:  # The bias takes whatever pixels are left.
        across = root if root**2 == features else pixels
        rows = np.minimum(np.arange(pixels * across), features).reshape(pixels, across)
        return np.pad(rows, ((0, 0), (0, pixels - across)), constant_values=features)
    if root**2 == features:
        along = np.arange(side) * root // side
        inside = along[:, None] * root + along
    else:
        inside = (np.arange(side**2) * features // side**2).reshape(side, side)
    return np.pad(inside, 1, constant_values=features)


def _stripes(part: kinds.Stripes, place: Place, count: int) -> tuple[Stripes, list[Element]]:
    # Every row of mirrors shows the same pattern, so the lit rows are one tall pixel.
    tall = part.lit_rows * part.pitch
    grid = Grid(Axis(1, tall, fill=1.0), Axis(count * part.mirrors, part.pitch, fill=1.0))
    _, amplitude = blaze(place.wavelength, part.pitch, part.fill, part.tilt, part.incidence)
    # About half of a value's mirrors are on.
    patch = part.profile_patch or tall, part.mirrors * part.pitch / 2
    stripes = Stripes(place.name, grid, count, Micromirrors(part.mirrors, _leakage(part)))
    return stripes, [Attenuator(amplitude), *_lighting(part, place, grid, patch)]


def _lighting(part: kinds.Lit, place: Place, grid: Grid, patch: Size) -> list[Element]:
    """What the laser makes of a flat beam, and the plane's wavefront errors."""
    size, shading = (grid.y.width, grid.x.width), []
    if part.profile is not None:
        shading = [profile_of(part, size, patch, place.planned[0].sampling.tolerance)]
    elif part.beam_radius is not None:
        shading = [GaussianAperture(part.beam_radius)]
    return [*shading, *place.plates(size)]


def _leakage(part: kinds.Lit) -> Scalar:
    return 0.0 if part.contrast is None else part.contrast**-0.5
