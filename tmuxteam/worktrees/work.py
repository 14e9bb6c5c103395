"""A member's work: its branch, and whatever its worktree has besides."""

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from tmuxteam.base.errors import TeamError
from tmuxteam.base.text import valid_unicode
from tmuxteam.store.roster import Member, Worktree
from tmuxteam.store.team import Team
from tmuxteam.worktrees.checkouts import target_tip
from tmuxteam.worktrees.commits import branch_tip, changed_paths, holds
from tmuxteam.worktrees.history import History
from tmuxteam.worktrees.lines import start_of
from tmuxteam.worktrees.snapshots import Snapshot, is_made, take_snapshot

MOST_AT_ONCE = 16
T = TypeVar("T")


@dataclass
class Work:
    member: Member
    worktree: Worktree
    snapshot: Snapshot | None  # None if only the branch is left
    tips: list[str]  # the last commit of each line of work. There are two if the member has left its branch

    @property
    def name(self) -> str:
        return self.member.name

    @property
    def is_dirty(self) -> bool:
        return self.snapshot is not None and self.snapshot.is_dirty

    @property
    def left_out(self) -> list[str]:
        return self.snapshot.left_out if self.snapshot else []


def with_worktrees(team: Team, names: list[str]) -> list[Member]:
    """The named members, or else all that have a worktree."""
    roster = team.roster()
    named = {member.name: member for member in map(roster.get, names)}
    for member in named.values():
        if not member.worktree:
            raise TeamError(f"{member.name} of team {team.name} has no worktree: it works in your own checkout.")
    members = list(named.values()) or [member for member in roster.members if member.worktree]
    if not members:
        raise TeamError(f"No member of team {team.name} has a worktree. `spawn --worktrees` gives each teammate one.")
    return members


def side_by_side(action: Callable[[Member], T], members: list[Member]) -> list[T]:
    """The time goes into git's processes, so threads are enough to use every core."""
    with ThreadPoolExecutor(MOST_AT_ONCE) as pool:
        return list(pool.map(action, members))


def read_work(team: Team, member: Member) -> Work:
    assert member.worktree
    project = team.config.project
    snapshot = None
    tips = []
    if is_made(team, member):
        snapshot = take_snapshot(team, member)
        tips.append(snapshot.commit)
    on_branch = branch_tip(project, member.worktree.branch)
    if on_branch and not holds(project, tips, on_branch):
        tips.insert(0, on_branch)
    return Work(member, member.worktree, snapshot, tips)


def spans(history: History, work: Work) -> list[tuple[str, str]]:
    """The first and last commit to compare, for each line of work that is not merged."""
    onto = target_tip(history.project, work.worktree)
    return [
        (start_of(history.project, line, onto), line.tip) for line in history.new_lines(work.member, work.tips, [onto])
    ]


def changed_files(team: Team, member: Member) -> list[str]:
    """The files that a member has changed and that are not yet merged, by their paths from the team's folder."""
    if not member.worktree:
        return []
    project = team.config.project
    paths = [path for span in spans(History(team), read_work(team, member)) for path in changed_paths(project, *span)]
    return from_team_folder(team, paths)


def from_team_folder(team: Team, paths: list[str]) -> list[str]:
    return [valid_unicode(os.path.relpath(Path(team.config.project, path), team.config.cwd)) for path in paths]
