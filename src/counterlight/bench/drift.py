"""The slow drift of a bench after it was calibrated, over the time that a run would take.

Each quantity x wanders about its mean and forgets where it was (an Ornstein–Uhlenbeck process):

    ⟨x(t) x(t′)⟩ = σ² exp(−|t − t′| / memory)

Calibration takes the bench as it finds it, so what counts is x(t) − x(last calibration).
"""

from collections.abc import Sequence
from itertools import accumulate
from typing import NamedTuple

import numpy as np
from jaxtyping import Complex, Float

from counterlight.optics.arrays import Array, Scalar, namespace
from counterlight.optics.grid import Axis


class Wander(NamedTuple):
    """How far the bench has drifted, at each of some moments.

    Attributes:
        phases: Of each detector's reference, in radians.
        pointing: The angle along x of the laser on the sources, in radians.
        power: The logarithm of the laser's power over that which was metered.
        temperature: Of the cells, in kelvin.
    """

    phases: dict[str, Float[Array, "..."]]
    pointing: Float[Array, "..."]
    power: Float[Array, "..."]
    temperature: Float[Array, "..."]


class Drift(NamedTuple):
    """How a bench drifts.

    Attributes:
        phase, pointing, power, temperature: σ of each quantity of `Wander`.
        memory, update_time: In seconds. The bench stands still during one update.
        recalibration: The seconds after which the references are locked, the beam is aligned and
            the laser is metered again. The cells' temperature goes on wandering.
        wavelength: The laser's, in metres.
    """

    phase: Scalar
    pointing: Scalar
    power: Scalar
    temperature: Scalar
    memory: Scalar
    update_time: Scalar
    recalibration: Scalar
    wavelength: Scalar

    def path(self, rng: np.random.Generator, updates: int, detectors: Sequence[str]) -> Wander:
        """At the start of each update. A longer path begins as a shorter one does."""
        kept = np.exp(-float(self.update_time / self.memory))
        kicks = rng.standard_normal((updates, 3 + len(detectors)))
        kicks[1:] *= np.sqrt(1 - kept**2)
        states = np.array(list(accumulate(kicks, lambda state, kick: kept * state + kick)))
        period = int(np.clip(np.round(self.recalibration / self.update_time), 1, updates))
        pointing, power, _, *phases = (states - states[np.arange(updates) // period * period]).T
        return Wander(
            {name: self.phase * each for name, each in zip(detectors, phases, strict=True)},
            self.pointing * pointing,
            self.power * power,
            self.temperature * (states[:, 2] - states[0, 2]),
        )

    def tilt(self, wander: Wander, pixels: Axis) -> Complex[Array, "... 1 1 x"]:
        """The laser's field on a source's pixels along x, over what it was when it was aligned."""
        slope = 2 * np.pi / self.wavelength * wander.pointing[..., None, None, None]
        return namespace(slope).exp(1j * slope * pixels.coordinates.astype(np.float32))
