"""Escape reaches an agent as SIGINT. It takes effect only while the agent waits, so it never cuts a write short."""

import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from tmuxteam.base.errors import Interrupted

_waiting = False
_pending = False


def listen() -> None:
    """Take over SIGINT. In a process that never calls this, the functions below do nothing."""
    signal.signal(signal.SIGINT, _arrive)


def end_on_signals() -> None:
    """So that a `finally` gets to clean up."""
    for number in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, lambda number, _: sys.exit(128 + number))


def _arrive(*_: object) -> None:
    global _pending
    _pending = True
    if _waiting:
        check()


def forget() -> None:
    global _pending
    _pending = False


def check() -> None:
    """Raise Interrupted if an interrupt has come since the last check."""
    if _pending:
        forget()
        raise Interrupted


@contextmanager
def interruptible() -> Iterator[None]:
    """Wrap a wait or a long read, during which an interrupt raises at once. Store nothing inside it."""
    global _waiting
    try:
        _waiting = True
        check()
        yield
    finally:
        _waiting = False
