"""Sets a bench up from its settings: plans it, binds it and calibrates it."""

from collections.abc import Sequence
from copy import copy
from functools import cached_property

import jax
import numpy as np

from counterlight.bench.bench import Bench, Protocol
from counterlight.bench.calibration import Calibration, calibrate
from counterlight.bench.cameras import sees_probe
from counterlight.bench.detector import Detector
from counterlight.bench.optics import BenchOptics, BenchPlan, Edit
from counterlight.devices.camera import Sensor
from counterlight.errors import SettingsError
from counterlight.optics.arrays import cast, namespace
from counterlight.settings.model import Settings


def require_dense(settings: Settings) -> None:
    if (kind := settings.network.kind) != "dense":
        raise SettingsError(
            f"network.kind = {kind}: this needs dense layers. A {kind} network can be trained, "
            "checked, viewed and swept, and `set_up` gives its bench in Python."
        )


class Setup:
    """A planned and calibrated bench of dense layers.

    `edit` changes the main train first. `covering` lists settings at the ends of the ranges over
    which `bench` will be given other values. `calibration` reuses an earlier one, as when the
    bench has drifted since it was calibrated.
    """

    def __init__(
        self,
        settings: Settings,
        *,
        edit: Edit | None = None,
        covering: Sequence[Settings] = (),
        refinement: int = 1,
        calibration: Calibration | None = None,
    ) -> None:
        require_dense(settings)
        self.settings = settings
        self._options = {"edit": edit, "covering": covering, "refinement": refinement}
        self.plan = BenchPlan(settings, **self._options)
        self._optics = self.plan.bind()
        self.calibration = calibration or calibrate(self.plan, self._optics, *self._bare)

    @property
    def plan_without_cell(self) -> BenchPlan:
        return self._bare[0]

    @cached_property
    def _bare(self) -> tuple[BenchPlan, BenchOptics]:
        plan = BenchPlan(self.settings, cell=False, **self._options)
        return plan, plan.bind()

    def recalibrated(self, settings: Settings) -> "Setup":
        """The bench as a lab would find it with other `settings`: calibrated afresh.

        The plan is kept, so they must lie in its range. They may be traced, and derivatives then
        pass through the calibration too.
        """
        other, bare = copy(self), self.plan_without_cell
        optics = self.plan.bind(settings), bare.bind(settings)
        if namespace(optics) is not np:
            optics = cast(optics, jax.dtypes.canonicalize_dtype(complex))
        other.settings, other._optics, other._bare = settings, optics[0], (bare, optics[1])
        other.calibration = calibrate(self.plan, other._optics, *other._bare, settings)
        return other

    def bench(self, settings: Settings | None = None, *, cell: bool = True) -> Bench:
        """The bench, with or without its cell. Other `settings` keep this calibration."""
        plan, optics = (self.plan, self._optics) if cell else self._bare
        if settings is not None:
            optics = plan.bind(settings)
        s, nominal, calibration = settings or self.settings, self.settings, self.calibration
        sensor = Sensor(s.camera.shot_noise, s.camera.read_noise, s.camera.full_well, s.camera.bits)
        readouts = calibration.readouts if cell else calibration.readouts_without_cell
        # The references come from the same laser, and values are read relative to it.
        pump = (s.laser.drive / nominal.laser.drive) ** 0.5
        finite = bool(plan.settings.probe.power)
        probe = pump * (s.probe.power / nominal.probe.power) ** 0.5 if finite else pump
        detectors = {}
        for name, (reference, electrons_per_watt, offset, gain) in readouts.items():
            scale = probe if sees_probe(name) else pump
            detectors[name] = Detector(
                sensor,
                plan.areas(name),
                reference * scale,
                electrons_per_watt / scale**2,
                offset,
                gain,
            )
        flickers = s.slm1.flicker, *[s.slm2.flicker] * (plan.layout.depth - 1)
        bench = Bench(
            optics,
            calibration.corrections,
            detectors,
            calibration.pump_amplitude * pump,
            calibration.probe_amplitude * probe * (not s.probe.blocked),
            s.laser.power_noise,
            namespace(flickers).asarray(flickers),
            s.camera.phase_drift,
            Protocol(s.probe.iterations if finite else 0, s.probe.subtract and cell),
        )
        return cast(bench, np.dtype(s.sampling.precision))
