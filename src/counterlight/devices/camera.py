"""A camera whose binned pixels each watch one neuron."""

import equinox as eqx
from jaxtyping import Float

from counterlight.optics.arrays import Array, Scalar, namespace, quantise


class Sensor(eqx.Module):
    """Turns electrons into a reading, also in electrons. The defaults are perfect.

    Shot noise is taken as Gaussian, which holds for a bin with more than some tens of electrons.
    """

    shot_noise: bool = eqx.field(static=True, default=False)
    read_noise: Scalar = 0.0
    full_well: Scalar | None = None
    bits: int | None = eqx.field(static=True, default=None)

    @property
    def step(self) -> Scalar:
        """The electrons in one step of the converter. It is zero if there is none."""
        return (
            0.0
            if self.bits is None or self.full_well is None
            else self.full_well / (2**self.bits - 1)
        )

    def variance(self, electrons: Float[Array, "..."]) -> Float[Array, "..."]:
        """Of a reading, in electrons², with the converter's rounding taken as noise."""
        return self.shot_noise * electrons + self.read_noise**2 + self.step**2 / 12

    def read(
        self, electrons: Float[Array, "..."], normal: Float[Array, "..."]
    ) -> Float[Array, "..."]:
        """`normal` holds one standard normal draw for each pixel."""
        xp = namespace(self, electrons, normal)
        spread = xp.sqrt(self.shot_noise * electrons + self.read_noise**2 + 1e-30)
        reading = xp.clip(electrons + spread * normal, 0, self.full_well)
        if self.bits is None or self.full_well is None:
            return reading
        return quantise(reading, self.step)
