"""Weights residuals by the inverse of their covariance within a frame."""

import numpy as np

from counterlight.analysis.measurements import Measurements, camera_of

FLOOR = 1e-4
"""No calibrated reading is trusted to better than this, so noise-free data have finite weights."""


class Weighting:
    """Whitens arrays indexed [row, reading, ...], by the covariance of `residuals` in `rows`.

    The laser's noise reaches every reading of a frame through the references, so it is mostly one
    shared offset, and differences between neurons are far quieter than the readings. A camera's
    neurons are taken to be alike, which leaves a few numbers to estimate, cell in and out.
    """

    def __init__(self, data: Measurements, residuals: np.ndarray, rows: np.ndarray) -> None:
        camera = np.unique(list(map(camera_of, data.channels)), return_inverse=True)[1]
        diagonal = np.eye(len(camera), dtype=int)
        kinds = 2 * (camera[:, None] * len(camera) + camera) + diagonal
        self._parts = []
        for cell in np.unique(data.cell_in):
            state = data.cell_in == cell
            chosen = state & rows if (state & rows).sum() > len(camera) else rows
            sample = residuals[..., chosen, :].reshape(-1, len(camera))
            moments = sample.T @ sample / len(sample)
            means = np.bincount(kinds.ravel(), moments.ravel())[kinds]
            covariance = means / np.bincount(kinds.ravel())[kinds] + FLOOR**2 * diagonal
            sizes, axes = np.linalg.eigh(covariance)
            self._parts.append((state, axes / np.sqrt(sizes) @ axes.T))

    def __call__(self, values: np.ndarray) -> np.ndarray:
        white = np.empty_like(values)
        for state, root in self._parts:
            part = values[state]
            white[state] = (root @ part.reshape(*part.shape[:2], -1)).reshape(part.shape)
        return white
