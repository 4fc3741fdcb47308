"""Simulates and draws figures by name. Nothing heavy is imported until the input has passed."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any

from counterlight.errors import SettingsError
from counterlight.results import load_result, save_result
from counterlight.saving import refuse_to_overwrite, require_writable
from counterlight.settings.loading import Experiment, load_settings
from counterlight.settings.presets import DEFAULT_PRESET

if TYPE_CHECKING:
    import xarray as xr
    from matplotlib.figure import Figure

# Each figure's function has its name, in these modules of `studies.paper` and `plots.paper`.
_MODULES = {
    "fig1": ("products", "bench"),
    "fig2": ("products", "bench"),
    "fig3": ("learning", "training"),
    "curves": ("learning", "training"),
    "methods": ("learning", "rivals"),
    "gap": ("gap", "rivals"),
}
_GROUPS = {"paper": ("fig1", "fig2", "fig3", "curves")}
_PICTURES = (".png", ".pdf")
_MOST_SEEDS = 1000

DEFAULT_SEEDS = 5
"""As many runs as the paper shows."""


def figures(
    experiment: Experiment = DEFAULT_PRESET,
    overrides: dict[str, Any] | None = None,
    *,
    out: str | Path,
    only: str | Sequence[str] = (),
    seeds: int = DEFAULT_SEEDS,
    overwrite: bool = False,
    progress: Callable[[int, int], None] | None = None,
) -> list[Path]:
    """Simulate the paper's figures, and write each as data, PNG and PDF.

    Args:
        experiment: A preset's name, a TOML file, or settings.
        overrides: Changes to the settings, as for `load_settings`.
        out: The folder for the files.
        only: Some of fig1, fig2, fig3, curves, methods and gap. "paper" is the first four.
        seeds: Spreads are over so many consecutive seeds, from `training.seed`.
        overwrite: Whether files that are already there may be replaced.
        progress: Is called with the work done and its total.

    Returns:
        The pictures' paths.
    """
    settings, names, out = load_settings(experiment, overrides), _chosen(only), Path(out)
    if settings.training.gradient != "optical":
        raise SettingsError(
            f"training.gradient = {settings.training.gradient}: each figure chooses its own "
            "methods, so leave this setting out."
        )
    if not isinstance(seeds, int) or not 1 <= seeds <= _MOST_SEEDS:
        raise SettingsError(f"seeds = {seeds}: use a whole number from 1 to {_MOST_SEEDS}.")
    settings.require_two_layers("figures")
    load_settings(settings, {"training.seed": settings.training.seed + seeds - 1})
    _check_folder(out, names, (".nc", *_PICTURES), overwrite)

    from counterlight.learning.datasets import TASKS
    from counterlight.learning.run import resolved
    from counterlight.paper.runs import Runs

    if set(names) - {"fig1", "fig2"}:
        if settings.training.dataset not in TASKS:
            raise SettingsError(
                f"training.dataset = {settings.training.dataset}: the paper's figures are of its "
                f"own tasks, so use {', '.join(TASKS)}."
            )
        resolved(settings)  # Refuses a network that the tasks cannot train, before any work.
    runs, pictures = Runs(settings, seeds), []
    for name in _counted(names, progress):
        result = getattr(import_module(f"counterlight.paper.{_MODULES[name][0]}"), name)(runs)
        save_result(result, out / f"{name}.nc", overwrite)
        pictures += _save_pictures(result, out, overwrite)
    return pictures


def redraw_figures(
    source: str | Path,
    *,
    out: str | Path,
    only: str | Sequence[str] = (),
    overwrite: bool = False,
    progress: Callable[[int, int], None] | None = None,
) -> list[Path]:
    """Draw figures from their saved data, without simulating.

    Args:
        source: The folder that `figures` wrote.
        out, only, overwrite, progress: As for `figures`.
    """
    source, out = Path(source), Path(out)
    names = [name for name in _chosen(only) if only or (source / f"{name}.nc").is_file()]
    if not names:
        raise SettingsError(f"{source} is not a folder with figure data in it, such as fig3.nc.")
    _check_folder(out, names, _PICTURES, overwrite)
    results = {name: load_result(source / f"{name}.nc") for name in names}
    for name, result in results.items():
        if (kind := result.attrs.get("kind")) != name:
            raise SettingsError(f"{source / name}.nc holds {kind} data, and not that of {name}.")
    return [
        path
        for name in _counted(names, progress)
        for path in _save_pictures(results[name], out, overwrite)
    ]


def plot_figure(result: "xr.Dataset") -> "Figure":
    """Draw one of the paper's figures.

    Args:
        result: Its data, from `load_result` on a file that `figures` saved.
    """
    if (name := result.attrs.get("kind")) not in _MODULES:
        raise SettingsError(f"This is {name} data, and not that of one of {', '.join(_MODULES)}.")
    return getattr(import_module(f"counterlight.plots.paper.{_MODULES[name][1]}"), name)(result)


def _chosen(only: str | Sequence[str]) -> list[str]:
    asked = [only] if isinstance(only, str) else only
    names = {name for each in asked for name in _GROUPS.get(each.lower(), [each.lower()])}
    if unknown := sorted(names - _MODULES.keys()):
        raise SettingsError(
            f"{unknown[0]!r} is not a figure. Use one of: {', '.join([*_MODULES, *_GROUPS])}."
        )
    return [name for name in _MODULES if name in names or not names]


def _check_folder(out: Path, names: list[str], suffixes: Iterable[str], overwrite: bool) -> None:
    require_writable(out)
    for suffix in () if overwrite else suffixes:
        for name in names:
            refuse_to_overwrite(out / f"{name}{suffix}")


def _counted(names: list[str], progress: Callable[[int, int], None] | None) -> Iterator[str]:
    for done, name in enumerate(names):
        if progress:
            progress(done, len(names))
        yield name


def _save_pictures(result: "xr.Dataset", out: Path, overwrite: bool) -> list[Path]:
    from counterlight.plots.style import save_figure

    figure, name = plot_figure(result), result.attrs["kind"]
    return [save_figure(figure, out / f"{name}{suffix}", overwrite, 200) for suffix in _PICTURES]
