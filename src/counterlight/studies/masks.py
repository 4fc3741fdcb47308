"""The numerical error and the power budget of a diffractive or convolutional network."""

from typing import TYPE_CHECKING

import jax
import numpy as np

from counterlight.bench.apparatus import Weights
from counterlight.bench.masks.beams import MaskBeams
from counterlight.bench.masks.setup import MaskSetup, cell_points
from counterlight.bench.optics import Edit
from counterlight.learning.datasets import split_examples
from counterlight.optics.arrays import squared_modulus
from counterlight.optics.grid import DIRECTIONS
from counterlight.results import labelled
from counterlight.settings.model import Settings

if TYPE_CHECKING:
    import xarray as xr

_DRAWS, _FRAMES = 3, 4


def refinement_errors(setup: MaskSetup, weights: Weights | None = None) -> dict[str, float]:
    """The relative L2 change of the outputs and of each gradient that the probe reads.

    Inputs come from the data set, and errors are random. So are the weights, over a third, two
    thirds and all of their range, unless they are given.
    """
    refined = MaskSetup(
        setup.settings, edit=setup.edit, refinement=2, calibration=setup.calibration
    )
    examples = split_examples(setup.settings, np.random.default_rng(0))[0].inputs

    def readings(setup: MaskSetup) -> list[np.ndarray]:
        rng, bench, drawn = np.random.default_rng(0), setup.bench(), []
        quiet = bench.silence(_FRAMES)
        for share in np.arange(1, _DRAWS + 1) / _DRAWS:
            random = [rng.uniform(-share, share, display.shape) for display in bench.displays]
            shown = bench.showing(weights or random, quiet)
            forward = shown.forward(rng.choice(examples, _FRAMES), quiet)
            errors = rng.uniform(-1, 1, forward.outputs.shape)
            drawn.append((forward.outputs, *shown.gradients(errors, forward, quiet)))
        return [np.array(each) for each in zip(*drawn, strict=True)]

    names = ["outputs", *(f"gradient{n + 1}" for n in range(len(setup.design.displays)))]
    # A blocked probe reads exact zeros on both grids.
    return {
        name: float(np.linalg.norm(coarse - fine) / (np.linalg.norm(fine) or 1))
        for name, coarse, fine in zip(names, readings(setup), readings(refined), strict=True)
    }


def power_budget(setup: MaskSetup) -> dict[str, tuple[float, float]]:
    """The pump's and the probe's watts at each main plane, with everything at full scale."""
    design, (inputs, outputs) = setup.design, setup.settings.network.layers
    ones = [np.ones(display.shape) for display in design.displays]
    beams = MaskBeams(setup, ones, np.ones(inputs), np.ones(outputs))

    def at_ends(*values: np.ndarray, area: float) -> tuple[float, float]:
        pump, probe = (float(squared_modulus(each).sum() * area) for each in values)
        return pump, probe

    pump, probe, inner = beams.pump, beams.probe, list(design.windows)[1:-1]
    return {
        "input pixels": at_ends(pump.entering[0], probe.leaving, area=design.source.sample_area),
        **{plane: (beams.power(plane), beams.power(plane, backward=True)) for plane in inner},
        "detectors": at_ends(pump.leaving, probe.entering[-1], area=design.detectors.sample_area),
    }


def check_masks(settings: Settings, edit: Edit | None = None) -> "xr.Dataset":
    """What `check` gives for a mask network."""
    setup = MaskSetup(settings, edit=edit)
    errors, budget, bench = refinement_errors(setup), power_budget(setup), setup.bench()
    planes, samplings = setup.plan.describe(), setup.plan.samplings
    pitches = [samplings[0].grid[d].pitch if samplings else np.nan for d in DIRECTIONS]
    passes, points = bench.cell_passes, cell_points(setup.plan)
    variables = {
        "error": max(errors.values()),
        "camera_error": ("camera", list(errors.values())),
        "points": (("sampled", "axis"), [[row.get(d, 0) for d in DIRECTIONS] for row in planes]),
        "cell_pitch": ("axis", pitches, {"units": "m"}),
        "slices": samplings[0].slices if samplings else 0,
        "cell_passes": passes,
        "power": (("plane", "beam"), list(budget.values()), {"units": "W"}),
        "operator_bytes": sum(leaf.nbytes for leaf in jax.tree.leaves(bench)),
        "batch_bytes": 2 * points * settings.training.batch_size * bench.dtype.itemsize * passes,
    }
    coords = {
        "camera": list(errors),
        "sampled": [row["plane"] for row in planes],
        "axis": list(DIRECTIONS),
        "plane": list(budget),
        "beam": ["pump", "probe"],
    }
    return labelled("check", settings, variables, coords)
