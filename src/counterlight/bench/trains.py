"""The dense bench as ordinary trains of public elements."""

from dataclasses import replace
from typing import Any

from counterlight.bench.aberrations import plates
from counterlight.bench.layout import Layout, oriented
from counterlight.bench.medium import amplifier, rubidium_cell
from counterlight.bench.panels import illumination, slm
from counterlight.media.cell import Margins, SlicedCell
from counterlight.optics.arrays import Scalar, namespace
from counterlight.optics.assemblies import displaced, fan_in, fourier_lens, relay
from counterlight.optics.element import Element
from counterlight.optics.grid import Direction
from counterlight.optics.paraxial import CylindricalLens, FreeSpace, Lens, Tilt
from counterlight.optics.stops import RectangularStop, Slit
from counterlight.optics.train import BeamSplitter, Plane, Train
from counterlight.settings.model import Settings

_ACROSS_A_SLIT = 0.4
"""The share of the steepest light's walk that a cell holds. The second slit stops the rest."""


def numbered(name: str, number: int) -> str:
    """The first cell, slit and focus go without a number."""
    return name if number == 1 else f"{name}{number}"


def summed_axis(layer: int) -> Direction:
    """The axis along which a layer's inputs lie, and its slits are narrow."""
    return "x" if layer % 2 else "y"


class Trains:
    """Builds the trains. `settings` may hold traced values; `nominal` fixes the lit areas.

    Every hidden layer is made from the same sections of the settings as the first.
    """

    def __init__(self, settings: Settings, nominal: Settings) -> None:
        self.settings, self.nominal, self.layout = settings, nominal, Layout.of(nominal)

    def main(self) -> Train:
        """From DMD-1 to the part of SLM-1 that gives the probe its sign."""
        s, layout, depth = self.settings, self.layout, self.layout.depth
        imaging = s.optics.imaging_focal_length
        shift = Tilt(
            x=s.dmd.shift_x / imaging / s.dmd.magnification,
            y=s.dmd.shift_y / imaging / s.dmd.magnification,
        )
        hidden = (
            part
            for layer in range(1, depth)
            for part in (*self._product(layer, s.lens1), *self._activation(layer))
        )
        return Train(
            [
                *illumination(s, self.nominal),
                *plates(s.dmd, layout.dmd1.y.width, layout.dmd1.x.width),
                Plane(name="dmd1"),
                relay(imaging, imaging * s.dmd.magnification, _square(s.dmd.pupil, "pupil"), shift),
                *hidden,
                *self._product(depth, s.lens3),
                Plane(name="output"),
                self._camera(f"z{depth}"),
                self._probe_arm(),
            ]
        )

    def launcher(self) -> Train:
        """From DMD-2 to its image on SLM-1."""
        imaging = self.settings.optics.imaging_focal_length
        magnification = self.nominal.hologram.magnification(self.nominal.dmd)
        pupil = _square(self.settings.dmd.pupil, "pupil")
        return Train(
            [
                *illumination(self.settings, self.nominal, probe=True),
                relay(imaging, imaging * magnification, pupil),
            ]
        )

    def _product(self, layer: int, lens: Any) -> list[Element]:
        """An SLM, the iris that picks its first order, and the fan-in that sums it."""
        blocks, lit = self.layout.blocks, self.layout.lit
        rows, columns = oriented(layer, blocks[layer], blocks[layer - 1])
        area = oriented(layer, lit[layer], lit[layer - 1])
        shrink = self.settings.optics.fan_magnification
        return [
            slm(self.settings, self.nominal, layer, rows, columns, area),
            self._iris(layer),
            Plane(name=f"products{layer}"),
            self._fan(f"lens{2 * layer - 1}", lens, shrink, layer, lit[layer - 1]),
        ]

    def _activation(self, layer: int) -> list[Element]:
        """From a fan-in's focus, through the cell, to the next SLM."""
        s, lit = self.settings, self.layout.lit
        second = s.slit.width if s.slit2.width is None else s.slit2.width
        enlarge = 1 / s.optics.fan_magnification
        return [
            self._camera(f"delta{layer}"),
            Plane(name=numbered("focus", layer)),
            self._slit(numbered("slit", 2 * layer - 1), s.slit, s.slit.width, layer),
            *self._gain(layer),
            Train(self._relay(f"relay{2 * layer - 1}", s.relay1)),
            self._cell(layer),
            Train(self._relay(f"relay{2 * layer}", s.relay2)[::-1]),
            self._slit(f"slit{2 * layer}", s.slit2, second, layer),
            self._camera(f"a{layer}"),
            self._fan(f"lens{2 * layer}", s.lens2, enlarge, layer, lit[layer + 1]),
        ]

    def _iris(self, layer: int) -> Train:
        section = f"iris{min(layer, 2)}"
        iris, size = getattr(self.settings, section), getattr(self.nominal, section).width
        imaging = self.settings.optics.imaging_focal_length
        pupil = Plane(name=f"orders{layer}"), *plates(iris, size, size)
        return relay(imaging, imaging, *pupil, _square(iris.width, f"iris{layer}"))

    def _fan(
        self, name: str, mount: Any, magnification: Scalar, layer: int, spread: float
    ) -> Train:
        """Images a layer's neurons, and transforms the other axis to or from a length `spread`."""
        focal_length, direction = self.settings.optics.fan_focal_length, summed_axis(layer)
        lens = CylindricalLens(
            focal_length,
            direction,
            centre=oriented(layer, 0.0, mount.decentre),
            tilt=mount.tilt,
            rotation=mount.rotation,
            name=name,
        )
        # The imaged axis is still converging at a fan's middle lens. Diffraction limits its focus.
        converged = max(abs(1 - self.nominal.optics.fan_magnification), 0.2)
        lit = oriented(layer, converged * self.layout.lit[layer], spread)
        mounted = displaced(Train([*plates(mount, *lit), lens]), mount.defocus)
        return fan_in(focal_length, magnification, direction, mounted)

    def _modes(self, layer: int) -> tuple[float, float]:
        """The height and width that a layer's neurons light at its slits and in its cell."""
        narrowed = self.layout.lit[layer] * self.nominal.optics.fan_magnification
        return oriented(layer, narrowed, self.nominal.slit.width)

    def _slit(self, name: str, mount: Any, width: Scalar, layer: int) -> Train:
        opening = width * namespace(mount.tilt).cos(mount.tilt)
        slit = Slit(opening, summed_axis(layer), centre=mount.decentre, name=name)
        return displaced(Train([*plates(mount, *self._modes(layer)), slit]), mount.defocus)

    def _relay(self, name: str, mount: Any) -> list[Element]:
        """From a slit to the cell."""
        optics = self.settings.optics
        focal_length, size = optics.relay_focal_length, self.nominal.optics.relay_aperture
        lens = Lens(focal_length, centre=(mount.decentre_y, mount.decentre_x), tilt=mount.tilt)
        near = [FreeSpace(focal_length), displaced(lens, mount.defocus), FreeSpace(focal_length)]
        pupil = [*plates(mount, size, size), _square(optics.relay_aperture, name)]
        return [fourier_lens(focal_length), Train(pupil), Train(near)]

    def _cell(self, layer: int) -> Train:
        """The cell, with its middle on the slits' image and any aberration on its first window."""
        name = numbered("cell", layer)
        optics = self.nominal.optics
        blur = self.nominal.laser.wavelength * optics.relay_focal_length / optics.relay_aperture
        one_lobe = 0.8 < self.nominal.slit.width / blur < 4.4
        margins = Margins(walk=oriented(layer, 1.0, _ACROSS_A_SLIT if one_lobe else 1.0))
        cell = replace(rubidium_cell(self.settings, self.nominal, name), margins=margins)
        back = FreeSpace(-cell.length / 2 if isinstance(cell, SlicedCell) else 0.0)
        window = *plates(self.settings.cell, *self._modes(layer)), Plane(name=f"{name}_entrance")
        return Train([back, *window, cell, back])

    def _gain(self, layer: int) -> list[Element]:
        """An amplifier on the slit's image, and one more slit that cuts its stray emission."""
        if layer == 1 or self.settings.amplifier.gain is None:
            return []
        medium = amplifier(self.settings, self.nominal, name := f"amplifier{layer}")
        back = FreeSpace(-medium.length / 2)
        return [
            self._imager(f"{name} in"),
            Train([back, Plane(name=f"{name}_entrance"), medium, back]),
            self._imager(f"{name} out"),
            Slit(self.settings.slit.width, summed_axis(layer), name=f"{name}_slit"),
        ]

    def _imager(self, name: str) -> Train:
        focal_length = self.settings.optics.relay_focal_length
        return relay(focal_length, focal_length, _square(self.settings.optics.relay_aperture, name))

    def _camera(self, name: str) -> BeamSplitter:
        return BeamSplitter(
            self.settings.camera.reflectance, self._imager(f"{name} lens"), name=name
        )

    def _probe_arm(self) -> Train:
        """The optics that bring the probe to the output, in the order opposite to its travel."""
        s, optics, depth = self.settings, self.settings.optics, self.layout.depth
        imaging = optics.imaging_focal_length
        # On the way to the last SLM, the outputs' axis is inverted once after this pupil, and the
        # other three times in all.
        y, x = oriented(depth, -1, 1)
        shift = Tilt(x=x * s.probe.shift_x / imaging, y=y * s.probe.shift_y / imaging)
        return Train(
            [
                fan_in(optics.fan_focal_length, 1 / optics.fan_magnification, summed_axis(depth)),
                relay(imaging, imaging, shift, _square(s.iris1.width, "probe iris")),
                Tilt(x=-x * s.probe.tilt_x, y=-y * s.probe.tilt_y),
                Plane(name="signs"),
            ]
        )


def _square(width: Scalar, name: str) -> RectangularStop:
    return RectangularStop(width, width, name=name)
