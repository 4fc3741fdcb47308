"""Random matrix–vector products, measured as for the paper's Fig. 2."""

from typing import NamedTuple

import equinox as eqx
import jax
import numpy as np

from counterlight.bench.bench import Bench, precision_of
from counterlight.bench.noise import Noise
from counterlight.optics.arrays import Values


class Products(NamedTuple):
    """What was shown and what was read: weights by matrix, and the rest by [matrix, vector]."""

    first: Values
    second: Values
    inputs: Values
    errors: Values
    a1: Values
    z2: Values
    delta1: Values

    @property
    def ideal_z1(self) -> Values:
        return self.inputs @ self.first.swapaxes(-1, -2)

    @property
    def ideal_z2(self) -> Values:
        """W2·W1·x, with no activation."""
        return self.ideal_z1 @ self.second.swapaxes(-1, -2)

    @property
    def ideal_delta1(self) -> Values:
        """W2ᵀ·δ2, with no activation."""
        return self.errors @ self.second


def random_products(
    bench: Bench,
    rng: np.random.Generator,
    matrices: int = 60,
    vectors: int = 5,
    noisy: bool = True,
) -> Products:
    """Weights and errors are uniform from −1 to 1, and inputs from 0 to 1."""
    layers = inputs, hidden, outputs = bench.layers
    first = rng.uniform(-1, 1, (matrices, hidden, inputs))
    second = rng.uniform(-1, 1, (matrices, outputs, hidden))
    shown = rng.uniform(0, 1, (matrices, vectors, inputs))
    errors = rng.uniform(-1, 1, (matrices, vectors, outputs))
    noise = Noise.draw(rng, layers, vectors, (matrices,))
    noise = noise if noisy else Noise.silence(layers, vectors, (matrices,))
    bench = bench if noisy else bench.with_ideal_sensors()
    with precision_of(bench):
        readings = _measure(bench, ((first, second), shown, errors, noise))
        return Products(first, second, shown, errors, *(np.asarray(r, float) for r in readings))


@eqx.filter_jit
def _measure(bench: Bench, frames: tuple) -> tuple[Values, Values, Values]:
    return jax.lax.map(lambda frame: bench.measure(*frame), frames)


def signal_to_noise(theory: Values, measured: Values) -> float:
    """std(theory) / std(measured − theory), after a straight-line calibration of each output."""
    return float(theory.std() / (straightened(theory, measured) - theory).std())


def straightened(theory: Values, measured: Values) -> Values:
    """`measured` with each output's fitted slope and offset removed."""
    frames = tuple(range(theory.ndim - 1))
    signal, reading = theory - theory.mean(frames), measured - measured.mean(frames)
    slope = (signal * reading).sum(frames) / (signal**2).sum(frames)
    return theory.mean(frames) + reading / np.where(slope == 0, 1, slope)
