"""The supervisor's hold on its members: starting them, stopping them and noticing their deaths."""

import itertools
import os
import socket
import threading
import time
import uuid
from collections.abc import Callable, Mapping
from contextlib import ExitStack, suppress

from msgspec.structs import replace

from tmuxteam.base.errors import EXPECTED, TeamError, explain
from tmuxteam.base.files import save
from tmuxteam.base.processes import alive, any_busy, end_family, identify, wait_for
from tmuxteam.base.runs import Proc, Run
from tmuxteam.base.terms import LEAD, Runtime, State
from tmuxteam.base.wire import Boot
from tmuxteam.launch.resolve import ResolvedMember
from tmuxteam.recovery.teardown import ask_to_leave, marks_of
from tmuxteam.runtimes.programs import boot_answer
from tmuxteam.store import wakeups
from tmuxteam.store.events import Event
from tmuxteam.store.mailbox import Message
from tmuxteam.store.roster import Member
from tmuxteam.store.team import Team
from tmuxteam.supervisor.backends import Backend, Exit
from tmuxteam.supervisor.exits import ExitRecorder
from tmuxteam.team import worktrees
from tmuxteam.team.tasks import free_tasks_of

START_SECONDS = 60
# A program has started once it has lasted the first of these and gone quiet, or has had the second in processor
# time, which a loaded machine takes longer to give it.
SETTLE_SECONDS = {Runtime.COMMAND: (0.04, 0.5), Runtime.CLAUDE: (1, 1)}
LONGEST_SETTLE_SECONDS = 10


class Members:
    def __init__(self, team: Team, run: Run, env: Mapping[str, str], stage: Backend) -> None:
        self.team, self.run, self.env, self.stage = team, run, env, stage
        self.lock = threading.RLock()
        self.over = threading.Event()  # the team is to end
        self.on_start: Callable[[Member], None] = lambda member: None
        self.processes: dict[str, Proc] = {}  # of the members whose exit would be news
        self._slots = itertools.count(max((member.slot for member in team.roster().members), default=0) + 1)
        self.losses = ExitRecorder(team)
        self._terminals: dict[str, str] = {}
        self._unborn: dict[int, bytes] = {}  # what each new process is to become
        self._on_trial: dict[str, str] = {}  # those whose failure goes to a waiting command, with that failure

    def hire(self, hires: list[ResolvedMember]) -> None:
        """Put members on the roster, with their briefs in their mailboxes."""
        with ExitStack() as undo:
            for hire in hires:
                member = hire.member
                member.agent_id, member.session_id = f"{member.name}@{self.team.name}", str(uuid.uuid4())
                member.joined_at, member.slot = int(time.time() * 1000), next(self._slots)
                if hire.apart:
                    worktrees.create(self.team, member)
                    undo.callback(worktrees.remove_if_spent, self.team, member)
                if hire.role.name:
                    save(self.team.file_of(member.name, "role.json"), hire.role)
                if hire.brief:
                    self.team.post(Message(hire.by, member.name, hire.brief, "brief"))
            with self.team.edit_roster() as roster:
                roster.members += [hire.member for hire in hires]
                save(self.team.folder / "roster.json", roster)
            undo.pop_all()

    def unhire(self, member: Member) -> None:
        """Undo an addition that failed."""
        with self.lock:
            slot = (self.team.roster().find(member.name) or member).slot
            end_family([self.processes.pop(member.name, None)], marks_of(self.run, slot))
            self.losses.forget(member.name)
            self.stage.close(member.name)
            with self.team.edit_roster() as roster:
                roster.members = [other for other in roster.members if other.name != member.name]
                self.stage.describe(roster)
                save(self.team.folder / "roster.json", roster)
        free_tasks_of(self.team, member.name)
        worktrees.remove_if_spent(self.team, member)
        for folder in ("mail", "members"):
            for path in self.team.folder.glob(f"{folder}/{member.name}.*"):
                path.unlink()

    def start(self, names: list[str], on_trial: bool) -> None:
        with self.lock:
            if self.over.is_set():
                raise TeamError(f"Team {self.team.name} is ending.")
            roster = self.team.roster()
            # A new slot for each start, so that ending what an earlier process left cannot touch this one.
            slots = {name: next(self._slots) for name in names}
            answers = {name: self._prepare(replace(roster.get(name), slot=slots[name])) for name in names}
            placed = self.stage.open(names) if names else {}
            with self.team.edit_roster() as roster:
                self.stage.describe(roster)
                for name, (pid, pane) in placed.items():
                    member = roster.get(name)
                    member.process = self.processes[name] = identify(pid) or Proc(pid, 0)
                    member.tmux_pane_id, member.retired, member.since = pane, False, time.time()
                    member.state, member.detail = State.WORKING if member.command else State.STARTING, ""
                    member.slot, self._unborn[pid] = slots[name], answers[name]
                    self.losses.forget(name)
            self._on_trial |= dict.fromkeys(names if on_trial else [], "")
            started = [roster.get(name) for name in names]
            self.team.record(*(Event(member.name, "state", member.state) for member in started))
            for member in started:
                threading.Thread(target=self._watch, args=(member,), daemon=True).start()
                self.on_start(member)

    def start_hired(self) -> list[str]:
        """Start those who wait for it. Whoever hired them has gone on, so a failure is told by mail."""
        with self.lock:
            names = [
                each.name for each in self.team.roster().members if each.state == State.STARTING and not each.process
            ]
            try:
                self.start(names, on_trial=False)
            except EXPECTED as error:
                for name in names:
                    self.losses.record(name, State.DEAD, explain(error), f"{name} could not start: {explain(error)}")
                return []
            return names

    def _prepare(self, member: Member) -> bytes:
        worktrees.restore(self.team, member)
        if not os.path.isdir(member.cwd):
            raise TeamError(f"The working folder of {member.name} no longer exists: {member.cwd}")
        self.team.file_of(member.name, "leaving").unlink(missing_ok=True)
        return boot_answer(self.team, self.run, member, self.env)

    def boot(self, asked: Boot, connection: socket.socket) -> None:
        """Answered once, and only to a process that we started: the answer holds the launch environment."""
        with self.lock:
            if answer := self._unborn.get(asked.pid):
                self._terminals[asked.name] = asked.terminal
                connection.settimeout(START_SECONDS)
                connection.sendall(answer)
                connection.shutdown(socket.SHUT_WR)
                del self._unborn[asked.pid]  # only now, or its wait for the answer would pass for a quiet start

    def await_running(self, names: list[str], api_too: bool = True) -> None:
        """Wait until members on trial are seen to run, or raise with the last words of one that did not."""
        members = [member for member in self.team.roster().members if member.name in names]

        def starting(runtime: Runtime) -> list[Member]:
            return [each for each in self.team.roster().members if each.name in names and each.runtime == runtime
                    and each.state == State.STARTING]  # fmt: skip

        def failure() -> str:
            return next(filter(None, map(self._on_trial.get, names)), "")

        def wait(condition: Callable[[], bool], seconds: float) -> bool:
            return wait_for(lambda: failure() or self.over.is_set() or condition(), seconds)

        try:
            pids = {member.process.pid for member in members if member.process}
            in_time = wait(lambda: not pids & self._unborn.keys(), START_SECONDS)
            for runtime, (least, most) in SETTLE_SECONDS.items():
                if procs := [each.process for each in members if each.runtime == runtime and each.process]:
                    wait(lambda: runtime == Runtime.CLAUDE and not starting(runtime), least)  # noqa: B023
                    # Two looks, because one can miss a child that is forked while it is under way.
                    wait(lambda: not (any_busy(procs, most) or any_busy(procs, most)), LONGEST_SETTLE_SECONDS)  # noqa: B023
            in_time &= wait(lambda: not (api_too and starting(Runtime.API)), START_SECONDS)
            wait(lambda: all(alive(self.processes[name]) for name in names if name in self.processes), 2)
        finally:
            with self.lock:
                failed = failure()
                for name in names:
                    self._on_trial.pop(name, None)
        if failed or not in_time:
            raise TeamError(failed or f"The members did not start within {START_SECONDS} s.")

    def on_screen(self) -> bool:
        """A sign, far cheaper than asking tmux, that the session is still there: a member's terminal exists."""
        return any(map(os.path.exists, self._terminals.values()))

    def stop(self, name: str, by: str) -> None:
        with self.lock:
            member = self.team.roster().get(name)
            self.processes.pop(name, None)
            self._terminals.pop(name, None)
        ask_to_leave(self.team, [member])
        end_family([member.process], marks_of(self.run, member.slot))
        with self.lock:
            self.stage.close(name)
            with suppress(*EXPECTED), self.team.edit_roster() as roster:
                self.stage.describe(roster)
                roster.get(name).tmux_pane_id = None
            tell = by != LEAD and not member.state.gone
            self.losses.record(name, State.STOPPED, f"stopped by {by}", f"{name} was stopped by {by}." if tell else "")

    def _watch(self, member: Member) -> None:
        name, proc = member.name, member.process
        assert proc
        self.stage.await_exit(name, proc)
        with self.lock:
            if self.processes.get(name) != proc or self.over.is_set():
                return
            ending = self.stage.exit_of(name, proc)
            self._unborn.pop(proc.pid, None)
            try:
                self._note_exit(member, ending)
            finally:
                del self.processes[name]
                self._terminals.pop(name, None)
        with suppress(TeamError):
            end_family([], marks_of(self.run, member.slot))

    def _note_exit(self, member: Member, ending: Exit) -> None:
        name = member.name
        finished = ending.code == 0 and (bool(member.command) or name not in self._on_trial)
        how = "was killed" if ending.code is None else f"exited with code {ending.code}"
        if (finished and name == LEAD) or (ending.code is None and self.stage.vanished()):
            self.over.set()
            self.team.wake(wakeups.ROSTER)
        elif finished:
            self.losses.record(name, State.STOPPED, "finished", f"{name} has finished, and its program exited.")
        elif name in self._on_trial:
            self._on_trial[name] = f"{name} {how} at once:\n{ending.last_words}".removesuffix(":\n")
            self.losses.record(name, State.DEAD, how, "")
        else:
            words = f" Its last output:\n{ending.last_words[-1500:]}" if ending.last_words and member.command else ""
            self.losses.record(
                name, State.DEAD, how, f"{name} died: it {how}. `tmuxteam resume {name}` brings it back.{words}"
            )

    def restart(self, names: list[str], api_too: bool) -> list[str]:
        """Start those of an earlier run. A teammate that cannot start is left dead, and its trouble returned."""
        troubles = []
        for name in list(names):
            try:
                self._prepare(self.team.roster().get(name))
            except TeamError as error:
                if name == LEAD:
                    raise
                names.remove(name)
                troubles.append(f"{name} could not start: {error}")
                self.losses.record(name, State.DEAD, str(error), troubles[-1])
        self.start(names, on_trial=True)
        try:
            self.await_running(names, api_too)
        except TeamError as error:
            if not self.processes or (LEAD in names and LEAD not in self.processes):
                raise
            troubles.append(str(error))
        if troubles and not self.processes:
            raise TeamError(" ".join(troubles))
        return troubles
