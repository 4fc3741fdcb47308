"""Builds the network that a list of `[[train]]` tables describes."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import pairwise
from math import inf, pi
from typing import Any

from counterlight.bench.calibration import LevelOutputs, Step
from counterlight.bench.drift import Drift
from counterlight.bench.glow import Fluorescence
from counterlight.bench.matrix_steps import CorrectWeights, LockReferences, MeterPower
from counterlight.bench.network import Laser, Network, Probe, Window
from counterlight.bench.rules import GradientRule, OuterProduct, Overlap
from counterlight.cameras import cameras, neuron_axes
from counterlight.designs.detectors import (
    camera_in_place,
    detectors_in_place,
    field_cameras_for,
    fluorescence_at,
)
from counterlight.designs.elements import opening_of, passive_element
from counterlight.designs.media import amplifier_in_place, cell_in_place
from counterlight.designs.modulators import Watched, modulator_in_place
from counterlight.designs.place import Place, Size, square
from counterlight.designs.sources import probe_in_place, source_in_place
from counterlight.devices.detectors import Detector
from counterlight.devices.displays import Display
from counterlight.devices.field_cameras import FieldCameras
from counterlight.devices.matrix_display import MatrixDisplay
from counterlight.errors import SettingsError
from counterlight.lab.placement import Placement
from counterlight.optics.arrays import is_traced
from counterlight.optics.element import Element
from counterlight.optics.train import Plane, Train
from counterlight.settings import schema
from counterlight.settings.kinds import devices, media, optics
from counterlight.settings.model import Settings
from counterlight.settings.part import Part, automatic_name

_ROOM = 1.2  # A window's size, over that of the part that it looks at.

_UNGUIDED = -2
"""The first effort where nothing says how bright a cell's light is. The rules are then cautious,
and it is quicker to start coarse and refine."""


class Builder:
    """Walks along a listed train once, and gathers what each table adds to the network.

    Args:
        settings: The train, whose values may be traced.
        planned: The train as it is planned, in plain numbers, and then any that the plan covers.

    Attributes:
        placements: For each modulator, gives where its weights lie on its device.
    """

    def __init__(self, settings: Settings, planned: Sequence[Settings]) -> None:
        self.settings, self._planned = settings, planned
        self.placements: dict[str, Callable[[], Placement]] = {}
        self._elements: list[Element] = []
        self._displays: list[Display] = []
        self._detectors: dict[str, Detector] = {}
        self._watched: dict[str, Watched] = {}
        self._field_cameras: dict[str, FieldCameras] = {}
        self._glows: dict[str, Fluorescence] = {}
        self._views: dict[str, Window] = {}
        probe = settings.probe
        referenced = probe.subtraction == "readings"
        self._probe = Probe(
            probe.power, probe.iterations, probe.subtract, probe.blocked, referenced=referenced
        )
        self._lit, self._inputs = (0.0, 0.0), settings.network.layers[0]
        for number, (name, part) in enumerate(settings.parts.items(), 1):
            plane = "" if name == automatic_name(part.kind, number) else name
            place = Place(name, plane, settings, planned, self._lit, self._inputs)
            self._elements.append(self._add(part, place))

    def network(self) -> Network:
        settings, detectors = self.settings, self._detectors
        matrices = self._probe.source is not None
        cells = settings.sections(media.Cell).values()
        unguided = any(cell.planned_saturation is None for cell in cells)
        ends = self._source.name, list(settings.parts)[-1]
        return Network(
            self._laser,
            self._source,
            Train(self._elements),
            _with_distinct_axes(self._displays, settings.network.layers),
            tuple(
                map(detectors.__getitem__, cameras(len(self._displays)) if matrices else detectors)
            ),
            self._rules(matrices),
            self._probe,
            self._matrix_steps() if matrices else (LevelOutputs(),),
            self._glows,
            self._views,
            {name: size for name, size in self._views.items() if name not in (*ends, *detectors)},
            settings.sampling.tolerance,
            settings.sampling.precision,
            _UNGUIDED if unguided else 0,
            self._field_cameras,
            self._drift(),
            tuple(name for name, each in settings.sections(optics.Etalon).items() if each.on_cell),
        )

    def _add(self, part: Part, place: Place) -> Element:
        """Note what a table adds besides its optics, and return those."""
        name, settings = place.name, self.settings
        match part:
            case devices.Input() | devices.Mirrors():
                self._source, element, area = source_in_place(part, place)
                self._laser = Laser(place.wavelength, part.power, area, settings.laser.power_noise)
                grid = self._source.grid
                self._lights(name, (grid.y.width, grid.x.width), isinstance(part, devices.Input))
            case devices.Trained():
                built = modulator_in_place(part, place)
                element, display, size, self.placements[name], self._watched[name] = built
                self._displays.append(display)
                # Behind a matrix's gratings, all their orders still overlap, too finely to draw.
                self._lights(name, size, not isinstance(display, MatrixDisplay))
                if isinstance(display, MatrixDisplay):
                    self._inputs = display.shape[0]
            case media.Cell():
                element = cell_in_place(part, place)
                self._views |= dict.fromkeys([f"{name}_entrance", name], (None, None))
            case media.Amplifier():
                sensor = list(settings.sections(schema.Sensor).values())[-1]
                element = amplifier_in_place(part, place, sensor.exposure)
                self._views |= dict.fromkeys([f"{name}_entrance", name], (None, None))
            case devices.Camera():
                self._detectors[name], element = camera_in_place(part, place)
                if glow := fluorescence_at(part, place):
                    self._glows[name] = glow
                grid = self._detectors[name].grid
                self._views[name] = 1.5 * grid.y.width, 1.5 * grid.x.width
            case devices.Detectors():
                found, element = detectors_in_place(part, place), Plane(name=name)
                self._detectors[found.name] = found
                self._field_cameras = field_cameras_for(part, place, self._watched)
                self._lights(name, square(max(found.grid.y.width, found.grid.x.width)), True)
            case devices.ProbeMirrors():
                first: Any = Train(self._elements)[self._displays[0].name]
                last = settings.parts[self._displays[-1].name]
                source, relay = probe_in_place(part, place, first, last)
                self._probe = self._probe._replace(source=source, relay=relay)
                element = Plane(name=name)
            case _:
                element, nominal = passive_element(part, place), place.nominal
                if isinstance(nominal, optics.Plane) and nominal.width:
                    self._views[name] = nominal.height or nominal.width, nominal.width
                if size := opening_of(nominal, place.lit):
                    self._lights(name, size, bool(place.plane))
                if isinstance(nominal, optics.Slit) and place.plane:
                    across = 3 * nominal.width
                    self._views[name] = (
                        (None, across) if nominal.direction == "x" else (across, None)
                    )
        return element

    def _lights(self, name: str, size: Size, drawn: bool) -> None:
        self._lit = size
        if drawn:
            self._views[name] = _ROOM * size[0], _ROOM * size[1]

    def _rules(self, matrices: bool) -> dict[str, GradientRule]:
        names = [display.name for display in self._displays]
        if not matrices:
            return dict.fromkeys(names, Overlap())
        watching, depth = list(cameras(len(names))), len(names)
        inputs = [self._source.name, *watching[: depth - 1]]
        errors = [*watching[depth:], watching[depth - 1]]
        return dict(zip(names, map(OuterProduct, inputs, errors, strict=True), strict=True))

    def _matrix_steps(self) -> tuple[Step, ...]:
        settings = self.settings
        (pump, *_, probe), cells = settings.parts.values(), list(settings.sections(media.Cell))
        own = settings.calibration
        meter = MeterPower(pump.metered_at or cells[0], probe.metered_at or cells[-1])
        correct = CorrectWeights(own.wavefront, own.table, frames=own.frames, seed=own.seed)
        # Noisy frames need the laser at about its working power from the start.
        first = (meter, correct) if own.frames else (correct,)
        return *first, meter, LockReferences(frames=own.frames, seed=own.seed)

    def _drift(self) -> Drift | None:
        own, (nominal, *_) = self.settings.drift, self._planned
        if not (is_traced(dict(own)) or own.is_on):
            return None
        # The tilt is shown as a step of phase on each of the source's pixels.
        wavelength, tolerance = nominal.laser.wavelength, nominal.sampling.tolerance
        most = tolerance * 6**0.5 * wavelength / (2 * pi * self._source.grid.x.pitch)
        if nominal.drift.pointing > most:
            raise SettingsError(
                f"drift.pointing = {nominal.drift.pointing * 1e6:.3g} urad: the source's pixels "
                f"follow up to {most * 1e6:.2g} urad. Lower it, or raise sampling.tolerance."
            )
        sizes, every = (own.phase, own.pointing, own.power, own.temperature), own.recalibration
        times = own.memory, own.update_time, inf if every is None else every
        return Drift(*sizes, *times, wavelength)


def _with_distinct_axes(displays: list[Display], layers: tuple[int, ...]) -> tuple[Display, ...]:
    """Matrices take their layers' names. In a result, axes that share a name must share a size."""
    matrices = [each.name for each in displays if isinstance(each, MatrixDisplay)]
    chain = dict(zip(matrices, pairwise(neuron_axes(len(matrices))), strict=False))
    sizes = {"input": layers[0], "output": layers[-1]}

    def renamed(display: Display) -> Display:
        names = chain[display.name][::-1] if display.name in chain else dict(display.axes)
        axes = (
            (name if sizes.setdefault(name, size) == size else f"{display.name}_{name}", size)
            for name, size in zip(names, display.shape, strict=True)
        )
        return replace(display, axes=tuple(axes))

    return tuple(map(renamed, displays))
