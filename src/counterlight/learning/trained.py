"""What an earlier training left: its result, its settings and its last weights."""

from itertools import count, takewhile
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from counterlight.bench.apparatus import Weights
from counterlight.errors import SettingsError
from counterlight.results import load_result
from counterlight.settings.model import run_file

if TYPE_CHECKING:
    import xarray as xr


def trained_run(run: "str | Path | xr.Dataset") -> "xr.Dataset":
    """A training's result, from itself, its file or its folder."""
    result = load_result(run_file(run)) if isinstance(run, str | Path) else run
    if (kind := result.attrs.get("kind")) != "training":
        raise SettingsError(
            f"This is a result of the kind {kind!r}, which holds no trained weights. "
            "Give the folder that `counterlight train` made, or its training.nc."
        )
    return result


def weights_of(result: "xr.Dataset") -> Weights:
    """A training result's last weights: one array for each modulator, in the train's order.

    Args:
        result: From `train` or `load_result`.
    """
    names = takewhile(result.__contains__, (f"w{layer}" for layer in count(1)))
    return tuple(result[name].values for name in names)


def weights_for(shapes: list[tuple[int, ...]], result: "xr.Dataset") -> Weights:
    """A result's last weights, once they are known to have these `shapes`."""
    weights = weights_of(result)
    if (found := [each.shape for each in weights]) != shapes:
        raise SettingsError(
            f"This network does not fit the trained weights: it takes the shapes {shapes}, and "
            f"they have {found}. Keep network.layers and the modulators' sizes as they were "
            "trained."
        )
    if not all(np.isfinite(each).all() for each in weights):
        raise SettingsError("The trained weights hold NaN. Train again, at a lower rate.")
    return weights
