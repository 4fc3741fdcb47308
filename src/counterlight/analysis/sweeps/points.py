"""The points of a sweep: every combination of values and seeds, each checked."""

import hashlib
import json
from collections.abc import Mapping, Sequence
from itertools import product
from operator import index
from typing import Any, NamedTuple

from counterlight.analysis.sweeps.values import Tune, limit_points, new_key, read_tuned, read_values
from counterlight.errors import SettingsError
from counterlight.notes import collected, note
from counterlight.results import code_version, file_hashes
from counterlight.settings.idle import idle_settings
from counterlight.settings.loading import Experiment, known_keys, loader
from counterlight.settings.model import Settings

SCORES = {"train": "accuracy", "characterize": "gradient_cosine"}
"""Each measure's main variable, which summaries give and tuning raises."""

SEED = "training.seed"


class Point(NamedTuple):
    """One run. It holds only what differs from `base`, so that many points take little memory.

    A `padded` one shares its compiled program with more benches, and gives the same numbers.
    """

    base: Settings
    changes: dict[str, Any]
    fingerprint: str
    padded: bool = False

    @property
    def settings(self) -> Settings:
        return self.base.with_values(self.changes)

    @property
    def bench(self) -> str:
        """Equal for the points of a sweep that can share one planned and calibrated bench."""
        return repr([item for item in self.changes.items() if not item[0].startswith("training.")])


class SweepGrid:
    """The checked points of a sweep. The arguments are those of `sweep`.

    Attributes:
        values: Each varied key's distinct values, in SI.
        combinations: The varied keys' values at each place in the grid, as they were written.
        tuned: The keys to tune, each with the values to try if any were given.
        points: In grid order, with the seeds changing fastest.
    """

    def __init__(
        self,
        experiment: Experiment,
        vary: Mapping[str, Any],
        overrides: Mapping[str, Any] | None = None,
        seeds: int = 1,
        measure: str = "train",
        tune: Tune = (),
    ) -> None:
        if measure not in SCORES:
            raise SettingsError(f"measure = {measure!r}: use {' or '.join(SCORES)}.")
        self.measure, seeds = measure, positive_count("seeds", seeds)
        written: dict[str, list[Any]] = {}
        known = known_keys(experiment)
        for name, given in vary.items():
            key = new_key(known, name, written)
            written[key] = read_values(known, key, given)
        limit_points(seeds, *map(len, written.values()))
        if SEED in written and seeds > 1:
            raise SettingsError(f"{SEED} is varied, and seeds = {seeds}. Keep one of the two.")
        self.tuned = read_tuned(known, tune, written)

        self._load, self._overrides = loader(experiment), dict(overrides or {})
        self._first = {key: values[0] for key, values in written.items()}
        self._idle: dict[str, str] = {}
        self._counting: set[str] = set()
        with collected() as self.notes:
            self.base = base = self.settings_at({})
            # One key at a time first, so that a bad value is found before the whole grid is walked.
            distinct = {key: self._distinct(key, values) for key, values in written.items()}
        self.values = {key: list(values) for key, values in distinct.items()}
        self.settings_at({SEED: base[SEED] + seeds - 1})
        self.seeds = list(distinct.pop(SEED, range(base[SEED], base[SEED] + seeds)))
        self.shape = (*map(len, distinct.values()), len(self.seeds))

        self.combinations: list[dict[str, Any]] = []
        self.points: list[Point] = []
        for labels in product(*distinct.values()):
            chosen = {
                key: distinct[key][label] for key, label in zip(distinct, labels, strict=True)
            }
            self.combinations.append(chosen)
            self.points += self.points_at(chosen, self.seeds)
            settings = self.points[-1].settings
            for (key, value), label in zip(chosen.items(), labels, strict=True):
                if settings[key] != label:
                    raise SettingsError(
                        f"{key} = {value} is another path at each laser.wavelength. "
                        'To vary both, write it as a length, as in "50 nm".'
                    )
        self._check_tuned()
        # One setting may count only at some values of another.
        if never := [text for key, text in self._idle.items() if key not in self._counting]:
            raise SettingsError(never[0])

    def settings_at(self, chosen: Mapping[str, Any]) -> Settings:
        chosen = self._first | dict(chosen)
        others = {
            k: value for k, value in self._overrides.items() if k.strip().lower() not in chosen
        }
        found = self._load(others | chosen)
        self._idle.update(found.idle_changes())
        self._counting.update(found.changed - found.idle.keys())
        return found.settings

    def points_at(self, chosen: Mapping[str, Any], seeds: Sequence[int]) -> list[Point]:
        settings, usual = self.settings_at(chosen), dict(self.base.items())
        everything = dict(settings.items())
        changes = {key: value for key, value in everything.items() if usual.get(key, 0.0) != value}
        inputs = self.measure, file_hashes(settings), settings.outline()
        return [
            Point(self.base, changes | {SEED: seed}, _digest([everything | {SEED: seed}, inputs]))
            for seed in seeds
        ]

    def retune(self, found: Sequence[Mapping[str, Any]]) -> None:
        """Move each combination's points to the values that were `found` for it."""
        places = zip(self.combinations, found, strict=True)
        self.points = [
            p for own, best in places for p in self.points_at({**own, **best}, self.seeds)
        ]

    def _distinct(self, key: str, values: list[Any]) -> dict[Any, Any]:
        """Each value as it was first written, by its value in SI."""
        found: dict[Any, Any] = {}
        for value in values:
            found.setdefault(self.settings_at({key: value})[key], value)
        if len(found) < len(values):
            note(f"{key} has values that are equal. Each is measured once.")
        return found

    def _check_tuned(self) -> None:
        """Refuse bad values, and a key that counts at no combination, before anything is run."""
        for key, values in self.tuned.items():
            if None in (self.settings_at({key: value})[key] for value in values):
                raise SettingsError(f"tune = {key}: give numbers to try. Vary it to compare none.")
            settings = (point.settings for point in self.points[:: len(self.seeds)])
            fixes = [idle_settings(each, each, [key]).get(key) for each in settings]
            if all(fixes):
                raise SettingsError(f"tune = {key}: it has no effect: {fixes[0]}.")


def positive_count(name: str, value: Any) -> int:
    if isinstance(value, bool) or not hasattr(value, "__index__") or value < 1:
        raise SettingsError(f"{name} = {value!r}: it must be a whole number, at least 1.")
    return index(value)


def _digest(contents: Any) -> str:
    text = json.dumps([contents, code_version()], sort_keys=True)
    return hashlib.sha256(text.encode()).hexdigest()[:32]
