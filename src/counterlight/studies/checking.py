"""The grids of a bench, its power budget and its numerical error."""

from typing import TYPE_CHECKING, Any

import jax
import numpy as np

from counterlight.bench.frames import Frames
from counterlight.bench.optics import Edit
from counterlight.bench.setup import Setup
from counterlight.results import labelled
from counterlight.settings.loading import Experiment, load_settings
from counterlight.settings.presets import DEFAULT_PRESET
from counterlight.studies.powers import power_budget, working_powers

if TYPE_CHECKING:
    import xarray as xr

_MATRICES, _VECTORS = 6, 4


def _frames(setup: Setup) -> Frames:
    rng = np.random.default_rng(0)
    return Frames.random(rng, setup.settings.network.layers, _MATRICES, _VECTORS)


def check(
    experiment: Experiment = DEFAULT_PRESET,
    overrides: dict[str, Any] | None = None,
    *,
    edit: Edit | None = None,
) -> "xr.Dataset":
    """The plan's grids, the power at each plane, its memory and its error.

    `result.error` is the largest relative change of any camera when every pitch is halved, the
    windows and bands are widened and the cell's slices are doubled.
    """
    settings = load_settings(experiment, overrides)
    if settings.network.kind != "dense":
        from counterlight.studies.masks import check_masks

        return check_masks(settings, edit)
    setup = Setup(settings, edit=edit)
    errors, budget, bench = setup.sampling_errors, power_budget(setup), setup.bench()
    working = working_powers(setup, _frames(setup))
    planes, sampling = setup.plan.main.describe(), setup.plan.main.samplings[0]
    # Each slice keeps its saturation and its transmission for the opposed beam.
    points = sum(each.slices * np.prod(each.grid.shape) for each in setup.plan.main.samplings)
    cell_values = 2 * points * settings.training.batch_size
    variables = {
        "error": max(errors.values()),
        "camera_error": ("camera", list(errors.values())),
        "exposure": ("camera", [setup.exposures[name] for name in errors], {"units": "s"}),
        "points": (("sampled", "axis"), [[row.get(d, 0) for d in "yx"] for row in planes]),
        "cell_pitch": ("axis", [sampling.grid.y.pitch, sampling.grid.x.pitch], {"units": "m"}),
        "slices": sampling.slices,
        "cell_passes": bench.cell_passes,
        "power": (
            ("plane", "beam"),
            [list(row.values()) for row in budget.values()],
            {"units": "W"},
        ),
        "working_power": (("medium", "beam", "face"), list(working.values()), {"units": "W"}),
        "operator_bytes": sum(leaf.nbytes for leaf in jax.tree.leaves(bench)),
        "batch_bytes": cell_values * bench.dtype.itemsize * bench.cell_passes,
    }
    coords = {
        "camera": list(errors),
        "sampled": [row["plane"] for row in planes],
        "axis": ["y", "x"],
        "plane": list(budget),
        "medium": list(working),
        "face": ["in", "out"],
        "beam": ["pump", "probe"],
    }
    return labelled("check", settings, variables, coords)
