"""Smooth plates of phase or amplitude."""

from abc import abstractmethod
from collections.abc import Mapping

import equinox as eqx
import numpy as np

from counterlight.optics.arrays import Scalar, Values, contract, namespace
from counterlight.optics.element import Plate, Window
from counterlight.optics.grid import Direction
from counterlight.zernike import zernike, zernike_mode


class PhasePlate(Plate):
    """t = exp(iφ). Subclass it with a smooth `phase`, and the planner measures its slope."""

    @abstractmethod
    def phase(self, y: Values, x: Values, wavelength: float) -> Values:
        """φ in radians, at a column of `y` and a row of `x`."""

    def transmission(self, y: Values, x: Values, wavelength: float) -> Values:
        phase = self.phase(y, x, wavelength)
        return namespace(phase).exp(1j * phase)

    def spread(self, direction: Direction, window: Window, wavelength: float) -> float:
        y, x = np.linspace(*window["y"], 97), np.linspace(*window["x"], 97)
        phase = np.broadcast_to(self.phase(y[:, None], x[None, :], wavelength), (97, 97))
        step = np.ptp(window[direction]) / 96
        return np.abs(np.diff(phase, axis=int(direction == "x"))).max() / (2 * np.pi * step)

    def least_nodes(self, tolerance: float) -> int:
        return 8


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

    def least_nodes(self, tolerance: float) -> int:
        return 4 + 2 * max((n for n, _ in self.modes), default=0)


class _Legendre(Plate):
    """Σ c[i, j] Pᵢ(2y / height) Pⱼ(2x / width). Past the rectangle, the edge's values continue."""

    coefficients: Values
    height: float = eqx.field(static=True)
    width: float = eqx.field(static=True)

    def surface(self, y: Values, x: Values) -> Values:
        rows, columns = self.coefficients.shape
        down, along = _legendre(2 * y / self.height, rows), _legendre(2 * x / self.width, columns)
        return contract("iy,ij,jx->yx", down, self.coefficients, along)


class LegendrePlate(_Legendre, PhasePlate):
    """An optical path in metres, as Legendre polynomials on a centred rectangle."""

    def phase(self, y: Values, x: Values, wavelength: float) -> Values:
        return 2 * np.pi / wavelength * self.surface(y, x)

    def least_nodes(self, tolerance: float) -> int:
        return 4 + 2 * max(self.coefficients.shape)


class LegendreFilter(_Legendre):
    """An amplitude transmission, as Legendre polynomials on a centred rectangle."""

    def transmission(self, y: Values, x: Values, wavelength: float) -> Values:
        return self.surface(y, x) + 0j

    def spread(self, direction: Direction, window: Window, wavelength: float) -> float:
        rows, columns = self.coefficients.shape
        return (rows / self.height if direction == "y" else columns / self.width) / np.pi


def _legendre(positions: Values, count: int) -> Values:
    """The first `count` polynomials, by their recurrence, of shape (count, positions)."""
    xp = namespace(positions)
    u = xp.clip(positions.ravel(), -1, 1)
    terms = [xp.ones_like(u), u]
    for n in range(1, count - 1):
        terms.append(((2 * n + 1) * u * terms[n] - n * terms[n - 1]) / (n + 1))
    return xp.stack(terms[:count])
