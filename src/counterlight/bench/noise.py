"""The random draws behind one minibatch of frames.

They are drawn on the host and passed in, so a run's noise depends on its seed alone: not on the
device, on how runs are batched, or on which sources of noise are switched on.
"""

from typing import NamedTuple

import numpy as np

from counterlight.bench.apparatus import Fill
from counterlight.bench.cameras import cameras, sees_probe
from counterlight.optics.arrays import Values

PUMP_ONLY, PROBE_ONLY, BOTH = range(3)


class Noise(NamedTuple):
    """Standard normal numbers. The settings say how much each one matters."""

    flicker: Values  # (SLM,)
    drift: Values  # (camera,)
    power: Values  # (exposure, frame)
    cameras: dict[str, Values]  # (frame, neuron), or (exposure, frame, neuron) for the probe
    emission: Values  # (exposure,), each a seed for the amplifiers, if there can be any

    @classmethod
    def draw(
        cls,
        rng: np.random.Generator,
        layers: tuple[int, ...],
        frames: int,
        batches: tuple[int, ...] = (),
    ) -> "Noise":
        return cls.filled(rng.standard_normal, layers, frames, batches)

    @classmethod
    def silence(
        cls, layers: tuple[int, ...], frames: int, batches: tuple[int, ...] = ()
    ) -> "Noise":
        return cls.filled(np.zeros, layers, frames, batches)

    @classmethod
    def filled(
        cls, fill: Fill, layers: tuple[int, ...], frames: int, batches: tuple[int, ...]
    ) -> "Noise":
        def drawn(*shape: int) -> Values:
            return fill((*batches, *shape), dtype=np.float32)

        depth = len(layers) - 1
        shared = drawn(depth), drawn(2 * depth - 1), drawn(3, frames)
        readings = {
            name: drawn(*[3] * sees_probe(name), frames, layers[layer])
            for name, layer in cameras(depth).items()
        }
        return cls(*shared, readings, drawn(3 * (depth > 2)))
