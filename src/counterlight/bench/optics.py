"""The bench's optics, planned and bound: light in, light at each camera out."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import equinox as eqx
import numpy as np

from counterlight.bench.layout import Layout
from counterlight.bench.trains import Trains
from counterlight.devices.dmd import Micromirrors
from counterlight.devices.slm import GratingModulator
from counterlight.engine.bound import BoundTap, BoundTrain, Passage
from counterlight.engine.operators import LinearMap, show
from counterlight.engine.plan import Plan
from counterlight.media.cell import SlicedCell
from counterlight.optics.arrays import Scalar, Values, contract, namespace
from counterlight.optics.grid import Axis
from counterlight.optics.paraxial import FreeSpace
from counterlight.optics.train import Plane, Train
from counterlight.settings.model import Settings

CAMERAS = ("a1", "z2", "delta1")

Edit = Callable[[Train], Train]


class BenchOptics(eqx.Module):
    """Takes and gives neurons in the network's order, whichever way the relays turn them."""

    train: BoundTrain
    launcher: LinearMap
    taps: dict[str, BoundTap]
    dmd: Micromirrors
    slms: tuple[GratingModulator, GratingModulator]
    signs: Values
    glow: tuple[Values, Values] | None
    coefficients: dict[str, Values]
    layout: Layout = eqx.field(static=True)

    def showing(
        self, commands: Sequence[Values], pistons: Sequence[Values], flicker: Values = (0.0, 0.0)
    ) -> "BenchOptics":
        """Display both layers' commands, as (hidden, inputs) and (outputs, hidden)."""
        first, second = self.slms

        def turned(matrix: Values) -> Values:
            return matrix.swapaxes(-1, -2)[..., ::-1, :]

        coefficients = {
            first.name: first.coefficients_for(commands[0], pistons[0], flicker[0]),
            second.name: second.coefficients_for(
                turned(commands[1]), turned(pistons[1]), flicker[1]
            ),
        }
        signs = first.first_order(np.array([1.0, -1.0]), flicker[0]).astype(self.signs.dtype)
        train, taps = show((self.train, self.taps), coefficients)
        return replace(self, train=train, taps=taps, signs=signs, coefficients=coefficients)

    def pump(self, inputs: Values, amplitude: Scalar) -> Values:
        """The field on DMD-1 for inputs from 0 to 1."""
        return amplitude * self.dmd.pattern(inputs[..., ::-1])

    def probe(self, errors: Values, amplitude: Scalar) -> Values:
        """The field that leaves SLM-1's sign area, for errors from −1 to 1."""
        xp = namespace(self, errors)
        image = self.launcher.forward(amplitude * self.dmd.pattern(xp.abs(errors)[..., ::-1]))
        columns = self.layout.output_columns
        nearest = np.pad(
            columns.owners[columns.guard + 1 : -columns.guard - 1], columns.guard + 1, "edge"
        )
        return image * xp.where(errors[..., None, nearest] < 0, self.signs[1], self.signs[0])

    def at_camera(self, name: str, passage: Passage) -> Values:
        """The field in each neuron's bin, of shape (..., neurons, points)."""
        return by_neuron(self.taps[name](passage), self.layout, name)

    def fluorescence(self, pump: Passage) -> Values:
        """The watts of the cell's glow in each of the probe camera's bins."""
        if self.glow is None:
            return 0.0
        absorbed = pump.states[-1].absorbed.sum(axis=0)
        return contract("...xy,ny,x->...n", absorbed, *self.glow)


def by_neuron(values: Values, layout: Layout, camera: str) -> Values:
    count = layout.output_columns.count if camera == "z2" else layout.rows.count
    values = values.swapaxes(-1, -2) if camera == "z2" else values
    return values.reshape(*values.shape[:-2], count, -1)[..., ::-1, :]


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
        cell: bool = True,
    ) -> None:
        self.settings, self.edit, self.cell = settings, edit, cell
        self.layout = layout = Layout.of(settings)
        self.train, launcher = self.trains(settings)
        others = [self.trains(other) for other in covering]
        options = {"tolerance": settings.sampling.tolerance, "refinement": refinement}
        wavelength = settings.laser.wavelength
        self.main = Plan(
            self.train, layout.dmd1, wavelength, output=layout.sign_area,
            covering=[main for main, _ in others], **options,
        )  # fmt: skip
        self.launcher = Plan(
            launcher, layout.dmd2, wavelength, output=layout.sign_area,
            covering=[launcher for _, launcher in others], **options,
        )  # fmt: skip
        self.taps = {
            name: self.main.tap(
                name,
                layout.output_camera if name == "z2" else layout.hidden_camera,
                backward=name == "delta1",
                intensity=True,
            )
            for name in CAMERAS
        }

    def trains(self, settings: Settings) -> tuple[Train, Train]:
        trains = Trains(settings, self.settings)
        main = self.edit(trains.main()) if self.edit else trains.main()
        if not self.cell:
            cell = main["cell"]
            half = FreeSpace(cell.length / 2 if isinstance(cell, SlicedCell) else 0.0)
            main = main.replace("cell", half, Plane(name="cell_centre"), half)
        return main, trains.launcher()

    def areas(self, camera: str) -> Values:
        """The area of each point in a camera's bins."""
        return by_neuron(self.taps[camera].link.areas, self.layout, camera)

    def bind(self, settings: Settings | None = None) -> BenchOptics:
        """The optics in double precision, or traced if `settings` holds traced values."""
        main, launcher = self.trains(settings or self.settings)
        settings, wide = settings or self.settings, np.complex128
        first, second = main["slm1"], main["slm2"]
        assert isinstance(first, GratingModulator) and isinstance(second, GratingModulator)
        contrast = settings.dmd.contrast
        return BenchOptics(
            self.main.bind(main, wide),
            self.launcher.bind(launcher, wide).links[0],
            {name: tap.bind(main, wide) for name, tap in self.taps.items()},
            Micromirrors(settings.dmd.mirrors, 0.0 if contrast is None else contrast**-0.5),
            (first, second),
            first.first_order(np.array([1.0, -1.0])),
            self._glow(settings) if self.cell and self.settings.cell.fluorescence else None,
            {},
            self.layout,
        )

    def _glow(self, settings: Settings) -> tuple[Values, Values]:
        """Isotropic light from the cell, imaged through the relay's aperture into each bin."""
        grid, camera, optics = (
            self.main.samplings[-1].grid,
            self.layout.hidden_camera,
            settings.optics,
        )

        def overlap(bins: Axis, cells: Axis, width: float) -> np.ndarray:
            apart = np.abs(bins.coordinates[::-1, None] - cells.coordinates)
            return np.clip((width + cells.pitch) / 2 - apart, 0, min(width, cells.pitch))

        solid_angle = (optics.relay_aperture / optics.relay_focal_length) ** 2
        share = settings.cell.fluorescence * settings.camera.reflectance * solid_angle / (4 * np.pi)
        across = overlap(camera.x, grid.x, min(camera.x.width, self.settings.slit.width))[0]
        return share * overlap(camera.y, grid.y, camera.y.sample_width), across
