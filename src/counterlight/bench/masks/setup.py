"""Sets a mask network up from its settings: plans it, binds it and calibrates it."""

from dataclasses import replace
from math import prod
from typing import NamedTuple

import numpy as np

from counterlight.bench.bench import Protocol
from counterlight.bench.calibration import NOMINAL_PROBE
from counterlight.bench.gauge import Trial
from counterlight.bench.masks.bench import MaskBench
from counterlight.bench.masks.convolutional import convolutional
from counterlight.bench.masks.design import Design, picture
from counterlight.bench.masks.diffractive import diffractive
from counterlight.bench.refining import SelfRefining
from counterlight.engine.plan import Plan
from counterlight.errors import SettingsError
from counterlight.optics.arrays import cast, squared_modulus
from counterlight.settings.model import Settings

_DESIGNS = {"diffractive": diffractive, "convolutional": convolutional}
_FRAMES, _SPREAD, _TRIAL_FRAMES = 8, 0.1, 4
_LEAST_AMPLITUDE, _MOST_POINTS = 1e-9, 2_000_000


class MaskCalibration(NamedTuple):
    """`gain` takes the detectors' fields, over the root of `laser.drive`, to order one."""

    gain: complex


def cell_points(plan: Plan) -> int:
    """The samples of one frame, over every slice of every cell."""
    return sum(each.slices * prod(each.grid.shape) for each in plan.samplings)


class MaskSetup(SelfRefining):
    """A planned and calibrated diffractive or convolutional network, with `Setup`'s options."""

    calibration: MaskCalibration

    def bench(self, settings: Settings | None = None) -> MaskBench:
        bench = self._bench(settings or self.settings, self.calibration)
        if settings is not None:
            train = self.plan.bind(self._design(settings).train, np.complex128)
            bench = replace(bench, train=train)
        precision = np.dtype((settings or self.settings).sampling.precision)
        return self._gauged(cast(bench, precision), settings)

    def trials(self, few: bool = False) -> list[Trial]:
        """Weights over a third, two thirds and all of their range."""
        rng, displays = np.random.default_rng(0), self.design.displays
        inputs, outputs = self.settings.network.layers
        return [
            Trial(
                tuple(rng.uniform(-share, share, display.shape) for display in displays),
                rng.uniform(0, 1, (_TRIAL_FRAMES, inputs)),
                rng.uniform(-1, 1, (_TRIAL_FRAMES, outputs)),
            )
            for share in ((1,) if few else (1 / 3, 2 / 3, 1))
        ]

    def _plan(self) -> None:
        settings = self.settings
        if settings.network.kind not in _DESIGNS:
            raise SettingsError(
                f"network.kind = {settings.network.kind}: this needs a {' or '.join(_DESIGNS)} "
                "network. `set_up` takes any kind."
            )
        self.design = design = self._design(settings)
        self.plan = Plan(
            design.train,
            design.source,
            settings.laser.wavelength,
            output=design.detectors,
            tolerance=settings.sampling.tolerance,
            covering=[self._design(other).train for other in self.covering],
            refinement=self.refinement,
            effort=self.effort,
        )
        if self.refinement == 1:
            self._refuse_large_cells()
        self._train = self.plan.bind(design.train, np.complex128)

    def _refuse_large_cells(self) -> None:
        if (points := cell_points(self.plan)) > _MOST_POINTS:
            s = self.settings
            raise SettingsError(
                f"laser.drive = {s.laser.drive * 1e6:g} uW: with this layout the cells need "
                f"{points:,} points over all their slices, past the limit of {_MOST_POINTS:,}. "
                f"Lower laser.drive, raise {s.network.kind}.pitch or sampling.tolerance, or use a "
                "smaller network."
            )

    def _design(self, settings: Settings) -> Design:
        design = _DESIGNS[self.settings.network.kind](settings, (self.settings, *self.covering))
        return design._replace(train=self.edit(design.train)) if self.edit else design

    def _bench(self, settings: Settings, calibration: MaskCalibration) -> MaskBench:
        design, layers, probe = self.design, self.settings.network.layers, settings.probe
        root, finite = settings.laser.drive**0.5, bool(self.settings.probe.power)
        return MaskBench(
            self._train,
            design.displays,
            tuple(display.blank for display in design.displays),
            picture(layers[0]),
            np.array([link.end.sample_area for link in self.plan.links]),
            root * design.brightness**0.5,
            root
            * ((probe.power if finite else NOMINAL_PROBE) / design.detectors.sample_area) ** 0.5,
            float(not probe.blocked),
            np.complex128(calibration.gain) / root,
            settings.laser.power_noise,
            layers,
            design.detectors,
            design.homodyne,
            Protocol(probe.iterations if finite else 0, subtract=False),
        )

    def _calibrate(self) -> MaskCalibration:
        """From random inputs and untrained masks, with the cells in and no noise."""
        rng, settings = np.random.default_rng(0), self.settings
        bench = self._bench(settings, MaskCalibration(1.0))
        inputs, quiet = rng.uniform(0, 1, (_FRAMES, bench.layers[0])), bench.silence(_FRAMES)
        inputs[:, -1] = 1

        def field(bench: MaskBench) -> np.ndarray:
            return bench.detected(bench.forward(inputs, quiet).light) / bench.gain

        untrained = bench.showing(bench.first_weights(inputs, _SPREAD, rng), quiet)
        typical = squared_modulus(field(untrained)).mean() ** 0.5
        if not typical > _LEAST_AMPLITUDE * bench.pump_amplitude:
            raise SettingsError(
                "Almost no light reaches the detectors. Raise laser.drive, or lower "
                "cell.optical_depth or cell.temperature."
            )
        # A homodyne reference is locked to the light that every weight at 1 sends.
        ones = [np.ones(display.shape) for display in bench.displays]
        phase = np.angle(field(bench.showing(ones, quiet)).sum())
        gain = np.exp(-1j * phase) * settings.laser.drive**0.5 / typical
        return MaskCalibration(complex(gain))
