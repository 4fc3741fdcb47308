"""What the trainer needs of any optical network: a train, and a way to read its gradient."""

from abc import abstractmethod
from collections.abc import Sequence
from typing import Any, Self

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Float

from counterlight.bench.drift import Wander
from counterlight.bench.gauge import Gauge
from counterlight.bench.noise import Fill
from counterlight.optics.arrays import Array, cast

Weights = tuple[Float[Array, "..."], ...]
"""One array for each trained modulator, with entries from −1 to 1."""


class Apparatus(eqx.Module):
    """A pytree whose methods work in NumPy, and under `jit`, `vmap` and `grad`.

    `Bench` is the one for any `Network`. Subclass this only for what a network cannot describe, and
    pass it to `train` as `bench=`. Its `gauge` measures its sampling error; one that is made by
    hand has none.
    """

    gauge: Gauge | None = eqx.field(static=True, default=None, kw_only=True)

    @property
    @abstractmethod
    def layers(self) -> tuple[int, ...]:
        """As `network.layers`: it starts with the inputs and ends with the outputs."""

    @property
    @abstractmethod
    def axes(self) -> tuple[dict[str, int], ...]:
        """For each array of weights, the name and size of each axis."""

    @property
    @abstractmethod
    def dtype(self) -> np.dtype:
        """The fields' precision."""

    @property
    @abstractmethod
    def exposures(self) -> int:
        """The optical measurements behind one sample's gradient."""

    @property
    @abstractmethod
    def cell_passes(self) -> int:
        """How often light crosses the media for one gradient."""

    @abstractmethod
    def noise(self, fill: Fill, frames: int, batches: tuple[int, ...] = ()) -> Any:
        """The standard normal numbers behind each batch of frames."""

    def silence(self, frames: int) -> Any:
        return self.noise(np.zeros, frames)

    def wander(self, rng: np.random.Generator, updates: int) -> Wander | None:
        """Its drift over so many updates, if it has any. `at_updates` puts that in its noise."""
        return None

    def padded(self) -> Self:
        """The same for compiled code, and a little slower, but more benches share its program."""
        return self

    @abstractmethod
    def with_ideal_sensors(self) -> Self:
        """With `silence`, this leaves no noise at all: not even the converters' rounding."""

    @abstractmethod
    def first_weights(self, inputs: np.ndarray, spread: float, rng: np.random.Generator) -> Weights:
        """Weights to start training on `inputs` from. `spread` is `training.initial_spread`."""

    def confined(self, weights: Weights) -> Weights:
        """The nearest weights that the modulators can show."""
        return tuple(jnp.clip(each, -1, 1) for each in weights)

    @abstractmethod
    def showing(self, weights: Sequence[Float[Array, "..."]], noise: Any) -> Self:
        """Put the weights on the modulators."""

    @abstractmethod
    def forward(self, inputs: Float[Array, "frame input"], noise: Any) -> Any:
        """Expose the pump, for inputs (frames, inputs) from 0 to 1. The result has `outputs`."""

    @abstractmethod
    def gradients(self, errors: Float[Array, "frame output"], forward: Any, noise: Any) -> Weights:
        """Launch the probe, and read the gradient of Σ errors · outputs, summed over frames."""

    def quiet_readings(
        self,
        weights: Weights,
        inputs: Float[Array, "frame input"],
        errors: Float[Array, "frame output"] | None,
    ) -> dict[str, Float[Array, "..."]]:
        """All that training reads, by name, with no noise and nothing to compile.

        With no `errors`, it is what the pump alone gives.
        """
        weights, inputs, errors = cast((weights, inputs, errors), self.dtype)
        quiet = self.silence(len(inputs))
        bench = self.with_ideal_sensors().showing(weights, quiet)
        forward = bench.forward(inputs, quiet)
        gradients = () if errors is None else enumerate(bench.gradients(errors, forward, quiet), 1)
        return {"outputs": forward.outputs, **{f"gradient{n}": each for n, each in gradients}}


def precision_of(bench: Apparatus) -> Any:
    """A context in which JAX keeps the bench's own precision."""
    return jax.enable_x64(bench.dtype == np.complex128)
