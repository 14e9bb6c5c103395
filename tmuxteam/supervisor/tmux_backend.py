"""Members in the panes of one tmux session."""

from concurrent.futures import ThreadPoolExecutor

import psutil

from tmuxteam.base.logs import log
from tmuxteam.base.processes import alive, await_exit, identify, wait_for
from tmuxteam.base.runs import Proc, Run
from tmuxteam.base.terms import LEAD, PALETTE, State
from tmuxteam.base.text import one_line
from tmuxteam.runtimes.booting import boot_command
from tmuxteam.runtimes.interface import Env
from tmuxteam.store.roster import Member, Roster
from tmuxteam.store.team import Team
from tmuxteam.supervisor.backends import Exit, Placed
from tmuxteam.tmux.panes import last_lines
from tmuxteam.tmux.server import TmuxError
from tmuxteam.tmux.session import Label, Session


class TmuxBackend:
    def __init__(self, team: Team, run: Run, size: tuple[int, int], server_env: Env) -> None:
        self._session = Session(run, size, team.config.layout == "windows", team.config.cwd, server_env)
        self._run = run
        # Each change of the layout builds on the one before, so they all run in order on this one thread.
        self._changes = ThreadPoolExecutor(max_workers=1)
        self._placed: set[str] = set()
        self._server: Proc | None = None
        self._name: str | None = None  # of the session, once its panes are tagged

    def open(self, names: list[str]) -> dict[str, Placed]:
        return self._changes.submit(self._open, names).result()

    def _open(self, names: list[str]) -> dict[str, Placed]:
        opened = {}
        new = {}
        for name in names:
            command = boot_command(self._run, name)
            pane = self._session.reopen(name, command) if name in self._placed else None
            if pane:
                opened[name] = pane
            else:
                new[name] = command
        if new:
            opened |= self._session.open(new)
        self._placed.update(names)
        if not self._name:
            self._server = identify(self._session.server_pid)
            self._name = self._session.name
        return {name: Placed(each.pid, each.pane) for name, each in opened.items()}

    def close(self, name: str) -> None:
        self._changes.submit(self._close, name).result()

    def _close(self, name: str) -> None:
        self._placed.discard(name)
        try:
            if self._session.id:
                self._session.close(name)
        finally:
            if not self._session.id:
                self._name = None

    def await_exit(self, name: str, proc: Proc) -> None:
        await_exit(proc)

    def exit_of(self, name: str, proc: Proc) -> Exit:
        tmux = self._session.tmux
        for _ in range(20):  # tmux knows the status only once it has reaped the process
            if wait_for(lambda: not psutil.pid_exists(proc.pid), 0.02):
                break
            tmux.run(["run-shell", "true"])  # before 3.5 it can miss a SIGCHLD, so cause another
        for pane in self._session.panes():
            if pane.member_of(self._run.token) == name:
                return Exit(pane.status, "\n".join(last_lines(tmux, pane.id)[-12:]))
        return Exit()

    def describe(self, roster: Roster) -> None:
        roster.session = self._name
        roster.server = self._server if roster.session else None

    def show(self, roster: Roster) -> None:
        if self._name:
            labels = {member.name: _label(member, roster) for member in roster.members}
            self._changes.submit(self._session.label, labels).result()

    def attended(self) -> bool:
        return bool(self._name) and any(pane.attached for pane in self._session.panes())

    def vanished(self) -> bool:
        return self._changes.submit(self._vanished).result()

    def _vanished(self) -> bool:
        if not self._name:
            return False
        try:
            return not self._session.panes()
        except TmuxError as error:  # its socket may have been deleted under a healthy server
            gone = wait_for(lambda: not alive(self._server), 0.1)
            if not gone:
                log.warning("Looking for the session failed: %s", error)
            return gone


def _label(member: Member, roster: Roster) -> Label:
    parts = [member.name, member.state]
    if member.name == LEAD:  # a foreign program in the lead's pane cannot tell of another pane's question itself
        for other in roster.members:
            if other is not member and other.state == State.WAITING and other.asks_in_pane:
                parts.append(f"{other.name} waits in {other.tmux_pane_id}")
    parts.append(one_line(member.runs.removeprefix("claude-"), 40))
    return Label(" · ".join(parts), PALETTE.get(member.color, 244), f"{member.name} {member.state}")
