"""Fits settings to a table of measurements, and gathers what was found into a data set."""

import json
from collections.abc import Callable, Sequence
from functools import cached_property
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from counterlight.analysis.fitting import verdicts
from counterlight.analysis.fitting.batches import folds_of, matrices_of
from counterlight.analysis.fitting.coarse_model import CoarseModel
from counterlight.analysis.fitting.freedoms import Freedoms
from counterlight.analysis.fitting.jumps import calibration_jumps
from counterlight.analysis.fitting.misfit import noise_ratio, pattern
from counterlight.analysis.fitting.search import Search
from counterlight.analysis.measurements import Columns, Measurements, load_measurements
from counterlight.designs.setup import Setup, network_of
from counterlight.errors import SettingsError
from counterlight.learning.run import stream
from counterlight.results import labelled
from counterlight.settings.loading import Experiment, load_settings
from counterlight.settings.presets import DEFAULT_PRESET
from counterlight.stamps import sha256

if TYPE_CHECKING:
    import xarray as xr

_SPARE_MATRICES = 4


def fit(
    experiment: Experiment = DEFAULT_PRESET,
    overrides: dict[str, Any] | None = None,
    *,
    data: str | Path,
    free: str | Sequence[str],
    progress: Callable[[int], None] | None = None,
) -> "xr.Dataset":
    """Fit the `free` settings to the table `data`, starting from the experiment's values.

    `settings_of(result)` is the twin: the experiment with the fitted values. `result.value` and
    `result.uncertainty` are in SI, and `fit_summary` has notes on what not to trust.

    Args:
        experiment: A preset's name, a TOML file, or settings.
        overrides: Changes to the settings, as for `load_settings`.
        data: A table of what was displayed and read, as `characterize` writes.
        free: The dotted key of each setting to fit, such as "slit.width" or "cell1.optical_depth".
        progress: Is called with the steps so far.
    """
    return Fitter(experiment, overrides, free=free).fit(data, progress)


class Fitter:
    """Fits the same settings to any number of tables, and compiles once for each shape of table.

    Args:
        experiment, overrides, free: As for `fit`.
    """

    def __init__(
        self,
        experiment: Experiment = DEFAULT_PRESET,
        overrides: dict[str, Any] | None = None,
        *,
        free: str | Sequence[str],
    ) -> None:
        settings = load_settings(experiment, overrides)
        self.freedoms = Freedoms(settings, free)

    @cached_property
    def coarse_models(self) -> list[CoarseModel]:
        """The first is planned round the starting values. A search adds others as needed."""
        return [CoarseModel(self.freedoms, self.freedoms.first_point())]

    def fit(self, data: str | Path, progress: Callable[[int], None] | None = None) -> "xr.Dataset":
        """Fit one table of measurements. `fit` describes the arguments and the result."""
        freedoms, steps = self.freedoms, count(1)
        table = load_measurements(data, Columns.of(network_of(freedoms.settings)))
        matrices = matrices_of(table)
        folds = folds_of(table, matrices)
        if matrices.max() + 1 < (fewest := (len(freedoms.keys) + _SPARE_MATRICES) * 5 // 4):
            raise SettingsError(
                f"{data} shows {matrices.max() + 1} different matrices, and this fit needs at "
                f"least {fewest}, to hold some out and to judge the noise. Measure about 50."
            )
        search = Search(
            freedoms,
            self.coarse_models,
            table,
            folds > 0,
            lambda: progress and progress(next(steps)),
        )
        result = _result(search, table, matrices, folds)
        source = str(Path(data).resolve())
        files = json.dumps(json.loads(result.attrs["files"]) | {source: sha256(Path(source))})
        return result.assign_attrs(data=source, files=files)


def _result(
    search: Search, table: Measurements, matrices: np.ndarray, folds: np.ndarray
) -> "xr.Dataset":
    freedoms, replay = search.freedoms, search.replay
    found, either = search.run()
    linear, point = found.linear, found.linear.point
    scatter = linear.covariance(matrices)
    jumps = calibration_jumps(search, linear, scatter, stream(freedoms.settings, "method"))
    shifts = np.array([linear.shift(each) for each in jumps])
    covariance = scatter + shifts.T @ shifts / len(shifts) + np.outer(found.step, found.step)
    status = verdicts.statuses(freedoms, found, covariance, either)
    slopes = np.array([each.slope(at) for each, at in zip(freedoms.each, point, strict=True)])
    spans = np.array([each.high - each.low for each in freedoms.each])
    uncertainty = np.minimum(slopes * np.sqrt(covariance.diagonal()), spans)
    values = freedoms.values(np.where(np.array(status) == verdicts.UNSEEN, 0.0, point))

    twin = table.readings - linear.residuals
    noise = replay.readings(search.setup(point), stream(freedoms.settings, "products")) - twin
    ratio = noise_ratio(table, linear.residuals, noise, jumps)
    own, *expected = (
        pattern(table, twin, each, linear.weighting, matrices, folds)
        for each in (linear.residuals, *jumps)
    )
    share = max(own - max(expected), 0.0)
    fitted, settled = len(np.unique(matrices[folds > 0])), found.predicted_fall < len(point)
    notes = [
        *verdicts.about_residuals(ratio, share),
        *([] if settled else [verdicts.UNSETTLED]),
        *verdicts.about_settings(freedoms.keys, status, covariance, either),
        *verdicts.about_rows(table, linear.weighting(linear.residuals), fitted),
    ]
    readings = ("frame", "reading")
    variables = {
        "start": ("setting", [each.start for each in freedoms.each]),
        "value": ("setting", list(values.values())),
        "uncertainty": ("setting", np.where(linear.seen & ~linear.degenerate, uncertainty, spans)),
        "status": ("setting", status),
        "correlation": (("setting", "other"), verdicts.correlations(covariance)),
        "interval_factor": verdicts.interval_factor(fitted),
        "measured": (readings, table.readings),
        "twin": (readings, twin),
        "before": (readings, replay.readings(Setup(freedoms.settings))),
        "noise": (readings, noise),
        "cell_in": ("frame", table.cell_in),
        "matrix": ("frame", matrices),
        "held_out": ("frame", folds == 0),
        "noise_ratio": ratio,
        "calibration_jumps": float(np.sqrt((jumps**2).mean())),
        "pattern": share,
        "explained": ratio <= verdicts.MOST_NOISE and share <= verdicts.MOST_PATTERN,
        "settled": settled,
    }
    coords = {
        "setting": freedoms.keys,
        "other": freedoms.keys,
        "reading": list(table.channels),
    }
    settings = load_settings(freedoms.settings.with_values(values))
    return labelled("fit", settings, variables, coords, notes)
