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
    talk: dict[str, list[Event]]


class Feed:
    def __init__(self, team: Team) -> None:
        self._team = team
        self._offset = 0
        self._tasks: dict[str, Task] | None = None
        self._mail: deque[Event] = deque(maxlen=KEPT_EVENTS)
        self._talk: dict[str, deque[Event]] = defaultdict(lambda: deque(maxlen=KEPT_EVENTS))

    def read(self) -> Snapshot:
        team, touched = self._team, set()
        for event, self._offset in team.events.read(self._offset):  # noqa: B020
            if event.kind == "task":
                touched.add(event.detail)
            else:
                (self._mail if event.kind == "mail" else self._talk[event.who]).append(event)
        if self._tasks is None:
            self._tasks, touched = {task.id: task for task in team.board.all()}, set()
        for task_id in touched:
            if task := team.board.find(task_id):
                self._tasks[task_id] = task
            else:
                self._tasks.pop(task_id, None)
        return Snapshot(
            judge(team)[0],
            current_members(team),
            team.ledger(),
            [request for request in team.requests.read().open if not request.for_lead],
            sorted(self._tasks.values(), key=lambda task: int(task.id)),
            list(self._mail),
            {name: list(events) for name, events in self._talk.items()},
        )
