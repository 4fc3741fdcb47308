"""The presets' noiseless readings and gradients. Run this file to pin them anew.

Do that only for a change that is meant to move them, such as one to the grids or the physics.
The pins of format 1 are what that release gave, and never change.
"""

from pathlib import Path

import numpy as np

import counterlight as cl

PINNED = Path(__file__).parent / "stored" / "pinned.npz"
PINNED_IN_FORMAT_1 = PINNED.with_name("format1.npz")
PRESETS = "clean", "paper", "wide", "deep", "diffractive", "convolutional"


def readings(setup):
    """The outputs, and then each gradient, for two random frames."""
    bench, rng = setup.bench().with_ideal_sensors(), np.random.default_rng(14)
    weights = [rng.uniform(-1, 1, tuple(axes.values())) for axes in bench.axes]
    inputs, errors = (rng.uniform(0, 1, (2, bench.layers[end])) for end in (0, -1))
    quiet = bench.silence(2)
    bench = bench.showing(weights, quiet)
    forward = bench.forward(inputs, quiet)
    return forward.outputs, *bench.gradients(2 * errors - 1, forward, quiet)


def set_up(experiment):
    settings = cl.load_settings(experiment, {"sampling.precision": "complex128"})
    return cl.set_up(settings, effort=0)


if __name__ == "__main__":
    found = {name: readings(set_up(name)) for name in PRESETS}
    arrays = {f"{name}{n}": each for name in found for n, each in enumerate(found[name])}
    np.savez_compressed(PINNED, **{name: each.astype(np.float32) for name, each in arrays.items()})
