"""The random draws behind one minibatch of frames.

They are drawn on the host and passed in, so a run's noise depends on its seed alone: not on the
device, on how runs are batched, or on which sources of noise are switched on.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from counterlight.optics.arrays import Values

PUMP_ONLY, PROBE_ONLY, BOTH = range(3)


class Noise(NamedTuple):
    """Standard normal numbers. The settings say how much each one matters."""

    flicker: Values  # (SLM,)
    drift: Values  # (camera,)
    power: Values  # (exposure, frame)
    a1: Values  # (frame, neuron)
    z2: Values  # (frame, neuron)
    delta1: Values  # (exposure, frame, neuron)

    @classmethod
    def draw(
        cls,
        rng: np.random.Generator,
        layers: tuple[int, ...],
        frames: int,
        batches: tuple[int, ...] = (),
    ) -> "Noise":
        return cls._filled(rng.standard_normal, layers, frames, batches)

    @classmethod
    def silence(
        cls, layers: tuple[int, ...], frames: int, batches: tuple[int, ...] = ()
    ) -> "Noise":
        return cls._filled(np.zeros, layers, frames, batches)

    @classmethod
    def _filled(
        cls,
        fill: Callable[..., Values],
        layers: tuple[int, ...],
        frames: int,
        batches: tuple[int, ...],
    ) -> "Noise":
        _, hidden, outputs = layers
        shapes = (2,), (3,), (3, frames), (frames, hidden), (frames, outputs), (3, frames, hidden)
        return cls(*(fill((*batches, *shape), dtype=np.float32) for shape in shapes))
