"""Atoms that one mode has pumped, and that are still pumped as they fly through the next.

The transit rate takes every atom that enters a mode to be fresh. Those that come from the direction
of another mode are not. They fly in straight lines and keep their velocity along the beam, so they
arrive with the hole that the other mode burnt. With s the mean saturation in each mode,

    α_j = α_j(fresh) × ⟨R(s_j, Σ_i s_i l_i / l̄)⟩

The mean is over all the straight flights through mode j, of which each has crossed a length l_i of
mode i. l̄ is a mode's mean chord. R is the absorption of atoms that were pumped so far upstream,
over that of fresh ones. It comes from the rate equations, for the pump and for an opposed beam.
"""

from functools import lru_cache
from typing import NamedTuple

import equinox as eqx
import numpy as np
from jaxtyping import Float, Int

from counterlight.media import planar
from counterlight.media.lookup import look_up
from counterlight.media.vapour import mean_chord
from counterlight.optics.arrays import Array, contract, matmul, namespace
from counterlight.optics.grid import Axis, Grid

_ANGLES, _OFFSETS = 1024, 12
_REACH = 8
"""Flights are followed back past so many modes in a line, and half as many in a square."""


class Flights(NamedTuple):
    """The flights into one mode, grouped by which others they have crossed.

    Attributes:
        steps: From the mode to each of the others, in modes along both axes.
        shares: Of the mode's atoms, in each group. The rest are fresh.
        paths: The group's mean path through each other mode, over the mean chord.
    """

    steps: Int[np.ndarray, "other 2"]
    shares: Float[np.ndarray, " group"]
    paths: Float[np.ndarray, "other group"]


@lru_cache(64)
def flights(first: Axis, second: Axis) -> Flights:
    """Trace flights through a lattice of ellipses, each inside the lit part of one pixel."""
    axes, reach = (first, second), _REACH if 1 in (first.size, second.size) else _REACH // 2
    furthest = np.array([min(axis.size - 1, reach) for axis in axes])
    steps = np.argwhere(np.ones((2 * furthest + 1).tolist())) - furthest
    steps = steps[steps.any(axis=1)]
    # Lengths are in the ellipse's radii, which makes each mode a unit circle.
    radii = np.array([axis.sample_width / 2 for axis in axes])
    centres = steps * [first.pitch, second.pitch] / radii
    angles = 2 * np.pi * (np.arange(_ANGLES) + 0.5) / _ANGLES
    upstream = np.stack([np.cos(angles), np.sin(angles)], axis=-1) / radii
    per_metre = np.linalg.norm(upstream, axis=-1, keepdims=True)
    along, aside = (upstream / per_metre @ each.T for each in (centres, centres[:, ::-1] * [1, -1]))
    # Gauss–Chebyshev lines across the mode, each weighted by the atoms that lie on it.
    nodes = np.pi * np.arange(1, _OFFSETS + 1) / (_OFFSETS + 1)
    weights = np.repeat(np.sin(nodes) ** 2 * 2 / (_OFFSETS + 1) / _ANGLES, _ANGLES)
    chords = 2 * np.sqrt(np.maximum(1 - (aside - np.cos(nodes)[:, None, None]) ** 2, 0))
    paths = (chords * (along > 0) / per_metre / mean_chord(*2 * radii)).reshape(len(weights), -1)
    crossing = paths.any(axis=1)
    paths, weights = paths[crossing], weights[crossing]
    group = np.unique(np.packbits(paths > 0, axis=1), axis=0, return_inverse=True)[1]
    shares = np.bincount(group, weights)
    return Flights(
        steps, shares, np.array([np.bincount(group, weights * p) for p in paths.T]) / shares
    )


class Flight(eqx.Module):
    """The flights between the modes of one cell, on its grid. Arrays end in the grid's two axes.

    Attributes:
        memory: R, for the beam that pumped the atoms and for an opposed one, by the saturation
            here and that upstream.
        means: Along each axis, takes the grid's samples to each mode's mean.
        spreads: Along each axis, gives each sample its nearest mode's value, smoothly.
        others: For each mode, the flat index of each other one. Past the edge, it is the count.
        shares, paths: As in `Flights`.
    """

    memory: Float[Array, "here upstream 2"]
    means: tuple[Float[Array, "mode sample"], ...]
    spreads: tuple[Float[Array, "mode sample"], ...]
    others: Int[Array, "mode other"]
    shares: Float[Array, " group"]
    paths: Float[Array, "other group"]

    @classmethod
    def of(
        cls,
        memory: Float[Array, "here upstream 2"],
        modes: Grid,
        grid: Grid,
        turned: bool,
        folded: bool,
    ) -> "Flight":
        """For arrays that end in (y, x) if they are `turned`, and otherwise in (x, y).

        The last axis is `folded` as in `planar`, if that is set.
        """
        order = slice(None, None, 1 if turned else -1)
        axes, samples = (modes.y, modes.x)[order], (grid.y, grid.x)[order]
        (steps, shares, paths), shape = flights(*axes), modes.shape[order]
        places = np.argwhere(np.ones(shape))[:, None] + steps
        inside = ((places >= 0) & (places < shape)).all(axis=-1)
        others = np.where(inside, places @ [shape[1], 1], shape[0] * shape[1])
        means, spreads = (tuple(map(f, axes, samples, strict=True)) for f in (_mean, _spread))
        if folded:
            means, spreads = ((short, planar.folded(long)) for short, long in (means, spreads))
        return cls(memory, means, spreads, others.astype(np.int32), shares, paths)

    def in_modes(self, saturation: Float[Array, "... a b"]) -> Float[Array, "... _ _"]:
        """Each mode's mean."""
        short, long = self.means  # The last axis first, so that the samples need no transposing.
        return contract("...aj,ia->...ij", matmul(saturation, long.T), short)

    def thinning(self, modes: Float[Array, "... a b"]) -> list[Float[Array, "... a b"]]:
        """ln ⟨R⟩ in each mode, for a beam of these mean saturations and for an opposed one."""
        xp, here = namespace(self, modes), modes.reshape(*modes.shape[:-2], -1)
        with_dark = xp.concatenate([here, xp.zeros_like(here[..., :1])], axis=-1)
        upstream = matmul(xp.take(with_dark, self.others, axis=-1, mode="clip"), self.paths)
        left = look_up(self.memory, here[..., None], upstream)
        both = xp.log(1 + (self.shares[:, None] * (left - 1)).sum(axis=-2))
        return [both[..., beam].reshape(modes.shape) for beam in range(2)]

    def on_grid(self, modes: Float[Array, "... _ _"]) -> Float[Array, "... a b"]:
        """Along an axis that has one mode, the result has one sample, which broadcasts."""
        return contract("...ij,ia,jb->...ab", modes, *self.spreads)


def _mean(modes: Axis, samples: Axis) -> Float[np.ndarray, "mode sample"]:
    return modes.overlaps(samples) / modes.sample_width


def _spread(modes: Axis, samples: Axis) -> Float[np.ndarray, "mode sample"]:
    """One mode's value gives way to the next's over the middle third of the way between them."""
    if modes.size == 1:
        return np.ones((1, 1))
    centres = modes.coordinates
    apart = abs(np.clip(samples.coordinates, centres[0], centres[-1]) - centres[:, None])
    return np.sin(np.pi / 2 * np.clip(2 - 3 * apart / modes.pitch, 0, 1)) ** 2
