"""What one whole slice does to a beam, tabulated so that each point needs one index."""

from collections.abc import Callable

import equinox as eqx
from jaxtyping import Complex, Float, Int

from counterlight.media.lookup import Saturation, knot_step, knots, locate
from counterlight.optics.arrays import Array, Scalar, namespace, settled


class SliceTable(eqx.Module):
    """L = ∫ α dz across a slice, by the saturation that enters it and the opposed one.

    Attributes:
        squares: For each square between four knots, the real and the imaginary part of each of
            c₀ to c₃ in L = c₀ + c₁u + c₂v + c₃uv, where u and v run from 0 to 1 across the square.
    """

    squares: Float[Array, "8 own opposed"]

    @classmethod
    def of(
        cls,
        absorption: Callable[[Saturation, Saturation], Complex[Array, "..."]],
        depth: Scalar,
        size: int,
    ) -> "SliceTable":
        """Follows d ln s / dz = −α, by the fourth-order Runge–Kutta rule, from `size`² knots."""
        entering, opposed = knots(size)

        def after(loss: Array) -> Complex[Array, "own opposed"]:
            return depth * absorption(entering * namespace(loss).exp(-loss.real), opposed)

        first = after(0.0)
        second = after(first / 2)
        third = after(second / 2)
        loss = (first + 2 * second + 2 * third + after(third)) / 6
        xp = namespace(loss)
        down, across = xp.diff(loss, axis=0), xp.diff(loss, axis=1)
        terms = loss[:-1, :-1], down[:, :-1], across[:-1], xp.diff(down, axis=1)
        return cls(xp.stack([part for each in terms for part in (each.real, each.imag)]))

    def fading(
        self, entering: Saturation, opposed: Saturation | None, change: Float[Array, "..."] | None
    ) -> tuple[Saturation, Complex[Array, "..."]]:
        """The beam's mean saturation in the slice, and its amplitude transmission exp(−L/2).

        Args:
            entering, opposed: The two beams' saturations. `None` is no opposed beam.
            change: The logarithm of the depth over the tabulated one, if it is a little different.
        """
        xp, count = namespace(self, entering, opposed, change), self.squares.shape[-1]
        row, u = locate(entering, count + 1)
        if opposed is None:
            terms = _entries(self.squares[:4, :, 0], row)
        else:
            column, v = locate(opposed, count + 1)
            found = _entries(self.squares.reshape(8, -1), row * count + column)
            terms = [found[n] + v * found[n + 4] for n in range(4)]
        slope = settled(terms[2])
        real, imaginary = settled(terms[0] + u * slope), settled(terms[1] + u * terms[3])
        # α(exit) / α(entry) = 1 − dL / d ln s. Its root is α(exit) over the mean α, which is the
        # power of the depth that L grows as.
        growth = settled(xp.sqrt(xp.maximum(1 - slope / knot_step(count + 1), 0.01)))
        if change is not None:
            scale = xp.exp(growth * change)
            real, imaginary = real * scale, imaginary * scale
        # The mean of ln s, which falls along a parabola of that slope at the exit.
        mean = entering * xp.exp(real * (growth - 4) / 6)
        return mean, _amplitude(real, imaginary)


def _entries(tables: Float[Array, "term square"], index: Int[Array, "..."]) -> list[Array]:
    """One term at a time, which XLA vectorises along with the arithmetic that follows."""
    index = settled(index)
    return [namespace(tables, index).take(table, index, mode="clip") for table in tables]


def _amplitude(real: Float[Array, "..."], imaginary: Float[Array, "..."]) -> Complex[Array, "..."]:
    """exp(−L/2). Sines are slow, so the phase φ is a Padé fraction, which is right to φ⁵/11520."""
    tangent = imaginary / (imaginary**2 / 24 - 8)  # Of φ/4.
    cosine, sine = 1 - tangent**2, 2 * tangent
    size = namespace(real).exp(-real / 2) / (1 + tangent**2) ** 2
    return size * (cosine**2 - sine**2) + 1j * (size * 2 * cosine * sine)
