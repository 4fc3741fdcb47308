"""NaN in a mask or plate: harmless where no light falls, and refused where some does."""

import numpy as np

from counterlight.optics.arrays import Values, is_traced, namespace, refuse_if

_FAINT = 1e-8
"""The share of the power that may fall where a mask is unknown."""


def known_part(transmission: Values) -> tuple[Values, Values | None]:
    """A transmission with zero for each NaN, and 1 wherever there may have been one."""
    xp = namespace(transmission)
    unknown = xp.isnan(transmission)
    if not is_traced(unknown) and not unknown.any():
        return transmission, None
    return xp.where(unknown, 0, transmission), unknown.astype(np.float32)


def unlit(values: Values, unknown: Values | None) -> Values:
    """Return a field's values, unless light falls where a mask is `unknown`."""
    if unknown is None:
        return values
    power = values.real**2 + values.imag**2
    return refuse_if(
        (power * unknown).sum() > _FAINT * power.sum(),
        values,
        "Light falls on a part of a mask or plate that is NaN. Give it values there, or put a "
        "stop on its plane that covers that part.",
    )
