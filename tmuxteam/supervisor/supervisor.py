"""One detached process for each team. It holds the launch environment, watches the members and calls the model."""

import time
from pathlib import Path

from tmuxteam.base import environment, wire
from tmuxteam.base.errors import TeamError
from tmuxteam.base.logs import logged
from tmuxteam.base.runs import Run
from tmuxteam.base.terms import LEAD, USER, Display, Progress, State
from tmuxteam.config.settings import load_settings
from tmuxteam.launch.request import StartRequest
from tmuxteam.launch.resolve import ResolvedMember, Resolver, describe, teammate_brief
from tmuxteam.launch.validate import validate
from tmuxteam.model.service import ModelService
from tmuxteam.model.spending import Spending
from tmuxteam.recovery import teardown
from tmuxteam.recovery.health import orphaned_teams
from tmuxteam.runtimes.interface import Env, Services, runtime_named
from tmuxteam.store import wakeups
from tmuxteam.store.team import Team
from tmuxteam.supervisor import server
from tmuxteam.supervisor.backends import Backend, HeadlessBackend
from tmuxteam.supervisor.enrolment import enrol, mention_worktrees, unenrol
from tmuxteam.supervisor.members import Members, Running
from tmuxteam.supervisor.readiness import Readiness
from tmuxteam.supervisor.tmux_backend import TmuxBackend
from tmuxteam.team.actor import Actor, notify
from tmuxteam.team.tasks import Tasks, free_tasks_of

LABEL_SECONDS = 0.15  # states change faster than anyone reads, and each relabelling runs tmux
LOOK_SECONDS = 3
PATIENCE_SECONDS = 0.5
LOOKS_PER_TMUX_CALL = 100
ORPHANED = "The lead is dead, so the team has stopped spending. Go on with `tmuxteam resume`."


class Supervisor:
    def __init__(self, team: Team, run: Run, size: tuple[int, int], env: Env, server_env: Env) -> None:
        self.team = team
        self.run = run
        self._spending = Spending(team)
        self._model = ModelService(self._spending, self._paused)
        backend: Backend
        if team.config.display == Display.IN_PROCESS:
            backend = HeadlessBackend(team, run, server_env)
        else:
            backend = TmuxBackend(team, run, size, server_env)
        self._members = Members(run, env, backend, Services(team, self._spending, self._model, self._paused))
        server.listen(run, self._answer)

    def launch(self, request: StartRequest, progress: Progress) -> list[str]:
        """Start the team, and return what the user should know."""
        if request.resume is not None:
            return self._restart(request.resume, request.wait_ready, progress)
        enrol(self.team, request.members)
        tasks = Tasks(Actor(self.team, USER))
        ids: dict[str, str] = {}
        for task in request.tasks:
            after = [ids[name] for name in task.after]
            ids[task.name] = tasks.create(task.subject, task.description, after, task.owner).id
        names = [each.member.name for each in request.members]
        with self._members.claims.of(*names):
            started = self._members.start(names, awaited=True, progress=progress)
        notes = _mention_orphans()
        Readiness(self._members, started).wait(request.wait_ready)
        return notes

    def _restart(self, named: list[str], wait_ready: bool, progress: Progress) -> list[str]:
        """Start the members of an earlier run. A teammate that cannot start is left dead, and its trouble returned."""
        members = self._members
        wanted = [each for each in self.team.roster().members if not each.retired or each.name in named]
        for member in wanted:
            if not member.traits.is_agent:  # it starts from the top, and knows nothing of what it had claimed
                free_tasks_of(self.team, member.name, started_only=True)
        names = [member.name for member in wanted]
        with members.claims.of(*names):
            started = members.start(names, awaited=True, progress=progress, skip_broken=True)
        troubles = self._why_not_started(names, started)
        try:
            Readiness(members, started).wait(wait_ready)
        except TeamError as error:
            troubles.append(str(error))
        if troubles and (not members.running or (LEAD in names and LEAD not in members.running)):
            raise TeamError(" ".join(troubles))
        for each in started:
            if each.failure:
                notify(self.team, LEAD, each.failure)
        return troubles

    def _why_not_started(self, names: list[str], started: list[Running]) -> list[str]:
        skipped = set(names) - {each.member.name for each in started}
        return [f"{name} could not start: {self.team.roster().get(name).detail}" for name in sorted(skipped)]

    def keep_watch(self) -> None:
        """Returns when the team is to end."""
        members = self._members
        changed = True
        looks = 0
        with self.team.listen(wakeups.ROSTER) as listener:
            while not members.ending.is_set() and self.team.roster_file.exists():
                looks += 1
                with logged("Looking after the team"):
                    self._look(changed, ask_tmux=looks % LOOKS_PER_TMUX_CALL == 0)
                before = time.monotonic()
                listener.wait(0 if members.ending.is_set() else LOOK_SECONDS)
                changed = time.monotonic() - before < LOOK_SECONDS
                if changed:
                    members.ending.wait(LABEL_SECONDS)

    def _look(self, changed: bool, ask_tmux: bool) -> None:
        members = self._members
        members.retry_recording_exits()
        if not self.run.address.exists():  # something has swept /tmp
            server.listen(self.run, self._answer)
        if changed:
            members.backend.show(self.team.roster())
        elif (ask_tmux or not members.on_screen()) and members.backend.vanished():
            members.end_team()

    def end(self, *_: object) -> None:
        self._members.end_team()

    def take_down(self) -> None:
        members = self._members
        members.ending.set()
        # Work that is under way must finish, or it could start something after the end. If it is slow, as git can
        # be, those who already run are ended meanwhile.
        if not members.claims.await_none(PATIENCE_SECONDS):
            teardown.end_processes(self.team, self.run)
            members.claims.await_none()
        self._spending.close()
        teardown.take_down(self.run, [each.process for each in list(members.running.values())])

    def _paused(self) -> str:
        if self._members.ending.is_set():
            return "The team is ending."
        if self.team.config.has_lead and LEAD not in self._members.running:
            return ORPHANED
        return self._spending.exceeded()

    def _answer(self, question: wire.Question, connection: wire.Connection) -> wire.Answer | None:
        members = self._members
        match question:
            case wire.Boot():
                members.boot(question, connection.socket)
                return None
            case wire.Model() | wire.Hooked():
                members.handle_of(question.name).serve(question, connection)
                return None
            case wire.Add():
                return wire.Answer(self._add(question, connection.report))
            case wire.StartAdded():
                members.start_added()
            case wire.Interrupt(name):
                members.handle_of(name).interrupt()
            case wire.Stop(name) if name == LEAD:
                members.end_team()
            case wire.Stop(name, by):
                members.stop(name, by)
            case wire.Revive():
                return wire.Answer(self._revive(question, connection.report))
            case wire.Attended():
                return wire.Answer(yes=members.backend.attended())
        return wire.Answer()

    def _add(self, question: wire.Add, progress: Progress) -> list[str]:
        members = self._members
        name = question.spec.name
        with members.claims.of(name):
            newcomer, notes = self._resolve(question)
            try:
                started = self._enrol_and_start(newcomer, question, progress)
            except Exception:
                self._undo_add(newcomer)
                raise
        try:
            Readiness(members, [each for each in started if each.awaiting_start]).wait()
        except Exception as error:
            with members.claims.of(name):
                self._undo_add(newcomer)
            mention_worktrees(error, [newcomer])
            raise
        members.check_not_ending()
        return [f"Started {describe(newcomer.member)}.", *notes]

    def _resolve(self, question: wire.Add) -> tuple[ResolvedMember, list[str]]:
        config = self.team.config
        env = self._members.env
        spec = question.spec
        resolver = Resolver(config, env, self.team.roster().members)
        brief = spec.prompt or teammate_brief(config.goal, spec)
        newcomer = resolver.resolve(spec, brief, question.by, question.by_person)
        notes = validate(config, [newcomer], load_settings(Path(config.cwd), config.trusted), env)
        return newcomer, resolver.notes + notes

    def _enrol_and_start(self, newcomer: ResolvedMember, question: wire.Add, progress: Progress) -> list[Running]:
        self._members.check_not_ending()
        enrol(self.team, [newcomer])
        # A foreign program can fail at once, as when it is not logged in, so it is always waited for.
        awaited = question.wait or runtime_named(newcomer.member.runtime).settling is not None
        if question.later and not awaited:
            return []
        return self._members.start([newcomer.member.name], awaited, progress)

    def _undo_add(self, newcomer: ResolvedMember) -> None:
        with logged(f"Undoing the addition of {newcomer.member.name}"):
            self._members.end_process(newcomer.member.name)
            unenrol(self.team, newcomer.member)

    def _revive(self, question: wire.Revive, progress: Progress) -> list[str]:
        """`resume`, for a team whose supervisor lives."""
        members = self._members
        members.env = adopt_environment(question.env, self.run.root)
        roster = self.team.roster()
        names = [roster.get(name).name for name in question.names]
        names = names or [member.name for member in roster.members if member.state == State.DEAD]
        with members.claims.of(*names):
            running = [name for name in names if name in members.running]
            if running and question.names:
                raise TeamError(f"{running[0]} is running already.")
            names = [name for name in names if name not in running]
            started = members.start(names, awaited=True, progress=progress, skip_broken=not question.names)
        for each in list(members.running.values()):
            if each.handle and each not in started:
                each.handle.await_new_settings()
        if self._model.broker:
            self._model.broker.reconsider()
        for member in roster.members:
            if member.state == State.FAILED and not question.names:
                notify(self.team, member.name, "The user has resumed the team. Try again.")
        wakeups.wake(self.run.address.parent)  # whoever waits for an answer looks at the new settings
        members.start_added()  # the lead may have died between adding and starting
        Readiness(members, started).wait()
        return [f"Resumed {describe(each.member)}." for each in started] + self._why_not_started(names, started)


def adopt_environment(packed: list[bytes], root: str) -> Env:
    """The launch environment, which our own code passes around.

    It also becomes this process's, because the SDK and the clouds' credential libraries read nothing else.
    """
    env = wire.unpack(packed) | {"TMUXTEAM_HOME": root}
    environment.adopt(env)
    return env


def _mention_orphans() -> list[str]:
    names = orphaned_teams()
    if not names:
        return []
    listed = ", ".join(names[:3])
    if len(names) > 3:
        listed += f" and {len(names) - 3} more"
    return [f"Orphaned teams: {listed}. See `tmuxteam cleanup`."]
