"""Rate equations over every Zeeman sublevel of ⁸⁵Rb on D2, in two opposed linear beams.

It shares no code with the package. Couplings come from uncoupled states and Clebsch–Gordan
coefficients, and each velocity's steady state from one dense linear system.
"""

from itertools import product
from math import factorial, pi, sqrt

import numpy as np

GAMMA = 2 * pi * 6.0666e6
DOPPLER = sqrt(1.380649e-23 * 343.15 / 1.409993e-25) / 780.2413e-9
# In MHz, with F = 3 → F′ = 4 at zero (Siddons et al., J. Phys. B 41, 155004, 2008).
ENERGIES = {"ground": {2: -3035.732, 3: 0.0}, "excited": {1: -213.64, 2: -184.38, 3: -120.96, 4: 0}}


def clebsch_gordan(a, alpha, b, beta, c, gamma):
    if alpha + beta != gamma or abs(alpha) > a or abs(beta) > b or abs(gamma) > c:
        return 0.0

    def product_of(*numbers):
        return np.prod([float(factorial(round(each))) for each in numbers])

    total = 0.0
    for k in range(12):
        below = k, a + b - c - k, a - alpha - k, b + beta - k, c - b + alpha + k, c - a - beta + k
        total += (-1) ** k / product_of(*below) if min(below) >= 0 else 0
    triangle = product_of(c + a - b, c - a + b, a + b - c) / product_of(a + b + c + 1)
    spins = product_of(c + gamma, c - gamma, a - alpha, a + alpha, b - beta, b + beta)
    return sqrt((2 * c + 1) * triangle * spins) * total


def coupling(ground, excited):
    """The share of the excited sublevel's decays that end in the ground one."""
    (f, m), (upper, n) = ground, excited
    return (
        sum(
            clebsch_gordan(0.5, j, 2.5, m - j, f, m)
            * clebsch_gordan(0.5, j, 1, n - m, 1.5, j + n - m)
            * clebsch_gordan(1.5, j + n - m, 2.5, m - j, upper, n)
            for j in (-0.5, 0.5)
        )
        ** 2
    )


def share_left(pump, transit_rate):
    """α / α₀ for a pump of this I/Iₛ on F = 3 → F′ = 4, and for a weak probe against it."""
    grounds, uppers = (
        [(f, m) for f in each for m in range(-f, f + 1)] for each in ENERGIES.values()
    )
    decay = np.array([[coupling(g, e) for e in uppers] for g in grounds])
    linear = np.array([[g[1] == e[1] for e in uppers] for g in grounds]) * decay
    lines = [
        ENERGIES["excited"][e[0]] - ENERGIES["ground"][g[0]] for g, e in product(grounds, uppers)
    ]
    velocities, transit = np.linspace(-5, 5, 1401), transit_rate / GAMMA
    detunings = 1e6 * np.reshape(lines, decay.shape) + DOPPLER * velocities[:, None, None]
    half = 0.5 + transit
    sections = linear * half / 2 / (half**2 + (2 * pi * detunings / GAMMA) ** 2)
    count, size, rates = len(grounds), len(grounds) + len(uppers), pump * sections / 2
    flows = np.zeros((len(velocities), size, size))
    flows[:, :count, count:], flows[:, count:, :count] = rates + decay, rates.swapaxes(1, 2)
    losses = (flows.sum(axis=1) + transit)[:, None] * np.eye(size)
    fresh = (np.arange(size) < count) / count
    populations = np.linalg.solve(losses - flows, transit * fresh)
    absorbing = populations[:, :count, None] - populations[:, None, count:]
    weights = np.exp(-(velocities**2) / 2)[:, None, None]
    weak = (weights * sections).sum() / count
    return tuple((weights * each * absorbing).sum() / weak for each in (sections, sections[::-1]))
