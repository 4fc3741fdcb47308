"""The `counterlight` command."""

import sys

from cyclopts import App

from counterlight.cli import single
from counterlight.cli.figures import figures
from counterlight.cli.study import study
from counterlight.cli.sweep import sweep
from counterlight.errors import CounterlightError

app = App(
    name="counterlight",
    help="Simulate optical neural networks that are trained by light.",
    help_format="plaintext",
)
for command in (single.init, single.train, single.check, single.view, single.characterize):
    app.command(command)
app.command(figures)
app.command(sweep)
app.command(study)


def main(arguments: list[str] | None = None) -> None:
    try:
        app(arguments, result_action="return_value")
    except (CounterlightError, OSError) as problem:
        print(f"counterlight: {problem}", file=sys.stderr)
        sys.exit(2)
