"""Taking turns on a member. Work on one, however slow, never holds up work on another."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager


class Claims:
    def __init__(self) -> None:
        self._changed = threading.Condition()  # held only to look at the set
        self._claimed: set[str] = set()

    @contextmanager
    def of(self, *names: str) -> Iterator[None]:
        """Wait until no other thread works on these members. They are taken all at once, so none can deadlock."""
        wanted = {name.lower() for name in names}
        with self._changed:
            self._changed.wait_for(lambda: self._claimed.isdisjoint(wanted))
            self._claimed |= wanted
        try:
            yield
        finally:
            with self._changed:
                self._claimed -= wanted
                self._changed.notify_all()

    def await_none(self, seconds: float | None = None) -> bool:
        """Returns whether all work had ended in time."""
        with self._changed:
            return self._changed.wait_for(lambda: not self._claimed, seconds)
