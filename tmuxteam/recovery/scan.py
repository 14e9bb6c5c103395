"""One look at this user's processes and tmux servers, shared by everything that cleanup judges."""

import os
import threading
from collections.abc import Iterable
from contextlib import suppress
from functools import cached_property

from tmuxteam.base.processes import ProcessTable
from tmuxteam.base.wire import listens
from tmuxteam.tmux.panes import Pane, panes_if_any
from tmuxteam.tmux.server import Tmux, TmuxError, enclosing_socket, socket_folder

ANSWER_SECONDS = 5


class SystemScan:
    def __init__(self, also: str | None = None) -> None:
        self._also = also
        self._panes: dict[str, list[Pane] | TmuxError] = {}

    @cached_property
    def processes(self) -> ProcessTable:
        return ProcessTable()

    @cached_property
    def sockets(self) -> list[str]:
        """Those of the user's tmux servers that can be found without a record of them."""
        found = [enclosing_socket(), self._also]
        with suppress(OSError):
            found += [str(path) for path in socket_folder().iterdir() if path.is_socket()]
        return list(dict.fromkeys(os.path.realpath(path) for path in found if path))

    def panes(self, path: str) -> list[Pane]:
        """Each server is asked once, so one failure makes everything on it unknown."""
        path = os.path.realpath(path)
        if path not in self._panes:
            self._panes[path] = _ask(path) if listens(path) else []
        if isinstance(found := self._panes[path], TmuxError):
            raise found
        return found

    def readable_panes(self, paths: Iterable[str]) -> Iterable[tuple[str, Pane]]:
        for path in paths:
            with suppress(TmuxError):
                yield from ((path, pane) for pane in self.panes(path))


def _ask(path: str) -> list[Pane] | TmuxError:
    answers: list[list[Pane] | TmuxError] = []

    def ask() -> None:
        try:
            answers.append(panes_if_any(Tmux(path)))
        except TmuxError as error:
            answers.append(error)

    (thread := threading.Thread(target=ask, daemon=True)).start()  # a stopped server would never answer
    thread.join(ANSWER_SECONDS)
    return answers[0] if answers else TmuxError(f"the tmux server at {path} does not answer")
