"""The rules of the task board. The CLI, the agents and MCP all use this."""

import os
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from tmuxteam.base.errors import TeamError
from tmuxteam.base.terms import LEAD, State, check_size
from tmuxteam.base.text import one_line
from tmuxteam.store import wakeups
from tmuxteam.store.board import Status, Task
from tmuxteam.store.team import Team
from tmuxteam.team.actor import Actor, address, notify
from tmuxteam.team.hooks import run_hooks

# How long a lead in mid-turn has to give a new task its owner and dependencies before idle teammates take it.
HOLD_SECONDS = 5
OUR_KEY = "tmuxteam"  # in a task's metadata


class Tasks:
    def __init__(self, actor: Actor) -> None:
        self.actor = actor
        self.name = actor.team.holder(actor.name)
        self.team = actor.team
        self.board = actor.team.board
        self._author = "the user's own agent" if actor.stands_in_for_user else self.name

    def create(
        self,
        subject: str,
        description: str = "",
        after: Sequence[str] = (),
        owner: str | None = None,
        metadata: dict[str, Any] | None = None,
    ) -> Task:
        task = Task("", _subject(subject), check_size(description, "description"), metadata=_metadata(metadata))
        if owner:
            task.owner = self._assignee(owner)
        task.ours.update(createdBy=self._author, createdAt=time.time())
        with self.board.lock():
            task.blocked_by = self._ids(after)
            task.id = self.board.reserve_id()
        self._pass_hooks("TaskCreated", task)
        with self.board.lock():
            self._ids(after)  # one may have been removed while the hooks ran
            self.board.save(task)
            self.board.mirror(task)
        self._offer([task])
        self._announce("created", task)
        return task

    def claim(self, task_id: str) -> Task:
        with self._changing(task_id, "claimed") as task:
            self._must_be_free(task)
            self._start(task)
        return task

    def claim_next(self) -> Task | None:
        """Claim the next task for someone who asks for one. If the lead is still setting it up, wait for that."""
        while True:
            with self.board.lock():
                task = self._next_free()
                if not task:
                    return None
                if not self._held_by_lead(task):
                    self._start(task)
                    self.board.save(task)
                    break
            time.sleep(0.1)
        self._announce("claimed", task)
        return task

    def _next_free(self, only_assigned: bool = False) -> Task | None:
        """The one claim policy: this member's own tasks first, then any that it has not given back."""
        for task in self.board.open(self.name):
            if self.board.is_ready(task):
                return task
        if only_assigned:
            return None
        for task in self.board.open(None):
            if self.board.is_ready(task) and self.name not in task.ours.get("releasedBy", []):
                return task
        return None

    def next_to_pick_up(self, only_assigned: bool = False) -> Task | None:
        """What an idle teammate should claim unasked. One that has a task in progress takes only its own."""
        busy = bool(self.in_progress())
        if busy and only_assigned:
            return None
        task = self._next_free(only_assigned or busy)
        if task and self._held_by_lead(task):
            return None
        return task

    def pick_up(self, only_assigned: bool, before_claim: Callable[[], None]) -> Task | None:
        while task := self.next_to_pick_up(only_assigned):
            before_claim()
            try:
                return self.claim(task.id)
            except TeamError:
                someone_was_quicker = task != self.board.find(task.id) or not self.board.is_ready(task)
                if not someone_was_quicker:
                    raise
        return None

    def in_progress(self) -> list[Task]:
        return [task for task in self.board.open(self.name) if task.status == Status.IN_PROGRESS]

    def complete(self, task_id: str) -> Task:
        task = self.board.get(task_id)
        if task.status == Status.COMPLETED:
            return task
        self._must_be_completable(task)
        commit = self._pass_gate_and_commit(task)
        with self._changing(task.id, "completed") as task:
            self._must_be_completable(task)
            task.status = Status.COMPLETED
            task.owner = task.owner or self.name
            task.ours["completedAt"] = time.time()
            if commit:
                task.ours["commit"] = commit
        self._offer(self._dependants(task))
        return task

    def _pass_gate_and_commit(self, task: Task) -> str | None:
        """Work in a worktree is judged there, whoever says that it is done."""
        owner = self.team.roster().find(task.owner or self.name)
        if not owner or not owner.worktree or not os.path.isdir(owner.cwd):
            self._pass_hooks("TaskCompleted", task)
            return None
        try:
            self._pass_hooks("TaskCompleted", task, owner.name)
        except TeamError:
            self._record_refusals(owner.name, {*owner.worktree.refused, task.id})
            raise
        if owner.worktree.refused:  # its code passes now, so only the tasks that it still holds are in doubt
            held = {other.id for other in self.board.open(owner.name) if other.id != task.id}
            self._record_refusals(owner.name, held.intersection(owner.worktree.refused))
        from tmuxteam.team.handover import hand_over  # it loads the worktree code, which most teams do without

        return hand_over(self.team, owner, task)

    def _record_refusals(self, name: str, task_ids: set[str]) -> None:
        with self.team.edit_member(name) as member:
            assert member.worktree
            member.worktree.refused = sorted(task_ids, key=int)

    def bring_work(self, task: Task) -> list[str]:
        """Bring what a claimed task builds on into its owner's worktree. Returns what the owner must know."""
        if not any(member.worktree for member in self.team.roster().members):
            return []
        from tmuxteam.team.handover import take_over  # as above

        return take_over(self.team, self.name, task)

    def release(self, task_id: str) -> Task:
        with self._changing(task_id, "released") as task:
            self._must_own(task, "release")
            if task.status == Status.COMPLETED:
                raise TeamError(f"Task {task.id} is completed. Add a new task for further work.")
            if task.owner == self.name:
                task.ours["releasedBy"] = [*task.ours.get("releasedBy", []), self.name]
            task.status = Status.PENDING
            task.owner = None
        self._offer([task])
        return task

    def assign(self, task_id: str, name: str, restart: bool = False) -> Task:
        """Give a task to a member. If that member has it already, it goes back to pending only with `restart`."""
        owner = self._assignee(name)
        with self._changing(task_id, f"assigned to {owner}") as task:
            self._must_own(task, "assign")
            if task.status == Status.COMPLETED:
                raise TeamError(f"Task {task.id} is already completed.")
            before = task.owner
            was_started = task.status == Status.IN_PROGRESS
            changed = restart or before != owner
            if changed:
                task.status = Status.PENDING
                task.owner = owner
        if changed:
            if before and was_started and before not in (self.name, owner):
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
            before = task.blocked_by
            added = self._ids(after)
            dropped = self._ids(not_after)
            if task.id in self.board.upstream(added):
                what = "itself" if task.id in added else "a task that depends on it"
                raise TeamError(f"Task {task.id} cannot depend on {what}: that is a dependency cycle.")
            task.blocked_by = [other for other in dict.fromkeys(before + added) if other not in dropped]
            self._reword(task, subject, description)
            task.metadata = {
                key: value for key, value in (task.metadata | _metadata(metadata)).items() if value is not None
            }
            self.board.save(task)
            self.board.mirror(task, before)
        self._announce("edited", task)
        if dropped:
            self._offer([task])
        return task

    def _reword(self, task: Task, subject: str | None, description: str | None) -> None:
        if subject is not None:
            task.subject = _subject(subject)
        if description is not None:
            task.description = check_size(description, "description")
        if subject is not None or description is not None:
            task.ours["editedBy"] = sorted({*task.ours.get("editedBy", []), self._author})

    def remove(self, task_id: str) -> Task:
        with self.board.lock():
            task = self.board.get(task_id)
            self._must_own(task, "remove")
            self.board.remove(task)
        self._announce("removed", task)
        if task.status != Status.COMPLETED:
            self._offer(self._dependants(task))
        return task

    @contextmanager
    def _changing(self, task_id: str, verb: str) -> Iterator[Task]:
        with self.board.lock():
            task = self.board.get(task_id)
            yield task
            self.board.save(task)
        self._announce(verb, task)

    def _start(self, task: Task) -> None:
        task.status = Status.IN_PROGRESS
        task.owner = self.name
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
        member = roster.find(owner)
        if member and member.state.gone and not self.team.ended:
            raise TeamError(f"{owner} is {member.state}, so the task would be stranded. Resume it or pick another.")
        return owner

    def _held_by_lead(self, task: Task) -> bool:
        if task.owner or task.ours.get("createdBy") != LEAD:
            return False
        if time.time() - task.ours["createdAt"] > HOLD_SECONDS:
            return False
        lead = self.team.roster().lead
        if not lead or not lead.traits.is_agent or self.name == LEAD:
            return False
        return lead.state == State.WORKING and lead.since <= float(task.ours["createdAt"])

    def _must_own(self, task: Task, verb: str) -> None:
        if task.owner not in (None, self.name) and not self.actor.leads:
            raise TeamError(f"Task {task.id} belongs to {task.owner}. Only its owner or the lead can {verb} it.")

    def _must_be_unblocked(self, task: Task) -> None:
        blockers = self.board.blockers(task)
        if blockers:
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

    def _pass_hooks(self, event: str, task: Task, run_for: str = "") -> None:
        details: dict[str, Any] = {
            "task_id": task.id,
            "task_subject": task.subject,
            "task_description": task.description,
        }
        outcome = run_hooks(self.team, run_for or self.name, event, **details)
        if outcome.halt and not self.actor.leads:
            self.team.log(self.name, "note", f"A {event} hook stopped {self.name}: {outcome.halt}")
            self.actor.stop(self.name)
        if outcome.blocked or outcome.halt:
            raise TeamError(f"A {event} hook refused: {outcome.blocked or outcome.halt}")

    def _announce(self, verb: str, task: Task) -> None:
        self.team.log(self.name, "task", f"{verb}: {one_line(task.subject)}", task.id)

    def _offer(self, tasks: Sequence[Task]) -> None:
        """Tell those who could now start one of these tasks."""
        ready = list(filter(self.board.is_ready, tasks))
        for task in ready:
            if not task.owner or task.owner == self.name:
                continue
            owner = self.team.roster().find(task.owner)
            if owner and not owner.picks_up_tasks:
                notify(self.team, owner.name, f"Task #{task.id} is assigned to you: {task.subject}")
        if ready:
            self.team.wake(wakeups.BOARD)


def free_tasks_of(team: Team, name: str, started_only: bool = False) -> list[Task]:
    """Put back the tasks of a member that can no longer do them."""
    with team.board.lock():
        owned = team.board.open(name, skip_damaged=True)
        freed = [task for task in owned if task.status == Status.IN_PROGRESS or not started_only]
        for task in freed:
            task.status = Status.PENDING
            task.owner = None
            team.board.save(task)
    for task in freed:
        team.log(name, "task", f"back to pending: {one_line(task.subject)}", task.id)
    team.wake(wakeups.BOARD)
    return freed


def _subject(text: str) -> str:
    if not check_size(text, "subject").strip():
        raise TeamError("A task needs a subject.")
    return text.strip()


def _metadata(metadata: dict[str, Any] | None) -> dict[str, Any]:
    if metadata and OUR_KEY in metadata:
        raise TeamError(f"The metadata key {OUR_KEY} is reserved. Use another.")
    return dict(metadata or {})
