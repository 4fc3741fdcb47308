"""The steady populations of atoms of each velocity, in two opposed beams.

Both functions take `response`, each transition's cross-section over 3λ²/2π as an atom of each
velocity sees the first beam. The velocities are symmetric about zero, so the opposed beam's is the
same array reversed. They return the share of the atoms that absorbs on each allowed transition:
the ground level's population, less what the excited level gives back by stimulated emission.
"""

import numpy as np
from jaxtyping import Float

from counterlight.atoms import Levels
from counterlight.optics.arrays import Array, Scalar

type Shares = dict[tuple[int, int], Float[Array, "... velocity"]]
"""By the places of a transition's ground level and excited level."""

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


def multi_level_shares(
    levels: Levels,
    response: Float[Array, "ground excited velocity"],
    own: Float[Array, "... 1"],
    opposed: Float[Array, "... 1"],
    transit: Scalar,
) -> Shares:
    """Atoms are pumped from one ground level to the other, and are replaced by fresh ones.

    In units of Γ, with W = s × response / 2 summed over the beams, the transit rate γ, the fresh
    populations p, the branching ratios b and the ratios of degeneracies r:

        0 = Σ_g W_ge (n_g − r_ge n_e) − (1 + γ) n_e
        0 = Σ_e [b_ge n_e − W_ge (n_g − r_ge n_e)] + γ (p_g − n_g)

    The first gives each n_e. What is left is a balance of two flows between the ground levels.
    """
    transit, ratio = transit + _LEAST_TRANSIT, np.array(levels.degeneracies)
    rates = {
        each: own * (response[each] / 2) + opposed * (response[each][::-1] / 2)
        for each in _allowed(levels)
    }
    returning = {each: float(ratio[each]) * rate for each, rate in rates.items()}
    emptying = {
        excited: sum((rate for (_, e), rate in returning.items() if e == excited), 1 + transit)
        for excited in range(ratio.shape[1])
    }
    # An excited level's population, for each atom in the ground level that feeds it.
    raised = {(ground, e): rate / emptying[e] for (ground, e), rate in rates.items()}

    def flow(start: int, end: int) -> Float[Array, "... velocity"]:
        fresh = transit * levels.populations[end]
        return fresh + sum(
            share * (levels.branching[end][e] + fresh + returning.get((end, e), 0.0))
            for (ground, e), share in raised.items()
            if ground == start
        )

    # Each ground level holds atoms in proportion to the flow into it.
    grounds = flow(1, 0), flow(0, 1)
    excited = {
        level: sum(share * grounds[g] for (g, e), share in raised.items() if e == level)
        for level in emptying
    }
    each_atom = 1 / (sum(grounds) + sum(excited.values()))
    return {(g, e): (grounds[g] - float(ratio[g, e]) * excited[e]) * each_atom for g, e in rates}


def _allowed(levels: Levels) -> list[tuple[int, int]]:
    return [(ground, excited) for ground, excited in np.argwhere(levels.cross_sections).tolist()]
