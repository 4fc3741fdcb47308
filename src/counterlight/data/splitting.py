"""Which examples are trained on and which are held out, and their scale."""

import numpy as np

from counterlight.data.source import Source


def split(source: Source, share: float, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """The indices of the training and held-out examples, each in a random order.

    The source's own split is kept. Otherwise `share` of each class is held out, and a class of two
    examples or more has some on both sides.
    """
    labels = source.labels
    order = rng.permutation(len(labels))
    if source.held_out:
        is_held = order >= len(labels) - source.held_out
    else:
        sizes = np.bincount(labels)
        quota = np.minimum(np.maximum(np.round(share * sizes), 1), sizes - 1)
        ranks = np.empty_like(order)
        ranks[np.argsort(labels[order], kind="stable")] = np.arange(len(labels))
        is_held = ranks < (np.cumsum(sizes) - sizes + quota)[labels[order]]
    # Shuffled again, or the first of each would favour the classes that fill their quotas early.
    return rng.permutation(order[~is_held]), rng.permutation(order[is_held])


def scaled(training: np.ndarray, held_out: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Both as rows from 0 to 1, by the range of `training` alone.

    Images share one range, and each column of a table has its own. What is constant becomes 0.
    """
    axis = 0 if training.ndim == 2 else None
    low, high = training.min(axis=axis), training.max(axis=axis)
    span = np.where(high > low, high - low, np.inf)

    def scale(features: np.ndarray) -> np.ndarray:
        return ((np.clip(features, low, high) - low) / span).reshape(len(features), -1)

    return scale(training), scale(held_out)
