"""What faults cost a bench: the change of its readings, and its trained networks' accuracy."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from counterlight.bench.apparatus import Weights
from counterlight.bench.bench import Bench, Protocol
from counterlight.designs.setup import Setup
from counterlight.errors import CounterlightError
from counterlight.learning.datasets import split_examples
from counterlight.learning.run import stream
from counterlight.optics.arrays import cast, relative_error
from counterlight.settings.model import Settings
from counterlight.studies.faults import NOISE, Fault, with_faults
from counterlight.studies.tolerances import for_tolerances

_EXAMPLES, _AT_ONCE = 200, 50


class Cost(NamedTuple):
    """All are NaN for a bench that cannot be set up.

    Attributes:
        change: The largest relative L2 change of any camera's readings.
        lost: Each network's accuracy on the bench as designed, less that with the faults.
    """

    change: float
    lost: np.ndarray
    sampling_error: float


class Yardstick:
    """The bench as designed, and the networks that were trained on it, by their seeds."""

    def __init__(self, settings: Settings, networks: Mapping[int, Weights]) -> None:
        self.settings, self.networks = for_tolerances(settings), networks
        setup = Setup(self.settings)
        self.effort, self.calibration = setup.effort, setup.calibration
        self.frames, bench = setup.trials()[-1], setup.bench()
        self.readings, self.accuracies = self._read(bench, 0.0), self._accuracies(bench)

    def cost(self, sizes: Mapping[Fault, float], drifted: bool) -> Cost:
        """With these faults, and the calibration of the bench as designed if it has `drifted`."""
        settings, held = with_faults(self.settings, sizes), self.calibration if drifted else None
        try:
            setup = Setup(settings, calibration=held, effort=self.effort)
            bench = setup.bench()
            assert bench.gauge is not None
            if (error := bench.gauge.error(setup.trials(few=True))) > bench.gauge.tolerance:
                setup = Setup(settings, calibration=held)
                bench, error = setup.bench(), setup.sampling_error
        except CounterlightError:
            return Cost(np.nan, np.nan * self.accuracies, np.nan)
        noise = sum(abs(size) * f.per_unit for f, size in sizes.items() if f.key == NOISE)
        changes = map(relative_error, self._read(bench, noise), self.readings, strict=True)
        return Cost(max(changes), self.accuracies - self._accuracies(bench), error)

    def _read(self, bench: Bench, laser_noise: float) -> Sequence[np.ndarray]:
        """Every camera, with a weak probe, and with no noise but this much of the laser's."""
        quiet = bench.silence(self.frames.inputs.shape[-2])
        shape = *self.frames.inputs.shape[:-2], *quiet.power.shape
        noise = quiet._replace(power=np.random.default_rng(0).standard_normal(shape))
        weak = replace(bench, protocol=Protocol(0, False), power_noise=np.float64(laser_noise))
        return weak.with_ideal_sensors().measure(*self.frames, noise)

    def _accuracies(self, bench: Bench) -> np.ndarray:
        """On each network's own held-out examples, with the same noise for every bench."""
        found = []
        for seed, weights in self.networks.items():
            settings, right = self.settings.with_values({"training.seed": seed}), []
            inputs, labels = split_examples(settings, stream(settings, "data"))[1]
            rng = stream(settings, "inference")
            for start in range(0, min(len(labels), _EXAMPLES), _AT_ONCE):
                part = slice(start, start + _AT_ONCE)
                noise = bench.noise(rng.standard_normal, len(labels[part]))
                matrices, frames = cast((weights, inputs[part]), bench.dtype)
                outputs = bench.showing(matrices, noise).forward(frames, noise).outputs
                right.extend(np.argmax(outputs, axis=-1) == labels[part])
            found.append(np.mean(right))
        return np.array(found)
