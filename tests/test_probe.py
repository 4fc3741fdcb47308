"""The probe is light sent backwards: what it equals, and the limits in which it is the paper's."""

from dataclasses import replace
from functools import cache

import jax
import numpy as np
import pytest
from benches import uncalibrated, unrounded
from helpers import error, random_complex
from pytest import approx

import counterlight as cl
from counterlight import Axis, Grid
from counterlight.settings.presets import PRESETS

RNG = np.random.default_rng(3)
WEIGHTS = RNG.uniform(-1, 1, (5, 3)), RNG.uniform(-1, 1, (2, 5))
INPUTS, ERRORS = RNG.integers(0, 129, (8, 3)) / 128, RNG.integers(-128, 129, (8, 2)) / 128
ERRORS[0, 0] = 1
SILENCE = uncalibrated(cl.load_settings("clean")).bench().silence(8)
FIXED = {"laser.drive": "30 uW", "cell.optical_depth": 8.6, "sampling.precision": "complex128"}


@cache
def setup(preset, *overrides):
    return cl.Setup(cl.load_settings(preset, FIXED | dict(overrides)))


def measure(setup, changes=None, **options):
    settings = setup.settings.with_values(changes) if changes else None
    return setup.bench(settings, **options).measure(WEIGHTS, INPUTS, ERRORS, SILENCE)


class Frozen(cl.Doppler):
    def absorption(self, own, opposed):
        value = super().absorption(own, opposed)
        return jax.lax.stop_gradient(value) if isinstance(value, jax.Array) else value


def test_the_probe_is_the_vjp_of_the_frozen_train(double):
    aberrations = {
        "dmd.aberration.astigmatism": "0.05 waves",
        "slm1.aberration.coma_x": "0.05 waves",
        "relay1.aberration.spherical": "0.05 waves",
        "cell.aberration.defocus": "0.05 waves",
        "slm2.aberration.trefoil_y": "0.05 waves",
        "slit2.decentre": "10 um",
    }
    planned = uncalibrated(
        cl.load_settings("clean", aberrations),
        edit=lambda train: train.replace("cell", replace(train["cell"], line=Frozen())),
    )
    plan, bench = planned.plan, unrounded(planned.bench(), WEIGHTS)
    optics, pump = bench.optics, 60 * bench.source.field(INPUTS[0]) + 0j
    weighting = plan.main.output.sample_area / plan.main.grid.sample_area

    @jax.jit
    def transposed(train, pump, probe):
        return jax.vjp(lambda values: train.forward(values).leaving, pump)[1](probe)[0]

    sent = bench.probe_source.field(ERRORS[0])
    for probe in (sent, random_complex(sent.shape)):
        found = optics.train.backward(probe, optics.train.forward(pump)).leaving
        assert error(found, weighting * transposed(optics.train, pump, probe)) < 1e-5
        assert error(optics.train.backward(probe).leaving, found) > 0.5


def test_the_backward_pass_uses_no_autodiff():
    """NumPy arrays cannot carry a derivative, and the compiled bench gives the same numbers."""
    bench = setup("clean").bench()
    plain = measure(setup("clean"))[2]
    assert type(plain) is np.ndarray
    with jax.enable_x64():
        compiled = jax.jit(cl.Bench.measure)(bench, WEIGHTS, INPUTS, ERRORS, SILENCE)[2]
    assert error(compiled, plain) < 1e-9


@pytest.mark.parametrize("precision", ["complex64", "complex128"])
def test_a_blocked_probe_brings_no_error_back(precision):
    usual = measure(setup("clean"))[2]
    blocked = measure(setup("clean"), {"probe.blocked": True, "sampling.precision": precision})[2]
    assert np.linalg.norm(blocked) < 1e-4 * np.linalg.norm(usual)


def test_a_finite_probe_converges_and_tends_to_the_weak_one():
    finite, weak = setup("clean", ("probe.power", 0.02)), measure(setup("clean"))[2]
    *early, settled = (measure(finite, {"probe.iterations": n})[2] for n in (1, 2, 3, 6))
    misses = [error(each, settled) for each in early]
    assert misses[0] > 5 * misses[1] > 25 * misses[2]
    assert misses[1] < 2e-3
    gaps = [error(measure(finite, {"probe.power": p})[2], weak) for p in (2e-2, 2e-4, 2e-5)]
    assert gaps[0] > 0.01
    assert gaps[1] / gaps[2] == approx(10, rel=0.05)


def test_uniform_modes_in_a_thin_cell_follow_eqs_5_and_6():
    """Behind wide slits and irises that end on its nulls, a neuron is a broad, smooth spot."""
    settings = cl.load_settings(
        "clean",
        FIXED
        | {"network.layers": [1, 1, 1], "cell.model": "thin", "cell.optical_depth": 7.3}
        | {"camera.binning": 1, "sampling.tolerance": 5e-4, "optics.relay_aperture": "5 mm"}
        | {"iris1.width": "0.3225 mm", "iris2.width": "0.3225 mm", "slit.width": "1.5 mm"}
        | {"laser.drive": "30 uW"},
    )
    bare = cl.Setup(settings)
    one, quiet = np.ones((1, 1)), bare.bench().silence(1)
    bench = bare.bench()
    tap = bare.plan.main.tap("cell_entrance", Grid(Axis(1, 1e-6), Axis(1, 1e-6)))
    without_cell = bare.bench(cell=False)
    factors = []
    for z in np.array([-127, -40, 0, 15, 64]) / 127:
        weights = z * one, one
        slm = replace(bare.plan.train["slm1"], amplitudes=bench.displays[0].commands(weights[0]))
        light = bench.showing(weights, quiet).forward(one, quiet).light
        irradiance = tap.field(bare.plan.train.replace("slm1", slm), light).irradiance.item()
        factors.append(np.exp(-7.3 / 2 / (1 + irradiance / settings.cell.saturation_irradiance)))
        a1, _, delta1 = bench.measure(weights, one, -one, quiet)
        z1, _, linear = without_cell.measure(weights, one, -one, quiet)
        assert a1.item() == approx(z1.item() * factors[-1], abs=2e-3)
        # No iris softens the rows of the probe, so the relay's aperture blurs them a little.
        assert delta1.item() / linear.item() == approx(factors[-1], abs=0.01)
    assert min(factors) < 0.03 < 0.8 < max(factors)


def test_the_products_tend_to_eq_1_as_the_slit_narrows():
    hidden = INPUTS @ WEIGHTS[0].T
    ideal = hidden, hidden @ WEIGHTS[1].T, ERRORS @ WEIGHTS[1]
    misses = np.array(
        [
            list(
                map(
                    error,
                    measure(setup("clean", ("slit.width", width)), cell=False),
                    ideal,
                    strict=True,
                )
            )
            for width in ("240 um", "120 um", "20 um")
        ]
    )
    assert misses[0, 1] > 3 * misses[1, 1] > 15 * misses[2, 1]
    # The cameras of a1 and δ1 see only a slit's middle. What is left is the irises' crosstalk.
    assert (misses[2] < [0.02, 0.01, 0.03]).all()


def test_with_every_imperfection_off_paper_is_clean():
    clean = cl.load_settings("clean", FIXED)
    devices = [
        key
        for key in PRESETS["paper"]
        if type(getattr(clean, key.split(".")[0])).about(key.split(".")[1])["origin"]
        == "a perfect device"
    ]
    off = {
        key: clean.written().get(key, "0 waves") for key in [*devices, "probe.power", "cell.atoms"]
    }
    noise = setup("clean").bench().noise(np.random.default_rng(0).standard_normal, 8)
    found = setup("paper", *off.items()).bench().measure(WEIGHTS, INPUTS, ERRORS, noise)
    for reading, expected in zip(found, measure(setup("clean")), strict=True):
        assert error(reading, expected) < 1e-9
    assert error(measure(setup("paper"))[2], found[2]) > 0.01


def test_the_subtraction_removes_what_the_pump_does_not_control():
    atoms = "cell.atoms", "two-level"
    paper = setup("paper", ("probe.unabsorbed", 0.3), atoms)
    pure = {"probe.unabsorbed": 0.0, "cell.fluorescence": 0.0}
    wanted = measure(setup("paper", *pure.items(), atoms))[2]
    restored, spoiled = measure(paper)[2], measure(paper, {"probe.subtract": False})[2]

    def miss(found):
        """What no change of learning rate would mend."""
        return error(found * np.vdot(found, wanted) / np.vdot(found, found), wanted)

    assert miss(restored) < 0.05
    assert miss(spoiled) > max(0.15, 4 * miss(restored))
