"""Writes files so that none is ever half written, or replaced unasked."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path
from tempfile import TemporaryFile
from typing import NamedTuple
from uuid import uuid4

from counterlight.errors import CounterlightError, SettingsError

_LOCK = ".counterlight.lock"


class _Draft(NamedTuple):
    temporary: Path
    path: Path
    overwrite: bool


_drafts: ContextVar[list[_Draft] | None] = ContextVar("drafts", default=None)


def refuse_to_overwrite(path: Path) -> None:
    if path.exists():
        raise SettingsError(
            f"{path} exists. Choose another place, or use --overwrite (overwrite=True in Python)."
        )


def require_writable(folder: Path) -> None:
    """Find out before the work, and not after it, whether `folder` can be made and written to."""
    nearest = next(each for each in (folder, *folder.absolute().parents) if os.path.lexists(each))
    try:
        with TemporaryFile(dir=nearest) as file:
            file.write(b"counterlight")
    except OSError as problem:
        raise SettingsError(
            f"{folder} cannot be written to: {problem.strerror}. Choose another folder."
        ) from None


@contextmanager
def claimed(folder: Path) -> Iterator[None]:
    """Make a folder, and keep other processes from writing their results in it meanwhile.

    The system frees the lock if its process dies. A new folder that is left empty is removed.
    """
    from filelock import FileLock, Timeout

    require_writable(folder)
    made = not folder.exists()
    folder.mkdir(parents=True, exist_ok=True)
    lock = FileLock(folder.resolve() / _LOCK, blocking=False, is_singleton=True)
    try:
        lock.acquire()
    except Timeout:
        raise SettingsError(
            f"Another run is writing to {folder}. Wait for it to end, or choose another folder."
        ) from None
    try:
        yield
    finally:
        if lock.lock_counter == 1:
            with suppress(OSError):
                os.unlink(lock.lock_file)
        lock.release()
        if made and not any(folder.iterdir()):
            folder.rmdir()


def is_free(folder: Path) -> bool:
    """Whether no other run is writing to a folder."""
    with suppress(SettingsError), claimed(folder):
        return True
    return False


@contextmanager
def together() -> Iterator[list[_Draft]]:
    """No file that is written inside the block takes its place until all of them are whole."""
    if (outer := _drafts.get()) is not None:
        yield outer
        return
    token = _drafts.set(drafts := [])
    try:
        yield drafts
        for draft in drafts:
            if not draft.overwrite or draft.path.is_dir():
                refuse_to_overwrite(draft.path)
        for draft in drafts:
            os.replace(draft.temporary, draft.path)
    finally:
        _drafts.reset(token)
        for draft in drafts:
            with suppress(OSError):
                draft.temporary.unlink()


@contextmanager
def writing(path: str | Path, overwrite: bool = False) -> Iterator[Path]:
    """Yield a temporary path, whose file takes the place of `path` only once it is whole."""
    path = Path(path)
    with together() as drafts:
        drafts.append(_Draft(path.with_name(f".{uuid4().hex}{path.suffix}"), path, overwrite))
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            yield drafts[-1].temporary
        except OSError as problem:
            raise CounterlightError(
                f"{path} cannot be written: {problem.strerror or problem}. Earlier results are as "
                "they were."
            ) from problem
