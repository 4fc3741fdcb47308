"""Per-weight corrections: a wavefront map and a table of commands."""

from collections.abc import Callable, Sequence
from functools import partial
from itertools import pairwise

import equinox as eqx
import jax
import numpy as np

from counterlight.bench.detector import phasor
from counterlight.bench.optics import BenchOptics
from counterlight.errors import SettingsError
from counterlight.optics.arrays import Values, interpolate, namespace, straight_through
from counterlight.settings.model import Settings

_KNOTS = np.linspace(-1, 1, 17)


class Corrections(eqx.Module):
    """For each weight of each layer: a phase in radians, and the command for every level."""

    pistons: tuple[Values, ...]
    tables: tuple[Values, ...]

    def commands(self, weights: Sequence[Values]) -> list[Values]:
        """Round weights to their levels and look them up. Gradients follow the table's slope."""
        return [_look_up(*pair) for pair in zip(self.tables, weights, strict=True)]


def _look_up(table: Values, weights: Values) -> Values:
    top = table.shape[-1] - 1
    place = (weights + 1) * (top / 2)
    return interpolate(table, straight_through(place, place.round().clip(0, top)))


def measure_corrections(
    settings: Settings, optics: BenchOptics, areas: dict[str, Values]
) -> Corrections:
    """Light one input at a time, with the cell out, and watch the layer's camera."""
    layers, cameras = settings.network.layers, list(optics.layout.cameras)
    shapes = [(after, before) for before, after in pairwise(layers)]
    pistons, tables = [], []

    def responses(layer: int, commands: Values, trial: Values) -> Values:
        """Indexed [command, output, input]. The last frame is dark, to remove leaked light."""
        alone = np.eye(layers[layer] + 1, layers[layer])
        # A hidden neuron is lit by its row of the SLM before it, with all earlier weights at 1.
        earlier = [np.ones(shape) for shape in shapes[:layer]]
        if earlier:
            earlier[-1] = earlier[-1] * alone[None, :, :, None]
        blank = [np.zeros(shape) for shape in shapes[layer + 1 :]]
        shown = optics.showing(
            [*map(_look_up, tables, earlier), commands, *blank], [*pistons, trial, *blank]
        )
        light = shown.train.forward(shown.pump(np.ones((1, 1, layers[0])) if layer else alone, 1.0))
        seen = phasor(shown.at_camera(cameras[layer], light), areas[cameras[layer]])
        return (seen[:, :-1] - seen[:, -1:]).swapaxes(1, 2)

    for layer, shape in enumerate(shapes):
        piston, table = _correct(settings, partial(responses, layer), shape)
        pistons.append(piston)
        tables.append(table)
    return Corrections(tuple(pistons), tuple(tables))


def _correct(
    settings: Settings, measure: Callable[[Values, Values], Values], shape: tuple[int, int]
) -> tuple[Values, Values]:
    levels = np.linspace(-1, 1, 2**settings.hologram.weight_bits - 1)
    pistons, table = np.zeros(shape), levels * np.ones((*shape, 1))

    def sweep(commands: np.ndarray) -> Values:
        return measure(commands[:, None, None, None] * np.ones(shape), pistons)

    if settings.calibration.wavefront:
        ends = sweep(np.array([0.5, -0.5]))
        slopes = ends[0] - ends[1]
        pistons = -namespace(slopes).angle(slopes * slopes.sum(axis=1, keepdims=True).conj())
    if settings.calibration.table:
        curves = sweep(_KNOTS)
        xp = namespace(curves)
        slopes = (curves * _KNOTS[:, None, None]).sum(axis=0)
        curves = (curves * xp.exp(-1j * xp.angle(slopes.sum(axis=1, keepdims=True)))).real
        # Every weight gets the range of the weakest, unless that one is all but dead.
        reach = xp.minimum(curves.max(axis=0), -curves.min(axis=0))
        full_scale = xp.maximum(reach.min(), reach.max() / 4)
        if xp is np and not full_scale > 0:
            raise SettingsError("No light reaches a camera. Check the bench's alignment settings.")
        table = _inverted(curves.reshape(len(_KNOTS), -1).T, full_scale * levels)
    return pistons, table.reshape(*shape, -1)


def _inverted(curves: Values, wanted: Values) -> Values:
    """The command at which each weight's curve first reaches each wanted response."""
    if (xp := namespace(curves)) is np:
        return np.array(
            [np.interp(wanted, row, _KNOTS) for row in np.maximum.accumulate(curves, 1)]
        )
    # Knots of order one, as `interp` takes a step below rounding error for no step at all.
    rising = xp.where(np.tri(len(_KNOTS), dtype=bool), curves[:, None, :], -np.inf).max(axis=-1)
    return jax.vmap(lambda row: xp.interp(wanted / wanted[-1], row / wanted[-1], _KNOTS))(rising)
