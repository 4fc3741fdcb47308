"""A fixed set of random frames, read with no noise. Plain values need no compilation."""

from typing import Any

import numpy as np

from counterlight.bench.bench import Bench
from counterlight.optics.arrays import Values


def random_frames(layers: tuple[int, ...], matrices: int, vectors: int) -> tuple[Any, ...]:
    """Weights, inputs and errors, indexed [matrix, vector, ...], over their whole ranges."""
    (inputs, hidden, outputs), rng = layers, np.random.default_rng(0)

    def uniform(low: float, *shape: int) -> np.ndarray:
        return rng.uniform(low, 1, (matrices, *shape)).astype(np.float32)

    weights = uniform(-1, 1, hidden, inputs), uniform(-1, 1, outputs, hidden)
    return weights, uniform(0, vectors, inputs), uniform(-1, vectors, outputs)


def quiet_readings(bench: Bench, frames: tuple[Any, ...]) -> tuple[Values, Values, Values]:
    """a1, z2 and δ1, with ideal sensors and no noise."""
    weights, inputs, errors = frames
    silence = bench.silence(inputs.shape[-2])
    return bench.with_ideal_sensors().measure(weights, inputs, errors, silence)


def relative_error(values: Values, reference: Values) -> float:
    return float(np.linalg.norm(values - reference) / max(float(np.linalg.norm(reference)), 1e-30))
