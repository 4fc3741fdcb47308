"""Aberrations: a tolerance for each mode on each plane, and what training makes of them."""

from functools import partial

import xarray as xr

from counterlight.learning.run import resolved
from counterlight.settings.train_rules import has_matrix_layers
from counterlight.studies.request import METHOD
from counterlight.studies.running import Work
from counterlight.studies.tolerances import LOOSEST, Tolerancer

STAGES = 3
_DRAWS_PER_SEED, _MOST_DRAWS = 2, 6


def measure(work: Work) -> dict[str, xr.Dataset]:
    resolved(work.settings)
    request = work.request
    matrices = has_matrix_layers(work.settings)
    vary = request.values | {METHOD: ["optical", "in-silico"] if matrices else ["optical"]}
    results = {"corrected": work.sweep(vary)}
    if matrices:
        off = {"calibration.wavefront": [False], "calibration.table": [False]}
        results["uncorrected"] = work.sweep(vary | off).squeeze(list(off), drop=True)

    tolerancer = Tolerancer(work.settings, request.limit)
    draws = min(_DRAWS_PER_SEED * request.seeds, _MOST_DRAWS)
    planes = work.spread(partial(_of_plane, tolerancer, draws), request.planes)
    found = xr.concat(planes, "plane").assign_attrs(loosest=LOOSEST)
    work.count_error(float(found["sampling_error"].fillna(0).max()))
    return results | {"tolerances": found}


def _of_plane(tolerancer: Tolerancer, draws: int, plane: str) -> xr.Dataset:
    found = tolerancer.sensitivities(plane)
    found = found.merge(tolerancer.monte_carlo(plane, found["tolerance"].values, draws))
    return found.expand_dims(plane=[plane])
