"""Results as labelled xarray data sets, and their NetCDF files."""

import json
import os
import platform
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import TYPE_CHECKING, Any
from uuid import uuid4

from counterlight.errors import SettingsError
from counterlight.settings.loading import load_settings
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


def labelled(
    kind: str,
    settings: Settings,
    variables: Mapping[str, Any],
    coords: Mapping[str, Any] | None = None,
) -> "xr.Dataset":
    """A data set that says what made it."""
    import xarray as xr  # Slow to import, so not before it is needed.

    attributes = {
        "format_version": FORMAT_VERSION,
        "kind": kind,
        "settings": json.dumps(settings.written()),
        "files": json.dumps(file_hashes(settings)),
        "seed": settings.training.seed,
        "versions": json.dumps(versions()),
    }
    return xr.Dataset(variables, coords, attributes)


def settings_of(result: "xr.Dataset") -> Settings:
    """The settings that a result was made with, ready to run again."""
    return load_settings("clean", json.loads(result.attrs["settings"]))


def refuse_to_overwrite(path: Path) -> None:
    if path.exists():
        raise SettingsError(
            f"{path} exists. Choose another place, or use --overwrite (overwrite=True in Python)."
        )


@contextmanager
def writing(path: str | Path, overwrite: bool = False) -> Iterator[Path]:
    """Yield a temporary path, whose file takes the place of `path` only once it is whole."""
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    temporary = path.with_name(f".{uuid4().hex}{path.suffix}")
    try:
        yield temporary
        if not overwrite:
            refuse_to_overwrite(path)
        os.replace(temporary, path)
    finally:
        temporary.unlink(missing_ok=True)


def save_result(result: "xr.Dataset", path: str | Path, overwrite: bool = False) -> Path:
    with writing(path, overwrite) as temporary:
        result.to_netcdf(temporary, engine="h5netcdf")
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
