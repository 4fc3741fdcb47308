"""What every command shares: its options, its folder, its progress bar and its output."""

import json
import os
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from typing import Annotated, Any

from cyclopts import Parameter
from platformdirs import user_cache_path

from counterlight.errors import SettingsError
from counterlight.results import refuse_to_overwrite
from counterlight.settings.loading import load_settings, parse_assignments
from counterlight.settings.model import Settings

STARTED = time.perf_counter()

ExperimentName = Annotated[str, Parameter(help="A TOML experiment file, or a preset's name.")]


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

    def settings(self, experiment: str) -> Settings:
        return load_settings(experiment, parse_assignments(self.set))

    @contextmanager
    def folder(self, command: str, *names: str) -> Iterator[Path]:
        """Make the folder, and refuse to overwrite `names` in it, before any work is done."""
        folder, made = self.out, self.out is None or not self.out.exists()
        try:
            folder = folder or _new_folder(command)
            folder.mkdir(parents=True, exist_ok=True)
        except OSError as problem:
            raise SettingsError(
                f"--out {folder or 'results'} cannot be a folder: {problem.strerror}."
            ) from None
        if not os.access(folder, os.W_OK):
            raise SettingsError(f"--out {folder} cannot be written to. Choose another folder.")
        for name in () if self.overwrite else names:
            refuse_to_overwrite(folder / name)
        cache_compilations()
        try:
            yield folder
        finally:
            if made and not any(folder.iterdir()):
                folder.rmdir()

    def report(self, values: dict[str, Any], text: str) -> None:
        """Print `values`, with the seconds taken, as JSON; or else `text`."""
        values = {**values, "seconds": round(time.perf_counter() - STARTED, 3)}
        print(json.dumps(values, default=str) if self.json else text)


DEFAULTS = Options()


def _new_folder(command: str) -> Path:
    for number in count(1):
        folder = Path("results") / f"{command}-{number}"
        try:
            folder.mkdir(parents=True)
        except FileExistsError:
            continue
        return folder
    raise AssertionError


def cache_compilations() -> None:
    """Keep compiled programs in a private folder, unless JAX has been told otherwise."""
    folder = user_cache_path("counterlight")
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    except OSError:
        return  # As on a cluster's read-only home: everything still works, and compiles afresh.
    os.environ.setdefault("JAX_COMPILATION_CACHE_DIR", str(folder))
    os.environ.setdefault("JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS", "0.1")


@contextmanager
def progress_bar(description: str) -> Iterator[Callable[[int, int], None]]:
    """Yield a function to call with the work done and the total. It draws on standard error."""
    from rich.console import Console
    from rich.progress import Progress

    with Progress(console=Console(file=sys.stderr), redirect_stdout=False) as bar:
        task = bar.add_task(description, total=None)
        yield lambda done, total: bar.update(task, completed=done, total=total)
        bar.update(task, completed=1, total=1)
