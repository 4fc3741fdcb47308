"""Wide and deep benches: derived layouts, the probe across several layers, and gain."""

from dataclasses import replace
from functools import cache

import equinox as eqx
import jax
import numpy as np
import pytest
from benches import uncalibrated, unrounded
from helpers import error, random_complex
from hypothesis import given, settings
from hypothesis import strategies as st
from pytest import approx
from scipy.optimize import brentq
from test_probe import Frozen

import counterlight as cl
from counterlight.analysis.powers import working_powers
from counterlight.bench.frames import Frames
from counterlight.bench.products import quiet_readings, signal_to_noise
from counterlight.learning.comparison import cosines
from counterlight.learning.methods import METHODS, Batch, Exact
from counterlight.media.amplifier import PLANCK_TIMES_C
from counterlight.optics.element import Sampling
from counterlight.settings.derived import RULES
from counterlight.settings.template import experiment_file

WAVELENGTH = 780e-9
SMALL = {"dmd.columns": 320, "hologram.columns": 240, "training.dataset": "rings"}


@cache
def deep(*layers):
    return cl.Setup(cl.load_settings("deep", SMALL | {"network.layers": layers}))


def frames_for(layers, matrices=4):
    return Frames.random(np.random.default_rng(0), layers, matrices, 8)


@settings(max_examples=25, deadline=None, derandomize=True)
@given(
    st.integers(2, 101), st.lists(st.integers(1, 25), min_size=1, max_size=3), st.integers(2, 10)
)
def test_a_derived_layout_fits_the_real_devices(inputs, hidden, outputs):
    s = cl.load_settings("wide", {"network.layers": [inputs, *hidden, outputs]})
    block = s.hologram.column_width * s.hologram.pitch
    assert (inputs + outputs) * s.dmd.mirrors <= 1920
    assert (inputs + outputs) * s.hologram.column_width <= 1440
    assert max(hidden) * s.hologram.row_spacing <= 1050
    assert s.dmd.magnification * s.dmd.mirrors * s.dmd.pitch == approx(block, rel=1e-5)
    spot = s.laser.wavelength * s.optics.fan_focal_length / (inputs * block)
    assert s.slit.width <= 0.30001 * spot
    assert cl.load_settings("clean", s.written()) == s


def test_the_ends_and_the_layout_follow_the_data_but_not_over_what_was_set():
    digits = cl.load_settings("wide", {"slit.width": "30 um"})
    rings = cl.load_settings(digits, {"training.dataset": "rings"})
    assert (digits.network.layers, rings.network.layers) == ((65, 25, 10), (3, 25, 2))
    assert digits.with_values({"slit.width": 0}) == cl.load_settings("wide").with_values(
        {"slit.width": 0}
    )
    assert (rings.slit.width, rings.dmd.mirrors) == (30e-6, 1920 // 5)
    assert rings == cl.load_settings("wide", {"slit.width": "30 um", "training.dataset": "rings"})


@pytest.mark.parametrize("preset", ["wide", "deep"])
def test_an_experiment_file_still_follows_its_data(preset, tmp_path):
    (path := tmp_path / "mine.toml").write_text(experiment_file(preset), encoding="utf-8")
    found, wanted = (cl.load_settings(e, {"training.dataset": "xor"}) for e in (path, preset))
    assert [found[key] for key in RULES] == approx([wanted[key] for key in RULES])
    assert found.network.layers == wanted.network.layers


@pytest.mark.parametrize("layers", [[785, 25, 10], [65, 100, 10], [65, 16, 100, 10]])
def test_what_does_not_fit_is_refused_with_what_would(layers):
    with pytest.raises(cl.SettingsError, match=r"hold 117 inputs and outputs") as refusal:
        cl.load_settings("wide", {"network.layers": layers})
    hidden = int(str(refusal.value).split("together, and ")[1].split()[0])
    fitting = [min(layers[0], 107), *(min(n, hidden) for n in layers[1:-1]), 10]
    assert list(cl.load_settings("wide", {"network.layers": fitting}).network.layers) == fitting


@pytest.mark.slow
def test_the_widest_network_multiplies_analogue_inputs():
    layers = (101, 25, 10)
    bench = cl.Setup(cl.load_settings("wide", {"network.layers": layers})).bench(cell=False)
    frames = frames_for(layers, 10)
    assert signal_to_noise(frames.ideal["a1"], quiet_readings(bench, frames)[0]) > 25


@pytest.mark.parametrize(
    "layers", [(3, 4, 3, 2), pytest.param((3, 3, 4, 2, 3), marks=pytest.mark.slow)]
)
def test_with_the_cells_out_every_camera_reads_its_own_product(layers):
    frames = frames_for(layers)
    readings = quiet_readings(deep(*layers).bench(cell=False), frames)
    for (name, ideal), reading in zip(frames.ideal.items(), readings, strict=True):
        assert error(reading, ideal) < 0.04 * len(layers), name


def test_layer_by_layer_the_probe_is_the_vjp_of_the_frozen_train(double):
    def frozen(train):
        for name in ("cell", "cell2"):
            train = train.replace(name, replace(train[name], line=Frozen()))
        return train.replace("amplifier2", replace(train["amplifier2"], line=FrozenGain()))

    layers = (3, 4, 3, 2)
    chosen = SMALL | {"network.layers": layers, "amplifier.saturation_irradiance": "10 W/cm^2"}
    setup = uncalibrated(cl.load_settings("deep", chosen), edit=frozen)
    weights, inputs, errors = jax.tree.map(lambda each: each[0, 0], frames_for(layers))
    plan, bench = setup.plan, unrounded(setup.bench(), weights)
    train, sent = bench.optics.train, bench.probe_source.field(errors)
    pump = train.forward(deep(*layers).calibration.pump_amplitude * bench.source.field(inputs) + 0j)
    probe, unpumped = train.backward(sent, pump), train.backward(sent)
    for place, sampling in enumerate(plan.main.samplings):
        rest = replace(train, links=train.links[place:], slabs=train.slabs[place:])

        @jax.jit
        def transposed(rest, arriving):
            def onwards(values):
                first = rest.slabs[0].cross(values)[0]
                return replace(rest, links=rest.links[1:], slabs=rest.slabs[1:]).forward(first)

            return jax.vjp(lambda values: onwards(values).leaving, arriving)[1](sent)[0]

        weighting = plan.main.output.sample_area / sampling.grid.sample_area
        expected = weighting * transposed(rest, rest.links[0].forward(pump.entering[place]))
        assert error(probe.entering[place], expected) < 1e-6
        assert error(unpumped.entering[place], expected) > 0.3


class FrozenGain(cl.Homogeneous):
    def absorption(self, own, opposed):
        value = super().absorption(own, opposed)
        return jax.lax.stop_gradient(value) if isinstance(value, jax.Array) else value


@pytest.mark.slow
def test_every_layers_gradient_points_along_the_exact_one():
    bench, rng = deep(3, 4, 3, 2).bench(), np.random.default_rng(0)
    inputs = rng.uniform(0, 1, (40, 3))
    weights = bench.first_weights(inputs, 0.5, rng)
    problem = bench, weights, Batch(inputs, np.eye(2)[rng.integers(0, 2, 40)], 4.0)
    exact = eqx.filter_jit(Exact().estimate)(*problem, bench.silence(40))[0]
    for name in ("optical", "hybrid"):
        found = METHODS[name].prepare(bench, rng).estimate(*problem, bench.silence(40))[0]
        assert min(map(cosines, found, exact, strict=True)) > 0.9, name


def test_a_blocked_probe_brings_no_error_to_any_layer():
    setup = deep(3, 4, 3, 2)
    bench = setup.bench(setup.settings.with_values({"probe.blocked": True}))
    assert not np.any(quiet_readings(bench, frames_for(bench.layers))[3])
    assert not np.any(quiet_readings(bench, frames_for(bench.layers))[4])


def test_the_amplifier_makes_up_the_loss_between_the_cells():
    setup = deep(3, 4, 3, 2)
    pump = {k: v[0, 0] for k, v in working_powers(setup).items()}
    assert pump["amplifier2"] < 0.01 * pump["cell"]
    assert 0.1 < pump["cell2"] / pump["cell"] < 3


@pytest.mark.slow
def test_deep_learns_rings_and_keeps_every_layer():
    chosen = {"training.epochs": 10}
    setup = deep(3, 12, 8, 2)
    result = cl.train(setup.settings, chosen, bench=setup.bench())
    assert float(result.accuracy[-1]) > 0.9  # No straight line reaches 75%.
    assert result.w2.dims == ("hidden2", "hidden")
    assert result.w3.dims == ("output", "hidden2")
    assert "Decisions" in cl.plot_training(result).axes[0].get_title()


def amplifying(medium, size=24, pitch=200e-6, slices=64):
    sampling = Sampling(cl.Grid.square(size, pitch), slices)
    return medium.bind(sampling, WAVELENGTH), sampling.grid


@pytest.mark.parametrize("saturation", [1e-9, 1e-2, 1, 30])
def test_a_plane_wave_obeys_the_closed_form_of_saturated_gain(saturation):
    """ln G + s (G − 1) = g₀."""
    crossing, grid = amplifying(cl.Amplifier(5.0, 1e-6, 100.0))
    field = np.full(grid.shape, np.sqrt(100 * saturation) * np.exp(0.3j))
    gain = brentq(lambda g: np.log(g) + saturation * (g - 1) - 5, 1, 200)
    assert crossing.cross(field)[0][12, 12] == approx(np.sqrt(gain) * field[0, 0], rel=1e-3)


@pytest.mark.parametrize("pitch", [100e-6, 200e-6])
@pytest.mark.parametrize("saturation", [0, 0.1])
def test_each_mode_gains_its_spontaneous_photons(pitch, saturation):
    medium = cl.Amplifier(5.0, 1e-6, 1e-6, emission=2.0, bandwidth=1e4)
    crossing, grid = amplifying(medium, 48, pitch, 16)
    field = np.full((4, *grid.shape), np.sqrt(1e-6 * saturation) + 0j)
    quiet, state = crossing.cross(field)
    gain = brentq(lambda g: np.log(g) + saturation * (g - 1) - 5, 1, 200)
    expected = 2 * PLANCK_TIMES_C / WAVELENGTH * 1e4 * (gain - 1)
    forward = crossing.seeded(0.7).cross(field)[0] - quiet
    backward = crossing.seeded(0.7).probe(0 * field, state)
    for noise in (forward, backward):
        assert float(np.mean(abs(noise) ** 2)) * grid.sample_area / expected == approx(1, abs=0.04)
    for other in (backward, crossing.seeded(0.8).cross(field)[0] - quiet):
        assert abs(np.vdot(forward, other)) < 0.05 * np.vdot(forward, forward).real


@pytest.mark.slow
def test_emission_reaches_the_cameras_as_the_root_of_its_factor():
    setup, frames = deep(3, 4, 3, 2), frames_for((3, 4, 3, 2), 1)
    noise = setup.bench().noise(np.random.default_rng(0).standard_normal, 8)

    def heard(emission):
        bench = cl.Setup(
            setup.settings.with_values({"amplifier.emission": emission}),
            calibration=setup.calibration,
        ).bench()
        noisy, quiet = (bench.measure(*frames, each) for each in (noise, bench.silence(8)))
        return np.array(list(map(error, noisy, quiet, strict=True)))

    weak, strong = heard(1e2), heard(1e4)
    assert weak[0] < 1e-4 < weak[[1, 2, 3]].min()  # a1 is upstream; a2, z3 and δ1 are not.
    assert strong[1:4] / weak[1:4] == approx(10, rel=0.1)


@pytest.mark.parametrize("shape", [(300, 20), (20, 300)])
def test_a_long_cell_diffracts_as_free_space_does(shape):
    """Banded along the long axis, whichever that is."""
    cell, pitch = cl.SlicedCell(0.0, 2e-3), 12e-6
    sampling = Sampling(cl.Grid(*(cl.Axis(size, pitch) for size in shape)), 6, (16, 16))
    crossing, (y, x) = cell.bind(sampling, WAVELENGTH), sampling.grid.coordinates
    assert len(crossing.diffraction.along_y) != crossing.diffraction.along_y.shape[1]
    centres = 1.2e-3 * random_complex(5).real.clip(-1, 1)
    along, across = (y, x) if shape[0] > shape[1] else (x, y)

    def spots(z):
        q = 25e-6**2 + 1j * WAVELENGTH * z / np.pi
        return sum(np.exp(-((along - c) ** 2 + across**2) / q) / q for c in centres)

    assert error(crossing.cross(spots(-5e-3 / 6))[0], spots(5e-3 / 6)) < 1e-3


@pytest.mark.parametrize("chosen", [{"amplifier.gain": 20}, {"diffractive.masks": 5}])
def test_what_a_two_layer_bench_would_ignore_is_refused(chosen):
    with pytest.raises(cl.SettingsError, match=f"{next(iter(chosen))} = .* preset"):
        cl.load_settings("wide", chosen)
