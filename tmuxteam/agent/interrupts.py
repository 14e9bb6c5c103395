"""Escape, delivered as SIGINT, and let through only where the agent can pick up afterwards."""

import signal
from collections.abc import Iterator
from contextlib import contextmanager

from tmuxteam.base.errors import Interrupted


class Interrupts:
    def __init__(self) -> None:
        self._open = False
        self._pending = False

    def listen(self) -> None:
        signal.signal(signal.SIGINT, self._arrive)

    def _arrive(self, *_: object) -> None:
        if self._open:
            self._open = False
            raise Interrupted
        self._pending = True

    def forget(self) -> None:
        self._pending = False

    @contextmanager
    def allowed(self) -> Iterator[None]:
        self._open = True
        try:
            if self._pending:
                self._pending = False
                raise Interrupted
            yield
        finally:
            self._open = False
