"""Doorbells: a writer stores first and rings after, so a lost ring costs only time."""

import errno
import math
import os
import select
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Protocol, Self

# A writer can be killed between storing and ringing, so every listener also looks by itself now and then.
LOOK_AGAIN_SECONDS = 5
QUIET_FACTOR = 4  # it looks this much less often once a look has found nothing

BOARD = "@board"  # a task may have become free
EVENTS = "@events"
REQUESTS = "@requests"
ROSTER = "@roster"
# A member's own name is the topic for its mail and for anything else that it must notice.


class Readable(Protocol):
    def fileno(self) -> int: ...


def wake(folder: Path | None, topic: str | None = None) -> None:
    """Wake those who listen for a topic, or everyone."""
    if folder is None:
        return
    with suppress(FileNotFoundError):
        for name in os.listdir(folder):
            if name.endswith(".bell") and topic in (None, name.partition(".")[0]):
                _press(f"{folder}/{name}")


def _press(fifo: str) -> None:
    try:
        handle = os.open(fifo, os.O_WRONLY | os.O_NONBLOCK)
    except OSError as error:
        if error.errno == errno.ENXIO:  # its listener was killed
            with suppress(FileNotFoundError):
                os.unlink(fifo)
        return
    with suppress(BlockingIOError, BrokenPipeError):
        os.write(handle, b".")
    os.close(handle)


class Listener:
    """Hears every ring from the moment it is made. Make it first, then look at the disk, then wait."""

    def __init__(self, locate: Callable[[], Path | None], *topics: str) -> None:
        self._locate = locate
        self._topics = topics
        self._quiet = False
        self._fifos: dict[int, str] = {}
        self._hang(locate())

    def _hang(self, folder: Path | None) -> None:
        self.close()
        for topic in self._topics if folder else ():
            unique = os.urandom(6).hex()
            draft, fifo = f"{folder}/.{unique}", f"{folder}/{topic}.{unique}.bell"
            with suppress(FileNotFoundError):  # the team has just ended
                os.mkfifo(draft, 0o600)
                self._fifos[os.open(draft, os.O_RDWR | os.O_NONBLOCK)] = fifo
                os.rename(draft, fifo)  # only now, or a ringer would clear it away as abandoned

    def wait(self, seconds: float = math.inf, also: Readable | None = None) -> bool:
        """Sleep until a ring, the time, or something to read on `also`. Returns whether it was the last."""
        handles = [*self._fifos, also.fileno()] if also else list(self._fifos)
        longest = LOOK_AGAIN_SECONDS * (QUIET_FACTOR if self._quiet and self._fifos else 1)
        ready = select.select(handles, [], [], max(min(seconds, longest), 0))[0]
        self._quiet = not ready
        for handle in self._fifos.keys() & ready:
            os.read(handle, 1 << 16)
        if not ready and not (self._fifos and all(map(os.path.exists, self._fifos.values()))):
            self._hang(self._locate())  # the team was resumed, or its folder swept away
        return also is not None and also.fileno() in ready

    def close(self) -> None:
        while self._fifos:
            handle, fifo = self._fifos.popitem()
            with suppress(FileNotFoundError):
                os.unlink(fifo)
            os.close(handle)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
