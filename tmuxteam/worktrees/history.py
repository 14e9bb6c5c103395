"""Which commits in a worktree are new work, and which the user has dealt with.

Git alone would take a commit that the user has dropped, or work that has landed as a squash, for new.
"""

from collections.abc import Iterable

from tmuxteam.base.git import git
from tmuxteam.store.landings import Landing
from tmuxteam.store.roster import Worktree
from tmuxteam.store.team import Team
from tmuxteam.worktrees.checkouts import OUR_BRANCHES
from tmuxteam.worktrees.commits import branch_tip, existing, holds, make_commit, tree_of


class History:
    def __init__(self, team: Team) -> None:
        self.project = team.config.project
        record = team.landings.read()
        self._worktrees = [member.worktree for member in team.roster().members if member.worktree]
        self._given = record.given
        alive = existing(self.project, [landing.commit for landing in record.landings])
        self.landings = [landing for landing in record.landings if landing.commit in alive]
        self._settled: dict[str, list[str]] = {}

    def base_of(self, worktree: Worktree) -> str:
        """The first release recorded no base, but git's log of the branch may still have it."""
        if worktree.base or not branch_tip(self.project, worktree.branch):
            return worktree.base
        options = ("--walk-reflogs", "--no-show-signature", "--format=%H %gs")
        entries = git(self.project, "log", *options, f"refs/heads/{worktree.branch}", "--").splitlines()
        if entries and " branch: Created from " in entries[-1]:
            return entries[-1].split()[0]
        return ""

    def landings_in(self, holders: Iterable[str]) -> list[Landing]:
        holders = list(holders)
        return [landing for landing in self.landings if holds(self.project, holders, landing.commit)]

    def landed_in(self, holders: Iterable[str]) -> list[str]:
        """The teammates' commits whose work these commits hold, with or without its history."""
        return existing(self.project, [tip for landing in self.landings_in(holders) for tip in landing.tips])

    def settled_at(self, onto: str) -> list[str]:
        """The commits that are not new to `onto`, though they may not be in its history."""
        if onto not in self._settled:
            handed_out = [*self._given, *map(self.base_of, self._worktrees)]
            users_own = existing(self.project, map(self._before_landings, handed_out))
            self._settled[onto] = users_own + self.landed_in([onto])
        return self._settled[onto]

    def _before_landings(self, commit: str) -> str:
        """If the user undoes a merge, its work is new again."""
        for landing in reversed(self.landings):
            if landing.commit == commit:
                commit = landing.onto
        return commit

    def is_new(self, tip: str, onto: str) -> bool:
        return not holds(self.project, [onto, *self.settled_at(onto)], tip)

    def counterpart(self, tip: str, onto: str, settled: list[str] | None = None) -> str:
        """What to merge `tip` with so that only its new work counts.

        That is `onto` itself, or else a stand-in with the same files whose history has the settled part of `tip` too.
        """
        if settled is None:
            settled = self.settled_at(onto)
        bases = git(self.project, "merge-base", "--all", tip, onto, *settled, may_be_no=True).split()
        missing = sorted(base for base in bases if not holds(self.project, [onto], base))
        if not missing:
            return onto
        message = f"The files of {onto[:12]}, in place of earlier history"
        return make_commit(self.project, tree_of(self.project, onto), [onto, *missing], message)

    def is_spent(self, tip: str, worktree: Worktree) -> bool:
        """Whether a commit may go: it has no work, or a branch of the user's holds it or the squash of it."""
        if tip == self.base_of(worktree):
            return True
        branches = self._user_branch_tips()
        return holds(self.project, branches + self.landed_in(branches), tip)

    def _user_branch_tips(self) -> list[str]:
        """A branch that a teammate has made and is on is not the user's."""
        fields = "--format=%(objectname) %(refname:lstrip=2) %(worktreepath)"
        ours = [worktree.path for worktree in self._worktrees]
        tips = []
        for line in git(self.project, "for-each-ref", fields, "refs/heads").splitlines():
            tip, branch, folder = line.split(" ", 2)
            if not branch.startswith(OUR_BRANCHES) and folder not in ours:
                tips.append(tip)
        return tips


def record_given(team: Team, commit: str) -> None:
    """Call this before a commit of the user's can enter a worktree."""
    with team.landings.edit() as record:
        if commit not in record.given:
            record.given.append(commit)
