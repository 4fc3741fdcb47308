"""Aberrations: a tolerance for each mode on each plane, and what training makes of them."""

import xarray as xr

from counterlight.learning.run import resolved
from counterlight.settings.train_rules import has_matrix_layers
from counterlight.studies.request import METHOD
from counterlight.studies.running import Work
from counterlight.studies.tolerances import LOOSEST, Tolerancer

STAGES = 3
_DRAWS_PER_SEED = 2


def measure(work: Work) -> dict[str, xr.Dataset]:
    resolved(work.settings)
    request = work.request
    matrices = has_matrix_layers(work.settings)
    vary = request.values | {METHOD: ["optical", "in-silico"] if matrices else ["optical"]}
    results = {"corrected": work.sweep(vary)}
    if matrices:
        off = {"calibration.wavefront": [False], "calibration.table": [False]}
        results["uncorrected"] = work.sweep(vary | off).squeeze(list(off), drop=True)

    tolerancer, planes = Tolerancer(work.settings, request.limit, work.set_up), []
    for plane in work.each(request.planes):
        found = tolerancer.sensitivities(plane)
        draws = _DRAWS_PER_SEED * request.seeds
        found = found.merge(tolerancer.monte_carlo(plane, found["tolerance"].values, draws))
        planes.append(found.expand_dims(plane=[plane]))
    return results | {"tolerances": xr.concat(planes, "plane").assign_attrs(loosest=LOOSEST)}
