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
from tmuxteam.store.roster import Member
from tmuxteam.store.team import Team
from tmuxteam.store.usage import Ledger
from tmuxteam.team import worktrees

Table = tuple[list[str], list[list[str]]]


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
    files: dict[str, dict[str, None]] = field(default_factory=lambda: defaultdict(dict))  # each with who changed it
    spans: dict[str, list[Span]] = field(default_factory=lambda: defaultdict(list))

    def seconds(self, name: str, state: State) -> float:
        return sum(span.end - span.start for span in self.spans[name] if span.state == state)

    @property
    def headline(self) -> str:
        done, total = sum(task.status == Status.COMPLETED for task in self.tasks), self.ledger.total
        return (
            f"The team {'has' if self.state == TeamState.ENDED else 'is'} {self.state} after "
            f"{duration(self.end - self.start)}. Tasks completed: {done} of {len(self.tasks)}. "
            f"Tokens: {total.tokens:,}. Cost: {total.show_cost()}."
        )

    def facts(self) -> dict[str, object]:
        states = (State.WORKING, State.WAITING, State.IDLE)
        members = [
            {"name": each.name, "model": each.model, "usage": self.ledger.of(each.name)}
            | {"seconds": {state.value: self.seconds(each.name, state) for state in states}}
            for each in self.members
        ]
        files = [{"path": path, "by": list(names)} for path, names in sorted(self.files.items())]
        outcome = {"name": self.name, "state": self.state, "goal": self.goal, "answer": self.answer}
        return outcome | {"seconds": self.end - self.start, "members": members, "tasks": self.tasks, "files": files}

    def tables(self) -> dict[str, Table]:
        members = [
            [
                member.name,
                member.runs,
                *(duration(self.seconds(member.name, state)) for state in (State.WORKING, State.WAITING, State.IDLE)),
                f"{usage.tokens:,}" if (usage := self.ledger.of(member.name)).calls else "",
                usage.show_cached(),
                usage.show_cost() if usage.calls else "",
            ]
            for member in self.members
        ]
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
        team.name,
        judge(team)[0],
        team.config.goal,
        roster.members,
        team.board.all(),
        team.ledger(),
        roster.created_at / 1000,
    )
    current: dict[str, tuple[str, float]] = {}

    def close(name: str, at: float) -> None:
        if name in current:
            summary.spans[name].append(Span(*current.pop(name), at))

    for event, _ in team.events.read():
        summary.end = summary.end if event.kind == "edit" else event.at  # `merge` logs edits later
        if event.kind == "state":
            close(event.who, event.at)
            current[event.who] = (event.text, event.at)
        elif event.kind == "edit":
            summary.files[event.text][event.who] = None
        elif event.kind == "answer":
            summary.answer = event.text or summary.answer
    summary.end = time.time() if summary.state == TeamState.RUNNING else max(summary.end, summary.start)
    for name in list(current):
        close(name, summary.end)
    with suppress(GitError, OSError):  # commands leave no edit event, but git sees what they did
        for member in roster.members:
            for path in worktrees.changed_files(team, member):
                summary.files[path][member.name] = None
        for path in _changed_meanwhile(team.config.cwd, summary.start, summary.end):
            summary.files.setdefault(path, {"a command or a person": None})
    return summary


def _changed_meanwhile(folder: str, start: float, end: float) -> list[str]:
    paths = git(folder, "ls-files", "-z", "--modified", "--others", "--exclude-standard").split("\0")[:-1]
    return [
        path
        for path in paths
        if os.path.lexists(full := f"{folder}/{path}") and start <= os.lstat(full).st_mtime <= end
    ]
