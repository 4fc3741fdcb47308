"""Mirrors, liquid crystal and cameras against closed forms and pixel-by-pixel drawings."""

import jax
import numpy as np
import pytest
from helpers import WAVELENGTH, Beamlet, error, gaussian
from pytest import approx

import counterlight as cl
from counterlight import Axis, Field, Grid, LiquidCrystal, Plan, Train
from counterlight.devices.camera import Sensor
from counterlight.devices.detectors import Camera, Conditions, bin_power
from counterlight.devices.dmd import Micromirrors, blaze
from counterlight.devices.holograms import hologram

PITCH, MIRROR = 10.4e-6, 7.56e-6
ROWS, COLUMNS = cl.Blocks(2, 30, 20, 10), cl.Blocks(2, 25, 25, 10)
WEIGHTS = np.array([[0.9, -0.6], [-0.25, 0.5]])
FULL = np.sinc(0.1) ** 2
DEPTH = 0.9
AMPLITUDE = np.array(np.sinc(1 - DEPTH) / np.sinc((1 - DEPTH) / 10))


def modulator(form="centred", **panel):
    return cl.GratingModulator(WEIGHTS, ROWS, COLUMNS, form=form, panel=LiquidCrystal(**panel))


def test_mirrors_are_binary_and_fill_from_the_centre():
    values = np.array([0.0, 0.26, 0.49, 1.0])
    expected = [[0] * 8, [0, 0, 0, 1, 1, 0, 0, 0], [0, 0, 1, 1, 1, 1, 0, 0], [1] * 8]
    assert Micromirrors(8).pattern(values).reshape(4, 8).tolist() == expected
    slopes = jax.grad(lambda v: Micromirrors(8).pattern(v).sum())(np.array([0.1, 0.3, 0.9]))
    assert np.asarray(slopes) == approx(8)


@pytest.mark.parametrize(
    ("wavelength", "incidence", "brightest"), [(780e-9, 24, 3), (780e-9, 0, 3), (532e-9, 24, 4)]
)
def test_the_blaze_is_the_brightest_order_of_a_tilted_mirror(wavelength, incidence, brightest):
    tilt, incidence = np.radians([12, incidence])
    # A square mirror, turned about the diagonal u = −v, is summed point by point.
    u, v = np.meshgrid(*[(np.arange(200) - 99.5) / 200 * MIRROR * 0.92**0.5] * 2)
    along = (u + v) / np.sqrt(2)

    def amplitude(order):
        sine = np.sqrt(2) * order * wavelength / MIRROR - np.sin(incidence)
        sideways = (np.sin(incidence) + sine) * along * np.cos(tilt)
        upwards = (np.cos(incidence) + np.sqrt(1 - sine**2)) * along * np.sin(tilt)
        return 0.92 * abs(np.exp(2j * np.pi * (sideways - upwards) / wavelength).mean())

    orders = [amplitude(order) for order in range(7)]
    assert np.argmax(orders) == brightest
    assert blaze(wavelength, MIRROR, 0.92, tilt, incidence) == approx(
        (brightest, max(orders)), 1e-3
    )
    assert blaze(wavelength, MIRROR, 0.92, 0.0, incidence) == approx((0, 0.92))


def test_the_first_order_is_linear_with_a_slope_that_holds_through_zero():
    amplitudes = np.linspace(-1, 1, 41)
    unit = modulator().first_order(np.array(1.0))
    assert abs(unit) ** 2 == approx(0.9361, abs=3e-4)
    assert modulator().first_order(amplitudes) / unit == approx(amplitudes, abs=1.1e-4)
    slopes = jax.jit(jax.vmap(jax.grad(lambda a: (modulator().first_order(a) / unit).real)))
    assert np.asarray(slopes(amplitudes)) == approx(1, abs=0.01)


def test_the_labs_hologram_follows_its_formula():
    depth = 0.6
    phases = hologram(np.array(np.sinc(1 - depth) / 0.99), 10, "lab")
    grating = 2 * np.pi * (np.arange(10) + 0.5) / 10
    assert phases + np.pi == approx(depth * ((np.pi * (1 - depth) + grating) % (2 * np.pi)), 1e-4)


@pytest.mark.parametrize("stroke", [0.5, 0.8, 1.2])
def test_a_short_stroke_dims_the_first_order(stroke):
    expected = FULL * np.sinc(1 - stroke * DEPTH) / np.sinc((1 - stroke * DEPTH) / 10)
    assert abs(modulator(stroke=stroke).first_order(AMPLITUDE)) == approx(expected, rel=1e-5)
    flickering = modulator().first_order(AMPLITUDE, flicker=stroke - 1)
    assert abs(flickering) == approx(expected, rel=1e-5)


def test_fill_and_unmodulated_reflection():
    expected = 0.8 * np.sinc(0.1 * 0.8**0.5) ** 2
    assert abs(modulator(fill=0.8).first_order(np.array(0.5))) == approx(expected / 2, rel=1e-5)
    assert abs(modulator(reflection=0.19).first_order(np.array(0.5))) == approx(
        0.45 * FULL, rel=1e-5
    )


def test_grey_levels_and_the_response_curve():
    wanted = np.linspace(-3.1, 3.1, 500)
    shown = LiquidCrystal(grey_levels=9).phases(wanted)
    assert np.unique(shown) == approx(np.linspace(-np.pi, np.pi, 9))
    assert abs(shown - wanted).max() == approx(np.pi / 8, rel=0.02)
    bent = LiquidCrystal(nonlinearity=0.2, stroke=0.9).phases(np.array([-np.pi, 0.0]))
    assert bent + np.pi == approx([0, 2 * np.pi * 0.9 * (0.5 + 0.2 / 4)])


def drawn(fringing=None, fill=1.0, reflection=0.0, subpixels=20):
    """The panel's far field round its first order, with each pixel sub-sampled and blurred."""
    amplitudes = np.zeros((80, 70))
    for (i, j), weight in np.ndenumerate(WEIGHTS):
        amplitudes[15 + 30 * i : 35 + 30 * i, 10 + 25 * j : 35 + 25 * j] = weight
    place = np.add.outer(np.arange(80), np.arange(70))[..., None] % 10
    phases = np.take_along_axis(hologram(amplitudes, 10), place, -1)[..., 0]
    phases = np.kron(phases, np.ones((subpixels, subpixels)))
    if fringing:
        blur = [
            np.exp(-(abs(np.fft.fftfreq(n, 1 / subpixels) * fringing) ** 2.3)) for n in phases.shape
        ]
        phases = np.fft.ifft2(np.fft.fft2(phases) * np.outer(*blur)).real
    y, x = (Axis(n, PITCH / subpixels).coordinates for n in phases.shape)
    lit = [abs(c / PITCH % 1 - 0.5) < fill**0.5 / 2 for c in (y, x)]
    panel = np.sqrt(1 - reflection) * np.exp(1j * phases) * np.outer(*lit) + np.sqrt(reflection)
    rows, columns = (
        Beamlet(200e-6)(c) * np.exp(-2j * np.pi * np.outer(u / (WAVELENGTH * 0.2) + 0.1 / PITCH, c))
        for c, u in ((y, FOCUS.y.coordinates), (x, FOCUS.x.coordinates))
    )
    return rows @ panel @ columns.T * (PITCH / subpixels) ** 2 / (1j * WAVELENGTH * 0.2)


FOCUS = Grid(Axis(21, 50e-6), Axis(23, 45e-6))


@pytest.mark.parametrize(
    ("panel", "limit"),
    [
        ({}, 1e-3),
        ({"fill": 0.81, "reflection": 0.2}, 5e-3),
        ({"fringing": 0.5}, 5e-3),
        ({"fringing": 1.087, "fill": 0.81}, 0.01),
        ({"fringing": 2.0}, 0.025),
    ],
    ids=str,
)
def test_the_modulator_equals_a_drawing_of_every_pixel(panel, limit):
    grid = Grid(Axis(25, 60e-6), Axis(27, 55e-6))
    beam = Field(gaussian(grid, Beamlet(200e-6), Beamlet(200e-6), 1.0) + 0j, grid, WAVELENGTH)
    train = Train([modulator(**panel), cl.fourier_lens(0.2)])
    found = Plan(train, grid, WAVELENGTH, output=FOCUS).forward(train, beam).values
    expected = drawn(**panel)
    # A blurred pixel is replaced by the flat one that matches it in the order's own direction.
    assert found[10, 11] == approx(expected[10, 11], abs=limit / 3 * abs(expected).max())
    assert error(found, expected) < limit


def test_a_camera_pixel_sums_irradiance_and_not_field():
    grid, pixel = Grid(Axis(160, 2e-6), Axis(171, 2e-6)), Grid.square(1, 10e-6, 1.0)
    train = Train([cl.FreeSpace(0.0, name="camera")])
    plan = Plan(train, grid, WAVELENGTH)
    tap = plan.tap("camera", pixel, intensity=True)
    for tilt in (0.0, WAVELENGTH / 10e-6):  # A whole fringe across the pixel cancels the field.
        beam = gaussian(grid, Beamlet(50e-6), Beamlet(50e-6, 0, tilt), 1.0)
        field = tap.bind(train, complex)(plan.bind(train, complex).forward(beam))
        assert bin_power(field.ravel(), tap.link.areas.ravel()) == approx(0.02513, rel=1e-3)


@pytest.mark.parametrize(("shot", "variance"), [(True, 10_100), (False, 100)])
def test_shot_and_read_noise_add_in_variance(shot, variance):
    readings = Sensor(shot, 10.0).read(1e4, np.array([-1.0, 1.0]))
    assert (readings.mean(), readings.var()) == approx((1e4, variance))


def test_the_well_clips_and_the_converter_rounds():
    electrons = np.array([0.0, 140, 160, 690, 5000])
    assert Sensor(full_well=700.0).read(electrons, 0.0) == approx([0, 140, 160, 690, 700])
    assert Sensor(full_well=700.0, bits=3).read(electrons, 0.0) == approx([0, 100, 200, 700, 700])


def test_a_reference_gives_signs_until_the_signal_outgrows_it():
    detector = Camera(
        "a1", None, 1, Sensor(), 1.0, 1.0, 2.0, np.array([2j]), 2.0, 1.0, areas=np.ones((1, 1))
    )
    signal = np.array([-3, -1, 0, 0.5])[:, None, None] * 1j
    assert detector.read(signal, Conditions())[:, 0] == approx([-1, -1, 0, 0.5])
