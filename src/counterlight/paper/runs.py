"""Training runs on one bench, each computed once however many figures show it."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any, NamedTuple

import xarray as xr

from counterlight.bench.bench import Bench
from counterlight.designs.setup import Setup
from counterlight.learning.run import Run
from counterlight.learning.training import train_together
from counterlight.results import labelled
from counterlight.settings.model import Settings

SNAPSHOTS = (1, 3, 6, 10)
"""The epochs after which the paper's Fig. 3b shows the decision regions."""


class Trained(NamedTuple):
    run: Run
    result: xr.Dataset


class Runs:
    """`count` consecutive seeds, from the settings' own. With `maps`, the first gets regions."""

    def __init__(self, settings: Settings, count: int, maps: bool = True) -> None:
        self.settings, self.maps = settings, maps
        self.seeds = range(settings.training.seed, settings.training.seed + count)
        self._trained: dict[tuple, Trained] = {}

    @cached_property
    def setup(self) -> Setup:
        return Setup(self.settings)

    @cached_property
    def bench(self) -> Bench:
        return self.setup.bench()

    def train(
        self, task: str, method: str, seed: int, rate: float | None = None, **fields: Any
    ) -> Trained:
        """`rate` stands in for the learning rate, and `fields` for the method's own."""
        key = task, method, seed, rate, *sorted(fields.items())
        if key not in self._trained:
            chosen = {
                "training.dataset": task,
                "training.gradient": method,
                "training.seed": seed,
                "training.learning_rate": rate or self.settings.training.learning_rate,
            }
            run = Run(self.settings.with_values(chosen), self.bench)
            run.method = replace(run.method, **fields)
            shown = self.maps and seed == self.seeds[0] and method in ("optical", "in-silico")
            detailed = (task, method) == (self.settings.training.dataset, "optical")
            epochs = (*SNAPSHOTS * detailed, -1) * shown
            self._trained[key] = Trained(run, train_together([run], map_epochs=epochs)[0])
        return self._trained[key]

    def labelled(self, kind: str, *parts: xr.Dataset) -> xr.Dataset:
        merged = xr.merge(parts, join="outer", compat="no_conflicts", combine_attrs="override")
        return merged.drop_attrs(deep=False).assign_attrs(labelled(kind, self.settings, {}).attrs)


def tabulate(measure: Callable[..., xr.Dataset], **axes: Sequence[Any]) -> xr.Dataset:
    """`measure` at every combination of `axes`. Runs with fewer epochs are padded with NaN."""
    (name, values), *others = axes.items()

    def row(value: Any) -> xr.Dataset:
        if not others:
            return measure(**{name: value})
        return tabulate(lambda **rest: measure(**{name: value}, **rest), **dict(others))

    rows = xr.concat([row(value) for value in values], name, data_vars="all", join="outer")
    return rows.assign_coords({name: list(values)})
