"""The measurements of the paper's Fig. 2, and the bench's other figures of merit."""

from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from counterlight.analysis.intervals import median_interval
from counterlight.analysis.powers import full_scale_beams, slit_transmission
from counterlight.bench.assembly import Assembly
from counterlight.bench.beams import Beams
from counterlight.bench.bench import Bench
from counterlight.bench.frames import full_scale
from counterlight.bench.products import Products, random_products, signal_to_noise, straightened
from counterlight.cameras import cameras, neuron_axes
from counterlight.designs.setup import Setup
from counterlight.learning.activation import Activation
from counterlight.learning.comparison import both_gradients, cosines
from counterlight.learning.datasets import TASKS, Examples, with_bias
from counterlight.learning.losses import LOSSES
from counterlight.learning.run import stream
from counterlight.media.cell import ThinCell
from counterlight.notes import collected
from counterlight.optics.arrays import squared_modulus, stack
from counterlight.optics.grid import Axis, Grid
from counterlight.results import labelled
from counterlight.settings.loading import Experiment, load_settings
from counterlight.settings.model import Settings
from counterlight.settings.presets import DEFAULT_PRESET

if TYPE_CHECKING:
    import xarray as xr

_GRADIENT_TRIALS, _POINTS_EACH = 15, 48

_NO_MATRICES = (
    "This network has no matrix layers that cameras watch, so the products' SNR, the fit of Eq. 5, "
    "the mode's size and the crosstalk are left out."
)


def characterize(
    experiment: Experiment = DEFAULT_PRESET,
    overrides: dict[str, Any] | None = None,
    *,
    setup: Assembly | None = None,
) -> "xr.Dataset":
    """Measure 300 random frames with the media out and in, and summarise the bench.

    Figures that need matrix layers, a cell or a slit are left out where there are none.

    Args:
        experiment: A preset's name, a TOML file, or settings.
        overrides: Changes to the settings, as for `load_settings`.
        setup: Stands in for the one that the settings describe. The seed still comes from them.
    """
    with collected() as notes:
        settings = load_settings(experiment, overrides)
        setup = setup or Setup(settings)
    bench, rng = setup.bench(), stream(settings, "products")
    runs = [random_products(setup.bench(cell=False), rng), random_products(bench, rng)]
    alignments, halving = gradient_cosines(bench, settings), half_absorption_irradiance(setup)
    variables = {
        **(_matrix_figures(setup, *runs) if bench.has_matrix_layers else {}),
        "slit_transmission": slit_transmission(setup),
        "optical_depth": weak_beam_depth(setup),
        "half_absorption_irradiance": halving and ((), halving, {"units": "W/m^2"}),
        "gradient_cosine": np.median(alignments[0]),
        "gradient_cosine_interval": ("end", list(median_interval(alignments[0]))),
        "sampling_error": setup.sampling_error,
        "cosines": (("modulator", "trial"), alignments),
        **_table(bench, runs),
    }
    coords = {"cell": ["out", "in"], "modulator": [display.name for display in bench.displays]}
    coords["end"] = ["low", "high"]
    if bench.has_matrix_layers:
        coords |= {"product": ["mvm1", "mvm2a", "mvm2b"], "axis": ["y", "x"]}
    found = {name: values for name, values in variables.items() if values is not None}
    notes += [] if bench.has_matrix_layers else [_NO_MATRICES]
    return labelled("characterisation", settings, found, coords, notes)


def summary(result: "xr.Dataset") -> dict[str, Any]:
    """A characterisation's figures of merit, as plain numbers."""
    groups = {
        name: {str(label): float(value) for label, value in result[name].to_series().items()}
        for name in ("snr", "mode_size")
        if name in result
    }
    scalars = {str(name): float(values) for name, values in result.items() if values.ndim == 0}
    arrays = "gradient_cosine_interval", "crosstalk", "backward_crosstalk"
    return groups | scalars | {n: result[n].values.tolist() for n in arrays if n in result}


def _matrix_figures(setup: Assembly, bare: Products, whole: Products) -> dict[str, Any]:
    bench, size = setup.bench(), mode_size(setup)
    watching = "a1", bench.output.name, "delta1"
    pairs = [(bare.frames.ideal[name], bare.readings[name]) for name in watching]
    fit = Activation.fit(whole.frames.ideal["a1"], whole.readings["a1"])
    forward, backward = crosstalk(bench)
    return {
        "snr": ("product", [signal_to_noise(*pair) for pair in pairs]),
        "multiplicative_noise": (straightened(*pairs[0]) - pairs[0][0]).std() / bench.layers[0],
        "fitted_optical_depth": fit.optical_depth,
        "fitted_scale": fit.scale,
        "fitted_gain": fit.gain,
        "saturation_power": ((), fit.scale**2 * setup.design.laser.drive, {"units": "W"}),
        "mode_size": size and ("axis", size, {"units": "m"}),
        "crosstalk": (("hidden", "source"), forward),
        "backward_crosstalk": (("hidden", "source"), backward),
    }


def _table(bench: Bench, runs: list[Products]) -> dict[str, Any]:
    """What was shown and read, and for matrices what was expected, by [cell, frame, ...]."""
    depth = len(bench.displays)

    def columns(run: Products) -> dict[str, tuple[list[str], np.ndarray, dict]]:
        (weights, inputs, errors), shown, read = run.frames, {"role": "shown"}, {"role": "read"}
        found = {"x": (["input"], inputs, shown)}
        for layer, (axes, each) in enumerate(zip(bench.axes, weights, strict=True), 1):
            found[f"w{layer}"] = list(axes), each.repeat(inputs.shape[1], 1), shown
        found[f"delta{depth}"] = ["output"], errors, shown
        if not bench.has_matrix_layers:
            return found | {name: (["output"], each, read) for name, each in run.readings.items()}
        for name, ideal in run.frames.ideal.items():
            axis = [neuron_axes(depth)[cameras(depth)[name]]]
            found[name] = axis, run.readings[name], read
            found[f"ideal_{name.replace('a', 'z') if name[0] == 'a' else name}"] = axis, ideal, {}
        return found

    tables = list(map(columns, runs))
    return {
        name: (
            ("cell", "frame", *dims),
            np.array([np.concatenate(t[name][1]) for t in tables]),
            role,
        )
        for name, (dims, _, role) in tables[0].items()
    }


def _first_cell(setup: Assembly) -> ThinCell | None:
    return next((each for each in setup.design.media if isinstance(each, ThinCell)), None)


def half_absorption_irradiance(setup: Assembly) -> float | None:
    """The W/m² of pump that halve a thin slice's absorption in the first cell, if any do."""
    if (cell := _first_cell(setup)) is None:
        return None
    saturations = np.geomspace(1e-4, 1e7, 4001)
    shares = cell.line.absorption(saturations, 0.0).real / cell.line.absorption(0.0, 0.0).real
    if not (past := int(np.argmax(shares < 0.5))):
        return None
    halving = np.interp(0.5, shares[[past, past - 1]], saturations[[past, past - 1]])
    return float(halving * cell.saturation_irradiance)


def weak_beam_depth(setup: Assembly) -> float:
    """−ln of the power that leaves the first cell over that which enters, far below saturation."""
    if (cell := _first_cell(setup)) is None:
        return 0.0
    beams, place = full_scale_beams(setup), setup.plan.main.place(cell.name)
    train = beams.bench.optics.train
    entering = train.links[place].forward(beams.pump.entering[place]).astype(complex)
    faint = entering * np.sqrt(1e-9 * cell.saturation_irradiance) / np.abs(entering).max()
    leaving = train.slabs[place].cross(faint)[0]
    return float(np.log(squared_modulus(faint).sum() / squared_modulus(leaving).sum()))


def mode_size(setup: Assembly) -> list[float] | None:
    """One neuron's height and width in the middle of the first cell, at half amplitude."""
    middle = next((p for p in setup.plan_without_cell.train.planes if p.endswith("_centre")), None)
    if middle is None:
        return None
    weights, inputs, errors = full_scale(setup.bench().layers)
    weights[0][np.arange(len(weights[0])) != len(weights[0]) // 2] = 0
    beams = Beams(setup, weights, inputs, errors, cell=False)
    lit, points = beams.window(middle, (None, None)), _POINTS_EACH * max(len(weights[0]), 5)
    grid = Grid(*(Axis(points, axis.width / points, axis.centre) for axis in (lit.y, lit.x)))
    amplitude = np.abs(beams.field(middle, grid).values)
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


def gradient_cosines(bench: Bench, settings: Settings) -> np.ndarray:
    """Optical against exact gradients, by [modulator, trial], for fresh weights.

    A last matrix is uniform instead, since it starts too small to send much of the probe back.
    """
    rng, training = stream(settings, "method"), settings.training
    inputs, outputs = bench.layers[0], bench.layers[-1]

    def batch() -> Examples:
        if (inputs, outputs) == (3, 2) and training.dataset in TASKS:
            return TASKS[training.dataset].draw(rng, training.batch_size)
        points = rng.uniform(0, 1, (training.batch_size, inputs - 1))
        return Examples(with_bias(points), rng.integers(0, outputs, training.batch_size))

    batches = [batch() for _ in range(_GRADIENT_TRIALS)]
    fresh = stack([bench.first_weights(b.inputs, training.initial_spread, rng) for b in batches])
    if bench.has_matrix_layers:
        fresh = *fresh[:-1], rng.uniform(-1, 1, fresh[-1].shape)
    loss, wander = LOSSES[training.loss], bench.wander(stream(settings, "drift"), len(batches))
    found = both_gradients(bench, fresh, *stack(batches), training.logit_gain, rng, loss, wander)
    flat = ([each.reshape(len(each), 1, -1) for each in kind] for kind in found)
    return np.array(list(map(cosines, *flat, strict=True)))
