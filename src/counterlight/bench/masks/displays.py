"""The electronics between a layer's weights and the values on its mask."""

from abc import abstractmethod

import equinox as eqx
import numpy as np

from counterlight.optics.arrays import Values, namespace


class Display(eqx.Module):
    """Drives the mask called `name` from weights between −1 and 1, with the given named axes."""

    name: str = eqx.field(static=True)
    axes: tuple[tuple[str, int], ...] = eqx.field(static=True)

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(size for _, size in self.axes)

    @property
    def blank(self) -> Values:
        """The mask's values with every weight at zero."""
        return self.values(np.zeros(self.shape))

    @abstractmethod
    def values(self, weights: Values) -> Values:
        """The values of a `MultiplexedMask`."""

    @abstractmethod
    def gradient(self, values: Values, overlaps: Values) -> Values:
        """The derivative of Re Σ overlaps · values with respect to each weight."""

    def confined(self, weights: Values) -> Values:
        return namespace(weights).clip(weights, -1, 1)


class PhaseDisplay(Display):
    """t = exp(iπw) in each pixel."""

    def values(self, weights: Values) -> Values:
        return namespace(weights).exp(1j * np.pi * weights)[None, :, None, :]

    def gradient(self, values: Values, overlaps: Values) -> Values:
        return -np.pi * (values * overlaps).imag[0, :, 0, :]

    def confined(self, weights: Values) -> Values:
        return weights - 2 * namespace(weights).round(weights / 2)


class GratingDisplay(Display):
    """Each weight, times `scale`, is the signed amplitude of one grating in one pixel.

    `places` gives each weight's index among the mask's flattened values, and `owners` each value's
    among the flattened weights, or −1 where it has none.
    """

    places: Values
    owners: Values
    scale: float = eqx.field(static=True)

    @classmethod
    def of(
        cls, name: str, axes: tuple[str, ...], places: np.ndarray, shape: tuple[int, ...]
    ) -> "GratingDisplay":
        """For a mask's values of `shape`, as bright as a passive mask allows."""
        owners = np.full(shape, -1)
        owners.flat[places.ravel()] = np.arange(places.size)
        gratings = int((owners >= 0).sum(axis=(0, 2)).max())
        return cls(name, tuple(zip(axes, places.shape, strict=True)), places, owners, 1 / gratings)

    def values(self, weights: Values) -> Values:
        xp = namespace(self, weights)
        return self.scale * xp.where(self.owners < 0, 0, xp.ravel(weights)[self.owners]) + 0j

    def gradient(self, values: Values, overlaps: Values) -> Values:
        return self.scale * overlaps.real.ravel()[self.places]
