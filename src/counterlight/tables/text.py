"""A text file, read whole."""

from pathlib import Path

import webencodings

from counterlight.errors import SettingsError

MAX_BYTES = 256_000_000

_BINARY = [chr(code) for code in (*range(9), *range(14, 26))]


def read_text(path: str | Path, max_bytes: int = MAX_BYTES, errors: str = "strict") -> str:
    """A text file, with "\\n" ending its lines. It is UTF-8, or has a byte-order mark."""
    path = Path(path)
    try:
        if not path.is_file():
            raise SettingsError(f"{path} is not a file. Check the path.")
        if (size := path.stat().st_size) > max_bytes:
            raise SettingsError(f"{path} has {size:,} bytes, and the limit is {max_bytes:,}.")
        text, _ = webencodings.decode(path.read_bytes(), "utf-8", errors)
    except OSError as problem:
        raise SettingsError(f"{path} cannot be read: {problem.strerror}.") from problem
    except UnicodeDecodeError as problem:
        raise SettingsError(f"{path} is not UTF-8 text. Save it as UTF-8 text or CSV.") from problem
    if any(control in text for control in _BINARY):
        raise SettingsError(f"{path} is binary, not text. Save it as UTF-8 text or CSV.")
    if not text or text.isspace():
        raise SettingsError(f"{path} is empty.")
    return text.replace("\r\n", "\n").replace("\r", "\n")
