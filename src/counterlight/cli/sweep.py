"""The `sweep` command."""

from collections.abc import Sequence
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from cyclopts import Parameter

from counterlight.cli.common import DEFAULTS, ExperimentName, Options, Workers, progress_bar
from counterlight.errors import CounterlightError, SettingsError
from counterlight.results import load_result, notes_of, save_result
from counterlight.saving import together
from counterlight.settings.loading import known_keys, parse_assignments
from counterlight.settings.presets import DEFAULT_PRESET

if TYPE_CHECKING:
    import xarray as xr

_FILES = ("sweep.nc", "sweep.csv", "sweep.png", "summary.csv")
_MOST_ROWS = 40

_VARY = (
    'A setting and its values: "slit.width=30um,60um", or START:STOP:COUNT with an optional :log, '
    'as in "slit.width=15um:240um:5:log". Repeatable.'
)
_TUNE = (
    "A setting to tune afresh at each combination, on other seeds, such as laser.drive. "
    "KEY=VALUES gives the values to try. Repeatable."
)


def sweep(
    experiment: ExperimentName = DEFAULT_PRESET,
    /,
    *,
    vary: Annotated[Sequence[str], Parameter(help=_VARY, negative=())] = (),
    seeds: Annotated[int, Parameter(help="How many seeds, counting up from training.seed.")] = 1,
    measure: Annotated[str, Parameter(help="train or characterize.")] = "train",
    tune: Annotated[Sequence[str], Parameter(help=_TUNE, negative=())] = (),
    workers: Workers = None,
    scheduler: Annotated[str | None, Parameter(help="The address of a Dask scheduler.")] = None,
    batch: Annotated[
        int | None,
        Parameter(
            help="Runs to train side by side. By default, 1 on a CPU and what fits on a GPU."
        ),
    ] = None,
    options: Options = DEFAULTS,
) -> None:
    """Train or characterize over settings and seeds. The same --out resumes or extends."""
    from counterlight.analysis.sweeps.points import SweepGrid
    from counterlight.analysis.sweeps.running import Runner
    from counterlight.analysis.sweeps.summaries import summary_records
    from counterlight.analysis.sweeps.values import parse_vary
    from counterlight.studies.sweeps.table import records, save_summary, save_table

    if not vary and not tune and seeds == 1:
        raise SettingsError('Nothing is varied. Add --vary "slit.width=30um,60um", or --seeds 5.')
    grid = SweepGrid(
        experiment,
        parse_vary(known_keys(experiment), vary),
        parse_assignments(options.set),
        seeds,
        measure,
        tune,
    )
    with options.folder("sweep") as folder:
        with progress_bar(f"Sweeping into {folder}") as progress:
            result = Runner(folder, workers, scheduler, batch, progress).run(grid)
        from counterlight.plots.style import save_figure
        from counterlight.plots.sweep import plot_sweep

        data, table, picture, means = (folder / name for name in _FILES)
        with together():
            save_result(result, data, overwrite=True)
            save_table(result, table, overwrite=True)
            save_summary(result, means, overwrite=True)
            save_figure(plot_sweep(result), picture, overwrite=True)
            earlier = None if options.overwrite else _set_aside(folder, result)
    counts = {name: result.attrs[name] for name in ("computed", "reused", "failed")}
    errors = [error for error in result["error"].values.flat if error]
    worst = float(result["sampling_error"].max())
    lines = [
        _means(result),
        *notes_of(result),
        f"The largest sampling error is {worst:.2%}." if worst >= 0 else "",
        "{computed} points computed and {reused} reused.".format(**counts),
        f"Tuning took {result.attrs['tuning_runs']} more." if tune else "",
        f"{len(errors)} failed; the table gives each reason. The first: {errors[0]}"
        if errors
        else "",
        f"Saved {data}, {table}, {means} and {picture}.",
        f"The folder held another sweep, which is now in {earlier}." if earlier else "",
    ]
    points = list(records(result, folder)) if options.json else []
    options.report(
        {
            "points": points,
            "summary": list(summary_records(result)),
            **({"tuning_runs": result.attrs["tuning_runs"]} if tune else {}),
            "sampling_error": worst if worst >= 0 else None,
            **counts,
            "notes": notes_of(result),
            "result": data,
            "table": table,
            "picture": picture,
            "earlier": earlier,
        },
        "\n".join(filter(None, lines)),
    )
    if len(errors) == len(grid.points):
        raise CounterlightError(f"Every point failed. The first: {errors[0]}")


def _set_aside(folder: Path, result: "xr.Dataset") -> Path | None:
    """Move earlier files into a new folder, unless `result` holds every point that they do."""
    present = [folder / name for name in _FILES if (folder / name).exists()]
    try:
        earlier = load_result(folder / _FILES[0])["fingerprint"].values
        if set(earlier.flat) <= set(result["fingerprint"].values.flat):
            return None
    except SettingsError, KeyError:
        if not present:
            return None
    aside = next(path for n in count(1) if not (path := folder / f"earlier-{n}").exists())
    aside.mkdir()
    for path in present:
        path.rename(aside / path.name)
    return aside


def _means(result: "xr.Dataset") -> str:
    """The headline figures at each combination of settings, with their 95% intervals."""
    import numpy as np
    import pandas as pd

    from counterlight.analysis.sweeps.gathering import headlines, varied_keys
    from counterlight.analysis.sweeps.summaries import sweep_summary, tuned_keys
    from counterlight.plots.sweep import axis_label, shown, tick_texts, tuned_as_shown

    def text(mean: float, low: float, high: float) -> str:
        ends = f" ({low:.3g} to {high:.3g})" if result.sizes["seed"] > 1 and low <= high else ""
        return "failed" if np.isnan(mean) else f"{mean:.3g}{ends}"

    keys, columns = varied_keys(result), {}
    grid = np.meshgrid(*(tick_texts(shown(result, key)[0]) for key in keys), indexing="ij")
    for key, texts in zip(keys, grid, strict=True):
        columns[axis_label(result, key)] = texts.ravel()
    for key in tuned_keys(result):
        values, label = tuned_as_shown(result, key)
        columns[label] = [f"{value:.3g}" for value in values.isel(seed=0).values.flat]
    for name in headlines(result):
        found = sweep_summary(result, name)
        columns[name] = list(
            map(text, *(found[end].values.flat for end in ("mean", "low", "high")), strict=True)
        )
    if "status" in result:
        columns["stalled"] = sweep_summary(result)["stalled"].values.ravel()
    table = pd.DataFrame(columns).to_string(index=False, max_rows=_MOST_ROWS)
    seeds = result.sizes["seed"]
    return f"Means of {seeds} seeds, with 95% intervals:\n{table}" if seeds > 1 else table
