"""The names of the cameras that watch matrix layers, and the largest values that they read."""

import numpy as np


def cameras(depth: int) -> dict[str, int]:
    """The cameras of `depth` weight layers, in the order of their readings, with their layers."""
    hidden = range(1, depth)
    return {f"a{n}": n for n in hidden} | {f"z{depth}": depth} | {f"delta{n}": n for n in hidden}


def numbered(name: str, number: int) -> str:
    """The first cell, slit, focus and hidden layer go without a number."""
    return name if number == 1 else f"{name}{number}"


def neuron_axes(depth: int) -> list[str]:
    """The name of each layer's axis in a result."""
    return ["input", *(numbered("hidden", layer) for layer in range(1, depth)), "output"]


def sees_probe(camera: str) -> bool:
    return camera.startswith("delta")


def peak_sum(count: int) -> float:
    """The largest sum of `count` products that is planned for: all at 1, or three times √count."""
    return min(count, 3 * count**0.5)


def peaks(layers: tuple[int, ...]) -> dict[str, float]:
    """The largest value that each camera is set up for.

    The first sum, each way, can reach its `peak_sum`. Hidden neurons are taken to add up as
    independent full-scale values do.
    """
    depth, roots = len(layers) - 1, np.sqrt(layers)
    return {
        name: peak_sum(layers[-1]) * roots[layer + 1 : -1].prod()
        if sees_probe(name)
        else peak_sum(layers[0]) * roots[1:layer].prod()
        for name, layer in cameras(depth).items()
    }
