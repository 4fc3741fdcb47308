"""Sets a bench up from its settings: plans it, binds it and calibrates it."""

from copy import copy
from functools import cached_property

import jax
import numpy as np

from counterlight.bench.bench import Bench, Protocol
from counterlight.bench.calibration import Calibration, calibrate
from counterlight.bench.cameras import sees_probe
from counterlight.bench.detector import Detector
from counterlight.bench.frames import Frames
from counterlight.bench.gauge import Trial
from counterlight.bench.optics import BenchOptics, BenchPlan
from counterlight.bench.refining import SelfRefining
from counterlight.devices.camera import Sensor
from counterlight.errors import SettingsError
from counterlight.media.amplifier import PLANCK_TIMES_C
from counterlight.optics.arrays import cast, namespace
from counterlight.settings.model import Settings

_MATRICES, _VECTORS = 6, 4


def require_dense(settings: Settings) -> None:
    if (kind := settings.network.kind) != "dense":
        raise SettingsError(
            f"network.kind = {kind}: this needs dense layers. A {kind} network can be trained, "
            "checked, viewed and swept, and `set_up` gives its bench in Python."
        )


class Setup(SelfRefining):
    """A planned and calibrated bench of dense layers. `SelfRefining` describes the options."""

    calibration: Calibration

    def trials(self, few: bool = False) -> list[Trial]:
        rng, layers = np.random.default_rng(0), self.settings.network.layers
        return [Trial(*Frames.random(rng, layers, _MATRICES, 1 if few else _VECTORS))]

    def _plan(self) -> None:
        require_dense(self.settings)
        self.plan = self._planned(cell=True)
        self._optics = self.plan.bind()

    def _planned(self, cell: bool) -> BenchPlan:
        options: dict = {"edit": self.edit, "covering": self.covering, "effort": self.effort}
        return BenchPlan(self.settings, refinement=self.refinement, cell=cell, **options)

    def _calibrate(self) -> Calibration:
        return calibrate(self.plan, self._optics, *self._bare)

    @property
    def plan_without_cell(self) -> BenchPlan:
        return self._bare[0]

    @property
    def exposures(self) -> dict[str, float]:
        """Each camera's exposure in seconds: `camera.exposure`, or less if its well would fill."""
        photon, camera = PLANCK_TIMES_C / self.settings.laser.wavelength, self.settings.camera
        return {
            name: float(readout.electrons_per_watt * photon / camera.efficiency)
            for name, readout in self.calibration.readouts.items()
        }

    @cached_property
    def _bare(self) -> tuple[BenchPlan, BenchOptics]:
        plan = self._planned(cell=False)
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
        for measured in ("sampling_errors", "_relaxed"):
            vars(other).pop(measured, None)
        other._finer = {}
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
        return self._gauged(cast(bench, np.dtype(s.sampling.precision)), settings, cell=cell)
