"""The grids of a bench, its power budget and its numerical error."""

from typing import TYPE_CHECKING, Any

import jax
import numpy as np

from counterlight.analysis.powers import power_budget, working_powers
from counterlight.designs.setup import Edit, Setup
from counterlight.notes import collected
from counterlight.optics.grid import DIRECTIONS
from counterlight.results import labelled
from counterlight.settings.loading import Experiment, load_settings
from counterlight.settings.presets import DEFAULT_PRESET

if TYPE_CHECKING:
    import xarray as xr


def check(
    experiment: Experiment = DEFAULT_PRESET,
    overrides: dict[str, Any] | None = None,
    *,
    edit: Edit | None = None,
) -> "xr.Dataset":
    """The plan's grids, the power at each plane in watts, its memory and its error.

    `result.error` is the largest relative change of any reading when every assumption of the plan
    is relaxed.

    Args:
        experiment: A preset's name, a TOML file, or settings.
        overrides: Changes to the settings, as for `load_settings`.
        edit: Changes the train before it is planned.
    """
    settings = load_settings(experiment, overrides)
    setup = Setup(settings, edit=edit)
    with collected() as notes:
        errors, budget, working = setup.sampling_errors, power_budget(setup), working_powers(setup)
    bench, planes, samplings = setup.bench(), setup.plan.main.describe(), setup.plan.main.samplings
    pitches = [samplings[0].grid[d].pitch if samplings else np.nan for d in DIRECTIONS]
    # Each slice keeps its saturation and its transmission for the opposed beam.
    cell_values = 2 * setup.plan.cell_points * settings.training.batch_size
    in_media = np.reshape(list(working.values()), (-1, 2, 2))
    variables = {
        "error": max(errors.values()),
        "camera_error": ("camera", list(errors.values())),
        "exposure": ("camera", [setup.exposures.get(n, np.nan) for n in errors], {"units": "s"}),
        "points": (("sampled", "axis"), [[row.get(d, 0) for d in DIRECTIONS] for row in planes]),
        "cell_pitch": ("axis", pitches, {"units": "m"}),
        "slices": samplings[0].slices if samplings else 0,
        "cell_passes": bench.cell_passes,
        "power": (("plane", "beam"), list(budget.values()), {"units": "W"}),
        "working_power": (("medium", "beam", "face"), in_media, {"units": "W"}),
        "operator_bytes": sum(leaf.nbytes for leaf in jax.tree.leaves(bench)),
        "batch_bytes": cell_values * bench.dtype.itemsize * bench.cell_passes,
    }
    coords = {
        "camera": list(errors),
        "sampled": [row["plane"] for row in planes],
        "axis": list(DIRECTIONS),
        "plane": list(budget),
        "medium": np.array(list(working), str),
        "face": ["in", "out"],
        "beam": ["pump", "probe"],
    }
    return labelled("check", settings, variables, coords, notes)
