"""Which commits in a worktree are new work, and which the user has dealt with.

Git alone would take a commit that the user has dropped, or work that has landed as a squash, for new.
"""

import math
from functools import cached_property

from tmuxteam.base.git import git
from tmuxteam.store.landings import Landing
from tmuxteam.store.roster import Member, Worktree
from tmuxteam.store.team import Team
from tmuxteam.worktrees.checkouts import OUR_BRANCHES, target_tip
from tmuxteam.worktrees.commits import (
    commits_in,
    copied_to,
    descendants,
    existing,
    holds,
    make_commit,
    reflog,
    tree_of,
)
from tmuxteam.worktrees.lines import Line, commits_of

# These move the user's branch to a commit that need not be their own.
NOT_THE_USERS = ("merge ", "tmuxteam merge", "reset:", "branch:")


class History:
    def __init__(self, team: Team) -> None:
        self.project = team.config.project
        roster = team.roster()
        record = team.landings.read()
        self.landings = record.landings
        self._given = record.given
        self._worktrees = [member.worktree for member in roster.members if member.worktree]
        self._copied: dict[tuple[str, str], bool] = {}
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

    @cached_property
    def _targets(self) -> set[str]:
        by_name = {worktree.target: worktree for worktree in self._worktrees}
        return {target_tip(self.project, worktree) for worktree in by_name.values()}

    def landings_in(self, holders: list[str]) -> list[Landing]:
        """On a target branch, a landing also counts after a rebase or a new message."""
        commits = existing(self.project, [landing.commit for landing in self.landings])
        missing = set(commits_in(self.project, commits, holders))
        return [
            landing
            for landing in self.landings
            if landing.commit in commits and (landing.commit not in missing or self._is_copied(landing, holders))
        ]

    def _is_copied(self, landing: Landing, holders: list[str]) -> bool:
        project = self.project
        for target in self._targets.intersection(holders):
            key = (landing.commit, target)
            if key not in self._copied:
                # Of a merge commit, a rebase copies the teammate's own commits.
                parts = git(project, "rev-list", "--no-merges", landing.commit, f"^{landing.commit}^@").split()
                parts = parts or git(project, "rev-list", "--no-merges", f"{landing.commit}^-").split()
                self._copied[key] = bool(parts) and copied_to(project, landing.commit, target).issuperset(parts)
            if self._copied[key]:
                return True
        return False

    def landed_in(self, holders: list[str]) -> list[str]:
        """The commits whose work these commits hold, with or without its history."""
        return self._commits_of_landings(self.landings_in(holders))

    def _commits_of_landings(self, landings: list[Landing]) -> list[str]:
        commits = [commit for each in landings for commit in (each.commit, each.bridge, *each.all_tips)]
        return existing(self.project, commits)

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
        held = self.landings_in(holders)
        settled = self._users_own + self._commits_of_landings(held)
        undone = self._undone(member, tips, holders, held, settled)
        lines = [Line(tip, self._settled_without([tip], held), is_undone=True) for tip in undone]
        return lines + [Line(tip, settled) for tip in tips if not holds(self.project, holders + settled + undone, tip)]

    def _undone(
        self, member: Member, tips: list[str], holders: list[str], held: list[Landing], settled: list[str]
    ) -> list[str]:
        """Its work that landed once, in commits that the user has since dropped or changed.

        It is merged by itself, before the rest. Otherwise it would go with the user's dropped commits that came after
        it, and a later deletion of one of its files would be no change at all.
        """
        project = self.project
        unmerged = set(commits_in(project, tips, holders))
        undone = []
        for landing in self.landings:
            undone += [tip for tip in landing.tips.get(member.name, []) if {tip, landing.commit} & unmerged]
        left_out = unmerged.intersection(commits_in(project, settled, holders))
        if left_out:  # the user may have merged its branch by hand
            undone += [commit for commit in self._commits_by(member) if commit in left_out][:1]
        taken = {commit for landing in held for commit in landing.taken}
        undone = existing(project, [commit for commit in undone if commit not in taken])
        return [commit for commit in reversed(commits_in(project, undone, holders)) if commit in undone]

    def _settled_without(self, undone: list[str], held: list[Landing]) -> list[str]:
        """The settled commits that have none of this work, as it is or as a squash."""
        project = self.project
        taken = existing(project, [commit for landing in held for commit in landing.taken])
        settled = self._users_own + self._commits_of_landings(held) + taken
        squashes = [each.commit for each in self.landings if not set(undone).isdisjoint(each.all_tips)]
        with_work = set().union(*(descendants(project, each, settled) for each in existing(project, undone + squashes)))
        return [commit for commit in settled if commit not in with_work]

    def whole_line(self, tip: str, lines: list[Line], onto: str) -> Line:
        """A tip with its undone work, for when that conflicts: a member can resolve a conflict only on its branch."""
        undone = [line.tip for line in lines if line.is_undone]
        return Line(tip, self._settled_without(undone, self.landings_in([onto])))

    def first_landed(self, lines: list[Line]) -> float:
        """When the earliest undone line landed. Later work may build on it, so it goes first again."""
        undone = {line.tip for line in lines if line.is_undone}
        return next((each.at for each in self.landings if not undone.isdisjoint(each.all_tips)), math.inf)

    def settled_line(self, tip: str, onto: str) -> Line:
        return Line(tip, self._users_own + self.landed_in([onto]))

    def dropped_in(self, line: Line, onto: str) -> list[str]:
        """The user's own commits in a line that they have taken off their branch."""
        in_line = set(commits_of(self.project, line, onto))
        landings = {landing.commit for landing in self.landings}
        return [commit for commit in self._users_own if commit in in_line and commit not in landings]

    def _commits_by(self, member: Member) -> list[str]:
        assert member.worktree
        entries = reflog(self.project, member.worktree.branch)
        return [entry.commit for entry in entries if entry.action.startswith(("commit", "cherry-pick", "revert"))]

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
