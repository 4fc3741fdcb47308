"""What a liquid-crystal panel makes of the phases that it is asked for."""

from functools import cache

import equinox as eqx
import numpy as np
from jaxtyping import Complex, Float

from counterlight.optics.arrays import (
    Array,
    Scalar,
    cosine_and_sine,
    interpolate,
    matmul,
    namespace,
    quantise,
    straight_through,
)
from counterlight.optics.quadrature import gauss_points

_SUBPIXELS = 5


class Response(eqx.Module):
    """A panel's measured phase, in `waves` above its least, for each of its grey `levels`.

    If it is `inverted`, a wanted phase gets the level that comes nearest, and the levels are in
    order of their phase. Otherwise one wave is spread evenly over all the levels.
    """

    levels: Float[Array, " level"]
    waves: Float[Array, " level"]
    inverted: bool = eqx.field(static=True)
    falls: bool = eqx.field(static=True)

    @classmethod
    def measured(cls, levels: np.ndarray, waves: np.ndarray, inverted: bool = True) -> "Response":
        """From levels in rising order, whose phase may rise or fall."""
        falls = bool(waves[-1] < waves[0])
        order = np.arange(len(waves))[:: -1 if falls else 1]
        order = np.unique(waves, return_index=True)[1] if inverted else order
        return cls(levels[order], waves[order] - waves.min(), inverted, falls)

    def place(self, wanted: Float[Array, "..."]) -> Float[Array, "..."]:
        """Where among the levels a wanted share of a wave lies, as a fractional index."""
        last = len(self.waves) - 1
        if not self.inverted:
            return wanted * last
        xp = namespace(self, wanted)
        return xp.interp(self._reachable(wanted), self.waves, np.arange(last + 1, dtype=np.float32))

    def shown(self, wanted: Float[Array, "..."]) -> Float[Array, "..."]:
        """The waves shown for a wanted share of one. The gradient passes the rounding."""
        waves = interpolate(self.waves, quantise(self.place(wanted), 1))
        return straight_through(self._reachable(wanted), waves) if self.inverted else waves

    def _reachable(self, wanted: Float[Array, "..."]) -> Float[Array, "..."]:
        """A stroke of under one wave is centred on what is wanted, and cuts off both ends."""
        xp, stroke = namespace(self, wanted), self.waves[-1]
        return xp.clip(wanted - xp.maximum(1 - stroke, 0) / 2, 0, stroke)


class LiquidCrystal(eqx.Module):
    """A phase-only panel. The defaults are perfect.

    A grey level g from 0 to 1 gives the phase 2π · stroke · (g + nonlinearity · g(1 − g)).

    Args:
        grey_levels: How many values g can take. By default it is not rounded.
        stroke: The whole range of phase, in waves.
        nonlinearity: The bow of the response, as above.
        fringing: ℓ, in pixels. The phase is blurred by exp(−|f ℓ|^2.3) along each axis, where f is
            in cycles per pixel.
        fill: The lit share of the area.
        reflection: The share of the power that is not modulated.
        response: A measured one, in place of the grey levels, the stroke and the nonlinearity.
        falls: Whether the delay falls as the levels rise. Then g is counted down from the top
            level.
    """

    grey_levels: int | None = eqx.field(static=True, default=None)
    stroke: Scalar = 1.0
    nonlinearity: Scalar = 0.0
    fringing: Scalar | None = None
    fill: Scalar = 1.0
    reflection: Scalar = 0.0
    response: Response | None = None
    falls: bool = eqx.field(static=True, default=False)

    def levels(self, wanted: Float[Array, "..."]) -> np.ndarray:
        """The grey level that the panel is sent for each wanted phase."""
        if self.response is not None:
            return self.response.levels[self.response.place(_share(wanted)).round().astype(int)]
        assert self.grey_levels is not None
        steps = (_share(wanted) * (self.grey_levels - 1)).round().astype(int)
        return self.grey_levels - 1 - steps if self.falls else steps

    def phases(self, wanted: Float[Array, "..."], flicker: Scalar = 0.0) -> Float[Array, "..."]:
        """The phases shown. `flicker` is the momentary relative change in the stroke."""
        grey = _share(wanted)
        if self.response is not None:
            return 2 * np.pi * ((1 + flicker) * self.response.shown(grey) - 0.5)
        if self.grey_levels is not None:
            grey = quantise(grey, 1 / (self.grey_levels - 1))
        curve = grey + self.nonlinearity * grey * (1 - grey)
        return 2 * np.pi * (self.stroke * (1 + flicker) * curve - 0.5)

    def transmission(self, phases: Float[Array, "..."], carrier: float) -> Complex[Array, "..."]:
        """The flat pixel that sends the same light at `carrier` cycles per pixel on both axes.

        With fringing, `phases` ends in the 3 × 3 pixels round each one.
        """
        xp = namespace(self, phases)
        side = self.fill**0.5
        if self.fringing is None:
            modulated = xp.exp(1j * phases) * (side * xp.sinc(carrier * side)) ** 2
        else:
            points, weights = gauss_points(-side / 2, side / 2, _SUBPIXELS)
            before, after = self._spill(0.5 + points), self._spill(0.5 - points)
            shares = xp.stack([before, 1 - before - after, after])
            # Each point's phase, less the carrier's, and its weight, in the phases' own precision.
            blur, carried, areas = (
                each.astype(phases.dtype)
                for each in (
                    xp.kron(shares, shares),
                    2 * np.pi * carrier * (points[:, None] + points).ravel(),
                    xp.kron(weights, weights),
                )
            )
            angles = matmul(blur.T, phases.reshape(-1, len(blur)).T) - carried[:, None]
            cosine, sine = cosine_and_sine(angles)
            modulated = matmul(areas, cosine) + 1j * matmul(areas, sine)
            modulated = modulated.reshape(phases.shape[:-2])
        passed = (1 - self.reflection) ** 0.5 * modulated / np.sinc(carrier) ** 2
        return passed + self.reflection**0.5

    def _spill(self, distance: Float[Array, "..."]) -> Float[Array, "..."]:
        """How much of a neighbour's phase is seen `distance` pixels from its edge."""
        # Copies, because JAX remembers the precision in which it first saw an array.
        return namespace(self).interp(distance / self.fringing, *map(np.copy, _blurred_edge()))


def with_neighbours(pixels: Float[Array, "y x"]) -> Float[Array, "y x 3 3"]:
    """The 3 × 3 pixels round each one, on two new last axes."""
    xp, (rows, columns) = namespace(pixels), pixels.shape
    padded = xp.pad(pixels, 1, mode="edge")
    shifted = [padded[i : i + rows, j : j + columns] for i in range(3) for j in range(3)]
    return xp.stack(shifted, axis=-1).reshape(rows, columns, 3, 3)


def _share(phases: Float[Array, "..."]) -> Float[Array, "..."]:
    """Phases as shares of a wave, from 0 at −π."""
    return (phases / (2 * np.pi) + 0.5) % 1


@cache
def _blurred_edge() -> tuple[np.ndarray, np.ndarray]:
    distances = np.linspace(0, 4, 801)
    frequencies, weights = gauss_points(0.0, 4.0, 96)
    waves = 2 * distances[:, None] * np.sinc(2 * distances[:, None] * frequencies)
    return distances, 0.5 - waves @ (weights * np.exp(-(frequencies**2.3)))
