"""Timing, and the comparison of answers that comes before it."""

import statistics
import time

import jax
import numpy as np


def seconds(function, budget=1.5):
    """The median time of a call, after one call to warm up, over at least three."""
    jax.block_until_ready(function())
    times = []
    while len(times) < 3 or sum(times) < budget:
        start = time.perf_counter()
        jax.block_until_ready(function())
        times.append(time.perf_counter() - start)
    return statistics.median(times)


def difference(found, expected):
    found, expected = np.asarray(found), np.asarray(expected)
    return float(np.linalg.norm(found - expected) / np.linalg.norm(expected))


def table(title, header, rows):
    print(f"\n### {title}\n")
    for row in (header, ["---"] * len(header), *rows):
        print("| " + " | ".join(map(str, row)) + " |", flush=True)
