"""Splits the bench's crosstalk by cause, by taking the causes away one after another."""

import json
from dataclasses import replace
from typing import Any, NamedTuple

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
from counterlight.studies.tolerances import for_tolerances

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


class Variant(NamedTuple):
    """A bench to measure. Its stops may be `opened`, and its `activation_noise` may be wanted."""

    settings: Settings
    opened: bool = False
    with_noise: bool = False

    @property
    def name(self) -> tuple[str, bool]:
        return json.dumps(self.settings.written()), self.opened


class Measured(NamedTuple):
    """`crosstalk` is the off-diagonal part, indexed [beam, neuron read, neuron changed]."""

    crosstalk: np.ndarray
    activation_noise: float
    sampling_error: float


def stripped_down(settings: Settings) -> list[Variant]:
    """The bench itself, and then without each of `CAUSES` in turn, up to the remainder."""
    still = _still(settings)
    thin = with_length(still, _THINNEST)
    sharp = thin.with_values({"slm1.fringing": None, "slm2.fringing": None})
    noisy = [Variant(each, with_noise=True) for each in (settings, still)]
    return [*noisy, Variant(thin), Variant(sharp), Variant(sharp, opened=True)]


def measured(variant: Variant) -> Measured:
    """On the usual grids, within four times the tolerance. Tight rows take minutes to do better."""
    settings, edit = variant.settings, _open_stops if variant.opened else None
    setup = Setup(settings, effort=0, edit=edit)
    looser = for_tolerances(settings)
    if setup.sampling_error > looser.sampling.tolerance:
        setup = Setup(looser, edit=edit)
    bench = setup.bench()
    noise = activation_noise(bench) if variant.with_noise else np.nan
    return Measured(
        np.array(crosstalk(bench)) - np.eye(bench.layers[1]), noise, setup.sampling_error
    )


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
