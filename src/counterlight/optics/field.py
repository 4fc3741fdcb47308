"""The sampled scalar field."""

import equinox as eqx
import jax
import numpy as np
from jaxtyping import Complex, Float, Shaped

from counterlight.errors import SamplingError
from counterlight.optics.arrays import Array, Scalar, is_traced, namespace, squared_modulus
from counterlight.optics.grid import Grid


@jax.tree_util.register_static
class _Constant(float):
    """A number that `jit` does not trace, so that phases made from it keep double precision."""


def _as_complex(values: Shaped[Array, "... y x"]) -> Complex[Array, "... y x"]:
    values = namespace(values).asarray(values)
    return values.astype(namespace(values).result_type(values.dtype, np.complex64), copy=False)


def _constant_unless_traced(wavelength: Scalar) -> Scalar:
    return wavelength if is_traced(wavelength) else _Constant(wavelength)


class Field(eqx.Module):
    """A scalar wave on a plane, without its carrier exp(+ikz).

    Args:
        values: E in √(W/m²), of shape (..., y, x). Leading axes are a batch. Real and whole-number
            values, such as an image's, become complex.
        grid: Where the values lie, and what each stands for.
        wavelength: In metres. It may be traced, to differentiate with respect to it.

    Example:
        >>> field = cl.Field(np.ones((4, 4)), cl.Grid.square(4, 0.5e-3, fill=1), 780e-9)
        >>> round(float(field.power) * 1e6, 3)  # 1 W/m² on 4 mm², in µW
        4.0
    """

    values: Complex[Array, "... y x"] = eqx.field(converter=_as_complex)
    grid: Grid = eqx.field(static=True)
    wavelength: Scalar = eqx.field(converter=_constant_unless_traced)

    def __check_init__(self) -> None:
        if self.values.shape[-2:] != self.grid.shape:
            raise SamplingError(
                f"Values must end in the grid's (y, x) shape {self.grid.shape}, "
                f"but have shape {self.values.shape}."
            )

    @property
    def irradiance(self) -> Float[Array, "... y x"]:
        """|E|², in W/m²."""
        return squared_modulus(self.values)

    @property
    def power(self) -> Float[Array, "..."]:
        """Σ |E|² dx dy, in watts."""
        return self.irradiance.sum(axis=(-2, -1)) * self.grid.sample_area
