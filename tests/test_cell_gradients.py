import jax
import numpy as np
from pytest import approx

import counterlight as cl


def test_the_bench_is_differentiable_in_temperature_and_detuning(double):
    overrides = {"network.layers": [1, 1, 1], "sampling.precision": "complex128"}
    settings = cl.load_settings(
        "clean", {"cell.temperature": "65 degC", "cell.detuning": "80 MHz", **overrides}
    )
    setup, ones = cl.Setup(settings), np.ones((1, 1))

    def activation(warmer, bluer):
        values = {"cell.temperature": 338.15 + warmer, "cell.detuning": 80e6 + 1e6 * bluer}
        bench = setup.bench(settings.with_values(values))
        return (
            bench.showing((0.4 * ones, ones), bench.silence(1))
            .forward(ones, bench.silence(1))
            .a1[0, 0]
        )

    slopes = jax.jit(jax.grad(activation, (0, 1)))(0.0, 0.0)
    steps = (0.02, 0.0), (0.0, 0.02)
    differences = [(activation(t, d) - activation(-t, -d)) / 0.04 for t, d in steps]
    assert np.asarray(slopes) == approx(differences, rel=1e-2)
    assert slopes[0] < -1e-3
