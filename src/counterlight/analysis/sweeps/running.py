"""Runs a sweep: finds the points that are left, measures them and keeps each as it ends."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any
from uuid import uuid4

from counterlight.analysis.sweeps.gathering import gather
from counterlight.analysis.sweeps.outcomes import Finished, Outcome, Store
from counterlight.analysis.sweeps.points import Point, SweepGrid, positive_count
from counterlight.analysis.sweeps.values import Tune
from counterlight.analysis.workers import WorkerDied, in_workers, worker_count
from counterlight.settings.loading import Experiment

if TYPE_CHECKING:
    import xarray as xr

_RUNS_FOR_A_COMPILATION = 16
"""Padding slows so many runs by about as much as the compilation that it may save."""


def sweep(
    experiment: Experiment,
    vary: Mapping[str, Sequence | str],
    *,
    overrides: Mapping[str, Any] | None = None,
    seeds: int = 1,
    measure: str = "train",
    tune: Tune = (),
    folder: str | Path | None = None,
    workers: int | None = None,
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
        tune: A setting to tune afresh at each combination, on other seeds, such as "laser.drive".
            It may also be a list of them, or a dictionary of the values to try for each.
        folder: Keeps finished points, which a later sweep reuses.
        workers: How many processes to use. By default there is one for each core. With 1, the
            sweep stays in this process.
        scheduler: The address of a Dask scheduler.
        batch: The most runs of one shape to train side by side, in this process. By default it is
            1 on a CPU, and fits the memory on a GPU.
        progress: Is called with the points done and their total, which grows during tuning.

    Returns:
        A data set with a dimension for each setting, and `seed`. A point that failed holds NaN, and
            its reason is in `error`. `sweep_summary` gives its means and their intervals.
    """
    grid = SweepGrid(experiment, vary, overrides, seeds, measure, tune)
    return Runner(folder, workers, scheduler, batch, progress).run(grid)


class Runner:
    """Measures points where it is told to. The arguments are those of `sweep`."""

    def __init__(
        self,
        folder: str | Path | None = None,
        workers: int | None = None,
        scheduler: str | None = None,
        batch: int | None = None,
        progress: Callable[[int, int], None] | None = None,
    ) -> None:
        self.workers = None if workers is None else positive_count("workers", workers)
        self.batch = None if batch is None else positive_count("batch", batch)
        self.store = None if folder is None else Store(Path(folder))
        self.scheduler, self.progress = scheduler, progress or (lambda done, total: None)

    def run(self, grid: SweepGrid) -> "xr.Dataset":
        done: dict[str, Outcome] = {}
        reused: set[str] = set()

        def measure(points: list[Point], later: int = 0) -> list[Outcome]:
            left = {each.fingerprint: each for each in points if each.fingerprint not in done}
            for name, point in list(left.items()):
                if self.store and (outcome := self.store.load(point)):
                    done[name] = outcome
                    reused.add(left.pop(name).fingerprint)
            total = len(done) + len(left) + later
            self.progress(len(done), total)
            with closing(self._finished(list(left.values()), grid.measure)) as finished:
                for point, outcome in finished:
                    if self.store:
                        self.store.save(point, outcome)
                    done[point.fingerprint] = outcome._replace(frames=None)
                    self.progress(len(done), total)
            return [done[point.fingerprint] for point in points]

        tuning = {}
        if grid.tuned:
            from counterlight.analysis.sweeps.tuning import (
                tuned_values,
                tuning_seeds,
            )  # Starts JAX.

            grid.retune(tuned_values(grid, partial(measure, later=len(grid.points))))
            tuning = {"tuning_runs": len(done), "tuning_seeds": tuning_seeds(grid.seeds)}
        outcomes = measure(grid.points)
        found = gather(grid, outcomes, sum(point.fingerprint in reused for point in grid.points))
        return found.assign_attrs(tuning)

    def _finished(self, points: list[Point], measure: str) -> Finished:
        if not points:
            return
        from counterlight.analysis.sweeps import measuring  # Starts JAX.

        measuring.check_points(points, measure)
        if self.store:
            self.store.prepare()
        benches = {bench: n for n, bench in enumerate(dict.fromkeys(p.bench for p in points))}
        points.sort(key=lambda point: benches[point.bench])
        if len(benches) > 1 and len(points) < _RUNS_FOR_A_COMPILATION * len(benches):
            points = [point._replace(padded=True) for point in points]
        if self.scheduler is not None:
            from counterlight.analysis.sweeps.cluster import measure_on_cluster

            yield from measure_on_cluster(self.scheduler, points, measure, self.batch)
        elif self.batch or (count := worker_count(points[0].base, len(points), self.workers)) == 1:
            yield from measuring.measure_points(points, measure, self.batch)
        else:
            job = partial(measuring.measure_alone, measure=measure, sweep=uuid4().hex)
            with closing(in_workers(job, points, count)) as finished:
                for place, found in finished:
                    died = isinstance(found, WorkerDied)
                    yield points[place], Outcome.failure(found) if died else found
