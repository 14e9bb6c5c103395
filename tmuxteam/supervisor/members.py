"""The members' processes: starting them, stopping them and noticing their exits.

There is no lock for the team. A thread claims the members that it works on, so a slow git or tmux command for one
never delays news of another.
"""

import itertools
import os
import socket
import threading
import time
from dataclasses import dataclass
from functools import partial

from msgspec.structs import replace

from tmuxteam.base.errors import TeamError
from tmuxteam.base.logs import log_failure, logged
from tmuxteam.base.processes import end_family, identify
from tmuxteam.base.runs import Proc, Run
from tmuxteam.base.terms import LEAD, SYSTEM, Progress, State
from tmuxteam.base.wire import Boot
from tmuxteam.launch.validate import check_role
from tmuxteam.model.catalog import without_secrets
from tmuxteam.recovery.teardown import ask_to_leave, marks_of
from tmuxteam.runtimes.booting import boot_answer, member_environment
from tmuxteam.runtimes.interface import Env, Handle, Services, runtime_named
from tmuxteam.store import wakeups
from tmuxteam.store.events import Event
from tmuxteam.store.roster import Member
from tmuxteam.supervisor.backends import Backend, Exit
from tmuxteam.supervisor.claims import Claims
from tmuxteam.supervisor.exits import ExitRecorder
from tmuxteam.worktrees.creation import Builder

BOOT_SECONDS = 60


@dataclass
class Running:
    """One process of a member, from its start until its exit has been recorded."""

    member: Member
    process: Proc
    pending_boot: bytes | None  # its command and environment, until it has asked for them
    awaiting_start: bool  # a command waits to hear whether it starts, so a failure goes there and not to the lead
    handle: Handle | None = None
    terminal: str = ""
    failure: str = ""  # why it did not start
    over: bool = False


class Members:
    def __init__(self, run: Run, env: Env, backend: Backend, services: Services) -> None:
        self.team = services.team
        self.run = run
        self.env = env
        self.backend = backend
        self.claims = Claims()
        self.exits = ExitRecorder(self.team)
        self.ending = threading.Event()  # the whole team is to end
        self.running: dict[str, Running] = {}
        self._services = services
        self._stopping: set[str] = set()
        self._slots = itertools.count(max((member.slot for member in self.team.roster().members), default=0) + 1)

    def end_team(self) -> None:
        self.ending.set()
        self.team.wake(wakeups.ROSTER)

    def check_not_ending(self) -> None:
        if self.ending.is_set():
            raise TeamError(f"Team {self.team.name} is ending.")

    def start(self, names: list[str], awaited: bool, progress: Progress, skip_broken: bool = False) -> list[Running]:
        """The caller holds its claim on them. With `skip_broken`, a teammate that cannot start is left dead."""
        self.check_not_ending()
        roster = self.team.roster()
        # Each start gets a new slot, so ending what an earlier process left cannot touch this one.
        members = [replace(roster.get(name), slot=next(self._slots)) for name in names]
        builder = Builder(self.team, self._setup_environment, progress, self._is_unwanted)
        failures = builder.make_missing(members, all_or_none=not skip_broken)
        self.check_not_ending()
        prepared = {}
        for member in members:
            name = member.name
            try:
                if name in failures:
                    end_family([], marks_of(self.run, member.slot))
                    raise TeamError(failures[name])
                prepared[name] = (member.slot, self._prepare(member))
            except TeamError as error:
                if name == LEAD or not skip_broken:
                    raise
                self.record_failed_start(name, str(error))
        if not prepared:
            return []
        started = self._open(prepared, awaited)
        self.team.record(*(Event(each.member.name, "state", each.member.state) for each in started))
        self.running.update((each.member.name, each) for each in started)
        for each in started:
            threading.Thread(target=self._watch, args=(each,), daemon=True).start()
            each.handle = runtime_named(each.member.runtime).attach(each.member, self._services, self.env)
        return started

    def _is_unwanted(self, name: str) -> bool:
        return self.ending.is_set() or name in self._stopping

    def _setup_environment(self, member: Member) -> dict[str, str]:
        return without_secrets(member_environment(self.team, self.run, member, self.env))

    def _prepare(self, member: Member) -> bytes:
        check_role(self.team.role(member.name), self.team.config)
        if not os.path.isdir(member.cwd):
            raise TeamError(f"The working folder of {member.name} no longer exists: {member.cwd}")
        self.team.file_of(member.name, "leaving").unlink(missing_ok=True)
        return boot_answer(self.team, self.run, member, self.env)

    def _open(self, prepared: dict[str, tuple[int, bytes]], awaited: bool) -> list[Running]:
        placed = self.backend.open(list(prepared))
        started = []
        with self.team.edit_roster() as roster:
            self.backend.describe(roster)
            for name, (slot, answer) in prepared.items():
                member = roster.get(name)
                member.slot = slot
                member.process = identify(placed[name].pid) or Proc(placed[name].pid, 0)
                member.tmux_pane_id = placed[name].pane
                member.retired = False
                member.state = State.STARTING if member.traits.is_agent else State.WORKING
                member.detail = ""
                member.since = time.time()
                self.exits.forget(name)
                started.append(Running(member, member.process, answer, awaited))
        return started

    def record_failed_start(self, name: str, reason: str) -> None:
        self.exits.record(name, State.DEAD, reason, f"{name} could not start: {reason}")

    def start_added(self) -> None:
        """Start those who are on the roster and have no process yet. Whoever added them hears of a failure by mail."""
        candidates = self._unstarted()
        with self.claims.of(*candidates):
            names = [name for name in self._unstarted() if name in candidates]
            try:
                started = self.start(names, False, partial(self.team.log, SYSTEM, "note"), skip_broken=True)
            except Exception as error:  # noqa: BLE001  Or they would be starting for ever.
                reason = log_failure(f"Starting {', '.join(names)}", error)
                for name in names:
                    self.end_process(name)
                    self.record_failed_start(name, reason)
                return
            for each in started:
                with logged(f"The head start of {each.member.name}"):  # the member meets the same trouble itself
                    assert each.handle
                    each.handle.head_start()

    def _unstarted(self) -> list[str]:
        return [each.name for each in self.team.roster().members if each.state == State.STARTING and not each.process]

    def boot(self, asked: Boot, connection: socket.socket) -> None:
        """Answered once, and only to a process that we started: the answer holds the launch environment."""
        with self.claims.of(asked.name):
            running = self.running.get(asked.name)
            if not running or running.process.pid != asked.pid or not running.pending_boot:
                return
            running.terminal = asked.terminal
            connection.settimeout(BOOT_SECONDS)
            connection.sendall(running.pending_boot)
            connection.shutdown(socket.SHUT_WR)
            running.pending_boot = None  # only now, or its wait for the answer would pass for a quiet start

    def handle_of(self, name: str) -> Handle:
        running = self.running.get(name)
        if not running or not running.handle:
            raise TeamError(f"{name} is not running.")
        return running.handle

    def on_screen(self) -> bool:
        """A sign, far cheaper than asking tmux, that the session is still there: a member's terminal exists."""
        return any(os.path.exists(each.terminal) for each in list(self.running.values()))

    def stop(self, name: str, by: str) -> None:
        self._stopping.add(name)  # this ends its setup, which holds the claim
        with self.claims.of(name):
            self._stopping.discard(name)
            member = self.team.roster().find(name)
            if not member:  # its addition has been undone
                return
            self.end_process(name, ask_first=True)
            news = ""
            if by != LEAD and not member.state.gone:
                news = f"{name} was stopped by {by}."
            self.exits.record(name, State.STOPPED, f"stopped by {by}", news)

    def end_process(self, name: str, ask_first: bool = False) -> None:
        """End a member with all that it started, and close its pane. The caller holds its claim on it."""
        running = self.running.get(name)
        if running:
            if ask_first:
                with logged(f"Asking {name} to leave"):
                    ask_to_leave(self.team, [self.team.roster().get(name)])
            end_family([running.process], marks_of(self.run, running.member.slot))
            self._forget(running)
        self.exits.forget(name)
        with logged(f"Closing the pane of {name}"):
            self.backend.close(name)
            with self.team.edit_roster() as roster:
                self.backend.describe(roster)
                member = roster.find(name)
                if member:
                    member.tmux_pane_id = None

    def _forget(self, running: Running) -> None:
        del self.running[running.member.name]
        running.over = True

    def retry_recording_exits(self) -> None:
        for name in self.exits.unrecorded():
            with self.claims.of(name):
                self.exits.retry(name)

    def _watch(self, running: Running) -> None:
        name = running.member.name
        with logged(f"Watching {name}"):
            self.backend.await_exit(name, running.process)
            with self.claims.of(name):
                if running.over or self.ending.is_set():
                    return
                ending = Exit()
                with logged(f"Asking how {name} ended"):
                    ending = self.backend.exit_of(name, running.process)
                try:
                    self._note_exit(running, ending)
                finally:
                    self._forget(running)
            end_family([], marks_of(self.run, running.member.slot))

    def _note_exit(self, running: Running, ending: Exit) -> None:
        name = running.member.name
        is_agent = running.member.traits.is_agent
        # A program may be done at once, but an agent that exits as it starts has failed.
        finished = ending.code == 0 and not (is_agent and running.awaiting_start)
        how = "was killed" if ending.code is None else f"exited with code {ending.code}"
        if (finished and name == LEAD) or (ending.code is None and self.backend.vanished()):
            self.end_team()
        elif finished:
            self.exits.record(name, State.STOPPED, "finished", f"{name} has finished, and its program exited.")
        elif running.awaiting_start:
            running.failure = f"{name} {how} at once:\n{ending.last_words}".removesuffix(":\n")
            self.exits.record(name, State.DEAD, how, "")
        else:
            news = f"{name} died: it {how}. `tmuxteam resume {name}` brings it back."
            if ending.last_words and not is_agent:
                news += f" Its last output:\n{ending.last_words[-1500:]}"
            self.exits.record(name, State.DEAD, how, news)
