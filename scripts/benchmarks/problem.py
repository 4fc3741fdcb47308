"""The job that every rival is given: the `clean` bench's first layer and cell."""

import numpy as np

import counterlight as cl
from counterlight.bench.layout import Layout
from counterlight.bench.optics import BenchPlan
from counterlight.devices.holograms import hologram

SETTINGS = cl.load_settings("clean")
LAYOUT = Layout.of(SETTINGS)
WAVELENGTH, OPTICS, CELL = SETTINGS.laser.wavelength, SETTINGS.optics, SETTINGS.cell
PERIOD, PIXEL = SETTINGS.hologram.period, SETTINGS.hologram.pitch
FRAMES = 20
WEIGHTS = np.random.default_rng(0).uniform(-1, 1, (5, 3))
INPUTS = np.random.default_rng(1).uniform(0, 1, (FRAMES, 3))


def first_order_pixels(weights, xp=np):
    """SLM-1's transmission, pixel by pixel, as seen along its first order."""
    phases = hologram(xp.pad(weights, (0, 1)), PERIOD)
    values = xp.exp(1j * (phases - 2 * np.pi * np.arange(PERIOD) / PERIOD))
    rows, columns = LAYOUT.blocks[1].owners, LAYOUT.blocks[0].owners
    place = np.add.outer(np.arange(len(rows)), np.arange(len(columns))) % PERIOD
    origin = np.exp(1j * np.pi * (len(rows) + len(columns) - 2) / PERIOD).item()
    return (origin * values).ravel()[(rows[:, None] * values.shape[1] + columns) * PERIOD + place]


def leaving_cell(amplitude, grid, **options):
    """Our answer: the field at the cell's exit, on `grid`."""
    plan = BenchPlan(SETTINGS, **options)
    second = np.zeros((2, 5))
    optics = plan.bind().showing((WEIGHTS, second), (0 * WEIGHTS, second))
    passage = optics.train.forward(optics.pump(INPUTS, amplitude))
    return plan.main.tap("cell", grid).field(plan.train, passage).values
