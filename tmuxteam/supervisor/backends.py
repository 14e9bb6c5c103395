"""Where members run: in tmux panes, or with no screen at all. Everything else about a team is the same."""

import os
import subprocess
from typing import NamedTuple, Protocol

from tmuxteam.base.runs import Proc, Run
from tmuxteam.runtimes.booting import boot_command
from tmuxteam.runtimes.interface import Env
from tmuxteam.store.roster import Roster
from tmuxteam.store.team import Team


class Placed(NamedTuple):
    pid: int
    pane: str | None


class Exit(NamedTuple):
    code: int | None = None  # None after a signal
    last_words: str = ""


class Backend(Protocol):
    """Any thread may call it."""

    def open(self, names: list[str]) -> dict[str, Placed]: ...

    def close(self, name: str) -> None: ...

    def await_exit(self, name: str, proc: Proc) -> None: ...

    def exit_of(self, name: str, proc: Proc) -> Exit: ...

    def describe(self, roster: Roster) -> None:
        """Note in the roster where the members can be found."""

    def show(self, roster: Roster) -> None: ...

    def attended(self) -> bool: ...

    def vanished(self) -> bool:
        """Whether someone has closed all the panes, for certain."""


class HeadlessBackend:
    def __init__(self, team: Team, run: Run, env: Env) -> None:
        self._team = team
        self._run = run
        self._env = env
        self._children: dict[str, subprocess.Popen[bytes]] = {}

    def open(self, names: list[str]) -> dict[str, Placed]:
        for name in names:
            with self._team.file_of(name, "log").open("ab") as log:
                self._children[name] = subprocess.Popen(
                    boot_command(self._run, name),
                    env={key: value for key, value in self._env.items() if not key.startswith("TMUX")},
                    stdin=subprocess.DEVNULL,
                    stdout=log,
                    stderr=log,
                    start_new_session=True,
                )
        return {name: Placed(self._children[name].pid, None) for name in names}

    def close(self, name: str) -> None:
        if name in self._children:
            self._children[name].poll()

    def await_exit(self, name: str, proc: Proc) -> None:
        self._children[name].wait()  # psutil would reap our own child, and its exit code would be lost

    def exit_of(self, name: str, proc: Proc) -> Exit:
        code = self._children[name].wait()
        with self._team.file_of(name, "log").open("rb") as log:
            log.seek(max(log.seek(0, os.SEEK_END) - 2000, 0))
            return Exit(code if code >= 0 else None, log.read().decode(errors="replace").strip())

    def describe(self, roster: Roster) -> None:
        pass

    def show(self, roster: Roster) -> None:
        pass

    def attended(self) -> bool:
        return False

    def vanished(self) -> bool:
        return False
