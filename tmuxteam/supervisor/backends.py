"""Where members run: in tmux panes, or with no screen at all. Everything else about a team is the same."""

import os
import subprocess
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import NamedTuple, Protocol

import psutil

from tmuxteam.base.processes import alive, await_exit, identify, wait_for
from tmuxteam.base.runs import Proc, Run
from tmuxteam.base.terms import LEAD, PALETTE, Runtime, State
from tmuxteam.base.text import one_line
from tmuxteam.runtimes.programs import boot_command
from tmuxteam.store.roster import Member, Roster
from tmuxteam.store.team import Team
from tmuxteam.tmux.panes import Pane, last_lines
from tmuxteam.tmux.server import TmuxError
from tmuxteam.tmux.session import Label, Session


class Placed(NamedTuple):
    pid: int
    pane: str | None


class Exit(NamedTuple):
    code: int | None = None  # None after a signal
    last_words: str = ""


class Backend(Protocol):
    def open(self, names: list[str]) -> dict[str, Placed]: ...

    def close(self, name: str) -> None: ...

    def await_exit(self, name: str, proc: Proc) -> None: ...

    def exit_of(self, name: str, proc: Proc) -> Exit: ...

    def describe(self, roster: Roster) -> None:
        """Note in the roster where the members can be found."""

    def show(self, roster: Roster) -> None: ...

    def attended(self) -> bool: ...

    def vanished(self) -> bool:
        """Whether someone has closed the whole stage, for certain."""


def set_environment(env: Mapping[str, str]) -> None:
    for name in os.environ.keys() - env.keys():
        del os.environ[name]
    os.environ.update(env)


@contextmanager
def environment(env: Mapping[str, str]) -> Iterator[None]:
    before = dict(os.environ)
    set_environment(env)
    try:
        yield
    finally:
        set_environment(before)


class TmuxBackend:
    def __init__(self, team: Team, run: Run, size: tuple[int, int], server_env: Mapping[str, str]) -> None:
        self.session = Session(run, size, team.config.layout == "windows", team.config.cwd)
        self._run = run
        self._server_env = server_env
        self._server: Proc | None = None
        self._placed: set[str] = set()

    def open(self, names: list[str]) -> dict[str, Placed]:
        commands = {name: boot_command(self._run, name) for name in names}
        again = {
            name: pane for name in names if name in self._placed and (pane := self.session.reopen(name, commands[name]))
        }
        new = {name: commands[name] for name in names if name not in again}
        if self.session.id:
            opened = self.session.open(new) if new else {}
        else:
            # A tmux server that we happen to start keeps our environment for ever, and hands it to the user's panes.
            with environment(self._server_env):
                opened = self.session.open(new)
            self._server = identify(self.session.server_pid)
        self._placed.update(names)
        return {name: Placed(each.pid, each.pane) for name, each in (again | opened).items()}

    def close(self, name: str) -> None:
        self._placed.discard(name)
        self.session.close(name)

    def await_exit(self, name: str, proc: Proc) -> None:
        await_exit(proc)

    def _pane_of(self, name: str) -> Pane | None:
        return next((pane for pane in self.session.panes() if pane.member_of(self._run.token) == name), None)

    def exit_of(self, name: str, proc: Proc) -> Exit:
        with suppress(TmuxError):
            for _ in range(20):  # tmux knows the status only once it has reaped the process
                if wait_for(lambda: not psutil.pid_exists(proc.pid), 0.02):
                    break
                self.session.tmux.run(["run-shell", "true"])  # before 3.5 it can miss a SIGCHLD, so cause another
            if pane := self._pane_of(name):
                return Exit(pane.status, "\n".join(last_lines(self.session.tmux, pane.id)[-12:]))
        return Exit()

    def describe(self, roster: Roster) -> None:
        roster.session, roster.server = (self.session.name, self._server) if self.session.id else (None, None)

    def show(self, roster: Roster) -> None:
        if self.session.id:
            self.session.label({member.name: _label(member, roster) for member in roster.members})

    def attended(self) -> bool:
        return bool(self.session.id) and any(pane.attached for pane in self.session.panes())

    def vanished(self) -> bool:
        if not self.session.id:
            return False
        try:
            return not self.session.panes()
        except TmuxError:  # its socket may have been deleted under a healthy server
            return wait_for(lambda: not alive(self._server), 0.1)


def _label(member: Member, roster: Roster) -> Label:
    parts = [member.name, member.state, one_line(member.runs.removeprefix("claude-"), 40)]
    if member.name == LEAD:  # Claude Code in the lead's pane cannot tell of another pane's question itself
        asking = [other for other in roster.members if other.state == State.WAITING and other is not member]
        parts[2:2] = [
            f"{other.name} waits in {other.tmux_pane_id}" for other in asking if other.runtime == Runtime.CLAUDE
        ]
    return Label(" · ".join(parts), PALETTE.get(member.color, 244), f"{member.name} {member.state}")


class HeadlessBackend:
    def __init__(self, team: Team, run: Run, env: Mapping[str, str]) -> None:
        self._team, self._run, self._env = team, run, env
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
        if child := self._children.get(name):
            child.poll()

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
