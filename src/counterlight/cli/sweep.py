"""The `sweep` command."""

from collections.abc import Sequence
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from cyclopts import Parameter

from counterlight.cli.common import DEFAULTS, ExperimentName, Options, progress_bar
from counterlight.errors import CounterlightError, SettingsError
from counterlight.results import load_result, notes_of, save_result
from counterlight.saving import together
from counterlight.settings.loading import known_keys, parse_assignments
from counterlight.settings.presets import DEFAULT_PRESET

if TYPE_CHECKING:
    import pandas as pd
    import xarray as xr

_FILES = ("sweep.nc", "sweep.csv", "sweep.png")
_MOST_ROWS = 40

_VARY = (
    'A setting and its values: "slit.width=30um,60um", or START:STOP:COUNT with an optional :log, '
    'as in "slit.width=15um:240um:5:log". Repeatable.'
)


def sweep(
    experiment: ExperimentName = DEFAULT_PRESET,
    /,
    *,
    vary: Annotated[Sequence[str], Parameter(help=_VARY, negative=())] = (),
    seeds: Annotated[int, Parameter(help="How many seeds, counting up from training.seed.")] = 1,
    measure: Annotated[str, Parameter(help="train or characterize.")] = "train",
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
    from counterlight.analysis.sweeps.running import run_grid
    from counterlight.analysis.sweeps.values import parse_vary
    from counterlight.studies.sweeps.table import records, save_table

    if not vary and seeds == 1:
        raise SettingsError('Nothing is varied. Add --vary "slit.width=30um,60um", or --seeds 5.')
    grid = SweepGrid(
        experiment,
        parse_vary(known_keys(experiment), vary),
        parse_assignments(options.set),
        seeds,
        measure,
    )
    with options.folder("sweep") as folder:
        with progress_bar(f"Sweeping into {folder}") as progress:
            result = run_grid(
                grid, folder=folder, scheduler=scheduler, batch=batch, progress=progress
            )
        from counterlight.plots.style import save_figure
        from counterlight.plots.sweep import plot_sweep

        data, table, picture = (folder / name for name in _FILES)
        with together():
            save_result(result, data, overwrite=True)
            save_table(result, table, overwrite=True)
            save_figure(plot_sweep(result), picture, overwrite=True)
            earlier = None if options.overwrite else _set_aside(folder, result)
    counts = {name: result.attrs[name] for name in ("computed", "reused", "failed")}
    errors = [error for error in result["error"].values.flat if error]
    worst = float(result["sampling_error"].max())
    lines = [
        _medians(result),
        f"The largest sampling error is {worst:.2%}." if worst >= 0 else "",
        "{computed} points computed and {reused} reused.".format(**counts),
        f"{len(errors)} failed; the table gives each reason. The first: {errors[0]}"
        if errors
        else "",
        f"Saved {data}, {table} and {picture}.",
        f"The folder held another sweep, which is now in {earlier}." if earlier else "",
    ]
    points = list(records(result, folder)) if options.json else []
    options.report(
        {
            "points": points,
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


def _medians(result: "xr.Dataset") -> str:
    """The headline figures at each combination of settings, with the range over seeds."""
    from counterlight.analysis.sweeps.gathering import headlines, varied_keys
    from counterlight.plots.sweep import axis_label, shown, tick_texts

    keys, names = varied_keys(result), headlines(result)
    named = result[names].assign_coords({key: tick_texts(shown(result, key)[0]) for key in keys})
    frame = named.to_dataframe([*keys, "seed"])

    def spread(values: "pd.Series") -> str:
        if values.isna().all():
            return "failed"
        extent = f" ({values.min():.3g} to {values.max():.3g})" if len(values) > 1 else ""
        return f"{values.median():.3g}{extent}"

    table = frame.groupby(keys or (lambda _: ""), sort=False).agg(spread)
    table.index.names = [axis_label(result, key) for key in keys] or [None]
    return table.reset_index(drop=not keys).to_string(index=False, max_rows=_MOST_ROWS)
