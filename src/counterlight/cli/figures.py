"""The command that reproduces the paper."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from counterlight.cli.common import DEFAULTS, ExperimentName, Options, progress_bar
from counterlight.errors import SettingsError
from counterlight.plots.paper import figures as paper
from counterlight.settings.presets import DEFAULT_PRESET


def figures(
    experiment: ExperimentName = DEFAULT_PRESET,
    /,
    *,
    only: Annotated[
        Sequence[str],
        Parameter(
            help="fig1, fig2, fig3, curves, methods, gap, or paper for the first four. Repeatable.",
            negative=(),
        ),
    ] = (),
    seeds: Annotated[
        int, Parameter(help="How many seeds, from training.seed up.")
    ] = paper.DEFAULT_SEEDS,
    redraw: Annotated[
        Path | None, Parameter(help="Draw from the data in this folder, and simulate nothing.")
    ] = None,
    options: Options = DEFAULTS,
) -> None:
    """Simulate and draw the paper's figures, and test its claims against other methods."""
    if redraw and (options.set or (experiment, seeds) != (DEFAULT_PRESET, paper.DEFAULT_SEEDS)):
        raise SettingsError(
            "--redraw simulates nothing, so it takes no experiment, --set or --seeds. "
            "Leave them out, or leave out --redraw."
        )
    settings = options.settings(experiment)
    with options.folder("figures") as folder, progress_bar("Figures") as progress:
        shared = {"out": folder, "only": only, "overwrite": options.overwrite, "progress": progress}
        if redraw:
            pictures = paper.redraw_figures(redraw, **shared)
        else:
            pictures = paper.figures(settings, seeds=seeds, **shared)
    data = [(redraw or folder) / f"{name}.nc" for name in dict.fromkeys(p.stem for p in pictures)]
    options.report(
        {"figures": pictures, "data": data},
        f"Saved {', '.join(path.stem for path in data)} in {folder}, as PNG and PDF.",
    )
