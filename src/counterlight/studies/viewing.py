"""The train's elements, and both beams at its main planes, ready to be drawn."""

from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from counterlight.bench.apparatus import Apparatus, Weights
from counterlight.bench.beams import Beams
from counterlight.bench.cameras import sees_probe
from counterlight.bench.kinds import set_up
from counterlight.bench.layout import oriented
from counterlight.bench.masks.beams import MaskBeams
from counterlight.bench.masks.setup import MaskSetup
from counterlight.bench.optics import Edit
from counterlight.bench.setup import Setup
from counterlight.bench.trains import numbered
from counterlight.learning.datasets import split_examples
from counterlight.learning.run import stream
from counterlight.media.amplifier import Amplifier
from counterlight.optics.element import Modulator, Plate, Screen, Slab
from counterlight.optics.grid import DIRECTIONS, Axis, Grid
from counterlight.optics.paraxial import FreeSpace, Lens
from counterlight.optics.train import BeamSplitter, Train
from counterlight.results import labelled
from counterlight.settings.loading import Experiment, load_settings
from counterlight.settings.presets import DEFAULT_PRESET

if TYPE_CHECKING:
    import xarray as xr

_PIXELS, _MOST_PIXELS, _PIXELS_EACH = 128, 384, 8
_MOST_MIRRORS = 1000  # Past this, the unfiltered light of the DMD and SLM-1 takes gigabytes.
_SHAPES = 0.5, 1.25  # The least and the most width of a window, over its height.


class _Scene(NamedTuple):
    """A train with light in it. `windows` holds the height and width to draw at each plane.

    `skipped` holds the planes that are left blank, each with whether that is for the probe.
    """

    train: Train
    beams: Beams | MaskBeams
    windows: dict[str, tuple[float, float]]
    pixels: int
    skipped: set[tuple[str, bool]]
    shown: dict[str, Any]


def view(
    experiment: Experiment = DEFAULT_PRESET,
    overrides: dict[str, Any] | None = None,
    *,
    edit: Edit | None = None,
) -> "xr.Dataset":
    """`result.irradiance` holds the pump and the probe at each plane, for random weights."""
    settings = load_settings(experiment, overrides)
    setup, rng = set_up(settings, edit=edit), stream(settings, "products")
    scene = _dense(setup, rng) if isinstance(setup, Setup) else _masks(setup, rng)

    def irradiance(plane: str, backward: bool) -> np.ndarray:
        if (plane, backward) in scene.skipped:
            return np.full((scene.pixels, scene.pixels), np.nan)
        grid = Grid(*(Axis(scene.pixels, size / scene.pixels) for size in scene.windows[plane]))
        return scene.beams.field(plane, grid, backward).irradiance

    planes = list(scene.windows)
    images = [[irradiance(plane, backward) for backward in (False, True)] for plane in planes]
    variables = {
        "irradiance": (
            ("plane", "beam", "row", "column"),
            np.array(images, np.float32),
            {"units": "W/m^2"},
        ),
        "window": (("plane", "axis"), list(scene.windows.values()), {"units": "m"}),
        **scene.shown,
        **_elements(scene.train),
    }
    coords = {"plane": planes, "beam": ["pump", "probe"], "axis": list(DIRECTIONS)}
    return labelled("view", settings, variables, coords)


def _dense(setup: Setup, rng: np.random.Generator) -> _Scene:
    bench = setup.bench()
    weights = tuple(rng.uniform(-1, 1, tuple(axes.values())) for axes in bench.axes)
    inputs, errors = np.linspace(0.4, 1, bench.layers[0]), _errors(bench)
    return _Scene(
        setup.plan.train,
        Beams(setup, weights, inputs, errors),
        {plane: _shapely(*size) for plane, size in _windows(setup).items()},
        int(np.clip(_PIXELS_EACH * max(bench.layers), _PIXELS, _MOST_PIXELS)),
        # Each camera's arm is drawn for the one beam that it is there to see.
        {(camera, not sees_probe(camera)) for camera in setup.plan.layout.cameras},
        _shown(bench, weights, inputs, errors),
    )


def _masks(setup: MaskSetup, rng: np.random.Generator) -> _Scene:
    """The first example of the data set, in an untrained network."""
    bench, design = setup.bench(), setup.design
    inputs = split_examples(setup.settings, rng)[0].inputs
    weights = bench.first_weights(inputs, setup.settings.training.initial_spread, rng)
    values = weights, inputs[0], _errors(bench)
    beams, pixels = MaskBeams(setup, *values), 2 * _PIXELS
    # The probe leaves openings that may be too small for the picture to resolve.
    tiny = design.detectors.x.sample_width < 2 * design.windows["detectors"][1] / pixels
    skipped = {("detectors", True)} if tiny else set()
    return _Scene(design.train, beams, design.windows, pixels, skipped, _shown(bench, *values))


def _errors(bench: Apparatus) -> np.ndarray:
    return np.resize([0.9, -0.6], bench.layers[-1])


def _shown(
    bench: Apparatus, weights: Weights, inputs: np.ndarray, errors: np.ndarray
) -> dict[str, Any]:
    layers = enumerate(zip(bench.axes, weights, strict=True), 1)
    return {
        **{f"w{layer}": (tuple(axes), values) for layer, (axes, values) in layers},
        "x": ("input", inputs),
        f"delta{len(weights)}": ("output", errors),
    }


def _shapely(height: float, width: float) -> tuple[float, float]:
    return max(height, width / _SHAPES[1]), max(width, height * _SHAPES[0])


def _windows(setup: Setup) -> dict[str, tuple[float, float]]:
    s, layout, plan = setup.settings, setup.plan.layout, setup.plan.main
    lit, depth = layout.lit, layout.depth
    order = (
        s.laser.wavelength * s.optics.imaging_focal_length / (s.hologram.period * s.hologram.pitch)
    )
    windows = {
        "dmd1": (1.15 * layout.dmd1.y.width, 1.2 * layout.dmd1.x.width),
        "orders1": (2.8 * order, 2.8 * order),
    }
    windows = windows if layout.dmd1.x.size <= _MOST_MIRRORS else {}
    windows["products1"] = 1.15 * lit[1], 1.2 * lit[0]
    for layer in range(1, depth):
        cell = numbered("cell", layer)
        grid = plan.samplings[plan.place(cell)].grid
        slit = numbered("slit", 2 * layer - 1)
        for plane in (f"delta{layer}", slit, f"{cell}_entrance", cell, f"a{layer}"):
            windows[plane] = grid.y.width, grid.x.width
        margin = 1.5 if layer + 1 == depth else 1.15
        windows[f"products{layer + 1}"] = oriented(
            layer, 1.15 * lit[layer], margin * lit[layer + 1]
        )
    spot = s.laser.wavelength * s.optics.fan_focal_length / lit[-2]
    outputs = oriented(depth, layout.bins[-1].y, layout.bins[-1].x)[0]
    return windows | {f"z{depth}": oriented(depth, 1.5 * outputs.width, 6 * spot)}


def _elements(train: Train) -> dict[str, Any]:
    """Each visible part's kind, name, distance along the beam, and the axes that it acts on."""
    kinds = {
        Amplifier: "amplifier",
        Slab: "cell",
        Modulator: "modulator",
        Plate: "plate",
        Screen: "stop",
        Lens: "lens",
        BeamSplitter: "splitter",
        FreeSpace: "space",
    }
    rows, distance = [], 0.0
    for part in train.parts():
        kind = next((label for base, label in kinds.items() if isinstance(part, base)), "plane")
        acts = [True, True]
        if isinstance(part, Lens):
            acts = [abs(part.power(d)) > 0.1 / abs(part.focal_length) for d in DIRECTIONS]
        elif kind == "stop" and isinstance(part, Screen):
            acts = [part.edges(d) is not None for d in DIRECTIONS]
        length = part.distance if isinstance(part, FreeSpace) else getattr(part, "length", 0.0)
        if any(acts) and (kind not in ("plane", "space") or part.name):
            rows.append((kind, part.name, distance + length / 2, acts))
        distance += length
    kind, name, position, acts = map(list, zip(*rows, strict=True))
    return {
        "element_kind": ("element", kind),
        "element_name": ("element", name),
        "element_position": ("element", position, {"units": "m"}),
        "element_acts": (("element", "axis"), acts),
    }
