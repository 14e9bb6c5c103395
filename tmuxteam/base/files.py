"""Read, replace and lock files so that no crash leaves one half written."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TypeVar

import msgspec

from tmuxteam.base.errors import Damaged, TeamError

T = TypeVar("T")
LOCK_SECONDS = 5


def decode(data: bytes, kind: type[T], source: object, advice: str = "Repair it, or restore it from a backup.") -> T:
    try:
        return msgspec.json.decode(data, type=kind)
    except (msgspec.DecodeError, UnicodeError) as error:
        raise Damaged(f"{source} is damaged, or from a newer tmuxteam: {error}. {advice}") from None


def load(path: Path | str, kind: type[T]) -> T | None:
    """The file's value, or None if there is no such file."""
    try:
        with open(path, "rb", buffering=0) as file:
            return decode(file.read(), kind, path)
    except FileNotFoundError:
        return None


def save(path: Path, value: object) -> None:
    """Replace a file with a value as JSON. Writers of one file must take turns."""
    data = msgspec.json.encode(value)
    draft = path.with_name(f".{path.name}.tmp")
    try:
        with open(draft, "wb", opener=private) as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    except OSError as error:
        with suppress(OSError):
            draft.unlink()
        raise OSError(error.errno, error.strerror, str(path)) from None


def private(path: str, flags: int) -> int:
    """An opener for `open` that creates a file which only this user can read."""
    return os.open(path, flags, 0o600)


def read_text(path: Path) -> str:
    """Read a file that a person wrote. It may have a BOM and any line endings, but must be UTF-8."""
    try:
        return path.read_text("utf-8-sig")
    except UnicodeError:
        raise TeamError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None


@contextmanager
def locked(path: Path, seconds: float = LOCK_SECONDS) -> Iterator[None]:
    from filelock import FileLock, Timeout  # it is slow to load, and commands that only read take no lock

    if not path.parent.is_dir():  # filelock would create it, and so bring a removed team back
        raise TeamError(f"{path.parent} is gone, so the team no longer exists.")
    lock = FileLock(path, timeout=seconds, poll_interval=0.002, fallback_to_soft=False)
    try:
        lock.acquire()
    except Timeout:
        raise TeamError(
            f"The lock {path} has been held for {seconds:g} s. Its holder may be stopped: continue or end that process."
        ) from None
    except (OSError, NotImplementedError) as error:
        raise TeamError(f"Cannot take the lock {path}: {error}. TMUXTEAM_HOME needs a disk with flock.") from None
    try:
        yield
    finally:
        lock.release()
