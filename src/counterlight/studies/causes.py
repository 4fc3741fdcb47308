"""Splits the bench's crosstalk by cause, by taking the causes away one after another."""

import json
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import jax
import numpy as np

from counterlight.analysis.characterisation import crosstalk
from counterlight.designs.media import peak_depth
from counterlight.designs.setup import Setup
from counterlight.optics.stops import RectangularStop
from counterlight.optics.train import Train
from counterlight.settings.model import Settings

CAUSES = ("moving atoms", "diffraction in the cell", "SLM fringing", "iris", "remainder")
BEAMS = ("forward", "backward")
OPENING = 3
"""The factor by which the stops are opened along the rows' axis, to take the iris away."""

_THINNEST = 1e-6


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
        self._known: dict[tuple[str, bool], np.ndarray] = {}

    def total(self, settings: Settings, opened: bool = False) -> np.ndarray:
        """The off-diagonal crosstalk, indexed [beam, neuron read, neuron changed]."""
        if (key := (json.dumps(settings.written()), opened)) not in self._known:
            bench = self._set_up(settings, edit=_open_stops if opened else None).bench()
            self._known[key] = np.array(crosstalk(bench)) - np.eye(bench.layers[1])
        return self._known[key]

    def split(self, settings: Settings) -> np.ndarray:
        """What goes with each of `CAUSES`, indexed [cause, beam, ...]. Parts sum to the total."""
        still = settings.with_values({"cell.memory": None, "cell.flight": False})
        thin = with_length(still, _THINNEST)
        sharp = thin.with_values({"slm1.fringing": None, "slm2.fringing": None})
        left = [*map(self.total, (settings, still, thin, sharp)), self.total(sharp, opened=True)]
        return -np.diff(left, axis=0, append=0)


def _open_stops(train: Train) -> Train:
    """The relays' apertures cut as the irises do, so they open too. Widths still block orders."""

    def is_stop(node: Any) -> bool:
        return isinstance(node, RectangularStop)

    def opened(node: Any) -> Any:
        return replace(node, height=OPENING * node.height) if is_stop(node) else node

    return jax.tree.map(opened, train, is_leaf=is_stop)
