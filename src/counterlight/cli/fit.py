"""The command that fits a twin to a lab's measurements."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from counterlight.cli.common import DEFAULTS, ExperimentName, Options, progress_bar
from counterlight.results import save_result
from counterlight.saving import together
from counterlight.settings.presets import DEFAULT_PRESET


def fit(
    experiment: ExperimentName = DEFAULT_PRESET,
    /,
    *,
    data: Annotated[Path, Parameter(help="A table of measurements, as characterize writes.")],
    free: Annotated[
        Sequence[str],
        Parameter(help="A setting to fit, such as slit.width. Repeatable.", negative=()),
    ],
    options: Options = DEFAULTS,
) -> None:
    """Fit settings to measurements, and write the fitted bench as an experiment file."""
    settings, names = options.settings(experiment), ("twin.toml", "fit.nc", "fit.png")
    with options.folder("fit", *names) as folder, progress_bar("Fitting") as progress:
        from counterlight.analysis.fitting.fitter import fit

        # The number of steps is not known ahead, so the bar only shows that they are being taken.
        result = fit(settings, data=data, free=free, progress=lambda n: progress(n, n + 4))
        from counterlight.analysis.fitting.reporting import estimates, fit_summary, save_twin
        from counterlight.plots.fit import plot_fit
        from counterlight.plots.style import save_figure

        with together():
            twin = save_twin(result, folder / names[0], options.overwrite)
            saved = save_result(result, folder / names[1], options.overwrite)
            picture = save_figure(plot_fit(result), folder / names[2], options.overwrite)
    found, width = fit_summary(result), max(map(len, result.setting.values)) + 2
    lines = [
        *(f"{key:<{width}}{text}" for key, text in estimates(result).items()),
        f"\nRMS residuals of the {found['rows']['held_out']} held-out rows",
        f"{'':<8}{'before':>10}{'after':>10}{'noise':>10}",
        *(
            f"{camera:<8}" + "".join(f"{size:>10.3g}" for size in sizes.values())
            for camera, sizes in found["held_out"].items()
        ),
        *(f"\n{note}" for note in found["notes"]),
        f"\nSaved {twin}, {saved} and {picture}.",
    ]
    options.report(
        {**found, "experiment": twin, "result": saved, "picture": picture}, "\n".join(lines)
    )
