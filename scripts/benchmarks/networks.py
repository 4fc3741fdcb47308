"""Whole trainings of the larger presets on digits, and `wide` from 5 to 100 hidden neurons."""

import json
import tempfile
from pathlib import Path

import numpy as np
from benchmarks.commands import process
from benchmarks.timing import table
from matplotlib.figure import Figure

import counterlight as cl
from counterlight.bench.frames import Frames
from counterlight.bench.products import quiet_readings, signal_to_noise
from counterlight.plots.style import BLUE, GREEN, GREY, ORANGE, save_figure, styled
from counterlight.results import labelled

PRESETS = "wide", "deep", "diffractive", "convolutional"
HIDDEN, MOST_ON_REAL_DEVICES = (5, 10, 25, 50, 100), 25
PRODUCTS = {"a1": ("MVM-1", BLUE), "z2": ("MVM-2a", ORANGE), "delta1": ("MVM-2b", GREEN)}
FIGURE = Path(__file__).resolve().parents[2] / "figures" / "width.png"


def trained(preset, overrides):
    """The seconds, peak gigabytes and accuracy of one `train`, with nothing compiled before."""
    with tempfile.TemporaryDirectory() as folder:
        sets = (f"--set={key}={json.dumps(value)}" for key, value in overrides.items())
        cost = process(["train", preset, *sets, f"--out={folder}/run"], folder)
        return *cost, float(cl.load_result(f"{folder}/run/training.nc").accuracy[-1])


def widened(hidden):
    """Past the real devices' 25 rows, the devices grow taller with the network."""
    taller = max(hidden // MOST_ON_REAL_DEVICES, 1)
    return {
        "network.layers": [65, hidden, 10],
        "camera.binning": 4,
        "dmd.rows": 1080 * taller,
        "hologram.rows": 1050 * taller,
    }


def products_snr(overrides):
    settings = cl.load_settings("wide", overrides)
    frames = Frames.random(np.random.default_rng(0), settings.network.layers, 30, 10)
    readings = quiet_readings(cl.Setup(settings).bench(cell=False), frames)
    return list(map(signal_to_noise, frames.ideal.values(), readings, strict=True))


@styled
def plot(result):
    figure = Figure(figsize=(9.6, 3.0), layout="constrained")
    time, memory, snr = panels = figure.subplots(1, 3)
    time.plot(result.hidden, result.seconds, "o-", color=GREY)
    memory.plot(result.hidden, result.gigabytes, "o-", color=GREY)
    for name, (label, colour) in PRODUCTS.items():
        snr.plot(result.hidden, result.snr.sel(camera=name), "o-", color=colour, label=label)
    snr.legend(loc="lower left")
    labels = "Whole training on digits (s)", "Peak memory (GB)", "SNR with no noise"
    for axes, label in zip(panels, labels, strict=True):
        axes.axvspan(1.2 * MOST_ON_REAL_DEVICES, 105, color="#EEEEEE", zorder=0)
        axes.set(xlabel="Hidden neurons", ylabel=label, xlim=(0, 105), xticks=range(0, 101, 25))
        axes.set_ylim(0, 1.1 * axes.get_ylim()[1])
    time.text(33, 0.95 * time.get_ylim()[1], "On taller devices", va="top", color=GREY)
    return figure


def run(sample):
    costs = {hidden: trained("wide", widened(hidden)) for hidden in HIDDEN}
    presets = {"wide": costs[25]} | {preset: trained(preset, {}) for preset in PRESETS[1:]}
    rows = [
        (f"`train {preset}`", f"{seconds:.0f}", f"{seconds / sample:.0f}", f"{memory:.2f}")
        for preset, (seconds, memory, _) in presets.items()
    ]
    table("Larger networks", ["Command", "First run (s)", "In baseline samples", "Peak GB"], rows)
    columns = zip(
        ("seconds", "gigabytes", "accuracy"), np.array(list(costs.values())).T, strict=True
    )
    variables = {name: ("hidden", values) for name, values in columns}
    variables["snr"] = ("hidden", "camera"), [products_snr(widened(hidden)) for hidden in HIDDEN]
    coords = {"hidden": list(HIDDEN), "camera": list(PRODUCTS)}
    result = labelled("width", cl.load_settings("wide"), variables, coords)
    cl.save_result(result, FIGURE.with_suffix(".nc"), overwrite=True)
    print(f"\nSaved {save_figure(plot(result), FIGURE, overwrite=True)}.")
