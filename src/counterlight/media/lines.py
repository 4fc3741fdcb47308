"""How absorption falls as a line saturates."""

from abc import abstractmethod
from typing import ClassVar

import equinox as eqx
from jaxtyping import Float

from counterlight.media.slice_table import SliceTable
from counterlight.optics.arrays import Array, Scalar, Values, namespace, settled


class Line(eqx.Module):
    slice_error: ClassVar[float] = 1.0
    """The error that `mean_saturation` leaves in a slice, over that which `share_left` does."""

    @abstractmethod
    def absorption(self, own: Values, opposed: Values) -> Values:
        """α / α₀ for a beam of saturation parameter `own` that meets an `opposed` one.

        An imaginary part is dispersion: the amplitude goes as exp(−α z / 2).
        """

    def memory(self) -> Float[Array, "here upstream 2"] | None:
        """What atoms keep of another mode's light, as `Flight` takes it. Most keep nothing."""
        return None

    def slice_table(self, depth: Scalar) -> SliceTable | None:
        """A whole slice's response, if to look it up is quicker than to work it out."""
        return None

    def share_left(self, entering: Values, opposed: Values, depth: Scalar) -> Values:
        """A beam's mean saturation in a slice of optical `depth`, over that `entering` it.

        The mean is that of ln s, which falls as d ln s / dz = −α. It lies half a slice down the
        slope that ln s has a third of the way in.
        """
        left: Values = 1.0
        for share in (1 / 3, 1 / 2):
            loss = share * depth * self.absorption(entering * left, opposed).real
            left = 1 / (1 + loss * (1 + loss / 2))
        return left

    def mean_saturation(self, entering: Values, opposed: Values, depth: Scalar) -> Values:
        """The even saturation at which a slice absorbs as much as it does of the fading beam."""
        return entering * self.share_left(entering, opposed, depth)


class _Resonant(Line):
    """A line whose absorption is real, and depends only on the sum of the saturations."""

    slice_error: ClassVar[float] = 0.28

    @abstractmethod
    def saturation(self, absorption: Values) -> Values:
        """The sum of the saturations at which α / α₀ is `absorption`."""

    def mean_saturation(self, entering: Values, opposed: Values, depth: Scalar) -> Values:
        """From the slice's mean absorption, by Ralston's third-order Runge–Kutta rule."""
        xp = namespace(entering, opposed, depth)

        def after(loss: Values) -> Values:
            return settled(self.absorption(settled(entering * xp.exp(-loss)), opposed))

        first = settled(self.absorption(entering, opposed))
        second = after(depth / 2 * first)
        third = after(3 * depth / 4 * second)
        return self.saturation((2 * first + 3 * second + 4 * third) / 9) - opposed


class Homogeneous(_Resonant):
    """α = α₀ / (1 + s), for atoms that all share one resonance.

    α is the absorption coefficient of the irradiance, α₀ is that for a weak beam, and s = I/Iₛ.
    """

    def absorption(self, own: Values, opposed: Values) -> Values:
        return 1 / (1 + own + opposed)

    def saturation(self, absorption: Values) -> Values:
        return 1 / absorption - 1


class Doppler(_Resonant):
    """α = α₀ / √(1 + s), on a sub-Doppler resonance, where both beams burn the same hole.

    α is the absorption coefficient of the irradiance, α₀ is that for a weak beam, and s = I/Iₛ.
    """

    def absorption(self, own: Values, opposed: Values) -> Values:
        total = 1 + own + opposed
        return 1 / namespace(total).sqrt(total)

    def saturation(self, absorption: Values) -> Values:
        return 1 / absorption**2 - 1
