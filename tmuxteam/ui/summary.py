"""What came of a team, worked out from its events, board and ledger."""

import os
import time
from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass, field
from typing import NamedTuple

from tmuxteam.base.git import GitError, git
from tmuxteam.base.terms import State, TeamState
from tmuxteam.base.text import duration
from tmuxteam.recovery.health import judge
from tmuxteam.store.board import Status, Task
from tmuxteam.store.events import Event
from tmuxteam.store.roster import Member
from tmuxteam.store.team import Team
from tmuxteam.store.usage import Ledger
from tmuxteam.worktrees.work import changed_files

Table = tuple[list[str], list[list[str]]]  # a header and its rows
TIMED_STATES = (State.WORKING, State.WAITING, State.IDLE)


class Span(NamedTuple):
    state: str
    start: float
    end: float


@dataclass
class Summary:
    name: str
    state: TeamState
    goal: str
    members: list[Member]
    tasks: list[Task]
    ledger: Ledger
    start: float
    end: float = 0
    answer: str = ""
    files: dict[str, dict[str, None]] = field(default_factory=lambda: defaultdict(dict))  # who changed each file
    spans: dict[str, list[Span]] = field(default_factory=lambda: defaultdict(list))

    def seconds(self, name: str, state: State) -> float:
        return sum(span.end - span.start for span in self.spans[name] if span.state == state)

    @property
    def headline(self) -> str:
        done = sum(task.status == Status.COMPLETED for task in self.tasks)
        total = self.ledger.total
        verb = "has" if self.state == TeamState.ENDED else "is"
        return (
            f"The team {verb} {self.state} after {duration(self.end - self.start)}. "
            f"Tasks completed: {done} of {len(self.tasks)}. Tokens: {total.tokens:,}. Cost: {total.show_cost()}."
        )

    def facts(self) -> dict[str, object]:
        """The report as JSON."""
        return {
            "name": self.name,
            "state": self.state,
            "goal": self.goal,
            "answer": self.answer,
            "seconds": self.end - self.start,
            "members": [self._member_facts(member) for member in self.members],
            "tasks": self.tasks,
            "files": [{"path": path, "by": list(names)} for path, names in sorted(self.files.items())],
        }

    def _member_facts(self, member: Member) -> dict[str, object]:
        return {
            "name": member.name,
            "model": member.model,
            "usage": self.ledger.of(member.name),
            "seconds": {state.value: self.seconds(member.name, state) for state in TIMED_STATES},
        }

    def _member_row(self, member: Member) -> list[str]:
        times = [duration(self.seconds(member.name, state)) for state in TIMED_STATES]
        usage = self.ledger.of(member.name)
        spent = ["", "", ""]
        if usage.calls:
            spent = [f"{usage.tokens:,}", usage.show_cached(), usage.show_cost()]
        return [member.name, member.runs, *times, *spent]

    def tables(self) -> dict[str, Table]:
        members = [self._member_row(member) for member in self.members]
        tasks = [
            [task.id, task.subject, task.status, task.owner or "", ", ".join(task.blocked_by)] for task in self.tasks
        ]
        return {
            "Members": (["Member", "Runs", "Working", "Waiting", "Idle", "Tokens", "Cached", "Cost"], members),
            "Tasks": (["Id", "Subject", "Status", "Owner", "After"], tasks),
            "Files changed": (["File", "By"], [[path, ", ".join(names)] for path, names in sorted(self.files.items())]),
        }


def summarise(team: Team) -> Summary:
    roster = team.roster()
    summary = Summary(
        name=team.name,
        state=judge(team)[0],
        goal=team.config.goal,
        members=roster.members,
        tasks=team.board.all(),
        ledger=team.ledger(),
        start=roster.created_at / 1000,
    )
    _add_events(summary, team)
    with suppress(GitError, OSError):  # commands leave no edit event, but git sees what they did
        for member in roster.members:
            for path in changed_files(team, member):
                summary.files[path][member.name] = None
        for path in _changed_meanwhile(team.config.cwd, summary.start, summary.end):
            summary.files.setdefault(path, {"a command or a person": None})
    return summary


def _add_events(summary: Summary, team: Team) -> None:
    last_states: dict[str, Event] = {}
    for event, _ in team.events.read():
        if event.kind == "edit":
            summary.files[event.text][event.who] = None
            continue  # `merge` logs edits after the team has ended, so they do not count as its end
        summary.end = event.at
        if event.kind == "state":
            earlier = last_states.get(event.who)
            if earlier:
                summary.spans[event.who].append(Span(earlier.text, earlier.at, event.at))
            last_states[event.who] = event
        elif event.kind == "answer" and event.text:
            summary.answer = event.text
    if summary.state == TeamState.RUNNING:
        summary.end = time.time()
    else:
        summary.end = max(summary.end, summary.start)
    for name, event in last_states.items():
        summary.spans[name].append(Span(event.text, event.at, summary.end))


def _changed_meanwhile(folder: str, start: float, end: float) -> list[str]:
    changed = []
    for path in git(folder, "ls-files", "-z", "--modified", "--others", "--exclude-standard").split("\0")[:-1]:
        full = f"{folder}/{path}"
        if os.path.lexists(full) and start <= os.lstat(full).st_mtime <= end:
            changed.append(path)
    return changed
