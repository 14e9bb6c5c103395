"""The branch on which a merge lands, and the one step that moves it."""

from dataclasses import dataclass

from tmuxteam.base.errors import TeamError
from tmuxteam.base.git import PLAIN_MERGE, GitError, git, run_git
from tmuxteam.base.text import some
from tmuxteam.worktrees.checkouts import (
    OUR_BRANCHES,
    current_branch,
    git_folder,
    in_the_way,
    merge_settings,
    operation_in,
    rehearse_checkout,
    target_tip,
)
from tmuxteam.worktrees.commits import branch_tip
from tmuxteam.worktrees.work import Work


@dataclass
class Destination:
    project: str
    branch: str  # "" for a detached HEAD
    onto: str
    in_checkout: bool
    is_new: bool = False

    @property
    def name(self) -> str:
        return self.branch or "your detached HEAD"

    def obstacle(self, commit: str) -> str:
        """Why the user's own files keep a commit from landing, if they do."""
        if not self.in_checkout or commit == self.onto:
            return ""
        files = in_the_way(self.project, self.onto, commit)
        if files:
            return (
                f"It would overwrite your own uncommitted {some(files)}. "
                "Commit, stash or move them, or land it with `--to BRANCH`."
            )
        try:
            rehearse_checkout(self.project, self.onto, commit)
        except GitError as error:
            return f"Your checkout cannot take it, though `--to BRANCH` could. {error}"
        return ""

    def move_to(self, commit: str) -> None:
        """Hooks, a check or a request can take long, so everything is looked at again."""
        project = self.project
        _check_no_operation(project)
        if not self.in_checkout:
            _check_not_checked_out(project, self.branch)
            expected = "" if self.is_new else self.onto
            git(project, "update-ref", "-m", "tmuxteam merge", f"refs/heads/{self.branch}", commit, expected)
            return
        if (current_branch(project), git(project, "rev-parse", "HEAD")) != (self.branch, self.onto):
            raise TeamError("Your checkout has moved in the meantime, so nothing was merged. Merge again.")
        obstacle = self.obstacle(commit)
        if obstacle:
            raise TeamError(f"Nothing was merged. {obstacle}")
        env = {"GIT_REFLOG_ACTION": "tmuxteam merge"}
        git(
            project,
            *PLAIN_MERGE,
            "--ff-only",
            "--no-overwrite-ignore",
            commit,
            env=env,
            settings=merge_settings(project),
        )
        if git(project, "rev-parse", "HEAD") != commit:
            raise TeamError(f"Git did not move {self.name} to the merged commit, {commit}. See `git status`.")


def choose_destination(project: str, works: list[Work], to: str | None) -> Destination:
    """`works` are those that have something to land."""
    _check_no_operation(project)
    current = current_branch(project)
    head = git(project, "rev-parse", "HEAD")
    if to is None:
        for work in works:
            _check_target(project, work, current)
    if to is None or (current and to == current):
        return Destination(project, current, head, in_checkout=True)
    if (
        to.startswith(("-", OUR_BRANCHES))
        or to == "HEAD"
        or run_git(project, "check-ref-format", f"refs/heads/{to}").code
    ):
        raise TeamError(f"{to!r} cannot be the name of your branch. Give --to another.")
    _check_not_checked_out(project, to)
    tip = branch_tip(project, to)
    if tip:
        return Destination(project, to, tip, in_checkout=False)
    start = target_tip(project, works[0].worktree) if works else head
    return Destination(project, to, start, in_checkout=False, is_new=True)


def _check_no_operation(project: str) -> None:
    operation = operation_in(git_folder(project))
    if operation:
        raise TeamError(f"Your checkout is in the middle of a {operation}. Finish or abort that, then merge.")


def _check_target(project: str, work: Work, current: str) -> None:
    target = work.worktree.target
    if not target or target == current:
        return
    if branch_tip(project, target):
        choices = f"Switch back to {target}, or say where it lands: `--to {target}`"
    else:
        choices = f"{target} is gone, so say where it lands: `--to BRANCH`"
    if current:
        raise TeamError(
            f"The work of {work.name} is for {target}, but you are on {current}. {choices} or `--to {current}`."
        )
    raise TeamError(f"The work of {work.name} is for {target}, but your HEAD is detached. {choices}.")


def _check_not_checked_out(project: str, branch: str) -> None:
    for line in git(project, "for-each-ref", "--format=%(refname:lstrip=2) %(worktreepath)", "refs/heads").splitlines():
        name, _, folder = line.partition(" ")
        if name == branch and folder:
            raise TeamError(f"The branch {branch} is checked out in {folder}. Give --to another.")
