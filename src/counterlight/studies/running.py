"""Runs a study, and reads a saved one. A study is a tree of data sets."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any

from counterlight.analysis.sweeps.points import positive_count
from counterlight.analysis.sweeps.running import sweep
from counterlight.analysis.sweeps.values import Tune
from counterlight.analysis.workers import WorkerDied, in_workers, worker_count
from counterlight.errors import CounterlightError, SettingsError
from counterlight.results import file_notes, labelled, load_result, notes_of
from counterlight.settings.loading import Experiment, load_settings
from counterlight.settings.model import Settings
from counterlight.settings.presets import DEFAULT_PRESET
from counterlight.studies.request import DEFAULT_SEEDS, STUDIES, Request

if TYPE_CHECKING:
    import xarray as xr

    from counterlight.designs.setup import Setup


def study(
    name: str,
    experiment: Experiment = DEFAULT_PRESET,
    overrides: Mapping[str, Any] | None = None,
    *,
    vary: Mapping[str, Sequence | str] | None = None,
    seeds: int = DEFAULT_SEEDS,
    limit: float | None = None,
    planes: Sequence[str] = (),
    folder: str | Path | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
    progress: Callable[[int, int], None] | None = None,
) -> "xr.DataTree":
    """Answer one design question, by the sweeps and measurements that it needs.

    Args:
        name: "slit", "depth", "aberrations", "parts", "crosstalk" or "probe".
        experiment: A preset's name, a TOML file, or settings.
        overrides: Changes to the settings, as for `load_settings`.
        vary: Other values for a setting that the study varies, as for `sweep`. For the laser's
            power, they are the values to tune among.
        limit: The relative error that sets a tolerance, or the crosstalk that a cell may have. By
            default it is 0.05.
        planes: The planes or parts to find tolerances for. By default, all of them.
        seeds, folder, workers, scheduler, progress: As for `sweep`.

    Returns:
        The data, in groups, for `save_study`.
    """
    request = Request(name, load_settings(experiment, overrides), vary, seeds, limit, planes)
    return Work(request, folder, workers, scheduler, progress).run()


def load_study(path: str | Path) -> "xr.DataTree":
    """Open a study that was saved, for `save_study` to report on again.

    Args:
        path: Of its `study.nc`.
    """
    import xarray as xr

    if (found := load_result(path).attrs).get("study") not in STUDIES:
        raise SettingsError(f"{path} holds a {found.get('kind')} result, which is not a study.")
    with xr.open_datatree(path, engine="h5netcdf") as tree:
        return tree.load()


class Work:
    """A study in progress. Each call of `sweep`, `each` or `spread` is one of its stages."""

    def __init__(
        self,
        request: Request,
        folder: str | Path | None = None,
        workers: int | None = None,
        scheduler: str | None = None,
        progress: Callable[[int, int], None] | None = None,
    ) -> None:
        self.request, self.settings = request, request.settings
        self._options: dict[str, Any] = {"folder": folder, "scheduler": scheduler}
        self._workers = None if workers is None else positive_count("workers", workers)
        self._sampling_errors: list[float] = []
        self._progress, self._stage, self._stages = progress, 0, 1

    def run(self) -> "xr.DataTree":
        import xarray as xr

        module = import_module(f"{__package__}.{self.request.name}")  # Starts JAX.
        self._stages = module.STAGES
        measured = module.measure(self)
        worst = {"sampling_error": max(self._sampling_errors)}
        shared = file_notes(self.settings)
        notes = [
            f"In the group {name!r}: {text}"
            for name, group in measured.items()
            for text in notes_of(group)
            if text not in shared
        ]
        root = labelled("study", self.settings, worst, notes=notes).assign_attrs(
            study=self.request.name, limit=self.request.limit
        )
        return xr.DataTree.from_dict({"/": root, **measured})

    def set_up(self, settings: Settings, **options: Any) -> "Setup":
        """A bench, whose error counts towards the study's `sampling_error`."""
        from counterlight.designs.setup import Setup

        setup = Setup(settings, **options)
        self.count_error(setup.sampling_error)
        return setup

    def count_error(self, error: float) -> None:
        """A study's `sampling_error` is the largest of any of its simulations."""
        self._sampling_errors.append(error)

    def sweep(
        self, vary: Mapping[str, Sequence], measure: str = "train", tune: Tune = ()
    ) -> "xr.Dataset":
        result = sweep(
            self.settings,
            vary,
            seeds=self.request.seeds,
            measure=measure,
            tune=tune,
            workers=self._workers,
            progress=self._report,
            **self._options,
        )
        self._stage += 1
        if (result["error"] != "").all():
            first = result["error"].values.flat[0]
            raise CounterlightError(f"Every point failed. The first: {first}")
        self.count_error(float(result["sampling_error"].max()))
        return result

    def each[Item](self, items: Sequence[Item]) -> Iterator[Item]:
        for done, item in enumerate(items, 1):
            yield item
            self._report(done, len(items))
        self._stage += 1

    def spread[Item, Value](
        self, function: Callable[[Item], Value], items: Sequence[Item]
    ) -> list[Value]:
        """The value of each item, worked out on every core."""
        count, found = worker_count(self.settings, len(items), self._workers), {}
        with closing(in_workers(function, items, count)) as finished:
            for place, value in finished:
                if isinstance(value, WorkerDied):
                    raise value
                found[place] = value
                self._report(len(found), len(items))
        self._stage += 1
        return [found[place] for place in range(len(items))]

    def _report(self, done: int, total: int) -> None:
        if self._progress:
            self._progress(round(100 * (self._stage + done / total)), 100 * self._stages)
