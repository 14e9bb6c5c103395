"""What the dashboard knows of a team, kept up to date by reading only what is new."""

from collections import defaultdict, deque
from typing import NamedTuple

from tmuxteam.base.terms import TeamState
from tmuxteam.recovery.health import current_members, judge
from tmuxteam.store.board import Task
from tmuxteam.store.events import Event
from tmuxteam.store.requests import Request
from tmuxteam.store.roster import Member
from tmuxteam.store.team import Team
from tmuxteam.store.usage import Ledger

KEPT_EVENTS = 200


class Snapshot(NamedTuple):
    state: TeamState
    members: list[Member]
    ledger: Ledger
    requests: list[Request]
    tasks: list[Task]
    mail: list[Event]
    conversations: dict[str, list[Event]]


class Feed:
    def __init__(self, team: Team) -> None:
        self._team = team
        self._offset = 0
        self._tasks: dict[str, Task] | None = None
        self._mail: deque[Event] = deque(maxlen=KEPT_EVENTS)
        self._conversations: dict[str, deque[Event]] = defaultdict(lambda: deque(maxlen=KEPT_EVENTS))

    def read(self) -> Snapshot:
        team = self._team
        tasks = self._read_tasks(self._read_events())
        return Snapshot(
            state=judge(team)[0],
            members=current_members(team),
            ledger=team.ledger(),
            requests=[request for request in team.requests.read().open if not request.for_lead],
            tasks=sorted(tasks.values(), key=lambda task: int(task.id)),
            mail=list(self._mail),
            conversations={name: list(events) for name, events in self._conversations.items()},
        )

    def _read_events(self) -> set[str]:
        """Take in the new events. Returns the ids of the tasks that they changed."""
        changed = set()
        for event, offset in self._team.events.read(self._offset):
            self._offset = offset
            if event.kind == "task":
                changed.add(event.detail)
            elif event.kind == "mail":
                self._mail.append(event)
            else:
                self._conversations[event.who].append(event)
        return changed

    def _read_tasks(self, changed: set[str]) -> dict[str, Task]:
        if self._tasks is None:
            self._tasks = {task.id: task for task in self._team.board.all()}
            return self._tasks
        for task_id in changed:
            task = self._team.board.find(task_id)
            if task:
                self._tasks[task_id] = task
            else:
                self._tasks.pop(task_id, None)
        return self._tasks
