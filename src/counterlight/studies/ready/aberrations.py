"""Aberrations: a tolerance for each mode on each plane, and what training makes of them."""

import xarray as xr

from counterlight.learning.run import resolved
from counterlight.studies.ready.request import METHOD
from counterlight.studies.ready.running import Work
from counterlight.studies.ready.tolerances import LOOSEST, Tolerancer

STAGES = 3
_DRAWS_PER_SEED = 2


def measure(work: Work) -> dict[str, xr.Dataset]:
    resolved(work.settings)
    request = work.request
    vary = request.values | {METHOD: ["optical", "in-silico"]}
    uncorrected = {"calibration.wavefront": [False], "calibration.table": [False]}
    results = {"corrected": work.sweep(vary)}
    results["uncorrected"] = work.sweep(vary | uncorrected).squeeze(list(uncorrected), drop=True)

    tolerancer, planes = Tolerancer(work.settings, request.limit, work.set_up), []
    for plane in work.each(request.planes):
        found = tolerancer.sensitivities(plane)
        draws = _DRAWS_PER_SEED * request.seeds
        found = found.merge(tolerancer.monte_carlo(plane, found["tolerance"].values, draws))
        planes.append(found.expand_dims(plane=[plane]))
    return results | {"tolerances": xr.concat(planes, "plane").assign_attrs(loosest=LOOSEST)}
