"""Which commits in a worktree are new work, and which the user has dealt with.

Git alone would take a commit that the user has dropped, or work that has landed as a squash, for new.
"""

from functools import cached_property
from typing import NamedTuple

from tmuxteam.base.git import git
from tmuxteam.store.landings import Landing
from tmuxteam.store.roster import Member, Worktree
from tmuxteam.store.team import Team
from tmuxteam.worktrees.checkouts import OUR_BRANCHES
from tmuxteam.worktrees.commits import commits_in, existing, holds, make_commit, merge_trees, reflog, tree_of

# These move the user's branch to a commit that need not be their own.
NOT_THE_USERS = ("merge ", "tmuxteam merge", "reset:", "branch:")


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


class History:
    def __init__(self, team: Team) -> None:
        self.project = team.config.project
        roster = team.roster()
        record = team.landings.read()
        self.landings = record.landings
        self._given = record.given
        self._worktrees = [member.worktree for member in roster.members if member.worktree]
        self._began = roster.created_at // 1000

    @cached_property
    def _users_own(self) -> list[str]:
        """The user's commits that a worktree may have. A member can also merge the target branch by itself."""
        commits = [*self._given, *map(self._base_of, self._worktrees)]
        for target in sorted({worktree.target for worktree in self._worktrees if worktree.target}):
            for entry in reflog(self.project, target):
                if int(entry.seconds) >= self._began and not entry.action.startswith(NOT_THE_USERS):
                    commits.append(entry.commit)
        return existing(self.project, commits)

    def _base_of(self, worktree: Worktree) -> str:
        """The first release recorded no base, but git's log of the branch may still have it."""
        if worktree.base:
            return worktree.base
        entries = reflog(self.project, worktree.branch)
        if entries and entries[-1].action.startswith("branch: Created from"):
            return entries[-1].commit
        return ""

    def landings_in(self, holders: list[str]) -> list[Landing]:
        commits = existing(self.project, [landing.commit for landing in self.landings])
        held = set(commits).difference(commits_in(self.project, commits, holders))
        return [landing for landing in self.landings if landing.commit in held]

    def landed_in(self, holders: list[str]) -> list[str]:
        """The teammates' commits whose work these commits hold, with or without its history."""
        landings = self.landings_in(holders)
        return existing(self.project, [commit for each in landings for commit in (each.bridge, *each.all_tips)])

    def bridged(self, head: str) -> str:
        """The same files, in a commit that tells git which teammates' commits they hold as a squash."""
        project = self.project
        squashes = [
            each for each in self.landings_in([head]) if commits_in(project, existing(project, each.all_tips), [head])
        ]
        bridges = [bridge_of(project, landing) for landing in squashes]
        return make_commit(project, tree_of(project, head), [head, *bridges], "Note the work that came as a squash")

    def new_lines(self, member: Member, tips: list[str], holders: list[str]) -> list[Line]:
        """The work at these tips of a member that the holders lack, oldest first."""
        landed = self.landed_in(holders)
        undone = self._undone(member, tips, holders + landed)
        lines = [Line(tip, self._before([tip]) + landed, is_undone=True) for tip in undone]
        settled = self._users_own + landed
        return lines + [Line(tip, settled) for tip in tips if not holds(self.project, holders + settled + undone, tip)]

    def _undone(self, member: Member, tips: list[str], holders: list[str]) -> list[str]:
        """Its work that landed once, in commits that the user has since dropped or rewritten.

        It is merged by itself, before the rest. Otherwise it would go with the user's dropped commits that came after
        it, and a later deletion of one of its files would be no change at all.
        """
        project = self.project
        unmerged = set(commits_in(project, tips, holders))
        undone = []
        for landing in self.landings:
            undone += [tip for tip in landing.tips.get(member.name, []) if {tip, landing.commit} & unmerged]
        dropped = unmerged.intersection(commits_in(project, self._users_own, holders))
        if dropped:  # the user may have merged its branch by hand
            undone += [commit for commit in self._commits_by(member) if commit in dropped][:1]
        in_order = reversed(commits_in(project, existing(project, undone), holders))
        return [commit for commit in in_order if commit in undone]

    def _before(self, undone: list[str]) -> list[str]:
        """Those of the user's commits that have none of this work, as it is or as a squash."""
        squashes = [each.commit for each in self.landings if not set(undone).isdisjoint(each.all_tips)]
        work = set(undone + squashes)
        floor = [f"{undone[0]}^@"]  # its parents: nothing older need be read
        return [each for each in self._users_own if work.isdisjoint(commits_in(self.project, [each], floor))]

    def whole_line(self, tip: str, lines: list[Line], onto: str) -> Line:
        """A tip with its undone work, for when that conflicts: a member can resolve a conflict only on its branch."""
        return Line(tip, self._before([line.tip for line in lines if line.is_undone]) + self.landed_in([onto]))

    def settled_line(self, tip: str, onto: str) -> Line:
        return Line(tip, self._users_own + self.landed_in([onto]))

    def dropped_in(self, line: Line, onto: str) -> list[str]:
        """The user's own commits in a line that they have taken off their branch."""
        in_line = set(self._commits_of(line, onto))
        landings = {landing.commit for landing in self.landings}
        return [commit for commit in self._users_own if commit in in_line and commit not in landings]

    def _commits_by(self, member: Member) -> list[str]:
        assert member.worktree
        entries = reflog(self.project, member.worktree.branch)
        return [entry.commit for entry in entries if entry.action.startswith(("commit", "cherry-pick", "revert"))]

    def counterpart(self, line: Line, so_far: Partial) -> str:
        """What to merge a line with so that only its new work counts.

        That is the user's commit itself, or else a stand-in with the files so far. Its history has the line's settled
        part and what has been taken of the line already. The history of the lines so far would not do, since they can
        have a commit whose changes were left out.
        """
        project = self.project
        onto = so_far.onto
        shared = []
        if so_far.taken:
            shared = [commit for commit in self._commits_of(line, onto) if commit in so_far.taken]
        bases = git(project, "merge-base", "--all", line.tip, onto, *line.settled, *shared, may_be_no=True).split()
        missing = sorted(base for base in bases if not holds(project, [onto], base))
        if not missing and so_far.commit == onto:
            return onto
        message = f"The files of {so_far.commit[:12]}, in place of earlier history"
        return make_commit(project, tree_of(project, so_far.commit), [onto, *missing], message)

    def _commits_of(self, line: Line, onto: str) -> list[str]:
        return commits_in(self.project, [line.tip], [onto, *line.settled])

    def merge_lines(self, lines: list[Line], so_far: Partial) -> Partial | LineConflict:
        for line in lines:
            counterpart = self.counterpart(line, so_far)
            merged = merge_trees(self.project, counterpart, line.tip)
            if merged.conflicts:
                return LineConflict(line, merged.conflicts, counterpart)
            commit = make_commit(self.project, merged.tree, [so_far.commit, line.tip], "Merge a teammate's work")
            so_far = Partial(so_far.onto, commit, so_far.taken.union(self._commits_of(line, so_far.onto)))
        return so_far

    def start_of(self, line: Line, onto: str) -> str:
        """The commit to compare a line with, in order to see its work."""
        return git(self.project, "merge-base", line.tip, onto, *line.settled, may_be_no=True) or onto

    def is_spent(self, member: Member, tips: list[str]) -> bool:
        """Whether all of a member's work is held by a branch of the user's, as it is or as a squash of ours."""
        return not self.new_lines(member, tips, self._user_branch_tips(member, tips))

    def _user_branch_tips(self, member: Member, tips: list[str]) -> list[str]:
        """A branch that only marks a commit of the member's may be its own, unless the user is on it."""
        assert member.worktree
        marks = {*tips, *self._commits_by(member)}.difference(landing.commit for landing in self.landings)
        ours = [worktree.path for worktree in self._worktrees]
        fields = "--format=%(objectname) %(refname:lstrip=2) %(worktreepath)"
        found = []
        for line in git(self.project, "for-each-ref", fields, "refs/heads").splitlines():
            tip, branch, folder = line.split(" ", 2)
            if branch.startswith(OUR_BRANCHES) or folder in ours:
                continue
            if folder or branch == member.worktree.target or tip not in marks:
                found.append(tip)
        return found


def bridge_of(project: str, landing: Landing) -> str:
    """Every worktree gets the same commit, so a later merge finds it as their common base."""
    parents = [landing.commit, *existing(project, landing.all_tips)]
    return make_commit(project, tree_of(project, landing.commit), parents, "Join a squash to its work")


def record_given(team: Team, commit: str) -> None:
    """Call this before a commit of the user's can enter a worktree."""
    with team.landings.edit() as record:
        if commit not in record.given:
            record.given.append(commit)
