"""An append-only file of JSON lines."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Generic, TypeVar

import msgspec

from tmuxteam.base.errors import Damaged
from tmuxteam.base.files import decode, private

T = TypeVar("T")


class Journal(Generic[T]):
    """Writers must take turns. Readers need not: a line counts only once its newline is there."""

    def __init__(self, path: Path, kind: Any, lossy: bool = False) -> None:
        self.path = path
        self.kind = kind
        self._lossy = lossy  # whether a damaged line is skipped, instead of being an error

    def append(self, entry: T, durable: bool = True) -> None:
        line = msgspec.json.encode(entry) + b"\n"
        with open(self.path, "a+b", buffering=0, opener=private) as file:
            end = _cut_torn_line(file.fileno())
            try:
                while line:
                    line = line[file.write(line) :]
                if durable:
                    os.fsync(file.fileno())
            except OSError as error:
                file.truncate(end)
                raise OSError(error.errno, error.strerror, str(self.path)) from None

    def sync(self) -> None:
        with self.path.open("rb") as file:
            os.fsync(file.fileno())

    def read(self, offset: int = 0) -> Iterator[tuple[T, int]]:
        """Each entry from an offset on, with the offset of the one after it."""
        if self.size() <= offset:
            return
        with self.path.open("rb") as file:
            file.seek(offset)
            for line in file:
                if not line.endswith(b"\n"):
                    return
                offset += len(line)
                try:
                    if not line.isspace():
                        yield decode(line, self.kind, self.path, "Move it away to go on without its entries."), offset
                except Damaged:
                    if not self._lossy:
                        raise

    def pad(self, size: int) -> None:
        """Grow the file to a size, so that an offset into a lost file never points into the middle of a new entry."""
        missing = size - self.size()
        if missing > 0:
            with open(self.path, "ab", opener=private) as file:
                file.write(b" " * (missing - 1) + b"\n")

    def tail(self, size: int = 1 << 18) -> list[T]:
        """The whole entries in the last `size` bytes."""
        start = self.size() - size
        if start <= 0:
            return self.entries()
        with self.path.open("rb") as file:
            file.seek(start)
            start += len(file.readline())
        return [entry for entry, _ in self.read(start)]

    def entries(self) -> list[T]:
        return [entry for entry, _ in self.read()]

    def size(self) -> int:
        try:
            return os.stat(self.path).st_size
        except FileNotFoundError:
            return 0


def _cut_torn_line(handle: int) -> int:
    """Drop what a writer left when it was killed in mid-line. That entry was never accepted."""
    size = os.fstat(handle).st_size
    end = size
    while end:
        start = max(end - 4096, 0)
        newline = os.pread(handle, end - start, start).rfind(b"\n")
        if newline >= 0:
            end = start + newline + 1
            break
        end = start
    if end < size:
        os.ftruncate(handle, end)
    return end
