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
from tmuxteam.worktrees.commits import commits_in, existing, holds, make_commit, reflog, tree_of

# These move the user's branch to a commit that need not be their own.
NOT_THE_USERS = ("merge ", "tmuxteam merge", "reset:", "branch:")


class Line(NamedTuple):
    """A line of work."""

    tip: str
    settled: list[str]  # the commits whose history is no part of it
    is_undone: bool = False  # it landed once, and the user took it off their branch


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
        landed = [tip for landing in self.landings_in(holders) for tips in landing.tips.values() for tip in tips]
        return existing(self.project, landed)

    def new_lines(self, member: Member, tips: list[str], holders: list[str]) -> list[Line]:
        """The work at these tips of a member that the holders lack, oldest first."""
        landed = self.landed_in(holders)
        lines = []
        for tip in self._undone(member, tips, holders + landed):
            earlier = [commit for commit in self._users_own if not holds(self.project, [commit], tip)]
            lines.append(Line(tip, earlier + landed, is_undone=True))
        settled = self._users_own + landed
        known = holders + settled + [line.tip for line in lines]
        return lines + [Line(tip, settled) for tip in tips if not holds(self.project, known, tip)]

    def _undone(self, member: Member, tips: list[str], holders: list[str]) -> list[str]:
        """Its work that landed once, and that the user has taken off their branch again.

        Such work needs a line of its own where it would be dropped with the user's commits that came after it, and
        where the member's branch has moved on to a squash of it.
        """
        project = self.project
        unmerged = set(commits_in(project, tips, holders))
        dropped = set(commits_in(project, self._users_own, holders)).intersection(unmerged)
        undone = []
        for landing in self.landings:
            for tip in landing.tips.get(member.name, []):
                if tip in dropped or (landing.commit in unmerged and tip not in unmerged):
                    undone.append(tip)
        if dropped:  # the user may have merged its branch by hand
            undone += [commit for commit in self._commits_by(member) if commit in dropped][:1]
        in_order = reversed(commits_in(project, existing(project, undone), holders))
        return [commit for commit in in_order if commit in undone]

    def _commits_by(self, member: Member) -> list[str]:
        assert member.worktree
        entries = reflog(self.project, member.worktree.branch)
        return [entry.commit for entry in entries if entry.action.startswith(("commit", "cherry-pick", "revert"))]

    def settled_for_sync(self, member: Member, head: str, onto: str) -> list[str]:
        """What the user has dropped leaves a worktree too, unless the member's own work would go with it."""
        landed = self.landed_in([onto])
        if self._undone(member, [head], [onto, *landed]):
            return landed
        return self._users_own + landed

    def counterpart(self, line: Line, onto: str) -> str:
        """What to merge a line with so that only its new work counts.

        That is `onto` itself, or else a stand-in with the same files whose history has the line's settled part too.
        """
        bases = git(self.project, "merge-base", "--all", line.tip, onto, *line.settled, may_be_no=True).split()
        missing = sorted(base for base in bases if not holds(self.project, [onto], base))
        if not missing:
            return onto
        message = f"The files of {onto[:12]}, in place of earlier history"
        return make_commit(self.project, tree_of(self.project, onto), [onto, *missing], message)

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


def record_given(team: Team, commit: str) -> None:
    """Call this before a commit of the user's can enter a worktree."""
    with team.landings.edit() as record:
        if commit not in record.given:
            record.given.append(commit)
