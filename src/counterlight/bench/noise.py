"""The random draws behind one batch of frames.

They are drawn on the host and passed in, so a run's noise depends on its seed alone: not on the
device, on how runs are batched, or on which sources of noise are switched on.
"""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import jax
import numpy as np
from jaxtyping import Float

from counterlight.bench.drift import Wander
from counterlight.optics.arrays import Array, Scalar, namespace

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
        wander: How far the bench has drifted since its calibration, if `at_updates` has said.
    """

    flicker: dict[str, Float[Array, "..."]]
    drift: dict[str, Float[Array, "..."]]
    power: Float[Array, "... exposure frame"]
    cameras: dict[str, Float[Array, "..."]]
    emission: dict[str, Float[Array, "... exposure"]]
    wander: Wander | None = None

    def laser(self, exposure: int, rms: Scalar) -> Float[Array, "... frame 1 1"]:
        """The laser's amplitude in each frame over its mean, for this relative RMS of its power."""
        power = abs(1 + rms * self.power[..., exposure, :])
        if self.wander:
            power = power * namespace(self.wander).exp(self.wander.power[..., None])
        return power[..., None, None] ** 0.5

    def reference_phase(self, detector: str, rms: Scalar) -> Float[Array, "..."]:
        """In radians, for a reference that has this RMS from batch to batch."""
        jitter = rms * self.drift[detector]
        return jitter + self.wander.phases[detector] if self.wander else jitter


def at_updates[Draws](draws: Draws, path: Wander | None, updates: Any) -> Draws:
    """Put each `Noise` among `draws` at its place on a path of drift.

    Args:
        draws: A `Noise`, or any tree that holds some.
        path: From the bench's `wander`.
        updates: An index into the path, for all the batches or for each along their first axis.
    """

    def placed(noise: Any) -> Any:
        if path is None or not isinstance(noise, Noise):
            return noise
        moments = np.broadcast_to(updates, noise.power.shape[:-2][::-1]).T
        return noise._replace(wander=jax.tree.map(lambda x: x[moments].astype(np.float32), path))

    return jax.tree.map(placed, draws, is_leaf=lambda each: isinstance(each, Noise))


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
