"""Merge lines of work so that only their new commits count."""

from typing import NamedTuple

from tmuxteam.base.git import git
from tmuxteam.worktrees.commits import commits_in, holds, make_commit, merge_trees, tree_of


class Line(NamedTuple):
    """A line of work."""

    tip: str
    settled: list[str]  # the commits whose history is no part of it
    is_undone: bool = False  # it landed once, and the user took it off their branch


class Partial(NamedTuple):
    """Where a merge of several lines has got to."""

    onto: str  # the user's commit that it began with
    commit: str  # it has the files so far
    taken: frozenset[str] = frozenset()  # the commits whose changes are in them

    @classmethod
    def at(cls, onto: str) -> "Partial":
        return cls(onto, onto)


class LineConflict(NamedTuple):
    line: Line
    files: list[str]
    counterpart: str


def counterpart_of(project: str, line: Line, so_far: Partial) -> str:
    """What to merge a line with so that only its new work counts.

    That is the user's commit itself, or else a stand-in with the files so far. Its history has the line's settled
    part and what has been taken of the line already. The history of the lines so far would not do, since they can
    have a commit whose changes were left out.
    """
    onto = so_far.onto
    shared = []
    if so_far.taken:
        shared = [commit for commit in commits_of(project, line, onto) if commit in so_far.taken]
    bases = git(project, "merge-base", "--all", line.tip, onto, *line.settled, *shared, may_be_no=True).split()
    missing = sorted(base for base in bases if not holds(project, [onto], base))
    if not missing and so_far.commit == onto:
        return onto
    message = f"The files of {so_far.commit[:12]}, in place of earlier history"
    return make_commit(project, tree_of(project, so_far.commit), [onto, *missing], message)


def commits_of(project: str, line: Line, onto: str) -> list[str]:
    return commits_in(project, [line.tip], [onto, *line.settled])


def merge_lines(project: str, lines: list[Line], so_far: Partial) -> Partial | LineConflict:
    for line in lines:
        counterpart = counterpart_of(project, line, so_far)
        merged = merge_trees(project, counterpart, line.tip)
        if merged.conflicts:
            return LineConflict(line, merged.conflicts, counterpart)
        commit = make_commit(project, merged.tree, [so_far.commit, line.tip], "Merge a teammate's work")
        so_far = Partial(so_far.onto, commit, so_far.taken.union(commits_of(project, line, so_far.onto)))
    return so_far


def start_of(project: str, line: Line, onto: str) -> str:
    """The commit to compare a line with, in order to see its work."""
    return git(project, "merge-base", line.tip, onto, *line.settled, may_be_no=True) or onto
