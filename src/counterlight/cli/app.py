"""The `counterlight` command."""

import atexit
import gc
import sys

from cyclopts import App

from counterlight.cli import single
from counterlight.cli.evaluate import evaluate
from counterlight.cli.export import export
from counterlight.cli.figures import figures
from counterlight.cli.fit import fit
from counterlight.cli.study import study
from counterlight.cli.sweep import sweep
from counterlight.cli.terminal import spell_out_missing_letters
from counterlight.errors import CounterlightError
from counterlight.notes import collected

app = App(
    name="counterlight",
    help="Simulate optical neural networks that are trained by light.",
    help_format="plaintext",
)
for command in (single.init, single.train, single.check, single.view, single.characterize):
    app.command(command)
app.command(evaluate)
app.command(figures)
app.command(sweep)
app.command(study)
app.command(fit)
app.command(export)


def main(arguments: list[str] | None = None) -> None:
    # JAX makes millions of long-lived objects. Searching them for garbage, over and over and then
    # at exit, would take a fifth of a short command's time.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    spell_out_missing_letters()
    try:
        with collected():
            app(arguments, result_action="return_value")
    except (CounterlightError, OSError) as problem:
        print(f"counterlight: {problem}", file=sys.stderr)
        sys.exit(2)
