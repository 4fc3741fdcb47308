"""The `study` command."""

from collections.abc import Sequence
from typing import Annotated

from cyclopts import Parameter

from counterlight.cli.common import DEFAULTS, ExperimentName, Options, Workers, progress_bar
from counterlight.results import notes_of
from counterlight.settings.presets import DEFAULT_PRESET
from counterlight.studies.request import DEFAULT_SEEDS, FILES, Request

_VARY = (
    'Other values for a setting that the study varies, as in "slit.width=30um,60um". Repeatable.'
)
_LIMIT = "The error that sets a tolerance, or the crosstalk allowed. By default, 0.05."


def study(
    name: Annotated[str, Parameter(help="slit, depth, aberrations, parts, crosstalk or probe.")],
    experiment: ExperimentName = DEFAULT_PRESET,
    /,
    *,
    vary: Annotated[Sequence[str], Parameter(help=_VARY, negative=())] = (),
    seeds: Annotated[
        int, Parameter(help="How many seeds, counting up from training.seed.")
    ] = DEFAULT_SEEDS,
    limit: Annotated[float | None, Parameter(help=_LIMIT)] = None,
    plane: Annotated[
        Sequence[str],
        Parameter(help="Find tolerances on this plane or part only. Repeatable.", negative=()),
    ] = (),
    workers: Workers = None,
    scheduler: Annotated[str | None, Parameter(help="The address of a Dask scheduler.")] = None,
    options: Options = DEFAULTS,
) -> None:
    """Run a ready-made study, and save its data, figure and report. The same --out resumes."""
    from counterlight.analysis.sweeps.values import parse_vary
    from counterlight.studies.running import Work

    settings = options.settings(experiment)
    request = Request(name, settings, parse_vary(settings.known, vary), seeds, limit, plane)
    with options.folder(f"study-{name}", *FILES) as folder:
        with progress_bar(f"Studying into {folder}") as progress:
            result = Work(request, folder, workers, scheduler, progress).run()
        from counterlight.plots.studies.saving import save_study

        report = save_study(result, folder, options.overwrite)
    data, picture, page = (folder / file for file in FILES)
    error = float(result.dataset["sampling_error"])
    found = {"findings": report.findings, "warnings": report.warnings, "sampling_error": error}
    found["notes"] = notes_of(result)
    lines = [
        *report.warnings,
        *report.findings,
        f"The largest sampling error is {error:.2%}.",
        f"Saved {page}, {picture} and {data}.",
    ]
    options.report({"report": page, "result": data, "picture": picture, **found}, "\n".join(lines))
