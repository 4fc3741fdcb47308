"""The bench as ordinary trains of public elements."""

import numpy as np

from counterlight.bench.aberrations import lit_plate
from counterlight.bench.layout import Layout
from counterlight.bench.medium import rubidium_cell
from counterlight.devices.dmd import blaze
from counterlight.devices.liquid_crystal import LiquidCrystal
from counterlight.devices.slm import Blocks, GratingModulator
from counterlight.media.cell import SlicedCell
from counterlight.optics.arrays import Scalar, namespace
from counterlight.optics.assemblies import displaced, fan_in, fourier_lens, relay
from counterlight.optics.element import Element
from counterlight.optics.grid import Direction
from counterlight.optics.paraxial import CurvedMirror, CylindricalLens, FreeSpace, Lens, Tilt
from counterlight.optics.stops import GaussianAperture, RectangularStop, Slit
from counterlight.optics.train import Attenuator, BeamSplitter, Plane, Train
from counterlight.settings.model import Settings


class Trains:
    """Builds the trains. `settings` may hold traced values; `nominal` fixes the lit areas."""

    def __init__(self, settings: Settings, nominal: Settings) -> None:
        self.settings, self.nominal, self.layout = settings, nominal, Layout.of(nominal)
        self.height = self.layout.dmd1.y.width
        self.narrowed = self.height * nominal.optics.fan_magnification

    def main(self) -> Train:
        """From DMD-1 to the part of SLM-1 that gives the probe its sign."""
        s, layout, optics = self.settings, self.layout, self.settings.optics
        inputs, outputs = layout.dmd1.x.width, layout.dmd2.x.width
        shrink, imaging = optics.fan_magnification, optics.imaging_focal_length
        # The imaged axis is still converging at a fan's middle lens. Diffraction limits its focus.
        converged = max(abs(1 - self.nominal.optics.fan_magnification), 0.2)
        at_lens = converged * self.height
        shift = Tilt(
            x=s.dmd.shift_x / imaging / s.dmd.magnification,
            y=s.dmd.shift_y / imaging / s.dmd.magnification,
        )
        return Train(
            [
                *self._illumination(),
                *lit_plate(s.dmd.aberration, self.height, inputs),
                Plane(name="dmd1"),
                relay(imaging, imaging * s.dmd.magnification, _square(s.dmd.pupil, "pupil"), shift),
                self._slm("slm1", layout.input_columns, inputs),
                self._iris("iris1"),
                Plane(name="products1"),
                self._fan("lens1", shrink, "x", (at_lens, inputs)),
                self._camera("delta1"),
                Plane(name="focus"),
                self._slit("slit", s.slit.width),
                self._relay("relay1"),
                self._cell(),
                self._relay("relay2"),
                self._slit("slit2", s.slit.width if s.slit2.width is None else s.slit2.width),
                self._camera("a1"),
                self._fan("lens2", 1 / shrink, "x", (at_lens, outputs)),
                self._slm("slm2", layout.output_columns, outputs),
                self._iris("iris2"),
                Plane(name="products2"),
                self._fan(
                    "lens3",
                    shrink,
                    "y",
                    (self.height, converged * outputs),
                ),
                Plane(name="output"),
                self._camera("z2"),
                self._probe_arm(),
            ]
        )

    def launcher(self) -> Train:
        """From DMD-2 to its image on SLM-1."""
        imaging = self.settings.optics.imaging_focal_length
        return Train(
            [
                *self._illumination(),
                relay(imaging, imaging, _square(self.settings.dmd.pupil, "pupil")),
            ]
        )

    def _illumination(self) -> list[Element]:
        dmd = self.settings.dmd
        _, amplitude = blaze(
            self.nominal.laser.wavelength, dmd.pitch, dmd.fill, dmd.tilt, dmd.incidence
        )
        profile = [] if dmd.beam_radius is None else [GaussianAperture(dmd.beam_radius)]
        return [Attenuator(amplitude), *profile]

    def _slm(self, name: str, columns: Blocks, width: float) -> Train:
        slm, hologram = getattr(self.settings, name), self.settings.hologram
        panel = LiquidCrystal(
            slm.grey_levels, slm.stroke, slm.nonlinearity, slm.fringing, slm.fill, slm.reflection
        )
        blank = np.zeros((self.layout.rows.count, columns.count))
        modulator = GratingModulator(
            blank,
            self.layout.rows,
            columns,
            hologram.pitch,
            hologram.period,
            hologram.form,
            panel,
            name=name,
        )
        backplane = CurvedMirror(slm.curvature)
        return Train([backplane, *lit_plate(slm.aberration, self.height, width), modulator])

    def _iris(self, name: str) -> Train:
        iris, size = getattr(self.settings, name), getattr(self.nominal, name).width
        imaging = self.settings.optics.imaging_focal_length
        orders = Plane(name=name.replace("iris", "orders"))
        plate = lit_plate(iris.aberration, size, size)
        return relay(imaging, imaging, orders, *plate, _square(iris.width, name))

    def _fan(
        self, name: str, magnification: Scalar, direction: Direction, lit: tuple[float, float]
    ) -> Train:
        mount, focal_length = getattr(self.settings, name), self.settings.optics.fan_focal_length
        lens = CylindricalLens(
            focal_length,
            direction,
            centre=(0.0, mount.decentre) if direction == "x" else (mount.decentre, 0.0),
            tilt=mount.tilt,
            rotation=mount.rotation,
            name=name,
        )
        mounted = displaced(Train([*lit_plate(mount.aberration, *lit), lens]), mount.defocus)
        return fan_in(focal_length, magnification, direction, mounted)

    def _slit(self, name: str, width: Scalar) -> Train:
        mount = getattr(self.settings, name)
        slit = Slit(width * namespace(mount.tilt).cos(mount.tilt), centre=mount.decentre, name=name)
        plate = lit_plate(mount.aberration, self.narrowed, self.nominal.slit.width)
        return displaced(Train([*plate, slit]), mount.defocus)

    def _relay(self, name: str) -> Train:
        mount, optics = getattr(self.settings, name), self.settings.optics
        focal_length, size = optics.relay_focal_length, self.nominal.optics.relay_aperture
        lens = Lens(focal_length, centre=(mount.decentre_y, mount.decentre_x), tilt=mount.tilt)
        near = [FreeSpace(focal_length), displaced(lens, mount.defocus), FreeSpace(focal_length)]
        halves = [fourier_lens(focal_length), Train(near)][:: 1 if name == "relay1" else -1]
        pupil = [*lit_plate(mount.aberration, size, size), _square(optics.relay_aperture, name)]
        return Train([halves[0], *pupil, halves[1]])

    def _cell(self) -> Train:
        """The cell, with its middle on the slits' image and any aberration on its first window."""
        cell = rubidium_cell(self.settings, self.nominal)
        plate = lit_plate(self.settings.cell.aberration, self.narrowed, self.nominal.slit.width)
        back = FreeSpace(-cell.length / 2 if isinstance(cell, SlicedCell) else 0.0)
        return Train([back, *plate, Plane(name="cell_entrance"), cell, back])

    def _camera(self, name: str) -> BeamSplitter:
        optics = self.settings.optics
        arm = relay(
            optics.relay_focal_length,
            optics.relay_focal_length,
            _square(optics.relay_aperture, f"{name} lens"),
        )
        return BeamSplitter(self.settings.camera.reflectance, arm, name=name)

    def _probe_arm(self) -> Train:
        """The optics that bring the probe to the output, in the order opposite to its travel."""
        s, optics = self.settings, self.settings.optics
        imaging = optics.imaging_focal_length
        # On the way to SLM-2, x is inverted once after this pupil, and y three times in all.
        shift = Tilt(x=-s.probe.shift_x / imaging, y=s.probe.shift_y / imaging)
        return Train(
            [
                fan_in(optics.fan_focal_length, 1 / optics.fan_magnification, "y"),
                relay(imaging, imaging, shift, _square(s.iris1.width, "probe iris")),
                Tilt(x=s.probe.tilt_x, y=-s.probe.tilt_y),
                Plane(name="signs"),
            ]
        )


def _square(width: Scalar, name: str) -> RectangularStop:
    return RectangularStop(width, width, name=name)
