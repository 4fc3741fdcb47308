"""Tolerances to order and align parts by, and a Monte Carlo check of their whole budget."""

from functools import partial
from itertools import product
from math import ceil
from typing import NamedTuple

import numpy as np
import xarray as xr

from counterlight.errors import SettingsError
from counterlight.learning.run import resolved
from counterlight.learning.trained import weights_of
from counterlight.studies.faults import Fault, faults_of
from counterlight.studies.running import Work
from counterlight.studies.yardstick import Cost, Yardstick

STAGES = 3

BENCHES = "drifted", "recalibrated"
CRITERIA = "readings", "accuracy"
ACCURACY_LIMIT = 0.01
"""How much mean accuracy a fault may cost."""

_STEP, _MOST_STEPS_DOWN = 3.0, 6
_DRAWS_PER_SEED = 2.5


class Found(NamedTuple):
    """For each criterion: the size that reaches its limit, or if none did, the largest tried."""

    tolerance: list[float]
    reached: list[bool]
    sampling_error: float


def measure(work: Work) -> dict[str, xr.Dataset]:
    resolved(work.settings)
    request, faults = work.request, faults_of(work.settings)
    if strangers := set(request.named_planes) - {fault.part for fault in faults}:
        known = ", ".join(dict.fromkeys(fault.part for fault in faults))
        raise SettingsError(f"{min(strangers)!r} has no tolerances. Use any of: {known}.")
    faults = [f for f in faults if f.part in request.named_planes or not request.named_planes]
    trained = work.sweep({})
    kept = trained["seed"].values[trained["error"] == ""].tolist()
    yardstick = Yardstick(work.settings, {s: weights_of(trained.sel(seed=s)) for s in kept})
    limits = request.limit, ACCURACY_LIMIT

    found = work.spread(partial(_search, yardstick, limits), list(product(BENCHES, faults)))
    tolerance, reached = (
        np.reshape(each, (len(BENCHES), len(faults), len(CRITERIA))).swapaxes(1, 2)
        for each in ([f.tolerance for f in found], [f.reached for f in found])
    )
    rng, draws = np.random.default_rng(kept[0]), ceil(_DRAWS_PER_SEED * request.seeds)
    budget = tolerance / np.sqrt(len(faults))
    sizes = budget[:, :, None] * rng.uniform(-1, 1, (draws, len(faults)))
    jobs = [
        (BENCHES[place[0]], dict(zip(faults, sizes[place], strict=True)))
        for place in np.ndindex(sizes.shape[:-1])
    ]
    costs = work.spread(partial(_cost, yardstick), jobs)
    work.count_error(np.nanmax([0, *(each.sampling_error for each in (*found, *costs))]))

    each_limit, each_draw = ("bench", "criterion", "fault"), ("bench", "criterion", "draw")
    lost = np.reshape([cost.lost for cost in costs], (*sizes.shape[:-1], -1))
    variables = {
        "tolerance": (each_limit, tolerance),
        "reached": (each_limit, reached),
        "budget": (each_limit, budget),
        "size": ((*each_draw, "fault"), sizes),
        "change": (each_draw, np.reshape([cost.change for cost in costs], sizes.shape[:-1])),
        "lost": ((*each_draw, "network"), lost),
        "designed_accuracy": ("network", yardstick.accuracies),
        **{
            name: ("fault", np.array([getattr(fault, name) for fault in faults], object))
            for name in ("name", "unit")
        },
    }
    coords = {"bench": list(BENCHES), "criterion": list(CRITERIA), "network": kept}
    coords["fault"] = [fault.key for fault in faults]
    attrs = {"accuracy_limit": ACCURACY_LIMIT}
    return {"training": trained, "parts": xr.Dataset(variables, coords, attrs)}


def _cost(yardstick: Yardstick, job: tuple[str, dict[Fault, float]]) -> Cost:
    return yardstick.cost(job[1], drifted=job[0] == "drifted")


def _search(yardstick: Yardstick, limits: tuple[float, float], job: tuple[str, Fault]) -> Found:
    """Step the size down until it is within both limits, and up until it is past both."""
    (bench, fault), errors = job, [0.0]
    shares: dict[float, np.ndarray] = {}

    def tried(size: float) -> np.ndarray:
        """Each criterion's cost over its limit, for the worse sign."""
        if size not in shares:
            costs = [_cost(yardstick, (bench, {fault: sign * size})) for sign in fault.signs]
            errors.extend(cost.sampling_error for cost in costs)
            shares[size] = np.max([(c.change, c.lost.mean()) for c in costs], axis=0) / limits
        return shares[size]

    size = fault.usual
    for _ in range(_MOST_STEPS_DOWN):
        if (tried(size) <= 1).all():
            break
        size /= _STEP
    size = fault.usual
    while (tried(size) <= 1).any() and size < fault.loosest:
        size = (
            min(size * _STEP, fault.loosest)
            if size * _STEP < 0.85 * fault.loosest
            else fault.loosest
        )
    # One more size in the middle of each crossing, since accuracy falls off a cliff.
    for criterion in range(len(limits)):
        if (ends := _bracket(shares, criterion))[2]:
            tried(np.sqrt(ends[0] * ends[1]))
    found = [_crossing(shares, criterion) for criterion in range(len(limits))]
    return Found([size for size, _ in found], [flag for _, flag in found], np.nanmax(errors))


def _bracket(shares: dict[float, np.ndarray], criterion: int) -> tuple[float, float, bool]:
    """The last size within the limit, the next one, and whether that is known to be past it."""
    sizes = sorted(shares)
    past = next((n for n, size in enumerate(sizes) if not shares[size][criterion] <= 1), None)
    if past is None:
        return sizes[-1], sizes[-1], False
    return (
        sizes[past - 1] if past else 0.0,
        sizes[past],
        past > 0 and shares[sizes[past]][criterion] > 1,
    )


def _crossing(shares: dict[float, np.ndarray], criterion: int) -> tuple[float, bool]:
    """By a power law through the two ends. A cost too small to measure counts as a tenth."""
    within, past, reached = _bracket(shares, criterion)
    if not reached:
        return within, not within
    low, high = (np.log(max(shares[size][criterion], 0.1)) for size in (within, past))
    return within * (past / within) ** (low / (low - high)), True
