"""Asks whether residuals are only noise: by their size, and by any pattern in them."""

import numpy as np

from counterlight.analysis.fitting.weighting import Weighting
from counterlight.analysis.measurements import Measurements, camera_of
from counterlight.bench.frames import Frames
from counterlight.designs.detectors import OUTPUTS

_SIGNIFICANT = 4.0  # Standard errors.
_FEWEST_MATRICES = 8


def noise_ratio(
    data: Measurements, residuals: np.ndarray, noise: np.ndarray, jumps: np.ndarray
) -> float:
    """The residuals' RMS in units of what is expected, with its correlations undone.

    That is the twin's own `noise`, and the `jumps` between calibrations, indexed [trial, ...].
    """
    weighting = Weighting(data, noise + jumps, np.ones(len(noise), bool))
    return float(np.sqrt((weighting(residuals) ** 2).mean()))


def pattern(
    data: Measurements,
    twin: np.ndarray,
    residuals: np.ndarray,
    weighting: Weighting,
    matrices: np.ndarray,
    folds: np.ndarray,
) -> float:
    """The share of the residuals' variance that is predictable, or 0 if that could be chance.

    Noise cannot be predicted from what was displayed, so this needs no model of the noise. Each
    fold's residuals are predicted by a regression on the other folds.
    """
    white, terms = weighting(residuals), _terms(data, twin)
    predicted = np.zeros_like(white)
    for cell in np.unique(data.cell_in):
        state = data.cell_in == cell
        for fold in np.unique(folds[state]):
            taught, tested = state & (folds != fold), state & (folds == fold)
            for channel in range(white.shape[1]):
                line = np.linalg.lstsq(terms[taught, channel], white[taught, channel], 1e-4)[0]
                predicted[tested, channel] = terms[tested, channel] @ line
    scores = np.bincount(matrices, (predicted * white).sum(axis=1))
    # Cosines, so that a few matrices with a large misfit do not swamp the test's own scatter.
    sizes = [np.bincount(matrices, (each**2).sum(axis=1)) for each in (predicted, white)]
    cosines = scores / (np.sqrt(sizes[0] * sizes[1]) + 1e-30)
    error = cosines.std() / np.sqrt(len(cosines))
    if len(cosines) < _FEWEST_MATRICES or cosines.mean() <= _SIGNIFICANT * error:
        return 0.0
    # Whitened residuals have a variance of 1, unless they lie below the floor.
    return float(scores.sum() ** 2 / (predicted**2).sum() / max((white**2).sum(), white.size))


def _terms(data: Measurements, twin: np.ndarray) -> np.ndarray:
    """For each reading: an offset, gains on the twin and on the ideal, a bend, and crosstalk."""
    cameras = np.array(list(map(camera_of, data.channels)))
    ideal = twin  # Only matrix layers have products to expect.
    if cameras[0] != OUTPUTS:
        products = Frames(data.weights, data.inputs, data.errors).ideal
        columns = ((camera_of(name), int(name.split("_")[1]) - 1) for name in data.channels)
        ideal = np.stack([products[camera][:, column] for camera, column in columns], 1)
    places = np.arange(len(cameras))
    beside = (cameras[:, None] == cameras) & (np.abs(places[:, None] - places) == 1)
    return np.stack([np.ones_like(twin), twin, ideal, twin * np.abs(ideal), twin @ beside], -1)
