"""The paper's bench, and its wider and deeper forms, as a listed train."""

from collections.abc import Sequence
from typing import Any

from counterlight.cameras import numbered
from counterlight.designs.dense_modes import bin_size, finest_detail, mode_size, peak_saturation
from counterlight.designs.dense_windows import meters, views
from counterlight.designs.layout import Layout, oriented, summed_axis
from counterlight.designs.listing import Listing, Table, listed, table
from counterlight.designs.place import Size, square
from counterlight.errors import SettingsError
from counterlight.lab.placement import Area
from counterlight.optics.arrays import Scalar, is_traced
from counterlight.settings.kinds import devices, media, optics
from counterlight.settings.model import Settings

_SURFACES = 100  # More than any bench has.

_SLOWER = 3
"""Multi-level atoms in a narrow mode need about so many times the light of two-level ones."""

_ACROSS_A_SLIT = 0.4
"""The share of the steepest light's walk that a cell holds. The second slit stops the rest."""


def dense(settings: Settings, planned: Sequence[Settings]) -> Listing:
    """DMD → (SLM → iris → fan-in → slit → cell → slit → fan-out) … → SLM → fan-in → probe's arm."""
    writer = _Writer(settings, planned)
    return Listing(listed(settings, writer.tables()), writer.views, writer.meters)


def cell_table(settings: Settings, nominal: Settings, **fields: Any) -> Any:
    """The vapour that `[cell]` describes, planned for the drive of the `nominal` settings."""
    saturation = peak_saturation(nominal) / (_SLOWER if nominal.cell.is_multi_level else 1)
    own = {"unabsorbed": settings.probe.unabsorbed, "planned_saturation": saturation}
    own["mode_height"], own["mode_width"] = mode_size(settings, nominal)
    return table(media.Cell, "", settings.cell, centred=True, **own | fields)[1]


class _Writer:
    """`settings` may hold traced values, and the first of `planned` fixes the layout.

    Every hidden layer is made from the same sections of the settings as the first.
    """

    def __init__(self, settings: Settings, planned: Sequence[Settings]) -> None:
        self.settings, self.nominal, self._planned = settings, planned[0], planned
        self.layout = Layout(self.nominal)
        self.views, self.meters = views(self.layout), meters(self.layout)

    def tables(self) -> list[Table]:
        s, depth = self.settings, self.layout.depth
        imaging, (area, _) = s.optics.imaging_focal_length, self.layout.mirror_areas()
        second = imaging * s.dmd.magnification
        hidden = (
            each
            for layer in range(1, depth)
            for each in (*self._product(layer, s.lens1), *self._activation(layer))
        )
        return [
            table(devices.Mirrors, "dmd1", s.dmd, power=s.laser.drive, **self._chip(area)),
            table(optics.FourierLens, focal_length=imaging),
            table(optics.RectangularStop, "pupil", width=s.dmd.pupil),
            table(optics.Tilt, x=s.dmd.shift_x / second, y=s.dmd.shift_y / second),
            table(optics.FourierLens, focal_length=second),
            *hidden,
            *self._product(depth, s.lens3),
            self._plane("output"),
            self._camera(f"z{depth}", depth),
            *self._probe_arm(),
        ]

    def _chip(self, area: Area) -> dict[str, Any]:
        hologram = self.nominal.hologram
        patch = hologram.row_height * hologram.pitch / hologram.magnification(self.nominal.dmd)
        patch = patch if self.nominal.dmd.profile else None
        return {"lit_rows": area.height, "top": area.top, "left": area.left, "profile_patch": patch}

    def _plane(self, name: str) -> Table:
        height, width = self.views.get(name) or self.meters.get(name) or (None, None)
        return table(
            optics.Plane, name, **({"height": height, "width": width} if height and width else {})
        )

    def _product(self, layer: int, lens: Any) -> list[Table]:
        """An SLM, the iris that picks its first order, and the fan-in that sums it."""
        s, layout, last = self.settings, self.layout, layer == self.layout.depth
        area, imaging = layout.weights_area(layer), s.optics.imaging_focal_length
        iris = f"iris{min(layer, 2)}"
        lit = _lit(square(self.nominal.section(iris).width))
        slm = table(
            devices.GratingModulator,
            f"slm{layer}",
            s.hologram,
            s.slm1 if layer == 1 else s.slm2,
            neurons=None if last else layout.layers[layer],
            direction=summed_axis(layer),
            reversed=layer > 1,
            device_pitch=s.hologram.pitch,
            input_spacing=layout.spacings[layer - 1],
            input_length=layout.lengths[layer - 1],
            neuron_spacing=layout.spacings[layer],
            neuron_length=layout.lengths[layer],
            top=area.top,
            left=area.left,
        )
        return [
            slm,
            table(optics.FourierLens, focal_length=imaging),
            self._plane(f"orders{layer}"),
            table(optics.RectangularStop, f"iris{layer}", s.section(iris), **lit),
            table(optics.FourierLens, focal_length=imaging),
            self._plane(f"products{layer}"),
            *self._dust(layer),
            self._fan(
                2 * layer - 1, lens, s.optics.fan_magnification, layer, layout.lit[layer - 1]
            ),
        ]

    def _activation(self, layer: int) -> list[Table]:
        """From a fan-in's focus, through the cell, to the next SLM."""
        s, enlarge = self.settings, 1 / self.settings.optics.fan_magnification
        second = s.slit.width if s.slit2.width is None else s.slit2.width
        return [
            self._camera(f"delta{layer}", layer),
            self._plane(numbered("focus", layer)),
            self._slit(numbered("slit", 2 * layer - 1), s.slit, s.slit.width, layer),
            *self._gain(layer),
            *self._relay(f"relay{2 * layer - 1}", s.relay1),
            *self._window(2 * layer - 1),
            self._cell(layer),
            *self._window(2 * layer),
            *self._relay(f"relay{2 * layer}", s.relay2)[::-1],
            self._slit(f"slit{2 * layer}", s.slit2, second, layer),
            self._camera(f"a{layer}", layer),
            self._fan(2 * layer, s.lens2, enlarge, layer, self.layout.lit[layer + 1]),
        ]

    def _fan(
        self, number: int, mount: Any, magnification: Scalar, layer: int, spread: float
    ) -> Table:
        """Images a layer's neurons, and transforms the other axis to or from a length `spread`."""
        # The imaged axis is still converging at a fan's middle lens. Diffraction limits its focus.
        converged = max(abs(1 - self.nominal.optics.fan_magnification), 0.2)
        return table(
            optics.FanIn,
            f"lens{number}",
            mount,
            focal_length=self.settings.optics.fan_focal_length,
            direction=summed_axis(layer),
            magnification=magnification,
            **_lit(oriented(layer, converged * self.layout.lit[layer], spread)),
        )

    def _slit(self, name: str, mount: Any, width: Scalar, layer: int) -> Table:
        lit = _lit(self.layout.modes(layer))
        return table(optics.Slit, name, mount, width=width, direction=summed_axis(layer), **lit)

    def _relay(self, name: str, mount: Any) -> list[Table]:
        """From a slit to the cell. The pupil has the aberrations, and the last lens moves."""
        own, lit = self.settings.optics, _lit(square(self.nominal.optics.relay_aperture))
        moved = {
            key: getattr(mount, key) for key in ("decentre_x", "decentre_y", "tilt", "defocus")
        }
        still = {"decentre_x": 0.0, "decentre_y": 0.0, "defocus": None}
        space = table(optics.Space, distance=own.relay_focal_length)
        return [
            table(optics.FourierLens, focal_length=own.relay_focal_length),
            table(optics.RectangularStop, name, mount, width=own.relay_aperture, **still, **lit),
            space,
            table(optics.Lens, focal_length=own.relay_focal_length, **moved),
            space,
        ]

    def _cell(self, layer: int) -> Table:
        nominal, walk = self.nominal, f"margin_walk_{summed_axis(layer)}"
        one_lobe = 0.8 < nominal.slit.width / finest_detail(nominal) < 4.4
        fields = _lit(self.layout.modes(layer)) | {walk: _ACROSS_A_SLIT if one_lobe else 1.0}
        fields["mode_rows"], fields["mode_columns"] = oriented(layer, self.layout.layers[layer], 1)
        size = oriented(layer, *mode_size(self.settings, nominal))
        fields["mode_height"], fields["mode_width"] = size
        return numbered("cell", layer), cell_table(self.settings, nominal, **fields)

    def _dust(self, layer: int) -> list[Table]:
        """On a surface at an SLM's image. On the SLM itself, it would take far more points."""
        own, lit = self.settings.windows, self.layout.lit
        height, width = oriented(layer, lit[layer], lit[layer - 1])
        specks = {
            "coverage": own.dust,
            "diameter": own.dust_diameter,
            "seed": self._seed(2 * layer),
        }
        dust = table(optics.Dust, f"dust{layer}", height=height, width=width, **specks)
        return [dust] if self._is_planned("windows.dust") else []

    def _window(self, number: int) -> list[Table]:
        """One of a cell's two windows, at its face."""
        if not self._is_planned("windows.reflectance"):
            return []
        cell = self.settings.cell
        half = cell.length / 2 if cell.model == "sliced" else 0.0
        own = {"seed": self._seed(2 * number + 1), "direction": summed_axis((number + 3) // 2)}
        etalon = table(optics.Etalon, f"window{number}", self.settings.windows, on_cell=True, **own)
        to_face = -half if number % 2 else half
        there, back = (table(optics.Space, distance=each) for each in (to_face, -to_face))
        return [there, etalon, back]

    def _is_planned(self, key: str) -> bool:
        """Whether the train has a part that it lacks while this setting is zero."""
        planned = any(each[key] for each in self._planned)
        if not planned and (is_traced(self.settings[key]) or self.settings[key]):
            raise SettingsError(
                f"{key} was 0 when this bench was set up. Set it up again with some."
            )
        return planned

    def _seed(self, surface: int) -> int:
        """A different one for each surface, and for each value of `windows.seed`."""
        return _SURFACES * self.settings.windows.seed + surface

    def _gain(self, layer: int) -> list[Table]:
        """An amplifier on the slit's image, and one more slit that cuts its stray emission."""
        s, name = self.settings, f"amplifier{layer}"
        if layer == 1 or s.amplifier.gain is None:
            return []
        imager = {"focal_length": s.optics.relay_focal_length, "stop": s.optics.relay_aperture}
        saturation = peak_saturation(self.nominal)
        return [
            table(optics.Relay, f"{name} in", **imager),
            table(media.Amplifier, name, s.amplifier, centred=True, planned_saturation=saturation),
            table(optics.Relay, f"{name} out", **imager),
            table(optics.Slit, f"{name}_slit", width=s.slit.width, direction=summed_axis(layer)),
        ]

    def _camera(self, name: str, layer: int) -> Table:
        s, nominal = self.settings, self.nominal
        pitch = nominal.hologram.pitch * nominal.optics.fan_magnification
        # A plan's bins are fixed, so other values reach them as a stretch of the light.
        (length, size), (_, wanted) = (bin_size(each, nominal, name) for each in (nominal, s))
        return table(
            devices.Camera,
            name,
            s.camera,
            direction=summed_axis(layer + 1),
            spacing=self.layout.spacings[layer] * pitch,
            size_along=length,
            size=size,
            stretch=None if nominal.camera.binning else size / wanted,
            focal_length=s.optics.relay_focal_length,
            aperture=s.optics.relay_aperture,
        )

    def _probe_arm(self) -> list[Table]:
        """The optics that bring the probe to the output, in the order opposite to its travel."""
        s, layout, depth = self.settings, self.layout, self.layout.depth
        imaging, signs = s.optics.imaging_focal_length, layout.sign_area()
        # On the way to the last SLM, the outputs' axis is inverted once after this pupil, and the
        # other three times in all.
        y, x = oriented(depth, -1, 1)
        fan = {"focal_length": s.optics.fan_focal_length, "direction": summed_axis(depth)}
        mirrors = table(
            devices.ProbeMirrors,
            "signs",
            s.dmd.model_copy(
                update={"aberration": {}} | dict.fromkeys(optics.ZernikeFile.model_fields)
            ),
            focal_length=imaging,
            magnification=self.nominal.hologram.magnification(self.nominal.dmd),
            sign_height=layout.lit[-2],
            sign_top=signs.top,
            sign_left=signs.left,
            **self._chip(layout.mirror_areas()[1]),
        )
        return [
            table(optics.FanIn, magnification=1 / s.optics.fan_magnification, **fan),
            table(optics.FourierLens, focal_length=imaging),
            table(optics.Tilt, x=x * s.probe.shift_x / imaging, y=y * s.probe.shift_y / imaging),
            table(optics.RectangularStop, "probe iris", width=s.iris1.width),
            table(optics.FourierLens, focal_length=imaging),
            table(optics.Tilt, x=-x * s.probe.tilt_x, y=-y * s.probe.tilt_y),
            mirrors,
        ]


def _lit(size: Size) -> dict[str, float]:
    return {"lit_height": size[0], "lit_width": size[1]}
