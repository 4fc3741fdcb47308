"""The ways in which a modulator's gradient is read from the two beams."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from typing import ClassVar, NamedTuple

from jaxtyping import Complex, Float

from counterlight.devices.displays import Display
from counterlight.optics.arrays import Array, matmul


class Evidence(NamedTuple):
    """What one trip of each beam has shown, by the names of the parts.

    Attributes:
        values: What the source showed, and what the pump's detectors read.
        errors: What the probe's cameras read, and the errors that were sent for the outputs.
        overlaps: ∫ pump · term · probe dA for each term of each modulator, summed over the frames.
        overlap_noise: What the sensors that measured those add to each weight's gradient.
    """

    values: Mapping[str, Float[Array, "frame _"]]
    errors: Mapping[str, Float[Array, "frame _"]]
    overlaps: Mapping[str, Complex[Array, "_ _ _"]]
    overlap_noise: Mapping[str, Float[Array, "..."]]


class GradientRule(ABC):
    """Gives the gradient of Σ errors · outputs for one modulator, summed over the frames."""

    needs_overlaps: ClassVar[bool] = False

    @abstractmethod
    def gradient(
        self, display: Display, weights: Float[Array, " *weight"], evidence: Evidence
    ) -> Float[Array, " *weight"]: ...


@dataclass(frozen=True)
class OuterProduct(GradientRule):
    """Eq. 3 of the paper: ∂L/∂W = δ aᵀ, from two cameras' readings.

    Attributes:
        inputs: The name of the source or the camera that gives a.
        errors: The name of the camera that gives δ, or of the output's for the last layer.
    """

    inputs: str
    errors: str

    def gradient(
        self, display: Display, weights: Float[Array, "neuron input"], evidence: Evidence
    ) -> Float[Array, "neuron input"]:
        return matmul(evidence.errors[self.errors].T, evidence.values[self.inputs])


@dataclass(frozen=True)
class Overlap(GradientRule):
    """By reciprocity, a change δt of a modulator changes the loss by Re ∫ E δt P dA.

    E and P are the pump and the probe that arrive at it from its two sides. Interferometric
    cameras measure both. They have no noise, unless the network has `field_cameras` for it.
    """

    needs_overlaps: ClassVar[bool] = True

    def gradient(
        self, display: Display, weights: Float[Array, " *weight"], evidence: Evidence
    ) -> Float[Array, " *weight"]:
        exact = display.gradient(weights, evidence.overlaps[display.name])
        return exact + evidence.overlap_noise.get(display.name, 0.0)
