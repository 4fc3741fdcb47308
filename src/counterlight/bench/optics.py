"""A network's optics, bound to values."""

from collections.abc import Mapping
from dataclasses import replace

import equinox as eqx
from jaxtyping import Complex, Float

from counterlight.bench.glow import Glow
from counterlight.engine.bound import BoundTap, BoundTrain
from counterlight.engine.operators import LinearMap, show
from counterlight.optics.arrays import Array


class BoundOptics(eqx.Module):
    """The operators that take light from the sources to the detectors.

    Attributes:
        train: The main path.
        taps: The arm to each camera, by its name.
        relay: From the probe's mirrors to the end of the train, if it has any.
        glows: The fluorescence that reaches a camera, by its name.
        areas: For each link, the area that a value at its far end stands for.
        coefficients: What each modulator shows, by its name.
    """

    train: BoundTrain
    taps: dict[str, BoundTap]
    relay: LinearMap | None
    glows: dict[str, Glow]
    areas: tuple[Float[Array, "..."], ...]
    coefficients: dict[str, Complex[Array, "..."]]

    def showing(self, coefficients: Mapping[str, Complex[Array, "..."]]) -> "BoundOptics":
        train, taps = show((self.train, self.taps), coefficients)
        return replace(self, train=train, taps=taps, coefficients=dict(coefficients))
