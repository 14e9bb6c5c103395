"""The rules of the task board. Every face goes through here."""

import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import chain
from typing import Any

from tmuxteam.base.errors import TeamError
from tmuxteam.base.terms import LEAD, State, check_size
from tmuxteam.base.text import one_line
from tmuxteam.store import wakeups
from tmuxteam.store.board import Status, Task
from tmuxteam.store.team import Team
from tmuxteam.team.actor import Actor, address, notify
from tmuxteam.team.handover import hand_over
from tmuxteam.team.hooks import run_hooks

# How long a lead in mid-turn has to give a new task its owner and dependencies before idle teammates take it.
HOLD_SECONDS = 5


class Tasks:
    def __init__(self, actor: Actor) -> None:
        self.actor = actor
        self.name = actor.team.holder(actor.name)
        self.team = actor.team
        self.board = actor.team.board

    def create(
        self,
        subject: str,
        description: str = "",
        after: Sequence[str] = (),
        owner: str | None = None,
        metadata: dict[str, Any] | None = None,
    ) -> Task:
        task = Task("", _subject(subject), check_size(description, "description"), metadata=_theirs(metadata))
        task.owner = self._assignee(owner) if owner else None
        task.ours.update(createdBy=self.name, createdAt=time.time())
        with self.board.lock():
            task.blocked_by = self._ids(after)
            task.id = self.board.reserve_id()
        self._pass_hooks("TaskCreated", task)
        with self.board.lock():
            self._ids(after)  # one may have been removed while the hooks ran
            self.board.save(task)
            self.board.mirror(task)
        self._announce("created", task, [task])
        return task

    def claim(self, task_id: str) -> Task:
        with self._changing(task_id, "claimed") as task:
            self._must_be_free(task)
            self._start(task)
        return task

    def claim_next(self) -> Task | None:
        """Take the first free task, those assigned to this member before the rest."""
        with self.board.lock():
            candidates = chain(self.board.open(self.name), self.board.open(None))
            if not (task := next(filter(self.board.is_ready, candidates), None)):
                return None
            self._start(task)
            self.board.save(task)
        self._announce("claimed", task)
        return task

    def next_to_pick_up(self, only_assigned: bool = False) -> Task | None:
        """What an idle teammate should claim by itself: never a second free task, nor one that it gave back."""
        own = list(self.board.open(self.name))
        busy = any(task.status == Status.IN_PROGRESS for task in own)
        if busy and only_assigned:
            return None
        if assigned := next(filter(self.board.is_ready, own), None):
            return assigned
        for task in () if busy or only_assigned else filter(self.board.is_ready, self.board.open(None)):
            if self.name not in task.ours.get("releasedBy", []):
                return None if self._held_by_lead(task) else task
        return None

    def in_progress(self) -> list[Task]:
        return [task for task in self.board.open(self.name) if task.status == Status.IN_PROGRESS]

    def complete(self, task_id: str) -> Task:
        task = self.board.get(task_id)
        if task.status == Status.COMPLETED:
            return task
        self._must_be_completable(task)
        self._pass_hooks("TaskCompleted", task)
        commit = hand_over(self.team, task.owner or self.name, task)
        with self._changing(task.id, "completed") as task:
            self._must_be_completable(task)
            task.status, task.owner = Status.COMPLETED, task.owner or self.name
            task.ours.update(completedAt=time.time(), **({"commit": commit} if commit else {}))
        self._offer(self._dependants(task))
        return task

    def release(self, task_id: str) -> Task:
        with self._changing(task_id, "released") as task:
            self._must_own(task, "release")
            if task.status == Status.COMPLETED:
                raise TeamError(f"Task {task.id} is completed. Add a new task for further work.")
            if task.owner == self.name:
                task.ours["releasedBy"] = [*task.ours.get("releasedBy", []), self.name]
            task.status, task.owner = Status.PENDING, None
        self._offer([task])
        return task

    def assign(self, task_id: str, name: str) -> Task:
        owner = self._assignee(name)
        with self._changing(task_id, f"assigned to {owner}") as task:
            self._must_own(task, "assign")
            if task.status == Status.COMPLETED:
                raise TeamError(f"Task {task.id} is already completed.")
            before, was_started = task.owner, task.status == Status.IN_PROGRESS
            if before != owner:
                task.status, task.owner = Status.PENDING, owner
        if before != owner:
            if before and was_started and before != self.name:
                notify(self.team, before, f"Task #{task.id} now belongs to {owner}. Stop working on it.")
            self._offer([task])
        return task

    def edit(
        self,
        task_id: str,
        subject: str | None = None,
        description: str | None = None,
        after: Sequence[str] = (),
        not_after: Sequence[str] = (),
        metadata: dict[str, Any] | None = None,
    ) -> Task:
        with self.board.lock():
            task = self.board.get(task_id)
            before, added, dropped = task.blocked_by, self._ids(after), self._ids(not_after)
            if task.id in self.board.upstream(added):
                what = "itself" if task.id in added else "a task that depends on it"
                raise TeamError(f"Task {task.id} cannot depend on {what}: that is a dependency cycle.")
            task.blocked_by = [other for other in dict.fromkeys(before + added) if other not in dropped]
            task.subject = task.subject if subject is None else _subject(subject)
            task.description = task.description if description is None else check_size(description, "description")
            task.metadata = {
                key: value for key, value in (task.metadata | _theirs(metadata)).items() if value is not None
            }
            self.board.save(task)
            self.board.mirror(task, before)
        self._announce("edited", task, [task] if dropped else [])
        return task

    def remove(self, task_id: str) -> Task:
        with self.board.lock():
            task = self.board.get(task_id)
            self._must_own(task, "remove")
            self.board.remove(task)
        self._announce("removed", task, self._dependants(task) if task.status != Status.COMPLETED else [])
        return task

    @contextmanager
    def _changing(self, task_id: str, verb: str) -> Iterator[Task]:
        with self.board.lock():
            yield (task := self.board.get(task_id))
            self.board.save(task)
        self._announce(verb, task)

    def _start(self, task: Task) -> None:
        task.status, task.owner = Status.IN_PROGRESS, self.name
        task.ours["claimedAt"] = time.time()

    def _ids(self, given: Sequence[str]) -> list[str]:
        return list(dict.fromkeys(self.board.get(task_id).id for task_id in given))

    def _dependants(self, task: Task) -> list[Task]:
        return list(filter(None, map(self.board.find, task.blocks)))

    def _assignee(self, name: str) -> str:
        roster = self.team.roster()
        owner = self.team.holder(address(self.team, roster, name))
        if owner != self.name:
            self.actor.must_lead("assign a task to someone else")
        if (member := roster.find(owner)) and member.state.gone and not self.team.ended:
            raise TeamError(f"{owner} is {member.state}, so the task would be stranded. Resume it or pick another.")
        return owner

    def _held_by_lead(self, task: Task) -> bool:
        if task.ours.get("createdBy") != LEAD or time.time() - task.ours["createdAt"] > HOLD_SECONDS:
            return False
        lead = self.team.roster().lead
        return bool(lead and lead.state == State.WORKING and not lead.command and lead.since <= task.ours["createdAt"])

    def _must_own(self, task: Task, verb: str) -> None:
        if task.owner not in (None, self.name) and not self.actor.leads:
            raise TeamError(f"Task {task.id} belongs to {task.owner}. Only its owner or the lead can {verb} it.")

    def _must_be_unblocked(self, task: Task) -> None:
        if blockers := self.board.blockers(task):
            raise TeamError(f"Task {task.id} is blocked by {', '.join(f'#{other}' for other in blockers)}.")

    def _must_be_free(self, task: Task) -> None:
        if task.status == Status.COMPLETED:
            raise TeamError(f"Task {task.id} is already completed.")
        if task.status == Status.IN_PROGRESS or task.owner not in (None, self.name):
            raise TeamError(f"Task {task.id} already belongs to {task.owner}.")
        self._must_be_unblocked(task)

    def _must_be_completable(self, task: Task) -> None:
        self._must_own(task, "complete")
        self._must_be_unblocked(task)

    def _pass_hooks(self, event: str, task: Task) -> None:
        outcome = run_hooks(
            self.team, self.name, event, task_id=task.id, task_subject=task.subject, task_description=task.description
        )
        if outcome.halt and not self.actor.leads:
            self.team.log(self.name, "note", f"A {event} hook stopped {self.name}: {outcome.halt}")
            self.actor.stop(self.name)
        if outcome.blocked or outcome.halt:
            raise TeamError(f"A {event} hook refused: {outcome.blocked or outcome.halt}")

    def _announce(self, verb: str, task: Task, changed: Sequence[Task] = ()) -> None:
        self._offer(changed)
        self.team.log(self.name, "task", f"{verb}: {one_line(task.subject)}", task.id)

    def _offer(self, tasks: Sequence[Task]) -> None:
        """Tell those who could now start one of these tasks."""
        ready = list(filter(self.board.is_ready, tasks))
        for task in ready:
            owner = self.team.roster().find(task.owner) if task.owner and task.owner != self.name else None
            if owner and (owner.command or owner.name == LEAD):  # other teammates watch the board themselves
                notify(self.team, owner.name, f"Task #{task.id} is assigned to you: {task.subject}")
        if ready:
            self.team.wake(wakeups.BOARD)


def free_tasks_of(team: Team, name: str, started_only: bool = False) -> list[Task]:
    """Put back the tasks of a member that can no longer do them."""
    with team.board.lock():
        owned = team.board.open(name, skip_damaged=True)
        freed = [task for task in owned if task.status == Status.IN_PROGRESS or not started_only]
        for task in freed:
            task.status, task.owner = Status.PENDING, None
            team.board.save(task)
    for task in freed:
        team.log(name, "task", f"back to pending: {one_line(task.subject)}", task.id)
    team.wake(wakeups.BOARD)
    return freed


def _subject(text: str) -> str:
    if not check_size(text, "subject").strip():
        raise TeamError("A task needs a subject.")
    return text.strip()


def _theirs(metadata: dict[str, Any] | None) -> dict[str, Any]:
    return {key: value for key, value in (metadata or {}).items() if key != "tmuxteam"}
