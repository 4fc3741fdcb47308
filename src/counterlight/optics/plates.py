"""Smooth plates of phase or amplitude."""

from abc import abstractmethod
from collections.abc import Mapping

import equinox as eqx
import numpy as np

from counterlight.optics.arrays import Scalar, Values, contract, namespace
from counterlight.optics.element import Plate, Window
from counterlight.optics.grid import Direction
from counterlight.optics.quadrature import legendre
from counterlight.zernike import zernike, zernike_mode


class PhasePlate(Plate):
    """t = exp(iφ). Subclass it with a smooth `phase`, and the planner measures its slope."""

    @abstractmethod
    def phase(self, y: Values, x: Values, wavelength: float) -> Values:
        """φ in radians, at a column of `y` and a row of `x`."""

    def most_gain(self) -> Scalar:
        return 1.0

    def transmission(self, y: Values, x: Values, wavelength: float) -> Values:
        phase = self.phase(y, x, wavelength)
        return namespace(phase).exp(1j * phase)

    def slope(self, direction: Direction, y: Values, x: Values, wavelength: float) -> Values:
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
    """An optical path Σ cₙₘ Zₙₘ(r / radius), with each c in metres RMS over the disc.

    Modes are given as `zernike_mode` takes them. The polynomials continue outside the disc: put
    an `Iris` beside the plate for a pupil.
    """

    coefficients: tuple[Scalar, ...]
    radius: Scalar
    modes: tuple[tuple[int, int], ...] = eqx.field(static=True)

    def __init__(
        self, coefficients: Mapping[str | tuple[int, int], Scalar], radius: Scalar, name: str = ""
    ) -> None:
        self.modes = tuple(zernike_mode(mode) for mode in coefficients)
        self.coefficients = tuple(coefficients.values())
        self.radius = radius
        self.name = name

    def phase(self, y: Values, x: Values, wavelength: float) -> Values:
        path = 0.0 * y * x
        for mode, coefficient in zip(self.modes, self.coefficients, strict=True):
            path = path + coefficient * zernike(mode, y / self.radius, x / self.radius)
        return 2 * np.pi / wavelength * path


class _Legendre(Plate):
    """Σ c[i, j] Pᵢ(2y / height) Pⱼ(2x / width). Past the rectangle, the edge's values continue."""

    coefficients: Values
    height: float = eqx.field(static=True)
    width: float = eqx.field(static=True)

    def surface(self, y: Values, x: Values) -> Values:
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

    def phase(self, y: Values, x: Values, wavelength: float) -> Values:
        return 2 * np.pi / wavelength * self.surface(y, x)


class LegendreFilter(_Legendre):
    """An amplitude transmission, as Legendre polynomials on a centred rectangle."""

    def transmission(self, y: Values, x: Values, wavelength: float) -> Values:
        return self.surface(y, x) + 0j


def _legendre(positions: Values, count: int) -> Values:
    return legendre(namespace(positions).clip(positions.ravel(), -1, 1), count)
