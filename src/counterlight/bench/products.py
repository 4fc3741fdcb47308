"""Random frames and their readings: for matrix layers, the products of the paper's Fig. 2."""

from typing import NamedTuple

import equinox as eqx
import jax
import numpy as np
from jaxtyping import Float

from counterlight.bench.apparatus import precision_of
from counterlight.bench.bench import Bench
from counterlight.bench.frames import Frames
from counterlight.bench.noise import at_updates
from counterlight.optics.arrays import Array


class Products(NamedTuple):
    """What was shown, and what each camera read, by [matrix, vector, neuron]."""

    frames: Frames
    readings: dict[str, Float[Array, "matrix vector _"]]


def random_products(
    bench: Bench,
    rng: np.random.Generator,
    matrices: int = 60,
    vectors: int = 5,
    noisy: bool = True,
) -> Products:
    shapes = [display.shape for display in bench.displays]
    frames = Frames.random(rng, bench.layers, matrices, vectors, shapes)
    noise = bench.noise(rng.standard_normal, vectors, (matrices,))
    # Each matrix takes the time of one update. The drift has a stream of its own.
    noise = at_updates(noise, bench.wander(rng.spawn(1)[0], matrices), np.arange(matrices))
    noise = noise if noisy else bench.noise(np.zeros, vectors, (matrices,))
    bench = bench if noisy else bench.with_ideal_sensors()
    weights = [matrix[:, 0] for matrix in frames.weights]
    with precision_of(bench):
        readings = _measure(bench, (weights, frames.inputs, frames.errors, noise))
    named = zip((each.name for each in bench.detectors), readings, strict=True)
    return Products(frames, {name: np.asarray(values, float) for name, values in named})


@eqx.filter_jit
def _measure(bench: Bench, frames: tuple) -> tuple[Float[Array, "..."], ...]:
    return jax.lax.map(lambda frame: bench.measure(*frame), frames)


def quiet_readings(bench: Bench, frames: Frames) -> tuple[Float[Array, "..."], ...]:
    """Every camera's reading, with ideal sensors and no noise. Plain values need no compiling."""
    return tuple(bench.quiet_readings(*frames).values())


def signal_to_noise(theory: Float[Array, "... bin"], measured: Float[Array, "... bin"]) -> float:
    """std(theory) / std(measured − theory), after a straight-line calibration of each output."""
    return float(theory.std() / (straightened(theory, measured) - theory).std())


def straightened(
    theory: Float[Array, "... bin"], measured: Float[Array, "... bin"]
) -> Float[Array, "... bin"]:
    """`measured` with each output's fitted slope and offset removed."""
    frames = tuple(range(theory.ndim - 1))
    signal, reading = theory - theory.mean(frames), measured - measured.mean(frames)
    slope = (signal * reading).sum(frames) / (signal**2).sum(frames)
    return theory.mean(frames) + reading / np.where(slope == 0, 1, slope)
