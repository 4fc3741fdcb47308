"""Test `fit` on simulated data, from a `paper` bench with five hidden errors.

`coverage FOLDER` measures and fits that bench once for each seed, and compares the errors with the
uncertainties. `gap FOLDER` trains on each of those twins, and runs the weights on the hidden bench.
Fits that the folder already holds are not made again.
"""

from pathlib import Path

import cyclopts
import numpy as np

import counterlight as cl
from counterlight.analysis.measurements import save_measurements
from counterlight.learning.run import Run
from counterlight.learning.steps import infer
from counterlight.learning.trained import weights_of
from counterlight.optics.arrays import cast, stack
from counterlight.paper.runs import Runs

BENCH = {"format": 1, "preset": "paper"}  # Two-level atoms, and no drift.
HIDDEN = {
    "cell.optical_depth": 12,
    "cell.saturation_irradiance": "3.3 mW/cm^2",
    "slit.width": "80 um",
    "slit.decentre": "15 um",
    "slm1.aberration.astigmatism": "0.1 waves",
}
TEST_POINTS = 1000

app = cyclopts.App()


def fits(folder, seeds, first=0):
    hidden = cl.Setup(cl.load_settings(BENCH, HIDDEN))
    fitter = cl.Fitter(BENCH, free=list(HIDDEN))
    for seed in range(first, first + seeds):
        if not (path := folder / f"fit-{seed}.nc").exists():
            measured = cl.characterize(hidden.settings, {"training.seed": seed}, setup=hidden)
            table = save_measurements(measured, folder / f"measurements-{seed}.csv", overwrite=True)
            cl.save_result(fitter.fit(table), path)
        yield cl.load_result(path)


@app.command
def coverage(folder: Path, seeds: int = 40, first: int = 100):
    hidden = cl.load_settings(BENCH, HIDDEN)
    truth, results = np.array([hidden[key] for key in HIDDEN]), []
    for seed, result in enumerate(fits(folder, seeds, first), first):
        results.append(result)
        z = (result.value.values - truth) / result.uncertainty.values
        flags = {name: round(float(result[name]), 3) for name in ("noise_ratio", "pattern")}
        print(seed, z.round(2), flags, set(result.status.values.tolist()), flush=True)
    values, sizes = (
        np.array([each[name] for each in results]) for name in ("value", "uncertainty")
    )
    z = (values - truth) / sizes
    covered = abs(z) < np.array([[each.interval_factor] for each in results])
    print("setting", "true", "mean", "spread", "uncertainty", "RMS z", "covered", sep="\t")
    for n, key in enumerate(HIDDEN):
        row = truth[n], values[:, n].mean(), values[:, n].std(ddof=1), sizes[:, n].mean()
        rms, inside = np.sqrt((z[:, n] ** 2).mean()), covered[:, n].sum()
        print(key, *(f"{each:.4g}" for each in row), f"{rms:.2f}", f"{inside} of {seeds}", sep="\t")
    print(f"RMS z-score {np.sqrt((z**2).mean()):.2f}, coverage {covered.mean():.0%}")
    for name in ("explained", "settled"):
        print(name, sum(bool(each[name]) for each in results), "of", seeds)


def accuracy_on(hidden, trained):
    """Of trained weights on the hidden bench, with its noise, over fresh points."""
    settings = trained.run.settings.with_values(
        {"training.validation_points": TEST_POINTS, "training.gradient": "optical"}
    )
    test = Run(settings, hidden.bench)
    shown = hidden.bench, weights_of(trained.result), *test.frames(test.validation.inputs)
    outputs = np.asarray(infer(*cast(stack([shown]), hidden.bench.dtype))).reshape(TEST_POINTS, -1)
    return 100 * np.mean(outputs.argmax(axis=-1) == test.validation.labels)


@app.command
def gap(folder: Path, seeds: int = 20, tasks: tuple[str, ...] = ("rings", "arches")):
    def runs(settings):
        # Only the last weights matter, so the validation after each epoch is cut to a point.
        return Runs(cl.load_settings(settings, {"training.validation_points": 1}), seeds, False)

    hidden, nominal = runs(cl.load_settings(BENCH, HIDDEN)), runs(BENCH)
    scores = {}
    for seed, result in enumerate(fits(folder, seeds)):
        ways = {
            "in silico": (hidden, "in-silico"),
            "nominal bench": (nominal, "optical"),
            "twin": (runs(cl.settings_of(result)), "optical"),
            "hidden bench": (hidden, "optical"),
        }
        for task in tasks:
            for way, (bench, method) in ways.items():
                score = accuracy_on(hidden, bench.train(task, method, seed))
                scores.setdefault((task, way), []).append(score)
            print(seed, task, *(f"{scores[task, way][-1]:.1f}" for way in ways), flush=True)
    print("task", "trained on", "median", "quartiles", "range", sep="\t")
    for (task, way), values in scores.items():
        least, lower, median, upper, most = np.percentile(values, [0, 25, 50, 75, 100])
        spreads = f"{lower:.1f}–{upper:.1f}", f"{least:.1f}–{most:.1f}"
        print(task, way, f"{median:.1f}", *spreads, sep="\t")


if __name__ == "__main__":
    app()
