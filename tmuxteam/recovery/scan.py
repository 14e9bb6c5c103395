"""One scan of this user's processes and tmux servers, which all of cleanup's checks share."""

import os
import threading
from collections.abc import Iterable
from contextlib import suppress
from functools import cached_property
from typing import NamedTuple

from tmuxteam.base.processes import ProcessTable
from tmuxteam.base.wire import listens
from tmuxteam.tmux.panes import Pane, panes_if_any
from tmuxteam.tmux.server import Tmux, TmuxError, enclosing_socket, socket_folder

ANSWER_SECONDS = 5


class LocatedPane(NamedTuple):
    socket: str
    pane: Pane


class SystemScan:
    def __init__(self, also: str | None = None) -> None:
        self._also = also  # a further tmux socket to scan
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
            self._panes[path] = _ask(path)
        found = self._panes[path]
        if isinstance(found, TmuxError):
            raise found
        return found

    def readable_panes(self, paths: Iterable[str]) -> Iterable[LocatedPane]:
        for path in paths:
            with suppress(TmuxError):
                yield from (LocatedPane(path, pane) for pane in self.panes(path))


def _ask(path: str) -> list[Pane] | TmuxError:
    if not listens(path):
        return []
    answers: list[list[Pane] | TmuxError] = []

    def ask() -> None:
        try:
            answers.append(panes_if_any(Tmux(path)))
        except TmuxError as error:
            answers.append(error)

    thread = threading.Thread(target=ask, daemon=True)  # a stopped server would never answer
    thread.start()
    thread.join(ANSWER_SECONDS)
    if not answers:
        return TmuxError(f"the tmux server at {path} does not answer")
    return answers[0]
