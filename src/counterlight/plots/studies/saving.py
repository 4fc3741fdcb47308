"""Turns any study's data into its report, and saves its files."""

import json
from collections import Counter
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd

from counterlight.plots.report import Report
from counterlight.plots.style import save_figure
from counterlight.results import notes_of, save_result, settings_of
from counterlight.saving import refuse_to_overwrite, together
from counterlight.studies.request import FILES

if TYPE_CHECKING:
    import xarray as xr


def study_report(result: "xr.DataTree") -> Report:
    """The findings, figures and tables of a study. `.html()` gives the page."""
    groups = {name: child.to_dataset() for name, child in result.children.items()}
    module = import_module(f"{__package__}.{result.attrs['study']}")
    report: Report = module.report(groups, settings_of(result.to_dataset()), result.attrs["limit"])
    errors = (each["error"].values.flat for each in groups.values() if "error" in each)
    failures = Counter(str(error) for group in errors for error in group if error)
    return report._replace(
        warnings=[
            *report.warnings,
            *notes_of(result),
            *(f"{n} of the points failed, and are left out: {why}" for why, n in failures.items()),
        ],
        appendices={
            name.capitalize(): pd.DataFrame(
                [(key, str(value)) for key, value in json.loads(result.attrs[name]).items()],
                columns=["Name", "Value"],
            )
            for name in ("settings", "versions")
        },
    )


def save_study(result: "xr.DataTree", folder: str | Path, overwrite: bool = False) -> Report:
    """Write `study.nc`, the main figure as `study.png`, and `report.html`.

    Args:
        result: From `study` or `load_study`.
        folder: For the three files.
        overwrite: Whether files that are already there may be replaced.

    Returns:
        The report, whose `findings` are a list of sentences.
    """
    data, picture, page = paths = [Path(folder) / name for name in FILES]
    for path in () if overwrite else paths:
        refuse_to_overwrite(path)
    report = study_report(result)
    with together():
        save_result(result, data, overwrite)
        save_figure(next(iter(report.figures.values())), picture, overwrite, dpi=120)
        report.save(page, overwrite)
    return report
