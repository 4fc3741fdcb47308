"""The sampled scalar field."""

import equinox as eqx
import jax
import numpy as np

from counterlight.errors import SamplingError
from counterlight.optics.arrays import Scalar, Values, is_traced, namespace, squared_modulus
from counterlight.optics.grid import Grid


@jax.tree_util.register_static
class _Constant(float):
    """A number that `jit` does not trace, so that phases made from it keep double precision."""


def _as_complex(values: Values) -> Values:
    values = namespace(values).asarray(values)
    return values.astype(namespace(values).result_type(values.dtype, np.complex64), copy=False)


def _constant_unless_traced(wavelength: Scalar) -> Scalar:
    return wavelength if is_traced(wavelength) else _Constant(wavelength)


class Field(eqx.Module):
    """Complex amplitudes of shape `(..., y, x)` in √(W/m²), without the carrier exp(+ikz).

    Real and whole-number values, such as an image's, become complex. The wavelength is in metres,
    and may be traced, to differentiate with respect to it.
    """

    values: Values = eqx.field(converter=_as_complex)
    grid: Grid = eqx.field(static=True)
    wavelength: Scalar = eqx.field(converter=_constant_unless_traced)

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
