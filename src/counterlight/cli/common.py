"""What every command shares: its options, its folder, its progress bar and its output."""

import json
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from importlib.util import module_from_spec, spec_from_file_location
from itertools import count
from pathlib import Path
from typing import Annotated, Any

from cyclopts import Parameter

from counterlight.cli.compilations import cache_compilations
from counterlight.errors import SettingsError
from counterlight.notes import so_far
from counterlight.saving import claimed, is_free, refuse_to_overwrite, require_writable
from counterlight.settings.loading import load_settings, parse_assignments
from counterlight.settings.model import Settings

STARTED = time.perf_counter()

ExperimentName = Annotated[str, Parameter(help="A TOML experiment file, or a preset's name.")]
Workers = Annotated[
    int | None, Parameter(help="How many processes to use. By default, one for each core.")
]


@Parameter(name="*", negative=())
@dataclass(frozen=True, kw_only=True)
class Options:
    set: Annotated[
        Sequence[str], Parameter(help='Change a setting, as in "slit.width=30um". Repeatable.')
    ] = ()
    out: Annotated[
        Path | None, Parameter(help="The folder for results. By default, a new one in results/.")
    ] = None
    json: Annotated[bool, Parameter(help="Print one JSON object, and nothing else.")] = False
    overwrite: Annotated[bool, Parameter(help="Replace earlier results in the folder.")] = False
    kinds: Annotated[
        Sequence[Path], Parameter(help="Run a Python file that defines kinds of table. Repeatable.")
    ] = ()

    def __post_init__(self) -> None:
        for path in self.kinds:
            _import_kinds(path)

    def settings(self, experiment: str) -> Settings:
        return load_settings(experiment, parse_assignments(self.set))

    @contextmanager
    def folder(self, command: str, *names: str, resuming: str = "") -> Iterator[Path]:
        """Claim the folder, and refuse to overwrite `names` in it, before any work is done.

        With none given, it is a new one, or one that a killed run left with a `resuming` file.
        """
        left = Path("results").glob(f"{command}-*/{resuming}") if resuming else ()
        unfinished = (path.parent for path in sorted(left) if is_free(path.parent))
        folder = self.out or next(unfinished, None) or _new_folder(command)
        try:
            with claimed(folder):
                for path in (folder / name for name in names):
                    if not self.overwrite or path.is_dir():
                        refuse_to_overwrite(path)
                cache_compilations()
                yield folder
        finally:
            if self.out is None and not any(folder.iterdir()):
                folder.rmdir()

    def report(self, values: dict[str, Any], text: str) -> None:
        """Print `values`, with every note and the seconds taken, as JSON; or else `text`."""
        notes = list(dict.fromkeys([*so_far(), *values.get("notes", ())]))
        values = {**values, "notes": notes, "seconds": round(time.perf_counter() - STARTED, 3)}
        print(json.dumps(values, default=str) if self.json else text)


DEFAULTS = Options()


def _import_kinds(path: Path) -> None:
    """Only a file that the user names is run. No experiment or result can name one."""
    name = f"counterlight_kinds_{path.stem}"
    if not path.is_file() or not (spec := spec_from_file_location(name, path.resolve())):
        raise SettingsError(f"--kinds {path}: that is not a Python file.")
    assert spec.loader is not None
    sys.modules[name] = module = module_from_spec(spec)
    spec.loader.exec_module(module)


def _new_folder(command: str) -> Path:
    require_writable(Path("results"))
    for number in count(1):
        folder = Path("results") / f"{command}-{number}"
        try:
            folder.mkdir(parents=True)
        except FileExistsError:
            continue
        return folder
    raise AssertionError


@contextmanager
def progress_bar(description: str) -> Iterator[Callable[[int, int], None]]:
    """Yield a function to call with the work done and the total. It draws on standard error."""
    from rich.console import Console
    from rich.progress import Progress, TextColumn

    # A description may hold a path, which is not markup.
    columns = TextColumn("{task.description}", markup=False), *Progress.get_default_columns()[1:]
    with Progress(*columns, console=Console(file=sys.stderr), redirect_stdout=False) as bar:
        task = bar.add_task(description, total=None)
        yield lambda done, total: bar.update(task, completed=done, total=total)
        bar.update(task, completed=1, total=1)
