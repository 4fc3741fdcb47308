"""The numerical error and the power budget of a diffractive or convolutional network."""

from typing import TYPE_CHECKING

import jax
import numpy as np

from counterlight.bench.apparatus import Weights
from counterlight.bench.masks.beams import MaskBeams
from counterlight.bench.masks.setup import MaskSetup, cell_points
from counterlight.bench.optics import Edit
from counterlight.optics.arrays import squared_modulus
from counterlight.optics.grid import DIRECTIONS
from counterlight.results import labelled
from counterlight.settings.model import Settings

if TYPE_CHECKING:
    import xarray as xr


def refinement_errors(setup: MaskSetup, weights: Weights | None = None) -> dict[str, float]:
    """The relative error of the outputs and of each gradient that the probe reads.

    Inputs and errors are random. So are the weights, unless they are given.
    """
    gauge = setup.bench().gauge
    if weights is None or gauge is None:
        return setup.sampling_errors
    return gauge.errors([trial._replace(weights=weights) for trial in setup.trials()])


def power_budget(setup: MaskSetup) -> dict[str, tuple[float, float]]:
    """The pump's and the probe's watts at each main plane, with everything at full scale."""
    design, (inputs, outputs) = setup.design, setup.settings.network.layers
    ones = [np.ones(display.shape) for display in design.displays]
    # Outputs that are shares of the total power send nothing back if their errors are all equal.
    errors = np.ones(outputs) if design.homodyne else (-1.0) ** np.arange(outputs)
    beams = MaskBeams(setup, ones, np.ones(inputs), errors)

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
