"""The plan: what it refuses, what it promises, and that fusing changes nothing."""

import subprocess
import sys

import jax
import numpy as np
import pytest
from benches import at_camera, uncalibrated, unrounded
from helpers import WAVELENGTH, Beamlet, error, gaussian
from scipy.special import wofz

import counterlight as cl
from counterlight import Axis, Field, FreeSpace, Grid, Lens, Plan, Plane, Train
from counterlight.learning.methods import METHODS, Batch

GRID = Grid(Axis(30, 50e-6), Axis(35, 45e-6))
BEAM = Field(gaussian(GRID, Beamlet(170e-6, 4e-5), Beamlet(190e-6, 0, 5e-4)), GRID, WAVELENGTH)
PIXELS = Grid.square(4, 100e-6, 1.0)
MODULATOR = cl.MultiplexedMask(np.ones((1, 4, 1, 4)), PIXELS)
COARSE = Grid.square(8, 300e-6)
HUGE = cl.ZernikePlate({"coma_x": 2e-2}, 1e-3, name="warped")


class Step(cl.PhasePlate):
    def phase(self, y, x, wavelength):
        return np.pi * (x > 1e-5) + 0 * y


REFUSALS = {
    "steep light": (
        [cl.RectangularStop(1e-3, 1e-3, name="gate"), Lens(1e-3), FreeSpace(1e-3)],
        "gate.*paraxial limit.*Use longer focal lengths",
    ),
    "a closed stop": (
        [FreeSpace(0.1), cl.Slit(1e-4, name="gate"), cl.Slit(1e-4, centre=2e-4)],
        "gate has no width along x",
    ),
    "too many points": (
        [cl.fourier_lens(0.2), cl.Slit(1e-3), HUGE, cl.fourier_lens(0.2)],
        "(warped|the output).*(Put a smaller stop|Give that plane a grid|Use longer focal)",
    ),
    "two modulators": (
        [FreeSpace(0.1), MODULATOR, MODULATOR],
        "share the plane.*Put a gap",
    ),
    "a plate that jumps": ([Step(), FreeSpace(0.1)], "jumps.*Mask on a grid with a fill"),
}


@pytest.mark.parametrize("fault", REFUSALS)
def test_a_refusal_names_the_plane_and_the_fix(fault):
    elements, message = REFUSALS[fault]
    with pytest.raises(cl.SamplingError, match=message):
        Plan(Train(elements), GRID, WAVELENGTH).forward(Train(elements), BEAM)


def test_a_plan_refuses_what_it_was_not_made_for():
    train = Train([FreeSpace(0.01, name="near")])
    plan = Plan(train, GRID, WAVELENGTH, output=COARSE)
    coarse = Field(np.ones(COARSE.shape, complex), COARSE, WAVELENGTH)
    with pytest.raises(cl.SamplingError, match=r"the output is too coarse.*Use a pitch of at most"):
        plan.backward(train, coarse)
    with pytest.raises(cl.SamplingError, match="field must be on"):
        plan.forward(train, coarse)
    with pytest.raises(cl.SamplingError, match=r"No planes are named 'far'.*near"):
        plan.forward(train, BEAM, at="far")
    with pytest.raises(cl.SamplingError, match="make a new plan"):
        plan.forward(Train([Lens(0.01, name="near")]), BEAM)
    with pytest.raises(cl.SamplingError, match="outside jit"):
        jax.jit(lambda z: Plan(Train([FreeSpace(z)]), GRID, WAVELENGTH))(0.1)


@pytest.mark.parametrize("outside", [0.04, 0.11, np.nan])
def test_leaving_a_planned_range_is_an_error(outside):
    plan = Plan(Train([FreeSpace(0.05)]), GRID, WAVELENGTH, covering=[Train([FreeSpace(0.1)])])

    def power(distance):
        return plan.forward(Train([FreeSpace(distance)]), BEAM).power

    with pytest.raises(cl.SamplingError, match=r"distance is .* outside its planned.*covering"):
        power(outside)
    compiled = jax.jit(power)
    assert compiled(0.07) == pytest.approx(1e-3, rel=1e-3)
    with pytest.raises(Exception, match="distance left its planned range"):
        compiled(outside).block_until_ready()


def test_the_field_at_named_planes_in_both_directions():
    splitter = cl.BeamSplitter(0.36, Train([FreeSpace(0.02)]), name="tap")
    lens = Lens(0.3, name="lens")
    train = Train([FreeSpace(0.03), Plane(name="a"), splitter, lens, FreeSpace(0.05, name="b")])
    plan = Plan(train, GRID, WAVELENGTH)
    probe = Field(
        gaussian(plan.output, Beamlet(2e-4), Beamlet(2e-4, 1e-4)), plan.output, WAVELENGTH
    )
    steps = {
        (False, "a"): (1, lambda b: b.travel(0.03)),
        (False, "tap"): (0.6j, lambda b: b.travel(0.05)),
        (False, "lens"): (0.8, lambda b: b.travel(0.03).lens(0.3)),
        (False, "b"): (0.8, lambda b: b.travel(0.03).lens(0.3).travel(0.05)),
        (True, "b"): (1, lambda b: b),
        (True, "lens"): (1, lambda b: b.travel(0.05)),
        (True, "tap"): (0.6j, lambda b: b.travel(0.05).lens(0.3).travel(0.02)),
        (True, "a"): (0.8, lambda b: b.travel(0.05).lens(0.3)),
    }
    for (backward, name), (amplitude, trip) in steps.items():
        if backward:
            found, axes = plan.backward(train, probe, at=name), (Beamlet(2e-4), Beamlet(2e-4, 1e-4))
        else:
            found = plan.forward(train, BEAM, at=name)
            axes = Beamlet(170e-6, 4e-5), Beamlet(190e-6, 0, 5e-4)
        assert error(found.values, amplitude * gaussian(found.grid, *map(trip, axes))) < 1e-3, name


ROW = [
    FreeSpace(0.04),
    Lens(0.15, centre=(5e-5, 0.0)),
    FreeSpace(0.05),
    cl.GaussianAperture(400e-6),
    cl.CylindricalLens(0.2, "y"),
    cl.relay(0.1, 0.1),
    cl.Tilt(x=-1e-3),
    FreeSpace(0.03),
]


@pytest.mark.parametrize("place", range(len(ROW) + 1))
def test_a_fused_train_equals_its_pieces_with_a_plate_at_any_plane(place):
    plate = cl.ZernikePlate({"coma_y": 15e-9, "oblique_astigmatism": 150e-9}, 0.6e-3)
    elements, fine = [*ROW[:place], plate, *ROW[place:]], Grid(Axis(90, 20e-6), Axis(100, 18e-6))
    field = BEAM
    for element in elements:
        piece = Train([element])
        field = Plan(piece, field.grid, WAVELENGTH, output=fine).forward(piece, field)
    fused, plain = (
        Plan(train, GRID, WAVELENGTH, output=fine).forward(train, BEAM).values
        for train in (Train(elements), Train(ROW))
    )
    assert error(fused, field.values) < 1e-3
    assert error(plain, field.values) > 0.03


def test_a_flat_plate_at_any_plane_of_the_bench_only_adds_its_phase():
    settings, rng = (
        cl.load_settings("clean", {"network.layers": [2, 2, 2]}),
        np.random.default_rng(0),
    )
    weights = rng.uniform(-1, 1, (2, 2, 2))
    plate = cl.ZernikePlate({"piston": settings.laser.wavelength / 8}, 1e-3)

    def output(edit):
        bench = unrounded(uncalibrated(settings, edit=edit).bench(), weights)
        light = bench.optics.train.forward(60 * bench.source.field(np.array([0.4, 1])))
        return at_camera(bench, "z2", light)

    plain = output(None).mean(axis=-1)
    # The comparison with brute force puts plates on the other planes.
    for name in ("orders1", "lens1", "focus", "cell_entrance", "cell", "lens2", "lens3", "output"):
        plated = output(lambda train, name=name: train.insert(plate, after=name)).mean(axis=-1)
        assert error(plated, plain * np.exp(0.25j * np.pi)) < 5e-3, name


def test_errors_tighten_with_the_tolerance():
    """A slit's Fresnel pattern is a difference of two error functions."""
    grid, output = Grid(Axis(40, 40e-6), Axis(41, 40e-6)), Grid(Axis(5, 1e-4), Axis(61, 30e-6))
    beam = Field(gaussian(grid, Beamlet(150e-6), Beamlet(150e-6)), grid, WAVELENGTH)
    train = Train([FreeSpace(0.02), cl.Slit(200e-6), FreeSpace(0.03)])
    (y, x), before, k = output.coordinates, Beamlet(150e-6).travel(0.02), 2 * np.pi / WAVELENGTH
    a, b = before.a + 0.5j * k / 0.03, -1j * k * x / 0.03

    def beyond(edge):
        return np.exp(a * edge**2 + b * edge) * wofz(1j * np.sqrt(-a) * (edge + b / (2 * a)))

    across = np.sqrt(np.pi / -a) / 2 * (beyond(-100e-6) - beyond(100e-6))
    across *= np.exp(before.c + 0.5j * k * x**2 / 0.03) / np.sqrt(1j * WAVELENGTH * 0.03)
    exact = np.sqrt(1e-3) * Beamlet(150e-6).travel(0.05)(y) * across
    errors = []
    for tolerance in (1e-1, 1e-3, 1e-6, 1e-9):
        plan = Plan(train, grid, WAVELENGTH, output=output, tolerance=tolerance)
        errors.append(error(plan.forward(train, beam).values, exact))
        assert errors[-1] < tolerance
    assert errors[-1] < 1e-3 * errors[0]


def precisions(jaxpr):
    for equation in jaxpr.eqns:
        if equation.primitive.name in ("dot_general", "conv_general_dilated"):
            yield equation.params["precision"]
        for inner in jax.tree.leaves(list(equation.params.values())):
            if hasattr(inner := getattr(inner, "jaxpr", inner), "eqns"):
                yield from precisions(inner)


def assert_full_precision(function, *arguments):
    found = list(precisions(jax.make_jaxpr(function)(*arguments).jaxpr))
    assert len(found) > 10
    assert set(found) == {(jax.lax.Precision.HIGHEST,) * 2}


@pytest.fixture(scope="module")
def paper():
    return cl.Setup(cl.load_settings("paper", {"slm1.aberration.coma_x": "0.02 waves"}))


@pytest.mark.parametrize("method", ["optical", "exact"])
def test_every_product_in_a_training_step_asks_for_full_precision(paper, method):
    batch = Batch(np.ones((4, 3)), np.eye(2)[[0, 1, 1, 0]], 8.0)
    bench, estimate = paper.bench(), METHODS[method]().estimate
    arguments = bench, (np.ones((5, 3)), np.ones((2, 5))), bench.silence(4)
    assert_full_precision(
        lambda bench, weights, noise: estimate(bench, weights, batch, noise), *arguments
    )


def test_every_product_in_a_traced_bind_asks_for_full_precision(paper):
    keys = "slit.width", "cell.length", "cell.memory", "slm1.fringing", "dmd.pupil", "iris2.width"
    values = {key: paper.settings[key] for key in keys}
    assert_full_precision(lambda values: paper.bench(paper.settings.with_values(values)), values)


def test_importing_sets_no_option_and_makes_no_array():
    script = """
import jax
before = dict(jax.config.values)
import counterlight
[getattr(counterlight, name) for name in counterlight.__all__]
assert not {name for name, value in before.items() if jax.config.values[name] != value}
assert not jax.live_arrays()
"""
    subprocess.run([sys.executable, "-c", script], check=True)


def test_a_bound_modulator_goes_through_its_own_modes_and_gives_the_same_light():
    rng, pixels = np.random.default_rng(3), cl.Grid.square(12, 100e-6, fill=1.0)
    mask = cl.MultiplexedMask(np.exp(6j * rng.random((1, 12, 1, 12))), pixels)
    train = cl.Train(
        [cl.FreeSpace(0.1), mask, cl.FreeSpace(0.1), cl.Iris(1.5e-3), cl.FreeSpace(0.02)]
    )
    plan = cl.Plan(train, pixels, 780e-9, output=cl.Grid.square(96, 18e-6, fill=1.0))
    field = cl.Field(rng.random((12, 12)), pixels, 780e-9)
    bound, leaving = plan.bind(train, complex), plan.forward(train, field)
    assert bound.links[0].steps[0].rows.shape[2] <= 48 < plan.describe()[1]["y"]
    assert error(bound.forward(field.values).leaving, leaving.values) < 1e-5
    assert (
        error(bound.backward(leaving.values).leaving, plan.backward(train, leaving).values) < 1e-5
    )
