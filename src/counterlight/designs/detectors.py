"""Builds the cameras on their arms, and the detectors that end a train."""

from collections.abc import Mapping
from dataclasses import replace
from math import inf, pi, prod

from counterlight.bench.glow import Fluorescence
from counterlight.cameras import sees_probe
from counterlight.designs.modulators import Watched
from counterlight.designs.place import Place
from counterlight.devices.camera import Sensor
from counterlight.devices.detectors import BalancedDetectors, Camera, Detector, PowerDetectors
from counterlight.devices.field_cameras import FieldCamera, FieldCameras
from counterlight.media.amplifier import PLANCK_TIMES_C
from counterlight.optics.arrays import is_traced
from counterlight.optics.assemblies import relay
from counterlight.optics.grid import Axis, Grid
from counterlight.optics.paraxial import Stretch
from counterlight.optics.stops import RectangularStop
from counterlight.optics.train import BeamSplitter, Train
from counterlight.settings import schema
from counterlight.settings.kinds import devices as kinds
from counterlight.settings.kinds.media import Cell
from counterlight.settings.kinds.optics import Slit
from counterlight.settings.masks import tiling

OUTPUTS = "outputs"
"""The name of the readings of the detectors that end a train."""


def camera_in_place(part: kinds.Camera, place: Place) -> tuple[Camera, BeamSplitter]:
    """A row of bins for the last matrix's neurons, which the relay to it inverts."""
    along = Axis(
        place.inputs, part.spacing, fill=min((part.size_along or part.size) / part.spacing, 1.0)
    )
    grid = Grid(*(along, Axis(1, part.size, fill=1.0))[:: 1 if part.direction == "y" else -1])
    stop = RectangularStop(part.aperture, part.aperture, name=f"{place.name} lens")
    arm = relay(part.focal_length, part.focal_length, stop)
    if part.stretch is not None:
        arm = Train([arm, Stretch(part.stretch, "x" if part.direction == "y" else "y")])
    camera = Camera(
        place.name,
        grid,
        place.inputs,
        *_sensing(part, place),
        part.reference,
        phase_drift=part.phase_drift,
        sees_probe=sees_probe(place.name),
        reversed=True,
    )
    return camera, BeamSplitter(part.reflectance, arm, name=place.name)


def detectors_in_place(part: kinds.Detectors, place: Place) -> Detector:
    sizes = part.height or part.size, part.size
    axes = zip(tiling(place.outputs), sizes, strict=True)
    grid = Grid(*(Axis(n, part.spacing, fill=min(size / part.spacing, 1.0)) for n, size in axes))
    shared = OUTPUTS, grid, place.outputs, *_sensing(part, place)
    options: dict = {"phase_drift": part.phase_drift, "integrates": type(part) is kinds.Detectors}
    if isinstance(part, kinds.HomodyneFibres):
        return BalancedDetectors(*shared, part.reference, **options)
    return PowerDetectors(*shared, **options)


def field_cameras_for(
    part: kinds.Detectors, place: Place, watched: Mapping[str, Watched]
) -> dict[str, FieldCameras]:
    """A pair for each modulator, with the sensor of the train's detectors, if that is noisy."""
    if not (part.shot_noise or part.bits or is_traced(part.read_noise) or part.read_noise):
        return {}

    def pair(name: str, seen: Watched) -> FieldCameras:
        shared = seen.pixels, prod(seen.pixels.shape), *_sensing(part, place), part.reference
        pump = FieldCamera(f"{name}_entrance", *shared, seen.modes)
        return FieldCameras(
            pump, replace(pump, name=name, sees_probe=True), seen.owners, seen.slope
        )

    return {name: pair(name, seen) for name, seen in watched.items()}


def fluorescence_at(part: kinds.Camera, place: Place) -> Fluorescence | None:
    """A probe's camera looks into the next cell downstream, through any slit before it."""
    parts, opening = place.planned[0].parts, inf
    for name in list(parts)[list(parts).index(place.name) :] if sees_probe(place.name) else ():
        if isinstance(other := parts[name], Slit):
            opening = min(opening, other.width)
        if isinstance(other, Cell):
            solid_angle = (part.aperture / part.focal_length) ** 2
            share = (
                place.settings.parts[name].fluorescence * part.reflectance * solid_angle / 4 / pi
            )
            return (
                Fluorescence(name, share, part.direction, opening) if other.fluorescence else None
            )
    return None


def _sensing(part: schema.Sensor, place: Place) -> tuple[Sensor, float, float]:
    """The sensor, its longest exposure, and its electrons for each joule."""
    sensor = Sensor(part.shot_noise, part.read_noise, part.full_well, part.bits)
    return sensor, part.exposure, part.efficiency * place.wavelength / PLANCK_TIMES_C
