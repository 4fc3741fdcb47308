"""An optical network as plain data."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from itertools import count
from typing import NamedTuple, TypeGuard

from counterlight.bench.calibration import Step
from counterlight.bench.drift import Drift
from counterlight.bench.glow import Fluorescence
from counterlight.bench.rules import GradientRule
from counterlight.devices.detectors import Bins, Detector
from counterlight.devices.displays import Display
from counterlight.devices.field_cameras import FieldCameras
from counterlight.devices.sources import SignedStripes, Source
from counterlight.errors import SettingsError
from counterlight.optics.arrays import Scalar
from counterlight.optics.element import Element, Modulator, Slab
from counterlight.optics.grid import Grid
from counterlight.optics.train import BeamSplitter, Plane, Train

Window = tuple[float | None, float | None]
"""A height and a width about the axis, in metres. `None` takes that of the light."""


class Laser(NamedTuple):
    """The light that both beams come from.

    Attributes:
        wavelength: In metres.
        drive: In watts. It falls on `area` of the source, for a value of 1, unless a calibration
            step meters it elsewhere.
        area: In m².
        noise: The power's relative RMS, from frame to frame.
    """

    wavelength: float
    drive: Scalar
    area: Scalar
    noise: Scalar = 0.0


class Probe(NamedTuple):
    """The backward beam.

    Attributes:
        power: Its full-scale power over the drive. Zero is the limit of a vanishingly weak probe.
        iterations: Its passes that make it consistent with the pump, if it is not that weak.
        subtract: Whether its cameras subtract exposures of each beam alone.
        blocked: A control: no light goes backwards.
        source: What shows the errors. By default, the output's detectors send their `reply`.
        relay: The optics from that source's mirrors to the end of the train.
        referenced: Whether the reference is on in the pump's exposure that is subtracted.
    """

    power: Scalar = 0.0
    iterations: int = 2
    subtract: bool = False
    blocked: bool = False
    source: SignedStripes | None = None
    relay: Train | None = None
    referenced: bool = False


@dataclass(frozen=True)
class Network:
    """A source, a train, a probe, a gradient rule for each modulator, and calibration steps.

    Its parts are tied together by their names in the train. `network_of` gives an experiment's, and
    `Assembly` plans and calibrates any.

    Attributes:
        laser: The wavelength and the power.
        source: Shows the inputs, at the start of the train.
        train: From the source to the output's detectors, or to the probe's own source.
        displays: One for each trained modulator, in the order of the weights.
        detectors: Those of the pump, of which the last reads the outputs; then those of the probe.
        gradients: How each modulator's gradient is read, by its name.
        probe: The backward beam.
        calibration: What is measured and adjusted before use, in order.
        field_cameras: Those that measure an `Overlap` with noise, by the modulator's name.
        glows: The fluorescence that reaches a camera, by the camera's name.
        views: The planes that `view` draws, with their windows.
        meters: The planes whose power `check` gives, with their windows.
        tolerance: The relative error allowed in any reading.
        precision: "complex64" or "complex128".
        first_effort: The step of the ladder of grids that is tried first.
        drift: How the bench drifts after its calibration, if it does.
        windows: The names of the parts that are taken out together with the media.
    """

    laser: Laser
    source: Source
    train: Train
    displays: tuple[Display, ...]
    detectors: tuple[Detector, ...]
    gradients: Mapping[str, GradientRule]
    probe: Probe = field(default_factory=Probe)
    calibration: tuple[Step, ...] = ()
    glows: Mapping[str, Fluorescence] = field(default_factory=dict)
    views: Mapping[str, Window] = field(default_factory=dict)
    meters: Mapping[str, Window] = field(default_factory=dict)
    tolerance: float = 5e-3
    precision: str = "complex64"
    first_effort: int = 0
    field_cameras: Mapping[str, FieldCameras] = field(default_factory=dict)
    drift: Drift | None = None
    windows: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        object.__setattr__(self, "train", _with_named_media(self.train))
        kinds = {display.name: Modulator for display in self.displays}
        kinds |= {detector.name: BeamSplitter for detector in self.detectors if detector.on_arm}
        for name, kind in kinds.items():
            if not isinstance(self.train[name], kind):
                raise SettingsError(f"The train's {name} must be a {kind.__name__}.")
        if set(self.gradients) != {display.name for display in self.displays}:
            raise SettingsError("A network needs one gradient rule for each of its displays.")
        if self.output.on_arm == (self.probe.source is None):
            raise SettingsError(
                "A train ends on either the output's detectors or a probe's source."
            )

    @property
    def output(self) -> Detector:
        """The detector that reads the outputs."""
        return [detector for detector in self.detectors if not detector.sees_probe][-1]

    @property
    def end(self) -> Grid:
        """The pixels that the train ends on, and that the probe starts from."""
        return (self.probe.source or self.output).grid

    @property
    def branches(self) -> tuple[Bins, ...]:
        """Every camera that is off the main path."""
        pairs = (each for pair in self.field_cameras.values() for each in (pair.pump, pair.probe))
        return *(each for each in self.detectors if each.on_arm), *pairs

    @property
    def media(self) -> tuple[Slab, ...]:
        """The cells and amplifiers, in order."""
        return tuple(part for part in self.train.parts() if _is_medium(part))

    def without_media(self) -> "Network":
        """The network as it stands during calibration, with each medium `removed`."""
        train = self.train.mapped(lambda part: part.removed() if _is_medium(part) else part)
        train = train.mapped(lambda e: Plane(name=e.name) if e.name in self.windows else e)
        return replace(self, train=train, probe=self.probe._replace(subtract=False))


def _is_medium(part: Element) -> TypeGuard[Slab]:
    return isinstance(part, Slab) and (part.nonlinear or part.emits)


def _with_named_media(train: Train) -> Train:
    """Noise and readings go by name, so a medium that was added without one gets `medium<n>`."""
    if all(part.name for part in train.parts() if _is_medium(part)):
        return train
    free = (name for n in count(1) if (name := f"medium{n}") not in train.planes)
    return train.mapped(
        lambda e: replace(e, name=next(free)) if _is_medium(e) and not e.name else e
    )
