"""The suite that every public element passes. A new element needs one line in `ELEMENTS`."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from helpers import WAVELENGTH, Beamlet, error, gaussian, random_complex
from pytest import approx

import counterlight as cl
from counterlight import Axis, Field, Grid, Plan, Train
from counterlight.optics.element import Element
from counterlight.optics.multiplexed import MultiplexedMask

SOURCE = Grid(Axis(20, 52e-6), Axis(23, 48e-6))
OUTPUT = Grid(Axis(33, 50e-6), Axis(36, 45e-6))
PIXELS = Grid(Axis(6, 90e-6, fill=0.9), Axis(7, 80e-6, fill=0.8))
BEAM = gaussian(SOURCE, Beamlet(150e-6, 20e-6, 3e-4), Beamlet(160e-6, -30e-6, -2e-4), 1e-5)
PROBE = gaussian(OUTPUT, Beamlet(170e-6, -40e-6, 2e-4), Beamlet(150e-6, 25e-6, 4e-4), 1e-9)
RELAY = cl.relay(0.2, 0.2, cl.RectangularStop(2.8e-3, 2.8e-3))
OFF = (20e-6, -30e-6)
RANDOM = np.random.default_rng(0).uniform(0.2, 0.9, (6, 7))
GRATINGS = np.exp(0.3j * random_complex((2, 6, 3, 7)).real) / 6
SMOOTH = np.exp(-(((SOURCE.coordinates[0] + 2 * SOURCE.coordinates[1]) / 1e-3) ** 2))
BLOCKS = cl.Blocks(2, 30, 24, 4), cl.Blocks(3, 20.5, 20.5, 4)
PANEL = cl.LiquidCrystal(stroke=0.95, nonlinearity=0.1, fringing=0.83, fill=0.9, reflection=0.02)


class Ripple(cl.PhasePlate):
    depth: float

    def phase(self, y, x, wavelength):
        return self.depth * np.sin((y + 2 * x) / 500e-6)


# Each element, and the share of the power that it passes, or None where that depends on the beam.
ELEMENTS = {
    "plane": (cl.Plane(name="here"), 1),
    "free space": (cl.FreeSpace(0.03), 1),
    "angular spectrum": (cl.AngularSpectrum(0.03), 1),
    "tilt": (cl.Tilt(x=4e-4, y=-3e-4), 1),
    "curved mirror": (cl.CurvedMirror(1.5), 1),
    "lens": (cl.Lens(0.3, centre=OFF, tilt=0.1), 1),
    "cylindrical lens": (cl.CylindricalLens(-0.3, "y", centre=OFF, rotation=0.2), 1),
    "phase plate": (Ripple(0.2), 1),
    "zernike plate": (cl.ZernikePlate({"coma_x": 9e-9, "astigmatism": 30e-9}, 5e-4), 1),
    "slit": (cl.Slit(200e-6, "y", centre=10e-6), None),
    "rectangular stop": (cl.RectangularStop(250e-6, 180e-6, centre=OFF), None),
    "iris": (cl.Iris(300e-6, centre=OFF), None),
    "obstruction": (cl.Obstruction(120e-6, centre=OFF), None),
    "annulus": (cl.Annulus(100e-6, 350e-6, centre=OFF), None),
    "lattice": (cl.PhaseMask(0.3 * SMOOTH, SOURCE, lattice=True), 1),
    "gaussian aperture": (cl.GaussianAperture(300e-6), None),
    "dust": (cl.Dust(np.array([[60e-6, -90e-6], [-120e-6, 40e-6]]), 250e-6), None),
    "etalon": (cl.Etalon(0.1, 500.0, "y", 1.0), None),
    "sampled mask": (cl.Mask(SMOOTH * (0.6 + 0.5j), SOURCE), None),
    "sampled phase mask": (cl.PhaseMask(0.3 * SMOOTH, SOURCE), 1),
    "pixel mask": (cl.PhaseMask(RANDOM, PIXELS), None),
    "multiplexed mask": (MultiplexedMask(GRATINGS, PIXELS, ((0.0, 2e3), (-1e3, 0.0, 3e3))), None),
    "attenuator": (cl.Attenuator(0.3 + 0.4j), 0.25),
    "beam splitter": (cl.BeamSplitter(0.3), 0.7),
    "train": (cl.displaced(cl.Lens(0.4), 0.01), 1),
    "modulator": (cl.GratingModulator(2 * RANDOM[:2, :3] - 1, *BLOCKS, panel=PANEL), None),
    "thin cell": (cl.ThinCell(3.0, transport=10e-6), None),
    "sliced cell": (cl.SlicedCell(1.0, 5e-3), None),
    "amplifier": (cl.Amplifier(0.5, 5e-3, 1e6), np.exp(0.5)),
}


class Case(NamedTuple):
    """An element before a relay whose stop keeps the light within what the output grid holds."""

    element: Element
    share: float | None
    plan: Plan

    def train(self, element=None):
        return mounted(element or self.element)

    def scaled(self, changes):
        """The train with each of the element's values multiplied by 1 + its change."""
        leaves, structure = jax.tree.flatten(self.element)
        pairs = zip(leaves, changes, strict=True)
        moved = [leaf * (1 + change) if np.any(leaf) else leaf for leaf, change in pairs]
        return self.train(jax.tree.unflatten(structure, moved))

    def send(self, changes, values):
        return self.plan.forward(self.scaled(changes[1:]), source(values * (1 + changes[0]))).values

    @property
    def unchanged(self):
        return np.zeros(1 + len(jax.tree.leaves(self.element)))


def mounted(element):
    return Train([element, RELAY])


def source(values):
    return Field(values, SOURCE, WAVELENGTH)


def overlap(values):
    return ((1 + 0.7j) * values * PROBE).sum().real * OUTPUT.sample_area / 1e-7


@pytest.fixture(scope="module", params=ELEMENTS)
def case(request):
    element, share = ELEMENTS[request.param]
    return Case(element, share, Plan(mounted(element), SOURCE, WAVELENGTH, output=OUTPUT))


def test_every_public_element_is_in_the_suite():
    public = [getattr(cl, name) for name in cl.__all__]
    kinds = {kind for kind in public if isinstance(kind, type) and issubclass(kind, Element)}
    assert kinds - {type(element) for element, _ in ELEMENTS.values()} == {cl.PhasePlate}


def test_backward_is_the_transpose(case):
    a, b = 20 * random_complex(SOURCE.shape, 1), random_complex(OUTPUT.shape, 2)
    there = case.plan.forward(case.train(), source(a)).values
    back = case.plan.backward(case.train(), Field(b, OUTPUT, WAVELENGTH), pump=source(a)).values
    assert there.dtype == back.dtype == np.complex128
    expected = (a * back).sum() * SOURCE.sample_area
    assert (b * there).sum() * OUTPUT.sample_area == approx(expected, rel=1e-11, abs=0)


def test_backward_light_is_forward_light_in_the_train_turned_round(case):
    element = case.element
    element = Train(element.elements[::-1]) if isinstance(element, Train) else element
    # A second relay keeps edges from aliasing on the last grid, and gives −E(−x, −y).
    turned = Train([RELAY, element, RELAY])
    probe = Field(1e-2 * PROBE, OUTPUT, WAVELENGTH)
    there = Plan(turned, OUTPUT, WAVELENGTH, output=SOURCE).forward(turned, probe).values
    back = case.plan.backward(case.train(), probe).values
    assert (-there[::-1, ::-1] * BEAM).sum() == approx((back * BEAM).sum(), rel=2e-3)


def test_power_is_kept_or_lost_and_only_an_amplifier_adds_any(case):
    ratio = case.plan.forward(case.train(), source(BEAM)).power / source(BEAM).power
    assert 0.01 < ratio < 0.99 if case.share is None else ratio == approx(case.share, abs=1e-3)
    speckle = source(20 * random_complex(SOURCE.shape))
    assert case.plan.forward(case.train(), speckle).power < max(case.share or 1, 1) * speckle.power


def test_gradients_under_jit_and_vmap_agree_with_finite_differences(case, double):
    def traced(changes):
        values = case.send(changes, BEAM)
        return overlap(values), values

    points = case.unchanged + np.array([[0.0], [2e-3]])
    slopes, fields = jax.jit(jax.vmap(jax.grad(traced, has_aux=True)))(points)
    assert fields.dtype == np.complex128
    for point, field in zip(points, fields, strict=True):
        assert error(field, case.send(point, BEAM)) < 1e-10
    differences = [
        (overlap(case.send(step, BEAM)) - overlap(case.send(-step, BEAM))) / 2e-6
        for step in 1e-6 * np.eye(len(case.unchanged))
    ]
    assert np.asarray(slopes[0]) == approx(differences, rel=1e-4, abs=1e-8)


def test_single_precision_agrees_with_double(case):
    single = jax.jit(case.send)(jnp.asarray(case.unchanged), jnp.asarray(BEAM))
    assert single.dtype == np.complex64
    assert error(single, case.send(case.unchanged, BEAM)) < 2e-5


def test_a_plate_passed_out_and_back_adds_its_phase_twice():
    train = Train([cl.PhaseMask(np.full(SOURCE.shape, 0.3), SOURCE)])
    plan = Plan(train, SOURCE, WAVELENGTH, output=SOURCE)
    back = plan.backward(train, plan.forward(train, source(BEAM)))
    assert error(back.values, BEAM * np.exp(0.6j)) < 1e-12
