"""Print the manual's tables of what the paper preset's results rest on.

    python scripts/paper_causes.py cosine    # adds the causes of the gradient's error one by one
    python scripts/paper_causes.py assumed   # the transit rate, dust and recalibration

Each row is its own bench, trained on all three tasks. Figures are medians over consecutive seeds.
"""

import cyclopts
import numpy as np

import counterlight as cl
from counterlight.analysis.characterisation import half_absorption_irradiance
from counterlight.bench.products import random_products
from counterlight.learning.activation import Activation
from counterlight.learning.datasets import TASKS
from counterlight.learning.run import stream
from counterlight.paper.learning import run_cosines
from counterlight.paper.runs import Runs
from counterlight.settings.presets import PRESETS
from counterlight.studies.causes import activation_noise

NOISE = "laser.power_noise", "camera.", "slm1.flicker", "slm2.flicker"
CAUSES = {
    "`clean`, with `paper`'s drive": ("laser.drive", "training."),
    "Multi-level atoms": ("cell.atoms",),
    "Device faults and windows": ("dmd.", "slm1.", "slm2.", "windows."),
    "A 2% probe, partly unabsorbed, and the subtraction": ("probe.", "cell."),
    "The probe's misalignment": ("probe.shift_x",),
    "Noise from frame to frame": NOISE,
    "Noisy calibration": ("calibration.",),
    "Drift": ("drift.",),
}
"""Each key of the `paper` preset belongs to the cause that names it most fully."""

ASSUMED = {
    "Transit × ½": {"cell.transit_factor": 0.5},
    "As it stands": {},
    "Transit × 2": {"cell.transit_factor": 2},
    "Dust over 1%": {"windows.dust": 0.01},
    "Recalibrated every 20 s": {"drift.recalibration": "20 s"},
}

app = cyclopts.App()


def cause_of(key):
    named = (
        (len(start), cause)
        for cause, starts in CAUSES.items()
        for start in starts
        if key.startswith(start)
    )
    return max(named)[1]


def each_run(runs, method="optical"):
    return [[runs.train(task, method, seed) for seed in runs.seeds] for task in TASKS]


def first_layer(trained):
    """The median over all steps of all runs, with the least and the greatest of the runs' own."""
    each = np.array([run_cosines(run).cosine.sel(layer=1) for task in trained for run in task])
    own = np.median(each, axis=1)
    return f"{np.median(each):.2f} ({own.min():.2f}–{own.max():.2f})"


def accuracies(trained):
    return 100 * np.array([[float(run.result.accuracy[-1]) for run in task] for task in trained])


def row(*cells):
    print(f"| {' | '.join(cells)} |", flush=True)


def by_task(values):
    return ", ".join(f"{each:.1f}" for each in np.median(values, axis=1))


@app.command
def cosine(*, seeds: int = 3):
    row("Added", "W1's cosine", "Accuracy")
    chosen = {}
    for cause in CAUSES:
        chosen |= {k: value for k, (value, _) in PRESETS["paper"].items() if cause_of(k) == cause}
        trained = each_run(Runs(cl.load_settings("clean", chosen), seeds, maps=False))
        row(cause, first_layer(trained), by_task(accuracies(trained)))


@app.command
def assumed(*, seeds: int = 3):
    row(
        "Bench",
        "Half absorption (mW/cm²)",
        "Eq. 5's depth",
        "Saturation power (µW)",
        "Probe's absorption at s = 100",
        "Activation noise",
        "W1's cosine",
        "Accuracy",
        "Gap",
    )
    for name, changes in ASSUMED.items():
        runs = Runs(cl.load_settings("paper", changes), seeds, maps=False)
        seeded = (runs.settings.with_values({"training.seed": seed}) for seed in runs.seeds)
        products = (random_products(runs.bench, stream(each, "products")) for each in seeded)
        fits = [Activation.fit(frames.ideal["a1"], read["a1"]) for frames, read in products]
        depth, scale, _ = np.median(fits, axis=0)
        line, trained = runs.setup.design.media[0].line, each_run(runs)
        row(
            name,
            f"{half_absorption_irradiance(runs.setup) / 10:.1f}",
            f"{depth:.1f}",
            f"{1e6 * scale**2 * runs.settings.laser.drive:.1f}",
            f"{line.absorption(0.0, 100.0).real / line.absorption(0.0, 0.0).real:.2f}",
            f"{activation_noise(runs.bench):.1%}",
            first_layer(trained),
            by_task(accuracies(trained)),
            by_task(accuracies(trained) - accuracies(each_run(runs, "in-silico"))),
        )


if __name__ == "__main__":
    app()
