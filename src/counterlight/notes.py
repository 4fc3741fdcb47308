"""Warnings, as about what a file holds that is left out. They are logged, and kept in results."""

import logging
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import lru_cache, wraps
from typing import Any

log = logging.getLogger("counterlight")

_listening: ContextVar[tuple[list[str], ...]] = ContextVar("listening", default=())


def note(text: str) -> None:
    log.warning(text)
    _pass_on([text])


@contextmanager
def collected() -> Iterator[list[str]]:
    """Yield a list that gains each note made inside the block, once."""
    notes: list[str] = []
    token = _listening.set((*_listening.get(), notes))
    try:
        yield notes
    finally:
        _listening.reset(token)


def listed(words: Iterable[Any]) -> str:
    """For a sentence: "a, b and c"."""
    *others, last = [str(word) for word in words] or ["none"]
    return f"{', '.join(others)} and {last}" if others else last


def so_far() -> list[str]:
    """The notes of the outermost block that collects them, which is a whole command."""
    return list(next(iter(_listening.get()), ()))


def remembered[**Arguments, Value](
    function: Callable[Arguments, Value], most: int = 16
) -> Callable[Arguments, Value]:
    """Cache a function with its notes, which are logged once but collected at every call."""

    @lru_cache(maxsize=most)
    def with_notes(*arguments: Any, **options: Any) -> tuple[Value, list[str]]:
        with collected() as notes:
            return function(*arguments, **options), notes

    @wraps(function)
    def cached(*arguments: Arguments.args, **options: Arguments.kwargs) -> Value:
        value, notes = with_notes(*arguments, **options)  # pyright: ignore[reportArgumentType]
        _pass_on(notes)
        return value

    return cached


def _pass_on(texts: list[str]) -> None:
    for notes in _listening.get():
        notes.extend(text for text in texts if text not in notes)
