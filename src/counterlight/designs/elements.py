"""Builds the passive optics that a table describes."""

from typing import Any

import numpy as np

from counterlight.designs.place import Place, Size
from counterlight.errors import SettingsError
from counterlight.lab.files import cached_by_file
from counterlight.lab.images import read_image
from counterlight.optics import paraxial, stops
from counterlight.optics.angular_spectrum import AngularSpectrum
from counterlight.optics.arrays import is_traced, namespace
from counterlight.optics.assemblies import displaced, fan_in, fourier_lens, relay
from counterlight.optics.element import Element
from counterlight.optics.grid import Axis, Grid
from counterlight.optics.masks import Mask, PhaseMask
from counterlight.optics.plates import ZernikePlate
from counterlight.optics.sources import hermite_gauss_beam, laguerre_gauss_beam
from counterlight.optics.surfaces import Dust, Etalon
from counterlight.optics.train import Attenuator, BeamSplitter, Train
from counterlight.settings.kinds import optics as kinds
from counterlight.settings.part import Part

_GLASS = 1.45
"""The refractive index of fused silica in the near infrared."""

_read_mask = cached_by_file(read_image)


def passive_element(part: Part, place: Place) -> Element:
    """The optics of any table that is no source, modulator, medium or detector."""
    name = place.plane
    match part:
        case kinds.Space():
            kind = AngularSpectrum if part.method == "exact" else paraxial.FreeSpace
            return kind(part.distance, name=name)
        case kinds.FanIn():
            lens = _mounted(part, place, _thin(part, name))
            return fan_in(part.focal_length, part.magnification, part.direction, lens)
        case kinds.Mounted():
            return _mounted(part, place, _thin(part, name))
        case kinds.FourierLens():
            return fourier_lens(part.focal_length, name)
        case kinds.Relay():
            second = part.second_focal_length
            stop = [] if part.stop is None else [stops.RectangularStop(part.stop, part.stop)]
            pupil = Train([*place.plates(opening_of(place.nominal, place.lit)), *stop], name)
            return relay(part.focal_length, part.focal_length if second is None else second, pupil)
        case kinds.CurvedMirror():
            return paraxial.CurvedMirror(part.curvature, name=name)
        case kinds.Tilt():
            return paraxial.Tilt(x=part.x, y=part.y, name=name)
        case kinds.Attenuator():
            turn = namespace(part.phase).exp(1j * part.phase)
            return Train([Attenuator(part.transmission**0.5), Attenuator(turn)], name)
        case kinds.BeamSplitter():
            return Train([BeamSplitter(part.reflectance)], name)
        case kinds.Plane():
            return Train([], place.name)
        case kinds.GaussianAperture():
            return stops.GaussianAperture(part.radius, name=name)
        case kinds.GaussianBeam():
            return _beam(part, place)
        case kinds.ZernikePlate():
            return ZernikePlate({**part.aberration}, part.radius, name)
        case kinds.Dust():
            if is_traced(dict(part)):
                raise SettingsError(f"{place.name} counts its specks, so it has no derivative.")
            area = part.height or place.lit[0], part.width or place.lit[1]
            return Dust.scattered(part.coverage, part.diameter, *area, part.seed, name)
        case kinds.Etalon():
            fringes = 2 * _GLASS * part.wedge / place.wavelength
            return Etalon.seeded(part.reflectance, fringes, part.direction, part.seed, place.name)
        case kinds.Mask():
            return _mask(part, name)
    if not isinstance(element := part.element(), Element):
        raise SettingsError(f"The kind {part.kind!r} gave {element!r}, which is not an Element.")
    return Train([element], name)


def opening_of(part: Part, lit: Size) -> Size | None:
    """The height and width of a stop's opening, in light of the size `lit`."""
    match part:
        case kinds.Slit():
            return (lit[0], part.width) if part.direction == "x" else (part.width, lit[1])
        case kinds.RectangularStop():
            return part.height or part.width, part.width
        case kinds.Iris():
            return part.diameter, part.diameter
        case kinds.Annulus():
            return part.outer_diameter, part.outer_diameter
        case kinds.Relay() if part.stop:
            return part.stop, part.stop
    return None


def _mounted(part: kinds.Mounted, place: Place, element: Element) -> Train:
    together = Train([*place.plates(opening_of(place.nominal, place.lit)), element])
    return together if part.defocus is None else displaced(together, part.defocus)


def _thin(part: Any, name: str) -> Element:
    if isinstance(part, kinds.Slit):
        opening = part.width * namespace(part.tilt).cos(part.tilt)
        return stops.Slit(opening, part.direction, centre=part.decentre, name=name)
    if isinstance(part, kinds.CylindricalLens):
        centre = (0.0, part.decentre) if part.direction == "x" else (part.decentre, 0.0)
        mount = {"centre": centre, "tilt": part.tilt, "rotation": part.rotation, "name": name}
        return paraxial.CylindricalLens(part.focal_length, part.direction, **mount)
    mount = {"centre": (part.decentre_y, part.decentre_x), "name": name}
    match part:
        case kinds.Lens():
            return paraxial.Lens(part.focal_length, tilt=part.tilt, **mount)
        case kinds.RectangularStop():
            height = part.width if part.height is None else part.height
            return stops.RectangularStop(height, part.width, **mount)
        case kinds.Annulus():
            return stops.Annulus(part.inner_diameter, part.outer_diameter, **mount)
    kind = stops.Iris if isinstance(part, kinds.Iris) else stops.Obstruction
    return kind(part.diameter, **mount)


def _beam(part: kinds.GaussianBeam, place: Place) -> Element:
    """A mode's field as a smooth mask, with a peak of 1."""
    if isinstance(part, kinds.HermiteGaussBeam):
        order, mode = max(part.order_y, part.order_x), hermite_gauss_beam
        numbers: tuple = ((part.order_y, part.order_x),)
    elif isinstance(part, kinds.LaguerreGaussBeam):
        order, mode = 2 * part.radial + abs(part.azimuthal), laguerre_gauss_beam
        numbers = part.radial, part.azimuthal
    else:
        return stops.GaussianAperture(part.waist, name=place.plane)
    # Out to where the mode has faded, at three samples to its shortest period.
    reach = 3 + order**0.5
    count = int(2 * reach**2) + 1
    grid = Grid.square(count, 2 * reach * place.nominal.waist / count)
    values = mode(grid, place.wavelength, part.waist, *numbers).values
    return Mask(values / abs(values).max(), grid, name=place.plane)


def _mask(part: kinds.Mask, name: str) -> Mask:
    values = _read_mask(part.file)
    grid = Grid(*(Axis(size, part.pitch, fill=part.fill) for size in values.shape))
    if isinstance(part, kinds.PhaseMask):
        return PhaseMask(values, grid, name=name)
    if np.nanmin(values) < -1 or np.nanmax(values) > 1:
        raise SettingsError(
            f"{part.file} has values from {np.nanmin(values):g} to {np.nanmax(values):g}. A mask's "
            "amplitudes are at most 1, so scale it. For phases, use the kind phase_mask."
        )
    return Mask(values, grid, name=name)
