"""Numbers that describe a field. Each works on batches, and under `jit`, `vmap` and `grad`.

Pairs are ordered (y, x), along the last axis. Each sees only the light on the field's own grid.
"""

from jaxtyping import Complex, Float

from counterlight.errors import SamplingError
from counterlight.optics.arrays import Array, Scalar, namespace, squared_modulus
from counterlight.optics.field import Field
from counterlight.optics.grid import Axis


def centroid(field: Field) -> Float[Array, "... 2"]:
    """The centre of the irradiance, ∫ r I dA / ∫ I dA.

    Args:
        field: One field, or a batch.

    Returns:
        (y, x) in metres, along a last axis of size 2.
    """
    means = [(share * axis.coordinates).sum(axis=-1) for axis, share in _profiles(field)]
    return namespace(means).stack(means, axis=-1)


def radii(field: Field) -> Float[Array, "... 2"]:
    """Twice the irradiance's standard deviation.

    That is the 1/e² radius of a Gaussian beam, and half of the D4σ width of any beam.

    Args:
        field: One field, or a batch.

    Returns:
        The radii along (y, x) in metres, along a last axis of size 2.
    """
    centres, found = centroid(field), []
    for place, (axis, share) in enumerate(_profiles(field)):
        variance = (share * (axis.coordinates - centres[..., place, None]) ** 2).sum(axis=-1)
        within_pixels = axis.sample_width**2 / 12 if axis.fill else 0.0
        found.append(2 * (variance + within_pixels) ** 0.5)
    return namespace(found).stack(found, axis=-1)


def overlap(first: Field, second: Field) -> Complex[Array, "..."]:
    """∫ E₁* E₂ dA / √(P₁ P₂): a complex number, of modulus 1 if the fields have one shape.

    Its squared modulus is the share of either's power that couples into the other's mode.

    Args:
        first, second: E₁ and E₂, on one grid. Their batches broadcast.
    """
    _require_same_grid(first, second)
    product = (first.values.conj() * second.values).sum(axis=(-2, -1)) * first.grid.sample_area
    return product / (first.power * second.power) ** 0.5


def encircled_power(
    field: Field, radius: Scalar, centre: tuple[Scalar, Scalar] | None = None
) -> Float[Array, "..."]:
    """The watts within a circle.

    Each value counts by the exact share of its own rectangle that lies inside the circle, so the
    result is smooth in the radius.

    Args:
        field: One field, or a batch.
        radius: In metres. Many can be given at once, if they broadcast with the batch.
        centre: As (y, x), in metres. By default it is the centroid.
    """
    middle = centroid(field) if centre is None else namespace(centre).asarray(centre)
    xp = namespace(field.values, radius, middle)
    radius = xp.asarray(radius)[..., None, None]
    y, x = (along - middle[..., n, None, None] for n, along in enumerate(field.grid.coordinates))
    height, width = field.grid.y.sample_width, field.grid.x.sample_width
    # Rectangles that lie wholly on one side are set exactly, as their areas would cancel badly.
    nearest = sum(xp.maximum(abs(c) - size / 2, 0) ** 2 for c, size in ((y, height), (x, width)))
    furthest = (abs(y) + height / 2) ** 2 + (abs(x) + width / 2) ** 2
    area = sum(
        up * right * _quadrant(y + up * height / 2, x + right * width / 2, radius)
        for up in (-1, 1)
        for right in (-1, 1)
    )
    area = xp.where(furthest <= radius**2, height * width, xp.where(nearest >= radius**2, 0, area))
    return (field.irradiance * area).sum(axis=(-2, -1))


def strehl_ratio(field: Field, ideal: Field | None = None) -> Float[Array, "..."]:
    """The focus's irradiance, as a share of what it would be with no aberration.

    Args:
        field: Alone, the light in a pupil, without the lens's own phase. The ratio is then |∫ E
            dA|² / (∫ |E| dA)², for the point on the axis.
        ideal: With it, both are focal fields on one grid, and it is the ratio of their peaks.
    """
    if ideal is not None:
        _require_same_grid(field, ideal)
        return field.irradiance.max(axis=(-2, -1)) / ideal.irradiance.max(axis=(-2, -1))
    xp, lit = namespace(field.values), field.irradiance > 0
    amplitudes = xp.where(lit, xp.sqrt(xp.where(lit, field.irradiance, 1)), 0)
    return squared_modulus(field.values.sum(axis=(-2, -1))) / amplitudes.sum(axis=(-2, -1)) ** 2


def _profiles(field: Field) -> list[tuple[Axis, Float[Array, "... point"]]]:
    """Each axis, with the share of the power at each of its positions."""
    shares = field.irradiance / field.irradiance.sum(axis=(-2, -1), keepdims=True)
    return [(field.grid.y, shares.sum(axis=-1)), (field.grid.x, shares.sum(axis=-2))]


def _quadrant(
    y: Float[Array, "..."], x: Float[Array, "..."], radius: Float[Array, "..."]
) -> Float[Array, "..."]:
    """The signed area that a centred disc shares with the rectangle from the origin to (y, x)."""
    xp = namespace(y, x, radius)

    def half_chord(at: Float[Array, "..."]) -> Float[Array, "..."]:
        inside = at < radius
        return xp.where(inside, xp.sqrt(xp.where(inside, radius**2 - at**2, 1)), 0)

    def under_rim(up_to: Float[Array, "..."]) -> Float[Array, "..."]:
        chord = half_chord(up_to)
        return (up_to * chord + radius**2 * xp.arctan2(up_to, chord)) / 2

    width = xp.minimum(abs(x), radius)
    flat = xp.minimum(width, half_chord(abs(y)))
    return xp.sign(y) * xp.sign(x) * (abs(y) * flat + under_rim(width) - under_rim(flat))


def _require_same_grid(first: Field, second: Field) -> None:
    if first.grid != second.grid:
        raise SamplingError(
            f"Both fields must be on one grid, but are on {first.grid} and {second.grid}."
        )
