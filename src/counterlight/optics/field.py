"""The sampled scalar field."""

import equinox as eqx

from counterlight.errors import SamplingError
from counterlight.optics.arrays import Values, squared_modulus
from counterlight.optics.grid import Grid


class Field(eqx.Module):
    """Complex amplitudes of shape `(..., y, x)` in √(W/m²), without the carrier exp(+ikz)."""

    values: Values
    grid: Grid = eqx.field(static=True)
    wavelength: float = eqx.field(static=True)

    def __check_init__(self) -> None:
        if self.values.shape[-2:] != self.grid.shape:
            raise SamplingError(
                f"Values must end in the grid's (y, x) shape {self.grid.shape}, "
                f"but have shape {self.values.shape}."
            )

    @property
    def irradiance(self) -> Values:
        """|E|², in W/m²."""
        return squared_modulus(self.values)

    @property
    def power(self) -> Values:
        """Σ |E|² dx dy, in watts."""
        return self.irradiance.sum(axis=(-2, -1)) * self.grid.sample_area
