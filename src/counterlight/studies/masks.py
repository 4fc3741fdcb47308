"""Where a trained network's sampling error lies."""

from counterlight.bench.apparatus import Weights
from counterlight.bench.assembly import Assembly


def refinement_errors(setup: Assembly, weights: Weights | None = None) -> dict[str, float]:
    """The relative error of each reading: for masks, of the outputs and of each gradient.

    Args:
        setup: From `set_up`.
        weights: As from `weights_of`. By default they are random, as the inputs and errors are.
    """
    gauge = setup.bench().gauge
    if weights is None or gauge is None:
        return setup.sampling_errors
    return gauge.errors([trial._replace(weights=weights) for trial in setup.trials()])
