"""Runs a sweep: finds the points that are left, measures them and keeps each as it ends."""

import logging
from collections.abc import Callable, Mapping, Sequence
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING, Any

from counterlight.analysis.sweeps.gathering import gather
from counterlight.analysis.sweeps.outcomes import Outcome, Store
from counterlight.analysis.sweeps.points import SweepGrid, positive_count
from counterlight.settings.loading import Experiment

if TYPE_CHECKING:
    import xarray as xr

log = logging.getLogger(__name__)


def sweep(
    experiment: Experiment,
    vary: Mapping[str, Sequence | str],
    *,
    overrides: Mapping[str, Any] | None = None,
    seeds: int = 1,
    measure: str = "train",
    folder: str | Path | None = None,
    scheduler: str | None = None,
    batch: int | None = None,
    progress: Callable[[int, int], None] | None = None,
) -> "xr.Dataset":
    """Train or characterize at every combination of some settings.

    Args:
        experiment: A preset's name, a TOML file, or settings.
        vary: For each setting, its values as a file writes them, `["30 um", "60 um"]`, or a range,
            `"15um:240um:5:log"`.
        overrides: Changes to the settings, as for `load_settings`.
        seeds: Each combination is run for so many consecutive seeds, from `training.seed`.
        measure: "train" or "characterize".
        folder: Keeps finished points, which a later sweep reuses.
        scheduler: The address of a Dask scheduler.
        batch: The most runs of one shape to train side by side. By default it is 1 on a CPU, and
            fits the memory on a GPU.
        progress: Is called with the points done and their total.

    Returns:
        A data set with a dimension for each setting, and `seed`. A point that failed holds NaN, and
            its reason is in `error`.
    """
    grid = SweepGrid(experiment, vary, overrides, seeds, measure)
    return run_grid(grid, folder=folder, scheduler=scheduler, batch=batch, progress=progress)


def run_grid(
    grid: SweepGrid,
    *,
    folder: str | Path | None = None,
    scheduler: str | None = None,
    batch: int | None = None,
    progress: Callable[[int, int], None] | None = None,
) -> "xr.Dataset":
    batch = None if batch is None else positive_count("batch", batch)
    for key in grid.repeats:
        log.warning("%s has values that are equal. Each is measured once.", key)
    store = None if folder is None else Store(Path(folder))
    done: dict[str, Outcome] = {}
    for point in grid.points:
        if store and (outcome := store.load(point)):
            done[point.fingerprint] = outcome
    reused, report = len(done), progress or (lambda done, total: None)
    report(reused, len(grid.points))

    if left := [point for point in grid.points if point.fingerprint not in done]:
        from counterlight.analysis.sweeps import measuring  # Starts JAX.

        measuring.check_points(left, grid.measure)
        if store:
            store.prepare()
        benches = {bench: n for n, bench in enumerate(dict.fromkeys(p.bench for p in left))}
        left.sort(key=lambda point: benches[point.bench])
        if scheduler is None:
            finished = measuring.measure_points(left, grid.measure, batch)
        else:
            from counterlight.analysis.sweeps.cluster import measure_on_cluster

            finished = measure_on_cluster(scheduler, left, grid.measure, batch)
        with closing(finished):
            for point, outcome in finished:
                if store:
                    store.save(point, outcome)
                done[point.fingerprint] = outcome._replace(frames=None)
                report(len(done), len(grid.points))
    return gather(grid, [done[point.fingerprint] for point in grid.points], reused)
