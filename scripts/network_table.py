"""Train the larger presets and their controls over consecutive seeds, for the manual."""

import json
from pathlib import Path

import cyclopts
import numpy as np

import counterlight as cl
from counterlight.learning.activation import Activation
from counterlight.learning.comparison import both_gradients, cosines
from counterlight.learning.methods import InSilico
from counterlight.learning.run import Run, stream
from counterlight.learning.trained import weights_of
from counterlight.learning.training import train_together

PRESETS = ("wide", "deep", "diffractive", "convolutional")
CASES = {
    "probe": {},
    "exact": {"training.gradient": "exact"},
    "no medium": {"cell.optical_depth": 0, "amplifier.gain": "none"},
    "probe blocked": {"probe.blocked": True},
    "rings": {"training.dataset": "rings"},
    "rings, no medium": {
        "training.dataset": "rings",
        "cell.optical_depth": 0,
        "amplifier.gain": "none",
    },
}
BINS = {"camera.binning": 4}
COSINE_STEPS = 12


def gradient_cosines(settings, bench, result):
    """For each layer, the median over steps spread through training."""
    places = np.linspace(0, result.sizes["step"] - 1, COSINE_STEPS).round().astype(int)
    steps = result.isel(step=places)
    weights = tuple(steps[f"step_w{n + 1}"].values for n in range(len(bench.axes)))
    order, rng = steps.step_example.values, stream(settings, "products")
    batches = result.training_inputs.values[order], result.training_labels.values[order]
    both = both_gradients(bench, weights, *batches, settings.training.logit_gain, rng)
    flat = ([each.reshape(COSINE_STEPS, 1, -1) for each in layers] for layers in both)
    return [float(np.median(each)) for each in map(cosines, *flat, strict=True)]


def equations(settings, bench):
    """Eqs. 1 to 6 alone, at the paper's depth of 7.3, from the same data and first weights."""
    run = Run(settings, bench)
    run.method = InSilico((Activation(7.3, 1.0, 1.0),))
    inputs, labels = run.validation
    run.validation = run.validation._replace(inputs=inputs[:1], labels=labels[:1])
    outputs = run.method.forward(weights_of(train_together([run])[0]), inputs)[1]
    return float(np.mean(outputs.argmax(axis=-1) == labels))


def measure(preset, case, overrides, seeds, found, store):
    bench = None
    for seed in range(seeds):
        if (key := f"{preset}/{case}/{seed}") in found:
            continue
        settings = cl.load_settings(preset, overrides | {"training.seed": seed})
        bench = bench or cl.set_up(settings).bench()
        if case == "equations":
            found[key] = {"accuracy": equations(settings, bench)}
        else:
            result = cl.train(settings, bench=bench, map_epochs=())
            found[key] = {"accuracy": float(result.accuracy[-1])}
            if case == "probe":
                found[key]["cosines"] = gradient_cosines(settings, bench, result)
        store.write_text(json.dumps(found))
    rows = [found[f"{preset}/{case}/{seed}"] for seed in range(seeds)]
    low, median, high = 100 * np.percentile([row["accuracy"] for row in rows], [0, 50, 100])
    layers = np.median([row.get("cosines", []) for row in rows], axis=0)
    shown = ", ".join(f"{value:.2f}" for value in layers)
    print(f"| {preset} | {case} | {median:.1f} ({low:.1f}–{high:.1f}) | {shown} |", flush=True)


def main(
    presets: tuple[str, ...] = PRESETS,
    seeds: int = 5,
    fashion: Path | None = None,
    store: Path = Path("results/network-table.json"),
):
    """`fashion` is the folder of Fashion-MNIST's IDX files. `store` lets a long run resume."""
    store.parent.mkdir(parents=True, exist_ok=True)
    found = json.loads(store.read_text()) if store.exists() else {}
    print(
        "| Preset | Case | Median accuracy, % (range) | Cosine of each layer |\n|---|---|---|---|"
    )
    for preset in presets:
        dense = cl.load_settings(preset).network.kind == "dense"
        cases = {name: each for name, each in CASES.items() if dense or "rings" not in name}
        if preset == "wide" and fashion:
            clothes = {"training.dataset": fashion, "training.training_points": 30_000}
            cases |= {"fashion": clothes, "equations": clothes}
        for case, overrides in cases.items():
            measure(preset, case, overrides | (BINS if dense else {}), seeds, found, store)


if __name__ == "__main__":
    cyclopts.run(main)
