"""Wake listeners through named pipes. A writer stores first and wakes after, so a lost wake-up only costs time."""

import errno
import math
import os
import select
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Protocol, Self

# A writer can be killed between storing and waking, so every listener also checks the disk now and then.
LOOK_AGAIN_SECONDS = 5
QUIET_FACTOR = 4  # it checks this much less often after a wait that nothing ended
PIPE_SUFFIX = ".bell"  # the processes of an earlier version may still be listening under this name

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
            if name.endswith(PIPE_SUFFIX) and topic in (None, name.partition(".")[0]):
                _write_to(f"{folder}/{name}")


def _write_to(fifo: str) -> None:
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
    """Gets every wake-up from the moment it is created. Create it first, then read the disk, then wait."""

    def __init__(self, locate: Callable[[], Path | None], *topics: str) -> None:
        self._locate = locate
        self._topics = topics
        self._quiet = False
        self._fifos: dict[int, str] = {}
        self._open_pipes(locate())

    def _open_pipes(self, folder: Path | None) -> None:
        self.close()
        if folder is None:
            return
        for topic in self._topics:
            unique = os.urandom(6).hex()
            draft = f"{folder}/.{unique}"
            fifo = f"{folder}/{topic}.{unique}{PIPE_SUFFIX}"
            with suppress(FileNotFoundError):  # the team has just ended
                os.mkfifo(draft, 0o600)
                self._fifos[os.open(draft, os.O_RDWR | os.O_NONBLOCK)] = fifo
                os.rename(draft, fifo)  # a writer deletes a pipe that nobody has open, so it gets its name last

    def wait(self, seconds: float = math.inf, also: Readable | None = None) -> bool:
        """Sleep until a wake-up, the time limit or input on `also`. Returns whether `also` has input."""
        handles = list(self._fifos)
        if also:
            handles.append(also.fileno())
        longest = LOOK_AGAIN_SECONDS
        if self._quiet and self._fifos:
            longest *= QUIET_FACTOR
        ready = select.select(handles, [], [], max(min(seconds, longest), 0))[0]
        self._quiet = not ready
        for handle in self._fifos.keys() & ready:
            os.read(handle, 1 << 16)
        if not ready and not self._has_pipes():
            self._open_pipes(self._locate())  # the team was resumed, or its folder was deleted
        return also is not None and also.fileno() in ready

    def _has_pipes(self) -> bool:
        return bool(self._fifos) and all(os.path.exists(fifo) for fifo in self._fifos.values())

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
