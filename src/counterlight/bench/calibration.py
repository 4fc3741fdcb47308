"""Calibration as a lab does it: steps that measure the bench, and keep what they find by name."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

import numpy as np
from jaxtyping import Inexact

from counterlight.bench.bench import Bench
from counterlight.devices.detectors import WELL_USED, BalancedDetectors, phasor
from counterlight.errors import SettingsError
from counterlight.optics.arrays import Array, Scalar, is_traced, namespace, squared_modulus
from counterlight.optics.grid import Grid

NOMINAL_PROBE = 0.02
"""The probe is launched and read at this relative power when it is taken as vanishingly weak."""

Adjustments = Mapping[str, Mapping[str, Any]]
"""New values for the fields of displays and detectors, by the parts' names."""

_FRAMES, _SPREAD, _LEAST_AMPLITUDE = 8, 0.1, 1e-9
_GROWTH = 20.0  # How much larger than the untrained ones a trained network's outputs may be.


class Calibration(NamedTuple):
    """What calibration has set. Pass it to another set-up to see that bench as one that drifted.

    Attributes:
        drive, probe_power: The laser's watts and the probe's share of them, at that time.
        pump_amplitude, probe_amplitude: On the two sources in √(W/m²), if a step has set them.
        bins: Each detector's grid, at that time.
        parts: The adjustments to the bench.
        without_media: Those that take their place while the media are out.
    """

    drive: Scalar
    probe_power: Scalar
    parts: Adjustments
    without_media: Adjustments
    pump_amplitude: Scalar | None = None
    probe_amplitude: Scalar | None = None
    bins: Mapping[str, Grid] | None = None

    def adjusted(self, name: str, **fields: Any) -> "Calibration":
        return self._replace(parts={**self.parts, name: fields})


class Lab(Protocol):
    """What a step can do with the bench that it calibrates."""

    def bench(self, calibration: Calibration, media: bool = True) -> Bench:
        """The bench in double precision, as far as it has been calibrated."""
        ...

    def watts(
        self,
        benches: tuple[Bench, Bench],
        part: str,
        light: Inexact[Array, "... y x"],
        backward: bool,
    ) -> Scalar:
        """The power that `light` brings from its end of the train to a part, summed over frames.

        No other medium acts on it. `benches` are those with and without their media.
        """
        ...


class Step(ABC):
    """One thing that is measured and adjusted. It must be traceable, for `fit` to follow it."""

    @abstractmethod
    def __call__(self, lab: Lab, calibration: Calibration) -> Calibration: ...


@dataclass(frozen=True)
class LevelOutputs(Step):
    """Looks at the output's detectors for random inputs and untrained weights, with the media in.

    It refuses a train that leaves them dark. Balanced detectors get a gain that takes such outputs
    to order one, and a reference that is locked to the light that every weight at 1 sends.
    """

    def __call__(self, lab: Lab, calibration: Calibration) -> Calibration:
        bench, rng = lab.bench(calibration), np.random.default_rng(0)
        inputs, quiet = rng.uniform(0, 1, (_FRAMES, bench.layers[0])), bench.silence(_FRAMES)
        inputs[:, -1], output = 1, bench.output
        if is_traced(bench) and not isinstance(output, BalancedDetectors):
            return calibration

        def fields(weights: Any) -> Any:
            return bench.field_at(
                output, bench.showing(weights, quiet).forward(inputs, quiet).light
            )

        typical = squared_modulus(fields(bench.first_weights(inputs, _SPREAD, rng))).mean() ** 0.5
        if not is_traced(typical) and not typical > _LEAST_AMPLITUDE * bench.pump_amplitude:
            raise SettingsError(
                "Almost no light reaches the detectors. Raise the laser's power, lower a cell's "
                "optical_depth or temperature, or check that the stops and detectors lie in the "
                "beam."
            )
        if not isinstance(output, BalancedDetectors):
            return calibration
        lit = fields([np.ones(display.shape) for display in bench.displays])
        xp, peak = namespace(lit), _GROWTH * typical
        reference = output.contrast * peak * xp.exp(1j * xp.angle(phasor(lit, output.areas).sum()))
        brightest = ((output.contrast + 1) * peak) ** 2 / 2 * output.areas.sum(axis=-1).max()
        exposure = exposure_for(output, brightest)
        return calibration.adjusted(
            output.name, reference=reference, gain=1 / typical, exposure=exposure
        )


def exposure_for(detector: Any, brightest: Scalar) -> Scalar:
    """A detector's own exposure, or a shorter one if `brightest` watts would then fill its well."""
    if (well := detector.sensor.full_well) is None:
        return detector.exposure
    longest = WELL_USED * well / (brightest * detector.responsivity)
    return namespace(longest, detector.exposure).minimum(detector.exposure, longest)
