"""The train's elements, and both beams at its main planes, ready to be drawn."""

from typing import TYPE_CHECKING, Any

import numpy as np

from counterlight.bench.beams import MaskBeams
from counterlight.bench.bench import Bench
from counterlight.bench.gauge import Trial
from counterlight.designs.setup import Edit, Setup
from counterlight.errors import SamplingError
from counterlight.learning.datasets import split_examples
from counterlight.learning.run import stream
from counterlight.media.amplifier import Amplifier
from counterlight.optics.angular_spectrum import Transfer
from counterlight.optics.element import Modulator, Plate, Screen, Slab
from counterlight.optics.grid import DIRECTIONS, Axis, Grid
from counterlight.optics.paraxial import FreeSpace, Lens
from counterlight.optics.stops import RoundStop
from counterlight.optics.train import BeamSplitter, Plane, Train
from counterlight.results import labelled
from counterlight.settings.loading import Experiment, load_settings
from counterlight.settings.model import Settings
from counterlight.settings.presets import DEFAULT_PRESET

if TYPE_CHECKING:
    import xarray as xr

_PIXELS, _MOST_PIXELS, _PIXELS_EACH = 128, 384, 8
_SHAPES = 0.5, 1.25  # The least and the most width of a window, over its height.


def view(
    experiment: Experiment = DEFAULT_PRESET,
    overrides: dict[str, Any] | None = None,
    *,
    edit: Edit | None = None,
) -> "xr.Dataset":
    """`result.irradiance` holds the pump and the probe at each main plane, in W/m².

    Matrices are random. Masks are untrained, and are shown the data set's first example.

    Args:
        experiment: A preset's name, a TOML file, or settings.
        overrides: Changes to the settings, as for `load_settings`.
        edit: Changes the train before it is planned.
    """
    settings = load_settings(experiment, overrides)
    setup = Setup(settings, edit=edit)
    bench, train = setup.bench(), setup.plan.train
    weights, inputs, errors = _frame(bench, settings)
    beams, pixels = MaskBeams(setup, weights, inputs, errors), 2 * _PIXELS
    if bench.has_matrix_layers:
        pixels = int(np.clip(_PIXELS_EACH * max(bench.layers), _PIXELS, _MOST_PIXELS))
    sizes = ((plane, size) for plane, size in setup.design.views.items() if plane in train.planes)
    grids = {plane: _shapely(beams.window(plane, size), pixels) for plane, size in sizes}
    # A camera's arm is drawn for the one beam that it is there to see.
    blank = {(each.name, not each.sees_probe) for each in bench.detectors if each.on_arm}
    last, opening = train.planes[-1], bench.output.grid.x.sample_width
    if not bench.output.on_arm and last in grids and opening < 2 * grids[last].x.pitch:
        blank.add((last, True))  # The probe leaves openings that the picture cannot resolve.

    notes: list[str] = []

    def irradiance(plane: str, backward: bool) -> np.ndarray:
        try:
            if (plane, backward) not in blank:
                return beams.field(plane, grids[plane], backward).irradiance
        except SamplingError as refusal:
            notes.append(f"The {('pump', 'probe')[backward]} at {plane} is not drawn. {refusal}")
        return np.full((pixels, pixels), np.nan)

    images = np.array([[irradiance(p, back) for back in (False, True)] for p in grids], np.float32)
    layers = enumerate(zip(bench.axes, weights, strict=True), 1)
    variables = {
        "irradiance": (("plane", "beam", "row", "column"), images, {"units": "W/m^2"}),
        "window": (
            ("plane", "axis"),
            [(g.y.width, g.x.width) for g in grids.values()],
            {"units": "m"},
        ),
        **{f"w{layer}": (tuple(axes), values) for layer, (axes, values) in layers},
        "x": ("input", inputs),
        f"delta{len(weights)}": ("output", errors),
        **_elements(train),
    }
    coords = {"plane": list(grids), "beam": ["pump", "probe"], "axis": list(DIRECTIONS)}
    return labelled("view", settings, variables, coords, notes)


def _frame(bench: Bench, settings: Settings) -> Trial:
    rng, errors = stream(settings, "products"), np.resize([0.9, -0.6], bench.layers[-1])
    if bench.has_matrix_layers:
        weights = tuple(rng.uniform(-1, 1, display.shape) for display in bench.displays)
        return Trial(weights, np.linspace(0.4, 1, bench.layers[0]), errors)
    inputs = split_examples(settings, rng)[0].inputs
    return Trial(
        bench.first_weights(inputs, settings.training.initial_spread, rng), inputs[0], errors
    )


def _shapely(window: Grid, pixels: int) -> Grid:
    """Points across a window, which is widened if it would make too narrow a picture."""
    y, x = window.y, window.x
    sizes = max(y.width, x.width / _SHAPES[1]), max(x.width, y.width * _SHAPES[0])
    return Grid(
        *(Axis(pixels, size / pixels, a.centre) for a, size in zip((y, x), sizes, strict=True))
    )


def _elements(train: Train) -> dict[str, Any]:
    """Each visible part's kind, name, distance along the beam, and the axes that it acts on."""
    kinds = {
        Amplifier: "amplifier",
        Slab: "cell",
        Transfer: "space",
        RoundStop: "stop",
        Modulator: "modulator",
        Plate: "plate",
        Screen: "stop",
        Lens: "lens",
        BeamSplitter: "splitter",
        FreeSpace: "space",
    }
    rows, distance, parts = [], 0.0, train.parts()
    for part, following in zip(parts, (*parts[1:], None), strict=True):
        kind = next((label for base, label in kinds.items() if isinstance(part, base)), "plane")
        acts = [True, True]
        if isinstance(part, Lens):
            acts = [abs(part.power(d)) > 0.1 / abs(part.focal_length) for d in DIRECTIONS]
        elif kind == "stop" and isinstance(part, Screen) and not part.rims():
            acts = [part.edges(d) is not None for d in DIRECTIONS]
        length = (
            part.distance
            if isinstance(part, FreeSpace | Transfer)
            else getattr(part, "length", 0.0)
        )
        # A relay's name, for one, is on a plane just behind its stop.
        borrows = kind == "stop" and isinstance(following, Plane) and not part.name
        name = following.name if borrows and following else part.name
        repeated = kind == "plane" and rows and rows[-1][1] == name
        if any(acts) and not repeated and (kind not in ("plane", "space") or name):
            rows.append((kind, name, distance + length / 2, acts))
        distance += length
    kind, name, position, acts = map(list, zip(*rows, strict=True))
    return {
        "element_kind": ("element", kind),
        "element_name": ("element", name),
        "element_position": ("element", position, {"units": "m"}),
        "element_acts": (("element", "axis"), acts),
    }
