"""The measurements of the paper's Fig. 2, and the bench's other figures of merit."""

from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from counterlight.bench.beams import Beams
from counterlight.bench.bench import Bench, neuron_axes
from counterlight.bench.cameras import cameras
from counterlight.bench.frames import full_scale
from counterlight.bench.products import Products, random_products, signal_to_noise, straightened
from counterlight.bench.setup import Setup
from counterlight.learning.activation import Activation
from counterlight.learning.comparison import both_gradients, cosines
from counterlight.learning.datasets import TASKS, Examples, with_bias
from counterlight.learning.run import stream
from counterlight.optics.arrays import squared_modulus, stack
from counterlight.optics.grid import Axis, Grid
from counterlight.results import labelled
from counterlight.settings.loading import Experiment, load_settings
from counterlight.settings.model import Settings
from counterlight.settings.presets import DEFAULT_PRESET
from counterlight.studies.powers import slit_transmission

if TYPE_CHECKING:
    import xarray as xr

_GRADIENT_TRIALS = 15


def characterize(
    experiment: Experiment = DEFAULT_PRESET,
    overrides: dict[str, Any] | None = None,
    *,
    setup: Setup | None = None,
) -> "xr.Dataset":
    """Measure 300 random products with the cell out and in, and summarise the bench.

    `setup` stands in for the one that the settings describe; the seed still comes from them.
    """
    settings = load_settings(experiment, overrides)
    setup = setup or Setup(settings)
    bench, rng = setup.bench(), stream(settings, "products")
    bare, products = random_products(setup.bench(cell=False), rng), random_products(bench, rng)
    watching = {"mvm1": "a1", "mvm2a": f"z{len(bench.layers) - 1}", "mvm2b": "delta1"}
    pairs = {key: (bare.frames.ideal[name], bare.readings[name]) for key, name in watching.items()}
    fit = Activation.fit(products.frames.ideal["a1"], products.readings["a1"])
    residuals = straightened(*pairs["mvm1"]) - pairs["mvm1"][0]
    forward, backward = crosstalk(bench)
    variables = {
        "snr": ("product", [signal_to_noise(*pair) for pair in pairs.values()]),
        "multiplicative_noise": residuals.std() / bench.layers[0],
        "slit_transmission": slit_transmission(setup),
        "optical_depth": weak_beam_depth(setup),
        "fitted_optical_depth": fit.optical_depth,
        "fitted_scale": fit.scale,
        "fitted_gain": fit.gain,
        "saturation_power": ((), fit.scale**2 * settings.laser.drive, {"units": "W"}),
        "mode_size": ("axis", mode_size(setup), {"units": "m"}),
        "gradient_cosine": np.median(first_layer_cosines(bench, settings)),
        "sampling_error": setup.sampling_error,
        "crosstalk": (("hidden", "source"), forward),
        "backward_crosstalk": (("hidden", "source"), backward),
        **_table([bare, products]),
    }
    coords = {"product": list(pairs), "axis": ["y", "x"], "cell": ["out", "in"]}
    return labelled("characterisation", settings, variables, coords)


def summary(result: "xr.Dataset") -> dict[str, Any]:
    """A characterisation's figures of merit, as plain numbers."""
    scalars = {str(name): float(values) for name, values in result.items() if values.ndim == 0}
    return {
        "snr": {
            str(name): float(result.snr.sel(product=name)) for name in result["product"].values
        },
        **scalars,
        "mode_size": {
            str(name): float(result.mode_size.sel(axis=name)) for name in result.axis.values
        },
        **{name: result[name].values.tolist() for name in ("crosstalk", "backward_crosstalk")},
    }


def _table(runs: list[Products]) -> dict[str, Any]:
    """What was shown, read and expected, by [cell, frame, ...]."""
    depth = len(runs[0].frames.weights)
    axes = neuron_axes(depth)

    def columns(run: Products) -> dict[str, tuple[list[str], np.ndarray]]:
        weights, inputs, errors = run.frames
        found = {"x": (axes[:1], inputs), f"delta{depth}": (axes[-1:], errors)}
        for layer, matrix in enumerate(weights, 1):
            found[f"w{layer}"] = [axes[layer], axes[layer - 1]], matrix.repeat(inputs.shape[1], 1)
        for (name, layer), ideal in zip(
            cameras(depth).items(), run.frames.ideal.values(), strict=True
        ):
            found[name] = [axes[layer]], run.readings[name]
            found[f"ideal_{name.replace('a', 'z') if name[0] == 'a' else name}"] = (
                [axes[layer]],
                ideal,
            )
        return found

    tables = list(map(columns, runs))
    return {
        name: (("cell", "frame", *dims), np.array([np.concatenate(t[name][1]) for t in tables]))
        for name, (dims, _) in tables[0].items()
    }


def weak_beam_depth(setup: Setup) -> float:
    """−ln of the power that leaves the cell over the power that enters, far below saturation."""
    bench = setup.bench()
    optics = bench.showing(full_scale(bench.layers).weights, bench.silence(1)).optics
    entering = optics.train.links[0].forward(optics.pump(np.ones(bench.layers[0]), 1.0))
    faint = entering.astype(complex) / np.abs(entering).max()
    faint *= np.sqrt(1e-9 * setup.settings.cell.saturation_irradiance)
    leaving = optics.train.slabs[0].cross(faint)[0]
    return float(np.log(squared_modulus(faint).sum() / squared_modulus(leaving).sum()))


def mode_size(setup: Setup) -> list[float]:
    """One neuron's height and width in the middle of the cell, between its half amplitudes."""
    weights, inputs, errors = full_scale(setup.settings.network.layers)
    weights[0][np.arange(len(weights[0])) != len(weights[0]) // 2] = 0
    beams = Beams(setup, weights, inputs, errors, cell=False)
    cell = setup.plan.main.samplings[0].grid
    grid = Grid(*(Axis(4 * axis.size, axis.pitch / 4, axis.centre) for axis in (cell.y, cell.x)))
    amplitude = np.abs(beams.field("cell_centre", grid).values)
    row, column = np.unravel_index(amplitude.argmax(), grid.shape)

    def width(profile: np.ndarray, axis: Axis) -> float:
        fine = np.interp(np.arange(0, axis.size, 0.01), np.arange(axis.size), profile)
        return float((fine > profile.max() / 2).sum() * 0.01 * axis.pitch)

    return [width(amplitude[:, column], grid.y), width(amplitude[row], grid.x)]


def crosstalk(bench: Bench) -> tuple[np.ndarray, np.ndarray]:
    """Entry (i, j) is the change in neuron i over that in j, when j alone goes from ½ to 1.

    The forward matrix changes z1 and reads a1. The backward one changes W2 and reads δ1, with
    every neuron at 1. There is no noise.
    """
    bench = replace(bench.with_ideal_sensors(), protocol=bench.protocol._replace(subtract=False))
    inputs, hidden, *_ = bench.layers
    (_, second, *later), _, errors = full_scale(bench.layers)
    # One input, or the few that bring a wide layer to its working range.
    lit = 1.0 * (abs(np.arange(inputs) - inputs // 2) <= int((inputs / 12) ** 0.5))
    levels = (1 + np.eye(hidden + 1, hidden)) / 2

    def read(rows: np.ndarray, columns: np.ndarray) -> tuple:
        weights = np.outer(rows, lit), second * columns, *later
        return bench.measure(weights, lit[None], errors[None], bench.silence(1))

    def normalised(readings: list[np.ndarray]) -> np.ndarray:
        changes = (np.array(readings)[:-1, 0] - readings[-1]).T.astype(float)
        return changes / np.where(changes.diagonal() == 0, 1, changes.diagonal())

    return (
        normalised([read(level, level)[0] for level in levels]),
        normalised([read(np.ones(hidden), level)[len(bench.layers) - 1] for level in levels]),
    )


def first_layer_cosines(bench: Bench, settings: Settings) -> np.ndarray:
    """Optical against exact gradients of W1, for fresh weights but a uniform last layer."""
    rng, training = stream(settings, "method"), settings.training
    inputs, *_, hidden, outputs = bench.layers

    def batch() -> Examples:
        if (inputs, outputs) == (3, 2) and training.dataset in TASKS:
            return TASKS[training.dataset].draw(rng, training.batch_size)
        points = rng.uniform(0, 1, (training.batch_size, inputs - 1))
        return Examples(with_bias(points), rng.integers(0, outputs, training.batch_size))

    batches = [batch() for _ in range(_GRADIENT_TRIALS)]
    fresh = stack([bench.first_weights(b.inputs, training.initial_spread, rng) for b in batches])
    weights = *fresh[:-1], rng.uniform(-1, 1, (_GRADIENT_TRIALS, outputs, hidden))
    optical, exact = both_gradients(bench, weights, *stack(batches), training.logit_gain, rng)
    return cosines(optical[0], exact[0])
