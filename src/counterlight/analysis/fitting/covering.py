"""Chooses the few corners of a box of settings that a plan must cover, to cover it all."""

import jax
import numpy as np

from counterlight.designs.setup import network_of
from counterlight.settings.model import Settings

_STEPS = 9


def corners(nominal: Settings, box: dict[str, tuple[float, float]]) -> list[Settings]:
    """Settings at which every scalar of the trains takes its least and its greatest value.

    A scalar may depend on several settings, or peak inside the box, as the cosine of a tilt does.
    """

    def scalars(values: dict[str, float]) -> list[float]:
        network = network_of(nominal.with_values(values), [nominal])
        leaves = jax.tree.leaves((network.train, network.probe.relay))
        return [np.real(leaf) for leaf in leaves if np.ndim(leaf) == 0]

    wanted: dict[tuple[int, int], dict[str, float]] = {}
    for key, (low, high) in box.items():
        trials = np.append(np.linspace(low, high, _STEPS), np.clip(0.0, low, high))
        table = np.array([scalars({key: float(trial)}) for trial in trials])
        for leaf in np.flatnonzero(np.ptp(table, axis=0)).tolist():
            for sign in (1, -1):
                extreme = trials[(sign * table[:, leaf]).argmax()]
                wanted.setdefault((leaf, sign), {})[key] = float(extreme)
    merged: list[dict[str, float]] = []
    for wish in wanted.values():
        agreeing = (each for each in merged if all(each.get(k, v) == v for k, v in wish.items()))
        if (corner := next(agreeing, None)) is None:
            merged.append(corner := {})
        corner.update(wish)
    return [nominal.with_values(corner) for corner in merged]
