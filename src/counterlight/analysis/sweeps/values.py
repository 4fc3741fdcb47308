"""Reads the values of one varied setting: a list, or a linear or log range."""

import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from math import isfinite, prod
from typing import Any

import numpy as np

from counterlight.errors import SettingsError
from counterlight.settings.keys import Keys
from counterlight.settings.loading import parse_value
from counterlight.settings.section import USUAL_WAVELENGTH
from counterlight.settings.units import SI, split, to_si

MAX_POINTS = 100_000

type Tune = str | Sequence[str] | Mapping[str, Sequence | str | None]
"""Keys, which may be written `KEY=VALUES`; or a dictionary of the values to try for each."""

_OUTER_COMMA = re.compile(r",(?![^\[\]]*\])")
_RANGE = "START:STOP:COUNT or START:STOP:COUNT:log, as in 15um:240um:5:log"


def parse_vary(known: Keys, assignments: Iterable[str]) -> dict[str, str]:
    """Turn `KEY=VALUES` texts into the `vary` of a sweep."""
    vary: dict[str, str] = {}
    for assignment in assignments:
        key, equals, text = assignment.partition("=")
        if not equals:
            raise SettingsError(
                f'--vary {assignment!r} needs the form KEY=V1,V2,…, as in "slit.width=30um,60um".'
            )
        vary[new_key(known, key, vary)] = text
    return vary


def read_tuned(known: Keys, tune: Tune, varied: Collection[str]) -> dict[str, list[Any]]:
    """Each key to tune, with the values to try. With none, they are searched for."""
    if isinstance(tune, Mapping):
        asked = list(tune.items())
    else:
        texts = (text.partition("=") for text in ([tune] if isinstance(tune, str) else tune))
        asked = [(key, values if equals else None) for key, equals, values in texts]
    tuned: dict[str, list[Any]] = {}
    for name, given in asked:
        key = new_key(known, name, ())
        numeric = known.unit(key) or known.annotation(key) in (int, float, int | None, float | None)
        if key in varied or key in tuned:
            raise SettingsError(
                f"tune = {key}: it is varied or tuned already. Keep one of the two."
            )
        if not numeric or key.endswith(".seed"):
            raise SettingsError(
                f"tune = {key}: only a quantity can be tuned. Vary this one instead."
            )
        tuned[key] = [] if given is None else read_values(known, key, given)
    return tuned


def new_key(known: Keys, key: str, taken: Iterable[str]) -> str:
    """A known key in its usual spelling, which must not be among those `taken`."""
    key = ".".join(known.split(key.strip().lower()))
    if key in taken:
        raise SettingsError(f"{key} is varied twice. Give all its values in one list.")
    return key


def limit_points(*counts: int) -> None:
    if (total := prod(counts)) > MAX_POINTS:
        raise SettingsError(
            f"The sweep has {total:,} points, past the limit of {MAX_POINTS:,}. "
            "Use fewer values or seeds, or split it."
        )


def read_values(known: Keys, key: str, given: Any) -> list[Any]:
    """Values as a settings file writes them, from a sequence or from text with commas."""
    if isinstance(given, str):
        items = [item.strip() for item in _OUTER_COMMA.split(given)]
        if not all(items):
            raise SettingsError(f"{key} = {given!r} has an empty value. Write V1,V2,… or {_RANGE}.")
        values: list[Any] = []
        for item in items:
            is_range = ":" in item and not known.names_file(key, item)
            values += _range(known, key, item) if is_range else [parse_value(item)]
            limit_points(len(values))
        return values
    if not hasattr(given, "__len__") or getattr(given, "ndim", 1) == 0 or not len(given):
        raise SettingsError(f"{key} = {given!r}: give a list of one or more values, or {_RANGE}.")
    limit_points(len(given))
    return [value.tolist() if hasattr(value, "tolist") else value for value in given]


def _range(known: Keys, key: str, text: str) -> list[Any]:
    def refuse(fix: str) -> SettingsError:
        return SettingsError(f"{key} = {text}: {fix}.")

    parts = [part.strip() for part in text.split(":")]
    if len(parts) < 3 or [part.lower() for part in parts[3:]] not in ([], ["log"]):
        raise refuse(f"write a range as {_RANGE}")
    if not re.fullmatch(r"[0-9]{1,18}", parts[2]) or (count := int(parts[2])) < 2:
        raise refuse("a range's third part counts its values, so make it a whole number from 2")
    limit_points(count)
    try:
        start, stop, unit = _ends(known, key, parts[0], parts[1])
    except SettingsError as problem:
        raise refuse(str(problem)) from None
    if not (isfinite(start) and isfinite(stop)):
        raise refuse("a range's ends must be finite")
    if parts[3:] and not start * stop > 0:
        raise refuse("a log range cannot reach or cross zero. Add zero as in 0,1:100:3:log")
    spaced = (np.geomspace if parts[3:] else np.linspace)(start, stop, count)
    if not parts[3:]:
        spaced[np.abs(spaced) < 1e-13 * abs(stop - start)] = 0
    # Rounding gives a range the very values that a list of the same numbers has.
    numbers = [float(f"{number:.12g}") for number in spaced]
    if known.annotation(key) in (int, int | None):
        return [round(number) for number in numbers]
    return [f"{number!r} {unit}" for number in numbers] if unit else numbers


def _ends(known: Keys, key: str, *texts: str) -> tuple[float, float, str]:
    """Both ends of a range, in one unit."""
    if not (shown := known.unit(key)):
        try:
            return float(texts[0]), float(texts[1]), ""
        except ValueError:
            raise SettingsError("a range of this setting needs plain numbers at its ends") from None
    limits = known.limits(key)
    ends = [to_si(parse_value(text), shown, USUAL_WAVELENGTH, limits) for text in texts]
    first, second = (split(text) for text in texts)
    if first and second and first[1] == second[1]:
        return first[0], second[0], first[1]
    if shown == "waves":
        raise SettingsError("write both ends in the same unit")
    return ends[0], ends[1], SI[shown]
