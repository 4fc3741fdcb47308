"""Results as labelled xarray data sets, and their NetCDF files."""

import hashlib
import json
import platform
from collections.abc import Iterable, Mapping
from contextlib import suppress
from functools import cache, lru_cache
from importlib.metadata import version
from pathlib import Path
from typing import TYPE_CHECKING, Any

from counterlight.errors import SettingsError
from counterlight.notes import collected
from counterlight.saving import writing
from counterlight.settings.data import BUILT_IN, data_source
from counterlight.settings.loading import recorded_settings
from counterlight.settings.migrating import DEFAULTS_IN_FORMAT_1, from_format_1
from counterlight.settings.model import Settings
from counterlight.stamps import sha256

if TYPE_CHECKING:
    import xarray as xr

FORMAT_VERSION = 2


@cache
def versions() -> dict[str, str]:
    packages = ("counterlight", "jax", "numpy", "optax")
    return {"python": platform.python_version(), **{name: version(name) for name in packages}}


@cache
def code_version() -> str:
    """Changes with any source file that can change a number, and with the numerical libraries."""
    root = Path(__file__).parent
    digest = hashlib.sha256(repr([v for k, v in versions().items() if k != "python"]).encode())
    for name in sorted(path.relative_to(root).as_posix() for path in root.rglob("*.py")):
        if not name.startswith(("cli/", "plots/")):
            digest.update((root / name).read_bytes().replace(b"\r\n", b"\n"))
    return digest.hexdigest()[:16]


def file_hashes(settings: Settings) -> dict[str, str]:
    """The SHA-256 of every file that the settings name."""
    try:
        return {str(path): sha256(path) for path in settings.files()}
    except OSError as problem:
        raise SettingsError(f"{problem.filename} cannot be read: {problem.strerror}.") from None


def file_notes(settings: Settings) -> list[str]:
    """What is left out of the files that the settings name, such as a table's identifiers."""
    with collected() as notes:
        if (dataset := settings.training.dataset) not in BUILT_IN:
            # Only training needs the data, and it says for itself what is wrong with them.
            with suppress(SettingsError):
                data_source(dataset, settings.data)
        if any(str(path) != dataset for path in settings.files()):
            from counterlight.designs.setup import network_of  # Starts JAX.

            network_of(settings)
    return notes


def notes_of(result: "xr.Dataset | xr.DataTree") -> list[str]:
    return json.loads(result.attrs.get("notes", "[]"))


def with_notes(result: "xr.Dataset", texts: Iterable[str]) -> "xr.Dataset":
    """The result with more notes. Empty ones and repeats are left out."""
    notes = dict.fromkeys(filter(None, [*notes_of(result), *texts]))
    return result.assign_attrs(notes=json.dumps(list(notes)))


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
    """The settings that a result was made with, ready to run again. They hold any listed train.

    Args:
        result: Of any command, and of any format.
    """
    return _recorded(migrated(result).attrs["settings"])


@lru_cache(maxsize=8)
def _recorded(text: str) -> Settings:
    return recorded_settings(json.loads(text))


def migrated(result: "xr.Dataset") -> "xr.Dataset":
    """A result in the present format. Format 1 means other things by some settings."""
    if result.attrs.get("format_version") != 1:
        return result
    settings = json.dumps(
        DEFAULTS_IN_FORMAT_1 | from_format_1(json.loads(result.attrs["settings"]))
    )
    notes = result.attrs.get("notes", "[]")
    return result.assign_attrs(format_version=FORMAT_VERSION, settings=settings, notes=notes)


def save_result(
    result: "xr.Dataset | xr.DataTree", path: str | Path, overwrite: bool = False
) -> Path:
    """Write a result as NetCDF, whole or not at all, and return its path.

    Args:
        result: Of any command or study.
        path: The file, such as "training.nc".
        overwrite: Replace a file that is there. Otherwise that is refused.
    """
    # By way of memory, because HDF5 crashes the process when a write to disk fails.
    contents = result.to_netcdf(engine="h5netcdf")
    with writing(path, overwrite) as temporary:
        temporary.write_bytes(contents)
    return Path(path)


def load_result(path: str | Path) -> "xr.Dataset":
    """Read a result of this release or of any earlier one.

    Args:
        path: A NetCDF file that a command or `save_result` wrote.
    """
    import xarray as xr

    try:
        result = xr.load_dataset(path, engine="h5netcdf")
    except (OSError, ValueError) as problem:
        reason = "is not a whole NetCDF file" if Path(path).is_file() else "is not a file"
        raise SettingsError(f"{path} {reason}.") from problem
    if (found := result.attrs.get("format_version")) not in (1, FORMAT_VERSION):
        raise SettingsError(
            f"{path} has format version {found}, and this release reads versions 1 and "
            f"{FORMAT_VERSION}. It is not a counterlight result, or it needs a newer release."
        )
    return migrated(result)
