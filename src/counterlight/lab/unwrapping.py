"""Two-dimensional phase unwrapping, round any gaps."""

import numpy as np
from scipy.fft import dctn, idctn
from scipy.sparse.linalg import LinearOperator, cg


def unwrapped(waves: np.ndarray) -> np.ndarray:
    """`waves` plus the whole numbers that make it smoothest, and near zero at its centre.

    NaN stays NaN. A least-squares surface is fitted to the wrapped steps between known
    neighbours. The cosine transform solves that exactly where nothing is missing, and so
    preconditions the rest.
    """
    shape, steps = waves.shape, [np.diff(waves, axis=axis) for axis in (0, 1)]
    known = [np.isfinite(step) for step in steps]
    rows, columns = (2 - 2 * np.cos(np.pi * np.arange(size) / size) for size in shape)
    stiffness = rows[:, None] + columns
    stiffness[0, 0] = np.inf

    def gathered(steps: list[np.ndarray]) -> np.ndarray:
        kept = (np.where(known[axis], steps[axis], 0.0) for axis in (0, 1))
        sums = [np.diff(step, axis=axis, prepend=0, append=0) for axis, step in enumerate(kept)]
        return -(sums[0] + sums[1]).ravel()

    def normal(surface: np.ndarray) -> np.ndarray:
        return gathered([np.diff(surface.reshape(shape), axis=axis) for axis in (0, 1)])

    def whole(residual: np.ndarray) -> np.ndarray:
        return np.asarray(idctn(np.asarray(dctn(residual.reshape(shape))) / stiffness)).ravel()

    operator, inverse = (LinearOperator((waves.size,) * 2, each) for each in (normal, whole))
    wanted = gathered([step - step.round() for step in steps])
    surface = cg(operator, wanted, M=inverse, rtol=1e-4, maxiter=60)[0].reshape(shape)
    offset = np.angle(np.nanmean(np.exp(2j * np.pi * (waves - surface)))) / (2 * np.pi)
    surface = surface + offset
    return waves + (surface - waves).round() - surface[shape[0] // 2, shape[1] // 2].round()
