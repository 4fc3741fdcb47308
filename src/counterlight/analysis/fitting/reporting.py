"""A fit as plain numbers, as text, and as the twin's experiment file."""

import json
from math import floor, log10
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from counterlight.analysis.fitting.verdicts import FITTED, UNSEEN
from counterlight.analysis.measurements import camera_of
from counterlight.results import notes_of, settings_of
from counterlight.saving import writing
from counterlight.settings.template import settings_file
from counterlight.settings.units import from_si

if TYPE_CHECKING:
    import xarray as xr


def fit_summary(result: "xr.Dataset") -> dict[str, Any]:
    """The fitted values in SI, the held-out residuals, and the notes on what not to trust.

    Args:
        result: From `fit`.
    """
    names, scalars = ("value", "uncertainty", "start", "status"), result.data_vars.items()
    return {
        "fitted": {
            str(key): {name: result[name].sel(setting=key).item() for name in names}
            for key in result.setting.values
        },
        "correlation": result.correlation.values.tolist(),
        "held_out": held_out_residuals(result),
        "rows": {"fitted": int((~result.held_out).sum()), "held_out": int(result.held_out.sum())},
        **{str(name): values.item() for name, values in scalars if values.ndim == 0},
        "notes": notes_of(result),
    }


def by_camera(result: "xr.Dataset") -> dict[str, "xr.Dataset"]:
    """The held-out rows of each camera."""
    cameras = np.array([camera_of(name) for name in result.reading.values])
    held = result.isel(frame=result.held_out.values)
    return {str(name): held.isel(reading=cameras == name) for name in dict.fromkeys(cameras)}


def held_out_residuals(result: "xr.Dataset") -> dict[str, dict[str, float]]:
    """For each camera, the RMS residual before and after the fit, and the twin's own noise."""
    return {
        camera: {
            name: float(np.sqrt((values**2).mean()))
            for name, values in (
                ("before", rows.measured - rows.before),
                ("after", rows.measured - rows.twin),
                ("noise", rows.noise),
            )
        }
        for camera, rows in by_camera(result).items()
    }


def estimates(result: "xr.Dataset") -> dict[str, str]:
    """Each setting as "79.54 ± 0.64 um", with its status unless that is plainly fitted."""
    settings, texts = settings_of(result), {}
    wavelength, unit_of = settings.laser.wavelength, settings.known.unit
    for key, found in fit_summary(result)["fitted"].items():
        unit, value, upper = unit_of(key), found["value"], found["value"] + found["uncertainty"]
        value, upper = (
            from_si(each, unit, wavelength) if unit else each for each in (value, upper)
        )
        digits = 1 - floor(log10(max(upper - value, 1e-12)))
        if digits >= 0:
            text = f"{value:.{digits}f} ± {upper - value:.{digits}f}"
        else:
            text = f"{value:.4g} ± {upper - value:.2g}"
        texts[key] = f"{text} {unit}".strip() + f" ({found['status']})" * (
            found["status"] != FITTED
        )
    return texts


def save_twin(result: "xr.Dataset", path: str | Path, overwrite: bool = False) -> Path:
    """Write the fitted bench as an experiment file, with each fitted value marked.

    Args:
        result: From `fit`.
        path: Of the TOML file.
        overwrite: Whether a file that is already there may be replaced.
    """
    source, summary = result.attrs["data"], fit_summary(result)
    heading = [
        f"A twin, fitted to {source}",
        f"whose SHA-256 is {json.loads(result.attrs['files'])[source]}.",
        "± is one standard uncertainty.",
        *summary["notes"],
    ]
    remarks = {
        key: f"not fitted: {Path(source).name} cannot see it"
        if summary["fitted"][key]["status"] == UNSEEN
        else f"fitted to {Path(source).name}: {text}"
        for key, text in estimates(result).items()
    }
    text = settings_file(settings_of(result), Path(path).parent, heading, remarks)
    with writing(path, overwrite) as temporary:
        temporary.write_text(text, encoding="utf-8")
    return Path(path)
