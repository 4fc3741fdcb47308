"""The bench's optics, planned and bound: light in, light at each camera out."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import equinox as eqx
import numpy as np

from counterlight.bench.cameras import sees_probe
from counterlight.bench.layout import Layout, oriented
from counterlight.bench.trains import Trains, numbered
from counterlight.devices.dmd import Micromirrors
from counterlight.devices.slm import GratingModulator
from counterlight.engine.bound import BoundTap, BoundTrain, Passage
from counterlight.engine.operators import LinearMap, show
from counterlight.engine.plan import Plan
from counterlight.media.amplifier import Amplifier
from counterlight.media.cell import SlicedCell
from counterlight.optics.arrays import Scalar, Values, contract, namespace
from counterlight.optics.grid import Axis
from counterlight.optics.paraxial import FreeSpace
from counterlight.optics.train import Attenuator, Plane, Train
from counterlight.settings.model import Settings

Edit = Callable[[Train], Train]


class Glow(eqx.Module):
    """Takes the irradiance that one cell absorbs to the watts in each of a camera's bins."""

    along: Values
    across: Values
    slab: int = eqx.field(static=True)
    layer: int = eqx.field(static=True)

    def __call__(self, train: BoundTrain, pump: Passage) -> Values:
        cell: Any = train.slabs[self.slab]
        absorbed = cell.upright(pump.states[self.slab].absorbed.sum(axis=0))
        axes = "...yx" if self.layer % 2 else "...xy"
        return contract(axes + ",ny,x->...n", absorbed, self.along, self.across)


class BenchOptics(eqx.Module):
    """Takes and gives neurons in the network's order, whichever way the relays turn them."""

    train: BoundTrain
    launcher: LinearMap
    taps: dict[str, BoundTap]
    dmd: Micromirrors
    slms: tuple[GratingModulator, ...]
    signs: Values
    glows: dict[str, Glow]
    coefficients: dict[str, Values]
    layout: Layout = eqx.field(static=True)

    def showing(
        self, commands: Sequence[Values], pistons: Sequence[Values], flicker: Values = None
    ) -> "BenchOptics":
        """Display each layer's commands, indexed (its neurons, the neurons before them)."""
        flicker = [0.0] * len(self.slms) if flicker is None else flicker
        coefficients = {
            slm.name: slm.coefficients_for(
                on_panel(commands[n], n + 1), on_panel(pistons[n], n + 1), flicker[n]
            )
            for n, slm in enumerate(self.slms)
        }
        signs = self.slms[0].first_order(np.array([1.0, -1.0]), flicker[0])
        signs = signs.astype(self.signs.dtype)
        train, taps = show((self.train, self.taps), coefficients)
        return replace(self, train=train, taps=taps, signs=signs, coefficients=coefficients)

    def pump(self, inputs: Values, amplitude: Scalar) -> Values:
        """The field on DMD-1 for inputs from 0 to 1."""
        return amplitude * self.dmd.pattern(inputs[..., ::-1])

    def probe(self, errors: Values, amplitude: Scalar) -> Values:
        """The field that leaves SLM-1's sign area, for errors from −1 to 1."""
        xp = namespace(self, errors)
        image = self.launcher.forward(amplitude * self.dmd.pattern(xp.abs(errors)[..., ::-1]))
        columns = self.layout.blocks[-1]
        nearest = np.pad(
            columns.owners[columns.guard + 1 : -columns.guard - 1], columns.guard + 1, "edge"
        )
        field = image * xp.where(errors[..., None, nearest] < 0, self.signs[1], self.signs[0])
        return field.swapaxes(-1, -2) if self.layout.depth % 2 else field

    def at_camera(self, name: str, passage: Passage) -> Values:
        """The field in each neuron's bin, of shape (..., neurons, points)."""
        return by_neuron(self.taps[name](passage), self.layout, name)

    def fluorescence(self, name: str, pump: Passage) -> Values:
        """The watts of the nearest cell's glow in each of a probe camera's bins."""
        return self.glows[name](self.train, pump) if name in self.glows else 0.0


def on_panel(matrix: Values, layer: int) -> Values:
    """A layer's matrix as its SLM's blocks hold it, indexed (row, column)."""
    matrix = matrix if layer == 1 else matrix[..., ::-1]
    return matrix if layer % 2 else matrix.swapaxes(-1, -2)


def by_neuron(values: Values, layout: Layout, camera: str) -> Values:
    layer = layout.cameras[camera]
    values = values if layer % 2 else values.swapaxes(-1, -2)
    return values.reshape(*values.shape[:-2], layout.layers[layer], -1)[..., ::-1, :]


class BenchPlan:
    """The sampling of the bench for `settings`, and for anything between it and `covering`.

    `edit` changes the main train before it is planned, to add a plate or swap an element.
    """

    def __init__(
        self,
        settings: Settings,
        *,
        edit: Edit | None = None,
        covering: Sequence[Settings] = (),
        refinement: int = 1,
        effort: int = 0,
        cell: bool = True,
    ) -> None:
        self.settings, self.edit, self.cell = settings, edit, cell
        self.layout = layout = Layout.of(settings)
        self.train, launcher = self.trains(settings)
        others = [self.trains(other) for other in covering]
        options = {
            "tolerance": settings.sampling.tolerance,
            "refinement": refinement,
            "effort": effort,
        }
        wavelength = settings.laser.wavelength
        self.main = Plan(
            self.train, layout.dmd1, wavelength, output=layout.launch,
            covering=[main for main, _ in others], **options,
        )  # fmt: skip
        self.launcher = Plan(
            launcher, layout.dmd2, wavelength, output=layout.sign_area,
            covering=[launcher for _, launcher in others], **options,
        )  # fmt: skip
        self.taps = {
            name: self.main.tap(name, layout.camera(name), sees_probe(name), intensity=True)
            for name in layout.cameras
        }

    def trains(self, settings: Settings) -> tuple[Train, Train]:
        trains = Trains(settings, self.settings)
        main = self.edit(trains.main()) if self.edit else trains.main()
        return main if self.cell else _without_media(main, self.layout.depth), trains.launcher()

    def areas(self, camera: str) -> Values:
        """The area of each point in a camera's bins."""
        return by_neuron(self.taps[camera].link.areas, self.layout, camera)

    def bind(self, settings: Settings | None = None) -> BenchOptics:
        """The optics in double precision, or traced if `settings` holds traced values."""
        main, launcher = self.trains(settings or self.settings)
        settings, wide = settings or self.settings, np.complex128
        slms: Any = tuple(main[f"slm{n + 1}"] for n in range(self.layout.depth))
        glowing = (
            filter(sees_probe, self.taps) if self.cell and self.settings.cell.fluorescence else ()
        )
        contrast = settings.dmd.contrast
        return BenchOptics(
            self.main.bind(main, wide),
            self.launcher.bind(launcher, wide).links[0],
            {name: tap.bind(main, wide) for name, tap in self.taps.items()},
            Micromirrors(settings.dmd.mirrors, 0.0 if contrast is None else contrast**-0.5),
            slms,
            slms[0].first_order(np.array([1.0, -1.0])),
            {name: self._glow(settings, name) for name in glowing},
            {},
            self.layout,
        )

    def _glow(self, settings: Settings, name: str) -> Glow:
        """Isotropic light from a cell, imaged through the relay's aperture into each bin."""
        layer, optics = self.layout.cameras[name], settings.optics
        slab = self.main.place(numbered("cell", layer))
        (neurons, side), (along, across) = (
            oriented(layer, grid.y, grid.x)
            for grid in (self.layout.camera(name), self.main.samplings[slab].grid)
        )

        def overlap(bins: Axis, cells: Axis, width: float) -> np.ndarray:
            apart = np.abs(bins.coordinates[::-1, None] - cells.coordinates)
            return np.clip((width + cells.pitch) / 2 - apart, 0, min(width, cells.pitch))

        solid_angle = (optics.relay_aperture / optics.relay_focal_length) ** 2
        share = settings.cell.fluorescence * settings.camera.reflectance * solid_angle / (4 * np.pi)
        passed = overlap(side, across, min(side.width, self.settings.slit.width))[0]
        return Glow(share * overlap(neurons, along, neurons.sample_width), passed, slab, layer)


def _without_media(train: Train, depth: int) -> Train:
    """The cells taken out, and the amplifiers as very faint light finds them."""
    for layer in range(1, depth):
        cell = train[name := numbered("cell", layer)]
        half = FreeSpace(cell.length / 2 if isinstance(cell, SlicedCell) else 0.0)
        train = train.replace(name, half, Plane(name=f"{name}_centre"), half)
    for part in train.parts():
        if isinstance(part, Amplifier):
            gain = Attenuator(namespace(part.gain).exp(part.gain / 2))
            train = train.replace(part.name, FreeSpace(part.length), gain)
    return train
