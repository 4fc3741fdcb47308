"""Splits the bench's crosstalk by cause, by taking the causes away one after another."""

import json
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import jax
import numpy as np

from counterlight.analysis.characterisation import crosstalk
from counterlight.bench.bench import Bench
from counterlight.bench.frames import Frames
from counterlight.designs.media import peak_depth
from counterlight.designs.setup import Setup
from counterlight.optics.arrays import relative_error
from counterlight.optics.stops import RectangularStop
from counterlight.optics.train import Train
from counterlight.settings.model import Settings

CAUSES = ("moving atoms", "diffraction in the cell", "SLM fringing", "iris", "remainder")
BEAMS = ("forward", "backward")
OPENING = 3
"""The factor by which the stops are opened along the rows' axis, to take the iris away."""

_THINNEST, _PRODUCTS = 1e-6, 60


def with_length(settings: Settings, length: float) -> Settings:
    """A cell of another length and the same optical depth."""
    if length == settings.cell.length:
        return settings
    depth = float(peak_depth(settings.cell, settings.laser.wavelength))
    return settings.with_values(
        {"cell.length": length, "cell.optical_depth": depth, "cell.temperature": None}
    )


def worst_neuron(matrices: np.ndarray) -> np.ndarray:
    """The largest root sum square of a row's off-diagonal entries.

    For independent neurons of equal spread, it is the error that the others add to the worst one.
    """
    others = np.nan_to_num(matrices) * (1 - np.eye(matrices.shape[-1]))
    return np.linalg.norm(others, axis=-1).max(axis=-1)


class Causes:
    """Remembers each bench that it has measured, as many stripped-down ones are the same."""

    def __init__(self, set_up: Callable[..., Setup] = Setup) -> None:
        self._set_up = set_up
        self._known: dict[tuple[str, bool], tuple[np.ndarray, float]] = {}

    def total(self, settings: Settings, opened: bool = False) -> np.ndarray:
        """The off-diagonal crosstalk, indexed [beam, neuron read, neuron changed]."""
        return self._measured(settings, opened)[0]

    def activation_noises(self, settings: Settings) -> list[float]:
        """The `activation_noise` with the atoms as they are, and with them held still."""
        return [self._measured(each, opened=False)[1] for each in (settings, _still(settings))]

    def split(self, settings: Settings) -> np.ndarray:
        """What goes with each of `CAUSES`, indexed [cause, beam, ...]. Parts sum to the total."""
        still = _still(settings)
        thin = with_length(still, _THINNEST)
        sharp = thin.with_values({"slm1.fringing": None, "slm2.fringing": None})
        left = [*map(self.total, (settings, still, thin, sharp)), self.total(sharp, opened=True)]
        return -np.diff(left, axis=0, append=0)

    def _measured(self, settings: Settings, opened: bool) -> tuple[np.ndarray, float]:
        if (key := (json.dumps(settings.written()), opened)) not in self._known:
            bench = self._set_up(settings, edit=_open_stops if opened else None).bench()
            matrices = np.array(crosstalk(bench)) - np.eye(bench.layers[1])
            self._known[key] = matrices, activation_noise(bench)
        return self._known[key]


def activation_noise(bench: Bench) -> float:
    """The RMS change in the middle neuron's a1 when the others light up, over its own RMS.

    The products are random, so dim neurons count too, whose atoms the others pump the most.
    """
    rng, hidden = np.random.default_rng(0), bench.layers[1]
    (first, second), inputs, errors = Frames.random(rng, bench.layers, _PRODUCTS, 1)
    alone, quiet = first * (np.arange(hidden) == hidden // 2)[:, None], bench.with_ideal_sensors()
    among, apart = (
        quiet.measure((each, second), inputs, errors, quiet.silence(1), probed=False)[0]
        for each in (first, alone)
    )
    return float(relative_error(among[..., hidden // 2], apart[..., hidden // 2]))


def _still(settings: Settings) -> Settings:
    flight = {"cell.flight": False} if settings.cell.is_multi_level else {}
    return settings.with_values({"cell.memory": None, **flight})


def _open_stops(train: Train) -> Train:
    """The relays' apertures cut as the irises do, so they open too. Widths still block orders."""

    def is_stop(node: Any) -> bool:
        return isinstance(node, RectangularStop)

    def opened(node: Any) -> Any:
        return replace(node, height=OPENING * node.height) if is_stop(node) else node

    return jax.tree.map(opened, train, is_leaf=is_stop)
