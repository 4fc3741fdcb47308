"""Hard edges that a relay with no stop images on to others, and hard edges before a medium."""

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
import pytest

import counterlight as cl
from counterlight import Field, FreeSpace, Grid, Lens, Plan, Train

WAVELENGTH = 780e-9


def error(found, expected):
    return np.linalg.norm(found - expected) / np.linalg.norm(expected)


def pixels(shape, seed=0):
    rng = np.random.default_rng(seed)
    return rng.uniform(0.2, 1, shape) * np.exp(2j * np.pi * rng.random(shape))


def dmd_on_slm(phases, first=0.2):
    """Mirrors of 20 µm, shrunk by half on to as many pixels of 10 µm."""
    relay = [FreeSpace(first), Lens(0.2), FreeSpace(0.3), Lens(0.1), FreeSpace(0.1)]
    return Train([*relay, cl.PhaseMask(phases, Grid.square(len(phases), 10e-6, 1.0))])


def test_mirrors_imaged_on_to_a_large_modulator_are_turned_round_and_multiplied():
    field = Field(pixels((300, 300)), Grid.square(300, 20e-6, 1.0), WAVELENGTH)
    phases, output = np.angle(pixels((300, 300), 1)), Grid.square(300, 10e-6, 1.0)
    train = dmd_on_slm(phases)
    plan = Plan(train, field.grid, WAVELENGTH, output=output)
    leaving = plan.forward(train, field)
    assert error(leaving.values, -2 * field.values[::-1, ::-1] * np.exp(1j * phases)) < 1e-9
    probe = Field(pixels((300, 300), 2), output, WAVELENGTH)
    back = (plan.backward(train, probe).values * field.values).sum() * field.grid.sample_area
    assert back == pytest.approx((probe.values * leaving.values).sum() * output.sample_area)

    def signal(phases):
        return (plan.forward(dmd_on_slm(phases), field).values * probe.values).real.sum()

    gradient = jax.jit(jax.grad(signal))(jnp.asarray(phases))
    assert error(gradient, -(leaving.values * probe.values).imag) < 1e-4


@pytest.mark.parametrize(
    "screen",
    [
        cl.Iris(70e-6, centre=(5e-6, -8e-6)),
        cl.Slit(50e-6, centre=7e-6),
        cl.GaussianAperture(50e-6),
        cl.ZernikePlate({"coma_x": 60e-9}, 60e-6),
        cl.Mask(pixels((2, 3)), Grid(cl.Axis(2, 50e-6, 3e-6, 0.9), cl.Axis(3, 30e-6, -4e-6, 0.9))),
        cl.MultiplexedMask(pixels((1, 2, 2, 2)) / 2, Grid.square(2, 45e-6, 1.0), ((0,), (0, 2e4))),
    ],
    ids=lambda screen: type(screen).__name__,
)
def test_a_screen_imaged_by_a_decentred_lens_acts_as_when_its_light_is_followed(screen):
    imaging = [
        FreeSpace(15e-3),
        Lens(10e-3, centre=(4e-6, -3e-6)),
        cl.Tilt(x=2e-4),
        FreeSpace(0.03),
    ]
    stop = cl.RectangularStop(150e-6, 130e-6, centre=(10e-6, 0.0))
    plate = cl.ZernikePlate({"astigmatism": 20e-9}, 100e-6)
    train = Train([screen, *imaging, stop, plate, FreeSpace(0.03)])
    grid = Grid(cl.Axis(2, 40e-6, fill=0.8), cl.Axis(3, 35e-6, 2e-6, 0.8))
    field = Field(pixels((2, 3)), grid, WAVELENGTH)
    plan = Plan(train, field.grid, WAVELENGTH, output=Grid.square(12, 30e-6), tolerance=3e-3)
    # A relay that is not quite the planned one is not taken to be in focus.
    moved = Train([screen, FreeSpace(15e-3 + 1e-11), *train.elements[2:]])
    gathered, followed = (plan.forward(each, field).values for each in (train, moved))
    assert 1e-7 < error(gathered, followed) < 3e-3


def test_a_large_relay_with_traced_lengths_is_refused_with_a_fix_that_works():
    field = Field(pixels((300, 300)), Grid.square(300, 20e-6, 1.0), WAVELENGTH)
    train = dmd_on_slm(np.zeros((300, 300)))
    plan = Plan(train, field.grid, WAVELENGTH, output=Grid.square(300, 10e-6, 1.0))

    def power(train):
        return plan.forward(train, field).power

    with pytest.raises(cl.SamplingError, match=r"optics that may move.*filter_jit"):
        jax.jit(power)(train)
    assert eqx.filter_jit(power)(train) == pytest.approx(field.power, rel=1e-4)


def test_flat_pixels_leave_a_thin_cell_flat():
    grid = Grid.square(40, 100e-6, 0.9)
    field, train = Field(8 * pixels((40, 40)), grid, WAVELENGTH), Train([cl.ThinCell(3.0)])
    passed = np.exp(-1.5 / (1 + abs(field.values) ** 2 / 16.69))
    leaving = Plan(train, grid, WAVELENGTH, output=grid).forward(train, field)
    assert error(leaving.values, passed * field.values) < 1e-6
