"""Print the manual's numbers on the paper, from the data that `counterlight figures` saved."""

from pathlib import Path

import cyclopts
import numpy as np
import xarray as xr

from counterlight import load_result

GOOD = 0.95


def show(title, values, form=".1f"):
    """The median over seeds, with the least and the greatest."""
    parts = [np.vectorize(f"{{:{form}}}".format)(part) for part in _spread(values)]
    text = np.vectorize("{} ({}–{})".format)(*parts)
    table = values.isel(seed=0, drop=True).copy(data=text)
    print(f"\n{title}\n{table.to_pandas().to_string() if table.ndim else table.item()}")


def _spread(values):
    return values.median("seed"), values.min("seed"), values.max("seed")


def last(values):
    """Each task has its own number of epochs."""
    return values.isel(epoch=values.count("epoch") - 1)


def fig2(data):
    factors = {"saturation_power": 1e6, "mode_size": 1e6, "multiplicative_noise": 100}
    for name in [name.removeprefix("seed_") for name in data if name.startswith("seed_")]:
        values = factors.get(name, 1) * data[f"seed_{name}"]
        if name == "crosstalk":
            values = 100 * abs(values - np.eye(data.sizes["hidden"])).max(["hidden", "source"])
        show(name, values, ".3g")


def fig3(data):
    each = xr.corr(data.optical_gradient, data.digital_gradient, "step").isel(input=[0, 1])
    show("Median correlation of a run's ten gradients", each.median(["hidden", "input"]), ".2f")
    show("Least correlation of a run's ten gradients", each.min(["hidden", "input"]), ".2f")
    steps = int(data.updates.max(["gradient", "task", "seed"])[1])
    for name, part in (("first", slice(steps)), ("last", slice(-steps, None))):
        errors = abs(data.mean_delta2.isel(step=part)).mean(["step", "label", "output"])
        show(f"Size of the mean δ2 in the {name} epoch", errors, ".3f")


def curves(data):
    accuracy = last(data.accuracy)
    show("Last accuracy, %", 100 * accuracy)
    print(f"\nSeeds at 99% or more\n{(accuracy >= 0.99).sum('seed').to_pandas()}")
    show("Median cosine of a run", data.cosine.median("sample"), ".3f")
    thirds = data.cosine.sel(layer=1).coarsen(sample=data.sizes["sample"] // 3)
    by_third = thirds.construct(sample=("third", "within")).median(["seed", "within"])
    print(f"\nW1's median cosine in each third of training\n{by_third.to_pandas().round(3)}")
    print(f"\nOver all runs and steps\n{data.cosine.median(['task', 'seed', 'sample']).values}")


def methods(data):
    show("Last accuracy, %", 100 * last(data.accuracy))
    for cost in ("updates", "measurements"):
        needed = data[cost].where(data.accuracy >= GOOD).fillna(np.inf).min("epoch")
        print(f"\nMedian {cost} to reach {GOOD:.0%}\n{needed.median('seed').to_pandas()}")


def gap(data):
    show("In-silico accuracy, %", 100 * data.accuracy)
    ahead = (data.optical_accuracy - data.accuracy).transpose("baseline", ...)
    show("Optical less in silico, points", 100 * ahead)
    for name, seeds in (("ahead", ahead > 0), ("behind", ahead < 0)):
        print(f"\nSeeds with optical {name}\n{seeds.sum('seed').to_pandas()}")
    show("Accuracy on the model, %", 100 * data.model_accuracy)
    show("Points lost on the bench", 100 * (data.model_accuracy - data.bench_accuracy))
    show("Model's error, %", 100 * data.model_error, ".0f")


def main(folder: Path = Path("figures")):
    for numbers in (fig2, fig3, curves, methods, gap):
        if (path := folder / f"{numbers.__name__}.nc").exists():
            data = load_result(path)
            print(f"\n== {path}, seeds {data.seed.values[0]} to {data.seed.values[-1]}")
            numbers(data)


if __name__ == "__main__":
    cyclopts.run(main)
