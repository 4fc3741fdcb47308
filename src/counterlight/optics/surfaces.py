"""What a real window does besides passing light: it gathers dust, and it reflects."""

from math import pi

import equinox as eqx
import numpy as np
from jaxtyping import Complex, Float

from counterlight.errors import SamplingError
from counterlight.optics.arrays import Array, Scalar, namespace
from counterlight.optics.element import Plate, Profile, Window
from counterlight.optics.grid import Direction

MAX_SPECKS = 2000


class Dust(Plate):
    """Soft opaque specks: t = Π (1 − exp(−|r − rₖ|² / a²)), where a is half the `diameter`.

    Each takes as much of the field as an opaque disc of that diameter, πa², and scatters it as
    widely. Its edge is soft, so it lacks that disc's faint outer rings.

    Args:
        centres: Each rₖ as (y, x), in metres.
        diameter: In metres.

    Example:
        >>> dust = cl.Dust.scattered(1e-3, 50e-6, height=4e-3, width=3e-3, seed=1)
    """

    centres: Float[Array, "speck 2"]
    diameter: Scalar

    @classmethod
    def scattered(
        cls,
        coverage: float,
        diameter: float,
        height: float,
        width: float,
        seed: int,
        name: str = "",
    ) -> "Dust":
        """Specks at random, which cover on average that share of a centred rectangle.

        For one seed, a higher `coverage` keeps the specks of a lower one.
        """
        expected, rng = (
            coverage * height * width / (pi * diameter**2 / 4),
            np.random.default_rng(seed),
        )
        if expected > MAX_SPECKS:
            raise SamplingError(
                f"That dust has {expected:,.0f} specks, past the limit of {MAX_SPECKS:,}. "
                "Lower its coverage, or raise its diameter."
            )
        count = int(expected + rng.uniform())
        return cls(rng.uniform(-0.5, 0.5, (count, 2)) * [height, width], diameter, name=name)

    def most_gain(self) -> Scalar:
        return 1.0

    def transmission(
        self, y: Float[Array, "y 1"], x: Float[Array, "1 x"], wavelength: float
    ) -> Complex[Array, "y x"]:
        xp, radius = namespace(self, y, x), self.diameter / 2
        clear = 1 + 0 * y * x
        for down, along in self.centres:
            shade = xp.exp(-(((y - down) / radius) ** 2)) * xp.exp(-(((x - along) / radius) ** 2))
            clear = clear * (1 - shade)
        return clear + 0j

    def band(
        self, direction: Direction, window: Window, wavelength: float, tolerance: float
    ) -> float:
        # Lines across the window could miss every speck. The spectrum is exp(−(πaf)²).
        return np.sqrt(-np.log(tolerance)) / (pi * self.diameter / 2) if len(self.centres) else 0.0


class Etalon(Profile):
    """A thin, slightly wedged window, with the light that is reflected to and fro inside it.

    t = (1 − R) / (1 − R exp(iδ)). At the position u along `direction`, a round trip adds
    δ = `phase` + 2πu × `fringes`. The light that it sends back is lost.

    Args:
        reflectance: R, of the power at each face. Bare glass has 0.034.
        fringes: In each metre. A wedge of angle α and index n has 2nα/λ.
        direction: "x" or "y", along which it thickens.
        phase: δ on the axis, which a tenth of a micron of glass changes altogether.

    Example:
        >>> window = cl.Etalon.seeded(0.034, 400.0, "y", seed=1)
    """

    reflectance: Scalar
    fringes: Scalar = 0.0
    direction: Direction = eqx.field(static=True, default="x")
    phase: Scalar = 0.0

    @classmethod
    def seeded(
        cls, reflectance: Scalar, fringes: Scalar, direction: Direction, seed: int, name: str = ""
    ) -> "Etalon":
        """With the `phase` drawn at random, since no maker's tolerance fixes it."""
        phase = np.random.default_rng(seed).uniform(0, 2 * pi)
        return cls(reflectance, fringes, direction, phase, name=name)

    def most_gain(self) -> Scalar:
        return 1.0

    def profile(
        self, direction: Direction, position: Float[Array, " point"]
    ) -> Complex[Array, " point"]:
        xp = namespace(self, position)
        if direction != self.direction:
            return xp.ones_like(position)
        round_trip = xp.exp(1j * (self.phase + 2 * pi * position * self.fringes))
        return (1 - self.reflectance) / (1 - self.reflectance * round_trip)
