"""Smooth plates of phase or amplitude."""

from abc import abstractmethod
from collections.abc import Mapping

import equinox as eqx
import numpy as np
from jaxtyping import Float, Inexact

from counterlight.optics.arrays import Array, Scalar, contract, namespace
from counterlight.optics.element import Plate, Window
from counterlight.optics.grid import Direction
from counterlight.optics.quadrature import legendre
from counterlight.zernike import zernike, zernike_mode


class PhasePlate(Plate):
    """t = exp(iφ). Subclass it with a smooth `phase`, and the planner measures its slope.

    Example:
        >>> class Ripple(cl.PhasePlate):
        ...     depth: float
        ...     def phase(self, y, x, wavelength):
        ...         return 2 * np.pi * self.depth / wavelength * jnp.sin(x / 100e-6 + 0 * y)
    """

    @abstractmethod
    def phase(
        self, y: Float[Array, "y 1"], x: Float[Array, "1 x"], wavelength: float
    ) -> Float[Array, "y x"]:
        """φ in radians, at a column of `y` and a row of `x`. All three arguments are in metres."""

    def most_gain(self) -> Scalar:
        return 1.0

    def transmission(
        self, y: Float[Array, "y 1"], x: Float[Array, "1 x"], wavelength: float
    ) -> Inexact[Array, "y x"]:
        phase = self.phase(y, x, wavelength)
        return namespace(phase).exp(1j * phase)

    def slope(
        self,
        direction: Direction,
        y: Float[Array, "y 1"],
        x: Float[Array, "1 x"],
        wavelength: float,
    ) -> Float[Array, "y x"]:
        """The angle by which a ray is bent along `direction`, (λ / 2π) ∂φ, at each point."""
        step, here = wavelength / 2, self.phase(y, x, wavelength)
        if namespace(here) is not np and here.dtype == np.float32:
            step = 1e-3 * namespace(y, x).ptp(y if direction == "y" else x)
        ahead, behind = (
            self.phase(*((y + side, x) if direction == "y" else (y, x + side)), wavelength) - here
            for side in (step, -step)
        )
        xp = namespace(ahead, behind)
        # A phase that is given wrapped jumps on one side at most.
        change = xp.where(
            xp.abs(ahead + behind) < 3,
            (ahead - behind) / 2,
            xp.where(xp.abs(ahead) < xp.abs(behind), ahead, -behind),
        )
        return xp.nan_to_num(change) * wavelength / (2 * np.pi * step)

    def spread(self, direction: Direction, window: Window, wavelength: float) -> float:
        # An even count keeps off the axis, where a vortex has no slope.
        y, x = np.linspace(*window["y"], 48)[:, None], np.linspace(*window["x"], 48)[None, :]
        return abs(self.slope(direction, y, x, wavelength)).max() / wavelength


class ZernikePlate(PhasePlate):
    """An optical path Σ cₙₘ Zₙₘ(r / radius), so t = exp(ik Σ cₙₘ Zₙₘ).

    The polynomials continue outside the disc: put an `Iris` beside the plate for a pupil.

    Args:
        coefficients: Each c in metres RMS over the disc, by its mode as `zernike_mode` takes it.
        radius: Of that disc, in metres.
        levelled: Modes past the second order stop growing at about twice the radius, along each
            axis. Otherwise their far slopes, which no real optic has, bend faint light back into
            the beam, and following it is slow. Inside the disc, this moves r by under 2 × 10⁻⁵.

    Example:
        >>> plate = cl.ZernikePlate({"coma_x": 40e-9, "noll_11": 10e-9}, radius=3e-3)
    """

    coefficients: tuple[Scalar, ...]
    radius: Scalar
    modes: tuple[tuple[int, int], ...] = eqx.field(static=True)
    levelled: bool = eqx.field(static=True)

    def __init__(
        self,
        coefficients: Mapping[str | tuple[int, int], Scalar],
        radius: Scalar,
        name: str = "",
        *,
        levelled: bool = False,
    ) -> None:
        self.levelled = levelled
        self.modes = tuple(zernike_mode(mode) for mode in coefficients)
        self.coefficients = tuple(coefficients.values())
        self.radius = radius
        self.name = name

    def phase(
        self, y: Float[Array, "y 1"], x: Float[Array, "1 x"], wavelength: float
    ) -> Float[Array, "y x"]:
        path, plain = 0.0 * y * x, (y / self.radius, x / self.radius)
        higher = tuple(map(_levelled, plain)) if self.levelled else plain
        for mode, coefficient in zip(self.modes, self.coefficients, strict=True):
            path = path + coefficient * zernike(mode, *(higher if mode[0] > 2 else plain))
        return 2 * np.pi / wavelength * path


def _levelled(position: Float[Array, "_ _"]) -> Float[Array, "_ _"]:
    """The position itself from −1 to 1, and levelling off smoothly at ±2."""
    near = namespace(position).clip(position, -50, 50)
    return near / (1 + (near / 2) ** 12) ** (1 / 12)


class _Legendre(Plate):
    """Σ c[i, j] Pᵢ(2y / height) Pⱼ(2x / width). Past the rectangle, the edge's values continue."""

    coefficients: Float[Array, "i j"]
    height: float = eqx.field(static=True)
    width: float = eqx.field(static=True)

    def surface(self, y: Float[Array, "y 1"], x: Float[Array, "1 x"]) -> Float[Array, "y x"]:
        rows, columns = self.coefficients.shape
        down, along = _legendre(2 * y / self.height, rows), _legendre(2 * x / self.width, columns)
        return contract("yi,ij,xj->yx", down, self.coefficients, along)

    def band(
        self, direction: Direction, window: Window, wavelength: float, tolerance: float
    ) -> float:
        # Measured where it is a polynomial, as the crease round the rectangle is no real feature.
        halves: dict[Direction, float] = {"y": self.height / 2, "x": self.width / 2}
        inside: Window = {d: tuple(np.clip(window[d], -half, half)) for d, half in halves.items()}
        if np.ptp(inside[direction]) == 0:
            return 0.0
        return super().band(direction, inside, wavelength, tolerance)


class LegendrePlate(_Legendre, PhasePlate):
    """An optical path in metres, as Legendre polynomials on a centred rectangle."""

    def phase(
        self, y: Float[Array, "y 1"], x: Float[Array, "1 x"], wavelength: float
    ) -> Float[Array, "y x"]:
        return 2 * np.pi / wavelength * self.surface(y, x)


class LegendreFilter(_Legendre):
    """An amplitude transmission, as Legendre polynomials on a centred rectangle."""

    def transmission(
        self, y: Float[Array, "y 1"], x: Float[Array, "1 x"], wavelength: float
    ) -> Inexact[Array, "y x"]:
        return self.surface(y, x) + 0j


def _legendre(positions: Float[Array, " point"], count: int) -> Float[Array, "_ _"]:
    return legendre(namespace(positions).clip(positions.ravel(), -1, 1), count)
