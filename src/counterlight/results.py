"""Results as labelled xarray data sets, and their NetCDF files."""

import json
import platform
from collections.abc import Iterable, Mapping
from contextlib import suppress
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import TYPE_CHECKING, Any

from counterlight.errors import SettingsError
from counterlight.notes import collected
from counterlight.saving import writing
from counterlight.settings.data import BUILT_IN, data_source
from counterlight.settings.loading import recorded_settings
from counterlight.settings.model import Settings
from counterlight.stamps import sha256

if TYPE_CHECKING:
    import xarray as xr

FORMAT_VERSION = 1


@cache
def versions() -> dict[str, str]:
    packages = ("counterlight", "jax", "numpy", "optax")
    return {"python": platform.python_version(), **{name: version(name) for name in packages}}


def file_hashes(settings: Settings) -> dict[str, str]:
    """The SHA-256 of every file that the settings name."""
    try:
        return {str(path): sha256(path) for path in settings.files()}
    except OSError as problem:
        raise SettingsError(f"{problem.filename} cannot be read: {problem.strerror}.") from None


def file_notes(settings: Settings) -> list[str]:
    """What is left out of the files that the settings name, such as a table's identifiers."""
    dataset, files = settings.training.dataset, settings.files()
    with collected() as notes:
        if dataset not in BUILT_IN:
            with suppress(
                SettingsError
            ):  # Only training needs them, and it has said what is wrong.
                data_source(dataset, settings.data)
        if files and settings.network.kind == "dense":
            from counterlight.bench.trains import Trains  # Starts JAX.

            trains = Trains(settings, settings)
            trains.main()
            trains.launcher()
    return notes


def notes_of(result: "xr.Dataset | xr.DataTree") -> list[str]:
    return json.loads(result.attrs.get("notes", "[]"))


def labelled(
    kind: str,
    settings: Settings,
    variables: Mapping[str, Any],
    coords: Mapping[str, Any] | None = None,
    notes: Iterable[str] = (),
) -> "xr.Dataset":
    """A data set that says what made it. Its `notes` start with those on the files."""
    import xarray as xr  # Slow to import, so not before it is needed.

    attributes = {
        "format_version": FORMAT_VERSION,
        "kind": kind,
        "settings": json.dumps(settings.written()),
        "files": json.dumps(file_hashes(settings)),
        "notes": json.dumps(list(dict.fromkeys([*file_notes(settings), *notes]))),
        "seed": settings.training.seed,
        "versions": json.dumps(versions()),
    }
    return xr.Dataset(variables, coords, attributes)


def settings_of(result: "xr.Dataset") -> Settings:
    """The settings that a result was made with, ready to run again."""
    return recorded_settings(json.loads(result.attrs["settings"]))


def save_result(
    result: "xr.Dataset | xr.DataTree", path: str | Path, overwrite: bool = False
) -> Path:
    # By way of memory, because HDF5 crashes the process when a write to disk fails.
    contents = result.to_netcdf(engine="h5netcdf")
    with writing(path, overwrite) as temporary:
        temporary.write_bytes(contents)
    return Path(path)


def load_result(path: str | Path) -> "xr.Dataset":
    import xarray as xr

    try:
        result = xr.load_dataset(path, engine="h5netcdf")
    except (OSError, ValueError) as problem:
        reason = "is not a whole NetCDF file" if Path(path).is_file() else "is not a file"
        raise SettingsError(f"{path} {reason}.") from problem
    if (found := result.attrs.get("format_version")) != FORMAT_VERSION:
        raise SettingsError(
            f"{path} has format version {found}, and this release reads version {FORMAT_VERSION}. "
            "It is not a counterlight result, or it needs a newer release."
        )
    return result
