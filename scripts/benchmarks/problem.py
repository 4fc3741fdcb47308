"""The job that every rival is given: the `clean` bench's first layer and cell."""

from dataclasses import replace

import numpy as np

import counterlight as cl
from counterlight.bench.calibration import Calibration
from counterlight.devices.holograms import hologram

SETTINGS = cl.load_settings("clean")
NETWORK = cl.network_of(SETTINGS)
MIRRORS, SLM = NETWORK.source.grid, NETWORK.train["slm1"]
WAVELENGTH, OPTICS, CELL = SETTINGS.laser.wavelength, SETTINGS.optics, SETTINGS.cell
PERIOD, PIXEL = SETTINGS.hologram.period, SETTINGS.hologram.pitch
FRAMES = 20
WEIGHTS = np.random.default_rng(0).uniform(-1, 1, (5, 3))
INPUTS = np.random.default_rng(1).uniform(0, 1, (FRAMES, 3))


def first_order_pixels(weights, xp=np):
    """SLM-1's transmission, pixel by pixel, as seen along its first order."""
    phases = hologram(xp.pad(weights, (0, 1)), PERIOD)
    values = xp.exp(1j * (phases - 2 * np.pi * np.arange(PERIOD) / PERIOD))
    rows, columns = SLM.rows.owners, SLM.columns.owners
    place = np.add.outer(np.arange(len(rows)), np.arange(len(columns))) % PERIOD
    origin = np.exp(1j * np.pi * (len(rows) + len(columns) - 2) / PERIOD).item()
    return (origin * values).ravel()[(rows[:, None] * values.shape[1] + columns) * PERIOD + place]


def leaving_cell(amplitude, grid, **options):
    """Our answer: the field at the cell's exit, on `grid`."""
    nothing = Calibration(SETTINGS.laser.drive, 0.02, {}, {})
    double = SETTINGS.with_values({"sampling.precision": "complex128"})
    setup = cl.Setup(double, calibration=nothing, effort=0, **options)
    bench = setup.bench()
    unrounded = tuple(replace(each, table=None) for each in bench.displays)
    bench = replace(bench, displays=unrounded).showing(
        (WEIGHTS, np.zeros((2, 5))), bench.silence(1)
    )
    passage = bench.optics.train.forward(amplitude * bench.source.field(INPUTS))
    return setup.plan.main.tap("cell", grid).field(setup.plan.train, passage).values
