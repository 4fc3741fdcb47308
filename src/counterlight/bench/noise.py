"""The random draws behind one batch of frames.

They are drawn on the host and passed in, so a run's noise depends on its seed alone: not on the
device, on how runs are batched, or on which sources of noise are switched on.
"""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

import numpy as np
from jaxtyping import Float

from counterlight.optics.arrays import Array

PUMP_ONLY, PROBE_ONLY, BOTH = EXPOSURES = range(3)

Fill = Callable[..., np.ndarray]
"""Called with a shape and a `dtype`, as `numpy.zeros` and `Generator.standard_normal` are."""


class Noise(NamedTuple):
    """Standard normal numbers, by the name of the part that needs them. `Bench.noise` draws them.

    The parts say how much each number matters.

    Attributes:
        flicker: One for each modulator's stroke.
        drift: One for the phase of each detector's reference.
        power: The laser's, for each of the three exposures and each frame.
        cameras: For each detector's readings. A probe's camera has a set for each exposure. A
            modulator whose gradient is an overlap has one seed, for its field cameras.
        emission: For each medium that emits, a seed for each exposure.
    """

    flicker: dict[str, Float[Array, "..."]]
    drift: dict[str, Float[Array, "..."]]
    power: Float[Array, "... exposure frame"]
    cameras: dict[str, Float[Array, "..."]]
    emission: dict[str, Float[Array, "... exposure"]]


def drawn_noise(
    fill: Fill,
    batches: tuple[int, ...],
    frames: int,
    modulators: Sequence[str],
    detectors: Mapping[str, tuple[int, ...]],
    emitters: Sequence[str],
) -> Noise:
    """Draw for parts with these names. `detectors` holds the shape that each one needs."""

    def drawn(*shape: int) -> np.ndarray:
        return fill((*batches, *shape), dtype=np.float32)

    def each_of(names: Sequence[str], *shape: int) -> dict[str, np.ndarray]:
        together = np.moveaxis(drawn(len(names), *shape), len(batches), 0)
        return dict(zip(names, together, strict=True))

    shared = each_of(modulators), each_of(list(detectors)), drawn(len(EXPOSURES), frames)
    cameras = {name: drawn(*shape) for name, shape in detectors.items()}
    return Noise(*shared, cameras, each_of(emitters, len(EXPOSURES)))
