"""One detached process for each team. It holds the launch environment, watches the members and calls the model."""

import os
import socket
import threading
import time
from contextlib import closing, suppress
from functools import partial
from importlib import import_module
from typing import TYPE_CHECKING

from tmuxteam.base import wire
from tmuxteam.base.errors import EXPECTED, TeamError, explain
from tmuxteam.base.files import save
from tmuxteam.base.paths import make_private
from tmuxteam.base.runs import Run
from tmuxteam.base.terms import LEAD, USER, Display, Runtime, State
from tmuxteam.launch.request import StartRequest
from tmuxteam.launch.resolve import Resolver, describe, teammate_brief
from tmuxteam.model.service import ModelService
from tmuxteam.model.spending import Spending
from tmuxteam.recovery import teardown
from tmuxteam.recovery.health import orphaned_teams
from tmuxteam.store import wakeups
from tmuxteam.store.roster import Member
from tmuxteam.store.team import Team
from tmuxteam.supervisor.backends import Backend, HeadlessBackend, TmuxBackend, set_environment
from tmuxteam.supervisor.members import Members
from tmuxteam.team import worktrees
from tmuxteam.team.actor import Actor, notify
from tmuxteam.team.tasks import Tasks, free_tasks_of

if TYPE_CHECKING:
    from tmuxteam.runtimes.claude.bridge import ClaudeBridge

LABEL_SECONDS = 0.15  # states change faster than anyone reads, and each relabelling runs tmux
LOOK_SECONDS = 2
ORPHANED = "The lead is dead, so the team has stopped spending. Go on with `tmuxteam resume`."


class Supervisor:
    def __init__(self, team: Team, run: Run, order: StartRequest, server_env: dict[str, str]) -> None:
        self.team, self.run = team, run
        env = dict(os.environ)
        in_process = order.config.display == Display.IN_PROCESS
        stage: Backend = (
            HeadlessBackend(team, run, server_env) if in_process else TmuxBackend(team, run, order.size, server_env)
        )
        self.crew = Members(team, run, env, stage)
        self.crew.on_start = self._attend
        self.spending = Spending(team)
        self._model = ModelService(
            self.spending, self._paused, partial(import_module, "tmuxteam.runtimes.api.head_start")
        )
        self._couriers: dict[str, ClaudeBridge] = {}
        self._listen()

    def _listen(self) -> None:
        save(make_private(self.run.address.parent) / "run.json", self.run)
        listener = socket.socket(socket.AF_UNIX)
        listener.bind(str(self.run.address))
        listener.listen(256)
        threading.Thread(target=self._accept, args=(listener,), daemon=True).start()

    def launch(self, order: StartRequest) -> list[str]:
        if order.resume is not None:
            members = [each for each in self.team.roster().members if not each.retired or each.name in order.resume]
            for member in members:
                if member.command:  # it starts from the top, and knows nothing of what it had claimed
                    free_tasks_of(self.team, member.name, started_only=True)
            return self.crew.restart([member.name for member in members], api_too=not order.hurry)
        self.crew.hire(order.hires)
        tasks = Tasks(Actor(self.team, USER))
        ids: dict[str, str] = {}
        for task in order.tasks:
            after = [ids[name] for name in task.after]
            ids[task.name] = tasks.create(task.subject, task.description, after, task.owner).id
        names = [hire.member.name for hire in order.hires]
        self.crew.start(names, on_trial=True)
        notes = _mention_orphans()
        self.crew.await_running(names, api_too=not order.hurry)
        return notes

    def keep_watch(self) -> None:
        """Until the team is to end."""
        crew, looks = self.crew, 0
        with self.team.listen(wakeups.ROSTER) as listener:
            changed = True
            while not crew.over.is_set() and self.team.roster_file.exists():
                looks += 1
                with crew.lock, suppress(*EXPECTED):
                    crew.losses.retry()
                    if not self.run.address.exists():  # something has swept /tmp
                        self._listen()
                    if changed:
                        crew.stage.show(self.team.roster())
                    elif (looks % 150 == 0 or not crew.on_screen()) and crew.stage.vanished():
                        return
                started = time.monotonic()
                listener.wait(LOOK_SECONDS)
                if changed := time.monotonic() - started < LOOK_SECONDS:
                    crew.over.wait(LABEL_SECONDS)

    def end(self, *_: object) -> None:
        self.crew.over.set()
        self.team.wake(wakeups.ROSTER)

    def take_down(self) -> None:
        with self.crew.lock:
            self.crew.over.set()
        self.spending.close()
        teardown.take_down(self.run, self.crew.processes.values())

    def _attend(self, member: Member) -> None:
        if member.runtime == Runtime.API:
            self._model.expect(member.name)
        if member.runtime == Runtime.CLAUDE:
            from tmuxteam.runtimes.claude.bridge import ClaudeBridge

            courier = self._couriers[member.name] = ClaudeBridge(self.team, member, self.spending, self._paused)
            threading.Thread(target=courier.run, daemon=True).start()

    def _paused(self) -> str:
        if self.crew.over.is_set():
            return "The team is ending."
        if self.team.config.has_lead and LEAD not in self.crew.processes:
            return ORPHANED
        return self.spending.exceeded()

    def _accept(self, listener: socket.socket) -> None:
        while True:
            threading.Thread(target=self._serve, args=(wire.Connection(listener.accept()[0]),), daemon=True).start()

    def _serve(self, line: wire.Connection) -> None:
        with (
            closing(line),
            suppress(wire.SupervisorGone, ConnectionError, TimeoutError),
        ):  # which here means that the asker is gone
            question: wire.Ask = line.receive(wire.Ask)
            if isinstance(question, wire.Boot):
                self.crew.boot(question, line.socket)
            elif isinstance(question, wire.Hooked):
                if courier := self._couriers.get(question.name):
                    courier.hooked(question.purpose, question.event, line.socket)
            elif isinstance(question, wire.Model):
                line.send(wire.Answer(yes=self._model.has_head_start(question.name)))
                self._model.serve(question.name, line.socket.dup())
            else:
                try:
                    line.send(self._answer(question))
                except EXPECTED as error:
                    line.send(wire.Answer(error=explain(error)))

    def _answer(self, question: wire.Ask) -> wire.Answer:
        match question:
            case wire.Add():
                return wire.Answer(self._add(question))
            case wire.StartHired():
                self._start_hired()
            case wire.Stop(name) if name == LEAD:
                self.end()
            case wire.Stop(name, by):
                self.crew.stop(name, by)
            case wire.Revive():
                return wire.Answer(self._revive(question))
            case wire.Attended():
                return wire.Answer(yes=self.crew.stage.attended())
        return wire.Answer()

    def _add(self, question: wire.Add) -> list[str]:
        crew, wish, launch = self.crew, question.wish, self.team.config
        with crew.lock:
            hiring = Resolver(launch, crew.env, self.team.roster().members)
            hire = hiring.hire(wish, wish.prompt or teammate_brief(launch.goal, wish), question.by, question.may_widen)
            if hire.apart:
                hiring.notes += worktrees.check_possible(launch.project, hire.member.cwd)
            on_trial = question.wait or hire.member.runtime != Runtime.API
            try:
                crew.hire([hire])
                if on_trial or not question.later:
                    crew.start([wish.name], on_trial)
            except EXPECTED:
                crew.unhire(hire.member)
                raise
        try:
            if on_trial:
                crew.await_running([wish.name])
        except EXPECTED:
            crew.unhire(hire.member)
            raise
        return [f"Started {describe(hire.member)}.", *hiring.notes]

    def _start_hired(self) -> None:
        with self.crew.lock:  # which keeps their processes waiting until their transcripts are written
            names = self.crew.start_hired()
            if broker := self._model.broker:
                from tmuxteam.runtimes.api.head_start import give_head_start

                give_head_start(self.team, names, broker.head_start)

    def _revive(self, question: wire.Revive) -> list[str]:
        crew = self.crew
        with crew.lock:
            crew.env = wire.unpack(question.env) | {"TMUXTEAM_HOME": self.run.root}
            set_environment(crew.env)
            self.team.config = self.team.read_config()
            roster = self.team.roster()
            asked = [roster.get(name) for name in question.names]
            wanted = asked or [member for member in roster.members if member.state == State.DEAD]
            if running := [member.name for member in asked if not member.state.gone]:
                raise TeamError(f"{running[0]} is running already.")
            names = [member.name for member in wanted]
            crew.start(names, on_trial=True)
        if broker := self._model.broker:
            broker.reconsider()
        for member in roster.members:
            if member.state == State.FAILED and not question.names:
                notify(self.team, member.name, "The user has resumed the team. Try again.")
        wakeups.wake(self.run.address.parent)
        self._start_hired()  # the lead may have died between hiring and starting
        crew.await_running(names)
        return [f"Resumed {describe(member)}." for member in wanted]


def _mention_orphans() -> list[str]:
    names = orphaned_teams()
    listed = ", ".join(names[:3]) + (f" and {len(names) - 3} more" if names[3:] else "")
    return [f"Orphaned teams: {listed}. See `tmuxteam cleanup`."] if names else []
