"""The losses that training can descend. Each takes the outputs times `training.logit_gain`."""

from collections.abc import Callable

import jax
import numpy as np
from jaxtyping import Float
from scipy.special import log_softmax

from counterlight.optics.arrays import Array, namespace

Loss = Callable[[Float[Array, "frame output"], Float[Array, "frame output"]], Float[Array, "..."]]
"""Takes the logits and the one-hot targets. The mean of what it returns is the loss."""

TARGET_LOGIT = 8.0
"""The logit that the mean squared error asks of the right class. The others are asked for 0."""


def cross_entropy(
    logits: Float[Array, "frame output"], targets: Float[Array, "frame output"]
) -> Float[Array, " frame"]:
    """−Σ t ln softmax(logits), as in the paper."""
    logarithm = log_softmax if namespace(logits) is np else jax.nn.log_softmax
    return -(targets * logarithm(logits, axis=-1)).sum(axis=-1)


def squared_error(
    logits: Float[Array, "frame output"], targets: Float[Array, "frame output"]
) -> Float[Array, " frame"]:
    """Σ (logits / 8 − t)² over the outputs."""
    return ((logits / TARGET_LOGIT - targets) ** 2).sum(axis=-1)


LOSSES: dict[str, Loss] = {"cross-entropy": cross_entropy, "mse": squared_error}
