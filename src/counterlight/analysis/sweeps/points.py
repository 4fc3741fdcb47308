"""The points of a sweep: every combination of values and seeds, each checked."""

import hashlib
import json
from collections.abc import Mapping
from itertools import product
from operator import index
from typing import Any, NamedTuple

from counterlight.analysis.sweeps.values import limit_points, new_key, read_values
from counterlight.errors import SettingsError
from counterlight.results import code_version, file_hashes
from counterlight.settings.loading import Experiment, known_keys, loaded
from counterlight.settings.model import Settings

MEASURES = ("train", "characterize")
SEED = "training.seed"


class Point(NamedTuple):
    """One run. It holds only what differs from `base`, so that many points take little memory."""

    base: Settings
    changes: dict[str, Any]
    fingerprint: str

    @property
    def settings(self) -> Settings:
        return self.base.with_values(self.changes)

    @property
    def bench(self) -> str:
        """Equal for the points of a sweep that can share one planned and calibrated bench."""
        return repr([item for item in self.changes.items() if not item[0].startswith("training.")])


class SweepGrid:
    """`values` holds each key's distinct values in SI. `points` is in grid order, seeds last."""

    def __init__(
        self,
        experiment: Experiment,
        vary: Mapping[str, Any],
        overrides: Mapping[str, Any] | None = None,
        seeds: int = 1,
        measure: str = "train",
    ) -> None:
        if measure not in MEASURES:
            raise SettingsError(f"measure = {measure!r}: use {' or '.join(MEASURES)}.")
        self.measure, seeds = measure, positive_count("seeds", seeds)
        written: dict[str, list[Any]] = {}
        known = known_keys(experiment)
        for name, given in vary.items():
            key = new_key(known, name, written)
            written[key] = read_values(known, key, given)
        limit_points(seeds, *map(len, written.values()))
        if SEED in written and seeds > 1:
            raise SettingsError(f"{SEED} is varied, and seeds = {seeds}. Keep one of the two.")

        fixed = {key: v for key, v in (overrides or {}).items() if key.lower() not in written}
        first = {key: values[0] for key, values in written.items()}

        idle: dict[str, str] = {}
        counting: set[str] = set()

        def load(chosen: Mapping[str, Any]) -> Settings:
            found = loaded(experiment, fixed | first | dict(chosen))
            idle.update(found.idle_changes())
            counting.update(found.changed - found.idle.keys())
            return found.settings

        self.base = base = load({})
        # One key at a time first, so that a bad value is found before the whole grid is walked.
        distinct: dict[str, dict[Any, Any]] = {key: {} for key in written}
        for key, values in written.items():
            for value in values:
                distinct[key].setdefault(load({key: value})[key], value)
        self.values = {key: list(values) for key, values in distinct.items()}
        self.repeats = [key for key in written if len(distinct[key]) < len(written[key])]
        load({SEED: base[SEED] + seeds - 1})
        self.seeds = list(distinct.pop(SEED, range(base[SEED], base[SEED] + seeds)))
        self.shape = (*map(len, distinct.values()), len(self.seeds))

        usual = dict(base.items())
        self.points: list[Point] = []
        for combination in product(*(values.items() for values in distinct.values())):
            chosen = dict(zip(distinct, combination, strict=True))
            settings = load({key: value for key, (_, value) in chosen.items()})
            for key, (label, value) in chosen.items():
                if settings[key] != label:
                    raise SettingsError(
                        f"{key} = {value} is another path at each laser.wavelength. "
                        'To vary both, write it as a length, as in "50 nm".'
                    )
            everything = dict(settings.items())
            changes = {key: value for key, value in everything.items() if usual[key] != value}
            inputs = measure, file_hashes(settings), settings.outline()
            self.points += [
                Point(base, changes | {SEED: seed}, _digest([everything | {SEED: seed}, inputs]))
                for seed in self.seeds
            ]
        # One setting may count only at some values of another.
        if never := [sentence for key, sentence in idle.items() if key not in counting]:
            raise SettingsError(never[0])


def positive_count(name: str, value: Any) -> int:
    if isinstance(value, bool) or not hasattr(value, "__index__") or value < 1:
        raise SettingsError(f"{name} = {value!r}: it must be a whole number, at least 1.")
    return index(value)


def _digest(contents: Any) -> str:
    text = json.dumps([contents, code_version()], sort_keys=True)
    return hashlib.sha256(text.encode()).hexdigest()[:32]
