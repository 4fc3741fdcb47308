"""A run that is narrowed to its modes is still the same map."""

import numpy as np
import pytest
from helpers import error, random_complex

from counterlight.engine.modes import narrowed
from counterlight.engine.operators import AxisMatrix, LinearMap, Sandwich, SeparableSum, show


@pytest.mark.parametrize("seed", range(6))
def test_a_modulator_between_two_plates_needs_no_plane_of_its_own(seed):
    rng = np.random.default_rng(seed)

    def drawn(*shape):
        return random_complex(shape, rng)

    y, x, terms = *rng.integers(300, 500, 2), rng.integers(1, 4)
    steps = (
        SeparableSum(drawn(terms, 60, 5), drawn(terms, 40, 3)),
        AxisMatrix(drawn(y, 60), "y"),
        AxisMatrix(drawn(90, 40), "x"),
        AxisMatrix(drawn(x, 90), "x"),
        Sandwich(drawn(2, 4, 3), drawn(2, 4, y), drawn(2, 3, x), "slm"),
        AxisMatrix(drawn(24, x), "x"),
        AxisMatrix(drawn(50, y), "y"),
        SeparableSum(drawn(2, 2, 50), drawn(2, 20, 24)),
    )
    quick = narrowed(steps, (5, 3), 1e-6)
    assert all(step.shape_after((5, 3), False)[0] < 100 for step in quick)
    assert not any(isinstance(step, Sandwich) and step.rows.ndim == 3 for step in quick)
    other, there, back = {"slm": drawn(2, 4, 3)}, drawn(2, 5, 3), drawn(2, 2, 20)
    found, exact = (show(LinearMap(each, 1.0, 1.0), other) for each in (quick, steps))
    assert error(found.forward(there), exact.forward(there)) < 1e-10
    assert error(found.backward(back), exact.backward(back)) < 1e-10
