"""The measurements of the paper's Fig. 2, and the bench's other figures of merit."""

from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from counterlight.bench.beams import Beams
from counterlight.bench.bench import Bench
from counterlight.bench.products import Products, random_products, signal_to_noise, straightened
from counterlight.bench.setup import Setup
from counterlight.learning.activation import Activation
from counterlight.learning.comparison import both_gradients, cosines
from counterlight.learning.datasets import TASKS, Examples, with_bias
from counterlight.learning.run import first_weights, stream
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
    pairs = {
        "mvm1": (bare.ideal_z1, bare.a1),
        "mvm2a": (bare.ideal_z2, bare.z2),
        "mvm2b": (bare.ideal_delta1, bare.delta1),
    }
    fit = Activation.fit(products.ideal_z1, products.a1)
    residuals = straightened(*pairs["mvm1"]) - bare.ideal_z1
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
    def frames(name: str) -> np.ndarray:
        values = np.array([getattr(run, name) for run in runs])
        if name in ("first", "second"):
            return values.repeat(runs[0].inputs.shape[1], axis=1)
        return values.reshape(len(runs), -1, values.shape[-1])

    columns = {
        "w1": ("first", "hidden", "input"),
        "w2": ("second", "output", "hidden"),
        "x": ("inputs", "input"),
        "delta2": ("errors", "output"),
        "a1": ("a1", "hidden"),
        "z2": ("z2", "output"),
        "delta1": ("delta1", "hidden"),
        "ideal_z1": ("ideal_z1", "hidden"),
        "ideal_z2": ("ideal_z2", "output"),
        "ideal_delta1": ("ideal_delta1", "hidden"),
    }
    return {key: (("cell", "frame", *dims), frames(name)) for key, (name, *dims) in columns.items()}


def weak_beam_depth(setup: Setup) -> float:
    """−ln of the power that leaves the cell over the power that enters, far below saturation."""
    bench = setup.bench()
    inputs, hidden, outputs = bench.layers
    optics = bench.showing(
        (np.ones((hidden, inputs)), np.zeros((outputs, hidden))), bench.silence(1)
    ).optics
    entering = optics.train.links[0].forward(optics.pump(np.ones(inputs), 1.0)).astype(complex)
    faint = (
        entering
        * np.sqrt(1e-9 * setup.settings.cell.saturation_irradiance)
        / np.abs(entering).max()
    )
    leaving = optics.train.slabs[0].cross(faint)[0]
    return float(np.log(squared_modulus(faint).sum() / squared_modulus(leaving).sum()))


def mode_size(setup: Setup) -> list[float]:
    """One neuron's height and width in the middle of the cell, between its half amplitudes."""
    inputs, hidden, outputs = setup.settings.network.layers
    first = np.zeros((hidden, inputs))
    first[hidden // 2] = 1
    beams = Beams(
        setup, (first, np.zeros((outputs, hidden))), np.ones(inputs), np.zeros(outputs), cell=False
    )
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
    z1 = 1 on every neuron. There is no noise.
    """
    bench = replace(bench.with_ideal_sensors(), protocol=bench.protocol._replace(subtract=False))
    inputs, hidden, outputs = bench.layers
    middle, levels = np.eye(inputs)[inputs // 2], (1 + np.eye(hidden + 1, hidden)) / 2

    def read(first: np.ndarray, second: np.ndarray) -> tuple:
        weights = np.outer(first, middle), np.outer(np.ones(outputs), second)
        return bench.measure(weights, middle[None], np.ones((1, outputs)), bench.silence(1))

    def normalised(readings: list[np.ndarray]) -> np.ndarray:
        changes = (np.array(readings)[:-1, 0] - readings[-1]).T.astype(float)
        return changes / np.where(changes.diagonal() == 0, 1, changes.diagonal())

    return (
        normalised([read(level, level)[0] for level in levels]),
        normalised([read(np.ones(hidden), level)[2] for level in levels]),
    )


def first_layer_cosines(bench: Bench, settings: Settings) -> np.ndarray:
    """Optical against exact gradients of W1, for a fresh W1, a uniform W2 and one batch each."""
    rng, training = stream(settings, "method"), settings.training
    inputs, hidden, outputs = bench.layers

    def batch() -> Examples:
        if (inputs, outputs) == (3, 2):
            return TASKS[training.dataset].draw(rng, training.batch_size)
        points = rng.uniform(0, 1, (training.batch_size, inputs - 1))
        return Examples(with_bias(points), rng.integers(0, outputs, training.batch_size))

    batches = [batch() for _ in range(_GRADIENT_TRIALS)]
    first = stack([first_weights(settings, examples, rng)[0] for examples in batches])
    weights = first, rng.uniform(-1, 1, (_GRADIENT_TRIALS, outputs, hidden))
    optical, exact = both_gradients(bench, weights, *stack(batches), training.logit_gain, rng)
    return cosines(optical[0], exact[0])
