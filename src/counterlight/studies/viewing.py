"""The train's elements, and both beams at its main planes, ready to be drawn."""

from typing import TYPE_CHECKING, Any

import numpy as np

from counterlight.bench.beams import Beams
from counterlight.bench.optics import Edit
from counterlight.bench.setup import Setup
from counterlight.learning.run import stream
from counterlight.optics.element import Modulator, Plate, Screen, Slab
from counterlight.optics.grid import DIRECTIONS, Axis, Grid
from counterlight.optics.paraxial import FreeSpace, Lens
from counterlight.optics.train import BeamSplitter, Train
from counterlight.results import labelled
from counterlight.settings.loading import Experiment, load_settings
from counterlight.settings.presets import DEFAULT_PRESET

if TYPE_CHECKING:
    import xarray as xr

_PIXELS = 128


def view(
    experiment: Experiment = DEFAULT_PRESET,
    overrides: dict[str, Any] | None = None,
    *,
    edit: Edit | None = None,
) -> "xr.Dataset":
    """`result.irradiance` holds the pump and a weak probe at each plane, for random weights."""
    settings = load_settings(experiment, overrides)
    setup, rng = Setup(settings, edit=edit), stream(settings, "products")
    inputs, hidden, outputs = settings.network.layers
    weights = rng.uniform(-1, 1, (hidden, inputs)), rng.uniform(-1, 1, (outputs, hidden))
    shown, errors = np.linspace(0.4, 1, inputs), np.resize([0.9, -0.6], outputs)
    beams, windows = Beams(setup, weights, shown, errors), _windows(setup)

    def irradiance(plane: str, backward: bool) -> np.ndarray:
        # Each camera's arm is drawn for the one beam that it is there to see.
        if plane in ("a1", "z2", "delta1") and backward != (plane == "delta1"):
            return np.full((_PIXELS, _PIXELS), np.nan)
        grid = Grid(*(Axis(_PIXELS, size / _PIXELS) for size in windows[plane]))
        return beams.field(plane, grid, backward).irradiance

    images = [[irradiance(plane, backward) for backward in (False, True)] for plane in windows]
    variables = {
        "irradiance": (
            ("plane", "beam", "row", "column"),
            np.array(images, np.float32),
            {"units": "W/m^2"},
        ),
        "window": (("plane", "axis"), list(windows.values()), {"units": "m"}),
        "w1": (("hidden", "input"), weights[0]),
        "w2": (("output", "hidden"), weights[1]),
        "x": ("input", shown),
        "delta2": ("output", errors),
        **_elements(setup.plan.train),
    }
    coords = {"plane": list(windows), "beam": ["pump", "probe"], "axis": list(DIRECTIONS)}
    return labelled("view", settings, variables, coords)


def _windows(setup: Setup) -> dict[str, tuple[float, float]]:
    s, layout = setup.settings, setup.plan.layout
    height, cell = 1.15 * layout.dmd1.y.width, setup.plan.main.samplings[0].grid
    order = (
        s.laser.wavelength * s.optics.imaging_focal_length / (s.hologram.period * s.hologram.pitch)
    )
    modes = cell.y.width, max(cell.x.width, cell.y.width / 2)
    spot = s.laser.wavelength * s.optics.fan_focal_length / layout.dmd1.y.width
    return {
        "dmd1": (height, 1.2 * layout.dmd1.x.width),
        "orders1": (2.8 * order, 2.8 * order),
        "products1": (height, 1.2 * layout.dmd1.x.width),
        "delta1": modes,
        "slit": modes,
        "cell_entrance": modes,
        "cell": modes,
        "a1": modes,
        "products2": (height, 1.5 * layout.dmd2.x.width),
        "z2": (6 * spot, 1.5 * layout.camera("z2").x.width),
    }


def _elements(train: Train) -> dict[str, Any]:
    """Each visible part's kind, name, distance along the beam, and the axes that it acts on."""
    kinds = {
        Slab: "cell",
        Modulator: "modulator",
        Plate: "plate",
        Screen: "stop",
        Lens: "lens",
        BeamSplitter: "splitter",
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
        if any(acts) and (kind != "plane" or part.name):
            rows.append((kind, part.name, distance + length / 2, acts))
        distance += length
    kind, name, position, acts = map(list, zip(*rows, strict=True))
    return {
        "element_kind": ("element", kind),
        "element_name": ("element", name),
        "element_position": ("element", position, {"units": "m"}),
        "element_acts": (("element", "axis"), acts),
    }
