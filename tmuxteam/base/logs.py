"""Going on after an error that nobody waits to hear of, with a line in the supervisor's log or on stderr."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager

from tmuxteam.base.errors import EXPECTED, explain

log = logging.getLogger("tmuxteam")


def log_failure(doing: str, error: Exception) -> str:
    """Log it, with a traceback if it is a bug, and return what to tell whoever asked."""
    if isinstance(error, EXPECTED):
        log.warning("%s failed: %s", doing, explain(error))
        return explain(error)
    log.error("%s failed unexpectedly", doing, exc_info=error)
    return f"{doing} failed unexpectedly: {type(error).__name__}: {error}. `tmuxteam doctor` names the log."


@contextmanager
def logged(doing: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # noqa: BLE001  A thread of the supervisor must outlive any one failure.
        log_failure(doing, error)
