"""The two cameras that measure the pump's and the probe's field at a modulator."""

from typing import ClassVar

import equinox as eqx
from jaxtyping import Float, Int

from counterlight.devices.detectors import WELL_USED, Bins
from counterlight.optics.arrays import Array, Scalar, namespace

PICK_OFF = 0.1
"""The share of each beam that its camera sees, as on the paper's bench. The beams do not lose it.
"""


class FieldCamera(Bins):
    """Measures one beam's complex field, from four exposures against a stepped reference.

    It is imaged on to the plane called `name`. In each frame, the reference is set from the
    brightest bin, and the exposure is shortened where that bin would fill the well.

    Attributes:
        contrast: The reference's amplitude over that of the brightest bin.
        modes: The spatial modes that it resolves in each of the grid's pixels, which share that
            pixel's light. Each has a well of its own.
    """

    on_arm: ClassVar[bool] = True

    contrast: Scalar
    modes: int = eqx.field(static=True)

    def noise_power(self, power: Float[Array, "frame bin"]) -> Float[Array, "frame bin"]:
        """⟨|δE|²⟩ dA in each mode, in watts, for a beam with `power` watts in each pixel.

        The field is Σₖ iᵏ Nₖ / 4r over the steps k, so its variance in electrons is
        ⟨δN²⟩ / 4Nᵣ, where Nᵣ is the reference's electrons and δN is one exposure's noise.
        """
        xp, sensor, power = namespace(self, power), self.sensor, power / self.modes
        per_watt, brightest = PICK_OFF * self.electrons_per_watt, power.max(axis=-1, keepdims=True)
        if sensor.full_well is not None:
            filled = (
                (1 + self.contrast) ** 2 * brightest * per_watt / (WELL_USED * sensor.full_well)
            )
            per_watt = per_watt / xp.maximum(filled, 1)
        reference = xp.maximum(self.contrast**2 * brightest * per_watt, 1)
        return sensor.variance(reference + power * per_watt) / (4 * reference * per_watt)


class FieldCameras(eqx.Module):
    """The pair that watch one modulator, whose product ∫ E P dA gives each weight's gradient.

    Attributes:
        owners: For each weight, the index of the pixel that it lies in.
        slope: |∂t/∂w|, the change of the transmission with a weight.
    """

    pump: FieldCamera
    probe: FieldCamera
    owners: Int[Array, " *weight"]
    slope: float = eqx.field(static=True)

    def spread(
        self,
        pump: Float[Array, "frame bin"],
        probe: Float[Array, "frame bin"],
        scale: Float[Array, "frame 1"],
    ) -> Float[Array, " *weight"]:
        """The standard deviation that the sensors leave in each gradient, summed over the frames.

        Each measured field is the true one plus white noise, so the product's error is
        ∫ (δE P + E δP + δE δP) dA. Half of its variance is in the part that a gradient takes.

        Args:
            pump, probe: Each beam's watts in each pixel.
            scale: The factor on each frame's product.
        """
        first, second = self.pump.noise_power(pump), self.probe.noise_power(probe)
        xp = namespace(first, second, scale)
        # Watts are scaled before they are multiplied, or single precision would lose the product.
        probe, second = probe * scale * scale, second * scale * scale
        variance = (first * probe + second * pump + self.pump.modes * first * second).sum(axis=0)
        return self.slope * xp.sqrt(variance / 2)[self.owners]
