"""The steady populations of atoms of each velocity, in two opposed beams.

Both functions take `response`, each transition's cross-section over 3λ²/2π as an atom of each
velocity sees the first beam. The velocities are symmetric about zero, so the opposed beam's is the
same array reversed.
"""

from typing import NamedTuple

import numpy as np
from jaxtyping import Float

from counterlight.atoms import Levels
from counterlight.optics.arrays import Array, Scalar

type Shares = dict[tuple[int, int], Float[Array, "... velocity"]]
"""The share of the atoms that absorbs on each allowed transition, by the places of its levels.

That is the ground level's population, less what stimulated emission gives back.
"""

_LEAST_TRANSIT = 1e-12
"""Over Γ. With no transit at all, a level that the light never reaches has no steady state."""


def two_level_shares(
    levels: Levels,
    response: Float[Array, "ground excited velocity"],
    own: Float[Array, "... 1"],
    opposed: Float[Array, "... 1"],
) -> Shares:
    """Each ground level is a closed system, whose strongest transition saturates at s = 1."""
    left = {}
    for ground in {ground for ground, _ in _allowed(levels)}:
        pumping = response[ground].sum(axis=0) / max(levels.cross_sections[ground])
        left[ground] = levels.populations[ground] / (1 + own * pumping + opposed * pumping[::-1])
    return {(ground, excited): left[ground] for ground, excited in _allowed(levels)}


class Populations(NamedTuple):
    """The share of the atoms of each velocity that is in each level."""

    grounds: tuple[Float[Array, "... velocity"], ...]
    excited: dict[int, Float[Array, "... velocity"]]

    def shares(self, levels: Levels) -> Shares:
        return {
            (g, e): self.grounds[g] - levels.degeneracies[g][e] * self.excited[e]
            for g, e in _allowed(levels)
        }

    def in_the_dark(self, levels: Levels) -> tuple[Float[Array, "... velocity"], ...]:
        """The ground levels' shares, once the atoms have left the light and have decayed."""
        return tuple(
            ground + sum(branching[e] * each for e, each in self.excited.items())
            for ground, branching in zip(self.grounds, levels.branching, strict=True)
        )


def multi_level_populations(
    levels: Levels,
    response: Float[Array, "ground excited velocity"],
    own: Float[Array, "... 1"],
    opposed: Float[Array, "... 1"],
    transit: Scalar,
    arriving: tuple[Float[Array, "..."], ...] | None = None,
) -> Populations:
    """Atoms are pumped from one ground level to the other, and are replaced by `arriving` ones.

    In units of Γ, with W = s × response / 2 summed over the beams, the transit rate γ, the arriving
    populations p, which by default are thermal, the branching ratios b and the ratios of
    degeneracies r:

        0 = Σ_g W_ge (n_g − r_ge n_e) − (1 + γ) n_e
        0 = Σ_e [b_ge n_e − W_ge (n_g − r_ge n_e)] + γ (p_g − n_g)

    The first gives each n_e. What is left is a balance of two flows between the ground levels.
    """
    transit, ratio = transit + _LEAST_TRANSIT, levels.degeneracies
    rates = {
        each: own * (response[each] / 2) + opposed * (response[each][::-1] / 2)
        for each in _allowed(levels)
    }
    returning = {(g, e): ratio[g][e] * rate for (g, e), rate in rates.items()}
    emptying = {
        excited: sum((rate for (_, e), rate in returning.items() if e == excited), 1 + transit)
        for excited in range(len(ratio[0]))
    }
    # An excited level's population, for each atom in the ground level that feeds it.
    raised = {(ground, e): rate / emptying[e] for (ground, e), rate in rates.items()}

    def flow(start: int, end: int) -> Float[Array, "... velocity"]:
        fed = {e: share for (ground, e), share in raised.items() if ground == start}
        decays = (
            s * (levels.branching[end][e] + returning.get((end, e), 0.0)) for e, s in fed.items()
        )
        return (
            sum(decays) + transit * sum(fed.values(), 1.0) * (arriving or levels.populations)[end]
        )

    # Each ground level holds atoms in proportion to the flow into it.
    grounds = flow(1, 0), flow(0, 1)
    excited = {
        level: sum(share * grounds[g] for (g, e), share in raised.items() if e == level)
        for level in emptying
    }
    each_atom = 1 / (sum(grounds) + sum(excited.values()))
    return Populations(
        tuple(each * each_atom for each in grounds), {e: n * each_atom for e, n in excited.items()}
    )


def _allowed(levels: Levels) -> list[tuple[int, int]]:
    return [(ground, excited) for ground, excited in np.argwhere(levels.cross_sections).tolist()]
