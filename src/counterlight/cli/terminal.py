"""Prints to any terminal or file, whatever its encoding."""

import codecs
import io
import sys

_PLAIN = {
    "π": "pi", "δ": "delta", "λ": "lambda", "φ": "phi", "µ": "u", "°": "deg", "−": "-", "×": "x",
    "²": "^2", "±": "+/-", "√": "sqrt ", "…": "...",
}  # fmt: skip
_SPELLING = "counterlight.spelling"


def _spelt_out(problem: UnicodeError) -> tuple[str, int]:
    assert isinstance(problem, UnicodeEncodeError)
    letter = problem.object[problem.start]
    return _PLAIN.get(letter, ascii(letter)[1:-1]), problem.start + 1


codecs.register_error(_SPELLING, _spelt_out)


def spell_out_missing_letters() -> None:
    """Windows gives a redirected stream a code page such as cp1252, which has no Greek."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors=_SPELLING)


def print_file(text: str) -> None:
    """Print what must read back as UTF-8. In any other encoding, only ASCII does."""
    if codecs.lookup(sys.stdout.encoding or "utf-8").name != "utf-8":
        text = text.encode("ascii", _SPELLING).decode()
    print(text, end="")
