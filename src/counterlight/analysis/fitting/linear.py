"""The weighted least-squares problem, linearised at one point: its step and its covariance."""

import numpy as np
from scipy.optimize import lsq_linear

from counterlight.analysis.fitting.weighting import FLOOR, Weighting

_FAINTEST = 3e-5  # A smaller RMS slope is single precision's rounding.
_DEGENERATE = 1e-3
_WANDER = 3.0  # A very weak pull to the start keeps still whatever the data do not fix.


class Linearised:
    """`residuals` are indexed [row, reading], `slopes` have the free settings after that."""

    def __init__(
        self,
        point: np.ndarray,
        residuals: np.ndarray,
        slopes: np.ndarray,
        weighting: Weighting,
        rows: np.ndarray,
    ) -> None:
        self.point, self.residuals, self.weighting, self.rows = point, residuals, weighting, rows
        self.seen = np.sqrt((slopes[rows] ** 2).mean(axis=(0, 1))) > _FAINTEST
        self.slopes = slopes * self.seen
        design = weighting(self.slopes)[rows].reshape(-1, len(point))
        norms = np.where(self.seen, np.linalg.norm(design, axis=0), 1.0)
        left, self.strengths, self.directions = np.linalg.svd(design / norms, full_matrices=False)
        kept = self.strengths > _DEGENERATE
        self.degenerate = (np.abs(self.directions[~kept]) > 0.03).any(axis=0) & self.seen
        self._basis = left * kept
        self._factor = (kept * self.strengths)[:, None] * self.directions * norms
        self.misfit = self.squares(residuals)

    def squares(self, residuals: np.ndarray) -> float:
        """χ² of the fitted rows."""
        return float((self.weighting(residuals)[self.rows] ** 2).sum())

    def squares_of(self, step: np.ndarray) -> float:
        """The χ² between the readings here and a step away, were they linear."""
        return float(((self._factor @ step) ** 2).sum())

    def step(self, low: np.ndarray, high: np.ndarray) -> tuple[np.ndarray, float]:
        """The best step that ends between two points, and the fall in χ² that it predicts."""
        pull = np.eye(len(self.point)) / _WANDER
        design = np.concatenate([self._factor, pull])
        target = np.concatenate([self._projected(self.residuals), -pull @ self.point])
        bounds = low - self.point - 1e-12, high - self.point + 1e-12
        step = lsq_linear(design, target, bounds, method="bvls").x
        step = np.clip(self.point + step, low, high) - self.point
        return step, float(target @ target - ((target - design @ step) ** 2).sum())

    def shift(self, change: np.ndarray) -> np.ndarray:
        """How far the best point would move if the readings had this `change`."""
        curvature = self._factor.T @ self._factor + np.eye(len(self.point)) / _WANDER**2
        return np.linalg.solve(curvature, self._factor.T @ self._projected(change))

    def removed(self, residuals: np.ndarray) -> float:
        """How much of what these slopes can explain is gone from other `residuals`."""
        before, after = map(self._projected, (self.residuals, residuals))
        return float(before @ before - after @ after)

    def covariance(self, matrices: np.ndarray) -> np.ndarray:
        """The jackknife over matrices, which assumes nothing of the noise within one's frames."""
        size, groups = len(self.point), np.unique(matrices[self.rows], return_inverse=True)[1]
        design = (self._basis @ self._factor).reshape(len(groups), -1, size)
        white = self.weighting(self.residuals)[self.rows]
        scores = np.zeros((groups.max() + 1, size))
        curvatures = np.zeros((len(scores), size, size))
        np.add.at(scores, groups, np.einsum("rcp,rc->rp", design, white))
        np.add.at(curvatures, groups, np.einsum("rcp,rcq->rpq", design, design))
        whole = curvatures.sum(axis=0) + np.eye(size) / _WANDER**2
        left_out = scores.sum(axis=0) - scores
        steps = np.linalg.solve(whole - curvatures, left_out[..., None])[..., 0]
        jackknife = (len(steps) - 1) * np.atleast_2d(np.cov(steps.T, bias=True))
        # The floor's share, and the pull's, which is all that bounds a setting that barely shows.
        twice = self.weighting(self.weighting(self.slopes))[self.rows].reshape(-1, size)
        inverse = np.linalg.inv(whole)
        return (
            jackknife + inverse @ (FLOOR**2 * twice.T @ twice + np.eye(size) / _WANDER**2) @ inverse
        )

    def _projected(self, residuals: np.ndarray) -> np.ndarray:
        return self.weighting(residuals)[self.rows].ravel() @ self._basis
