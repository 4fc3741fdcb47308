"""The command that runs saved weights again."""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from counterlight.cli.common import DEFAULTS, Options, progress_bar
from counterlight.results import notes_of, save_result
from counterlight.settings.loading import parse_assignments

_HOLD = "Keep the trained bench's calibration, so that what --set changes is a drift."


def evaluate(
    run: Annotated[Path, Parameter(help="The folder that train made, or its training.nc.")],
    /,
    *,
    hold_calibration: Annotated[bool, Parameter(help=_HOLD, negative=())] = False,
    options: Options = DEFAULTS,
) -> None:
    """Score trained weights on the same bench, or on one that --set has changed."""
    overrides = parse_assignments(options.set)
    with options.folder("evaluate", "evaluation.nc") as folder, progress_bar("Evaluating"):
        from counterlight.analysis.evaluating import evaluate

        result = evaluate(run, overrides, hold_calibration=hold_calibration)
        data = save_result(result, folder / "evaluation.nc", options.overwrite)
    found = {str(name): float(values) for name, values in result.items() if values.ndim == 0}
    options.report(
        {**found, "notes": notes_of(result), "result": data},
        f"Accuracy {found['accuracy']:.1%} and loss {found['loss']:.3f}, with the calibration "
        f"{result.attrs['calibration']}. The training ended on {found['trained_accuracy']:.1%}.\n"
        f"The sampling error is {found['sampling_error']:.2%}.\nSaved {data}.",
    )
