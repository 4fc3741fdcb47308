"""Plans that are told their field, or that see it: what they accept, refuse and estimate."""

import jax
import numpy as np
import pytest
from helpers import WAVELENGTH, Beamlet, error, gaussian, random_complex
from pytest import approx

import counterlight as cl
from counterlight import Field, FreeSpace, Grid, Lens, Plan, Train
from counterlight.engine.rims import Nodes, open_share

FINE, GAP = Grid.square(256, 2e-6), Train([FreeSpace(1e-3)])


def narrow(**options):
    return cl.gaussian_beam(FINE, 1550e-9, options.pop("waist", 50e-6), **options)


@pytest.mark.parametrize("told", [True, False])
def test_a_smooth_beam_on_a_fine_grid_crosses_a_paraxial_gap(told):
    plan = Plan(GAP, FINE, 1550e-9, field=narrow() if told else None)
    out = plan.forward(GAP, narrow())
    assert cl.radii(out) == approx(np.hypot(50e-6, 1550e-9 * 1e-3 / (np.pi * 50e-6)), rel=1e-3)
    assert out.power == approx(1e-3, rel=1e-4)
    back = plan.backward(GAP, Field(out.values.conj(), out.grid, 1550e-9))
    assert error(back.values, narrow().values) < 1e-3


def test_steep_light_is_still_refused_and_a_traced_field_must_be_told():
    plan = Plan(GAP, FINE, 1550e-9, output=FINE)
    with pytest.raises(cl.SamplingError, match="paraxial limit"):
        plan.forward(GAP, narrow(tilt=(0, 0.3)))
    with pytest.raises(cl.SamplingError, match="make the plan with the `field`"):
        jax.jit(plan.forward)(GAP, narrow())
    told = Plan(GAP, FINE, 1550e-9, output=FINE, field=narrow())
    assert jax.jit(told.forward)(GAP, narrow()).power == approx(1e-3, rel=1e-4)


@pytest.mark.parametrize(
    ("change", "fault"),
    [({"centre": (0, 80e-6)}, "is wider along x"), ({"tilt": (0.05, 0)}, "steeper light along y")],
)
def test_later_fields_must_keep_to_what_the_plan_was_told(change, fault):
    plan, other = Plan(GAP, FINE, 1550e-9, field=narrow()), narrow(**change)
    assert plan.forward(GAP, narrow(waist=52e-6, power=1.0)).power == approx(1, rel=1e-3)
    for send in (lambda: plan.forward(GAP, other), lambda: plan.bind(GAP).forward(other.values)):
        with pytest.raises(cl.SamplingError, match=fault):
            send()
    with pytest.raises(Exception, match=fault):
        jax.jit(plan.forward)(GAP, other).values.block_until_ready()
    both = Field(np.stack([narrow().values, other.values]), FINE, 1550e-9)
    assert Plan(GAP, FINE, 1550e-9, field=both).forward(GAP, other).power == approx(1e-3, rel=2e-3)


@pytest.mark.parametrize("waist", [30e-3, 60e-3])
def test_a_large_telescope_with_both_rims(waist):
    grid, output = Grid.square(128, 0.4 / 128), Grid.square(128, 0.04 / 128)
    first, second = [FreeSpace(3.0), cl.Iris(0.3), Lens(3.0)], [cl.Iris(0.03), Lens(0.3)]
    train = Train([*first, FreeSpace(3.3), *second, FreeSpace(0.3)])
    beam = cl.gaussian_beam(grid, 532e-9, waist)
    plan = Plan(train, grid, 532e-9, output=output)
    assert error(plan.forward(train, beam).values, -10 * beam.values) < 3e-3


def small_network(phases):
    def mask(values):
        return cl.PhaseMask(values, Grid.square(len(values), 104e-6, 1.0))

    cell = [cl.Iris(1.6e-3), cl.SlicedCell(4.0, 5e-3, name="cell"), Lens(0.3), FreeSpace(0.05)]
    gap = FreeSpace(0.1)
    return Train([gap, mask(phases[:12, :12]), gap, *cell, mask(phases), gap])


def test_a_cell_takes_its_grid_from_the_light_and_then_checks_its_brightness():
    rng, grid = np.random.default_rng(0), Grid.square(10, 125e-6, 1.0)
    train, detectors = small_network(rng.uniform(-3, 3, (16, 16))), Grid.square(3, 250e-6, 0.4)
    values = rng.uniform(0, 1, (2, 10, 10)) * np.sqrt(30e-6) / 125e-6
    field, options = Field(values, grid, WAVELENGTH), {"output": detectors, "tolerance": 5e-3}
    plan = Plan(train, grid, WAVELENGTH, field=field, **options)
    assert np.prod(plan.samplings[0].grid.shape) <= 200**2
    fine = Plan(train, grid, WAVELENGTH, field=field, **options | {"tolerance": 1e-3})
    found = error(plan.forward(train, field).values, fine.forward(train, field).values)
    assert found < 5e-3 and found / 2 < plan.error(train, field) < 5e-3
    with pytest.raises(cl.SamplingError, match=r"light in cell is brighter.*`field`"):
        plan.forward(train, Field(3 * values, grid, WAVELENGTH))


class Steerer(cl.PhasePlate):
    slopes: np.ndarray

    def phase(self, y, x, wavelength):
        return 2 * np.pi / wavelength * (self.slopes[0] * y + self.slopes[1] * x)


def test_a_plates_arrays_may_not_bend_light_further_than_planned():
    grid = Grid.square(32, 100e-6)
    beam = cl.gaussian_beam(grid, WAVELENGTH, 400e-6)

    def train(slope):
        return Train([Steerer(np.array([0.0, slope])), FreeSpace(0.1)])

    with pytest.raises(cl.SamplingError, match=r"bends light further along x.*covering"):
        Plan(train(0.0), grid, WAVELENGTH).forward(train(0.01), beam)
    plan = Plan(train(0.0), grid, WAVELENGTH, covering=[train(0.01)])
    assert cl.centroid(plan.forward(train(0.008), beam))[1] == approx(0.8e-3, rel=1e-3)


def test_the_estimate_sees_light_that_a_plan_has_left_out():
    """A guess at the window on a plate between two conjugate slits misses their edge waves."""
    wave = Field(np.ones((1, 1)), Grid.square(1, 0.2e-3, 1.0), WAVELENGTH)
    plate = cl.ZernikePlate({"piston": 0.0}, 1e-3)
    train = Train([cl.relay(0.1, 0.1, plate)])
    plan = Plan(train, wave.grid, WAVELENGTH, output=wave.grid, tolerance=1e-2, effort=0)
    found = abs(plan.forward(train, wave).values[0, 0] + 1)
    assert found > 1e-2
    assert found / 2 < plan.error(train, wave) < 1.5 * found


def test_the_estimate_covers_a_probe_and_rounding():
    grid = Grid.square(32, 100e-6)
    train, axis = Train([FreeSpace(0.1), cl.ThinCell(3.0), FreeSpace(0.1)]), Beamlet(300e-6)
    beam = Field(gaussian(grid, axis, axis, 1e-4), grid, WAVELENGTH)
    plan = Plan(train, grid, WAVELENGTH, output=grid, tolerance=1e-2)
    probe = Field(random_complex(grid.shape), grid, WAVELENGTH)
    fine = Plan(train, grid, WAVELENGTH, output=grid, tolerance=1e-2, refinement=4)
    true = error(*(each.backward(train, probe, beam).values for each in (plan, fine)))
    assert plan.error(train, beam) < true < 2e-2
    assert true / 2 < plan.error(train, beam, probe) < 2 * true
    linear = Train([FreeSpace(0.1)])
    plan = Plan(linear, grid, WAVELENGTH, output=grid, tolerance=1e-10)
    assert plan.error(linear, beam) < 1e-10
    assert plan.error(linear, Field(beam.values.astype(np.complex64), grid, WAVELENGTH)) > 1e-8


def test_a_plan_that_is_too_large_offers_a_fix_that_works():
    pixels = Grid.square(40, 300e-6, 1.0)
    train = Train([FreeSpace(0.2), cl.Iris(10e-3), FreeSpace(0.05)])
    with pytest.raises(cl.SamplingError, match=r"Iris needs .* fill of 1"):
        Plan(train, pixels, WAVELENGTH, output=Grid.square(40, 300e-6), effort=0, tolerance=0.05)
    Plan(train, pixels, WAVELENGTH, output=pixels, effort=0, tolerance=0.05)


def test_a_round_edge_too_large_to_integrate_is_refused_before_allocating():
    nodes = Nodes(np.linspace(-1, 1, 20_000), np.array([[-1.0, 1.0]]), 20_000)
    with pytest.raises(cl.SamplingError, match="A round edge needs"):
        open_share(cl.Iris(1.0).rims(), nodes, nodes, 1e-3)
