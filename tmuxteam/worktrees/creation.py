"""Make worktrees, side by side, each ready for work."""

import os
import re
import threading
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path

from tmuxteam.base import paths
from tmuxteam.base.errors import EXPECTED, TeamError, explain
from tmuxteam.base.git import GitError, git
from tmuxteam.base.terms import Progress
from tmuxteam.base.text import count, some
from tmuxteam.store.roster import Member, Worktree
from tmuxteam.store.team import Team
from tmuxteam.worktrees import furnishings, own_code, submodules
from tmuxteam.worktrees.checkouts import OUR_BRANCHES, current_branch, has_changes, target_tip
from tmuxteam.worktrees.commits import branch_tip
from tmuxteam.worktrees.dependencies import ignored_entries, link_dependencies
from tmuxteam.worktrees.history import record_given
from tmuxteam.worktrees.own_code_limits import limits
from tmuxteam.worktrees.removal import NEW_BRANCH, discard_unfinished, register_lock
from tmuxteam.worktrees.scripts import run_script
from tmuxteam.worktrees.snapshots import is_made, unfinished_marker
from tmuxteam.worktrees.work import side_by_side


def check_possible(project: str, cwds: list[str], has_setup: bool, env: Mapping[str, str]) -> list[str]:
    """Raises if members in these folders cannot have worktrees. Returns what the user should know."""
    try:
        git(project, "rev-parse", "--verify", "HEAD")
    except (GitError, FileNotFoundError):
        raise TeamError(f"A worktree needs git and a repository with a commit, and {project} is not one.") from None
    for cwd in cwds:
        if not Path(cwd).is_relative_to(project):
            raise TeamError(f"{cwd} is outside the repository, so it cannot be in a worktree.")
    notes = []
    if has_changes(project):
        notes.append(
            "Teammates will not see your uncommitted changes: worktrees start from your last commit. "
            "To share them, commit them and run `tmuxteam sync`."
        )
    if has_setup:
        return notes
    empty = submodules.unfilled(project)
    if empty:
        notes.append(
            f"The submodule {some(empty)} is empty in your checkout, and so in the worktrees. "
            "Fill it first, or pass --setup 'git submodule update --init'."
        )
    return notes + limits(project, env)


def assign(team: Team, member: Member, setup: str) -> None:
    """Choose a new member's worktree. It is made as the member starts, so the roster knows of every one there is."""
    project = team.config.project
    path = paths.worktree_folders(team.root, team.name)[0] / member.name
    branch = f"{OUR_BRANCHES}{team.name}/{member.name}"
    if branch_tip(project, branch):
        raise TeamError(f"The branch {branch} already exists. Delete it, or pick another name for the team or member.")
    if os.path.lexists(path):
        raise TeamError(f"{path} already exists. Move it away, or pick another name for the team or member.")
    member.worktree = Worktree(str(path), branch, target=current_branch(project), setup=setup)
    member.worktree.guarded = _driver_scripts(project)
    member.cwd = str(path / Path(member.cwd).relative_to(project))


def _driver_scripts(project: str) -> list[str]:
    """The project's own files that the user's filters and merge drivers run, as they would when we commit."""
    drivers = git(project, "config", "--get-regexp", r"^(filter\..*|merge\..*\.driver)$", may_be_no=True)
    words = {os.path.normpath(word) for word in re.findall(r"[\w./-]+", drivers) if not os.path.isabs(word)}
    return sorted(word for word in words if os.path.isfile(f"{project}/{word}"))


def check_out(sources: list[str], folder: str, copied: list[str], workers: int = 0) -> None:
    """Fill a worktree that git has only registered. The first source is the user's checkout.

    With no `workers`, git uses every core.
    """
    git(folder, "read-tree", "--reset", "-u", "HEAD", settings={"checkout.workers": str(workers)})
    submodules.fill(sources, folder)
    furnishings.copy_files(sources[0], folder, copied)


class Builder:
    def __init__(
        self,
        team: Team,
        env_of: Callable[[Member], Mapping[str, str]],
        progress: Progress,
        unwanted: Callable[[str], bool],
    ) -> None:
        self._team = team
        self._project = team.config.project
        self._env_of = env_of
        self._progress = progress
        self._unwanted = unwanted  # whether a member, or its whole team, has been stopped meanwhile
        self._failed = threading.Event()

    def make_missing(self, members: list[Member], all_or_none: bool) -> dict[str, str]:
        """Make the worktrees that are new, or were removed when the team ended. Returns why each that failed did."""
        missing = [member for member in members if member.worktree and not is_made(self._team, member)]
        if not missing:
            return {}
        self._progress(f"Making {count(len(missing), 'worktree')}.")
        copied = furnishings.to_copy(self._project)
        ignored = ignored_entries(self._project)
        workers = max((os.cpu_count() or 1) // len(missing), 1)
        failures: dict[str, str] = {}

        def make(member: Member) -> None:
            try:
                self._make(member, copied, ignored, workers)
            except EXPECTED as error:
                if not self._failed.is_set():  # or this one was only stopped for it
                    failures[member.name] = explain(error)
                if all_or_none:
                    self._failed.set()
                discard_unfinished(self._team, member)

        side_by_side(make, missing)
        if failures and all_or_none:
            raise TeamError(next(iter(failures.values())))
        return failures

    def _make(self, member: Member, copied: list[str], ignored: list[str], workers: int) -> None:
        worktree = member.worktree
        assert worktree
        if self._gives_up(member):
            raise TeamError(f"The worktree of {member.name} was not made, since it was stopped.")
        try:
            self._register(member, worktree)
            check_out([self._project], worktree.path, copied, workers)
        except (GitError, OSError) as error:
            raise TeamError(f"The worktree of {member.name} could not be made: {explain(error)}") from None
        Path(member.cwd).mkdir(parents=True, exist_ok=True)
        placed = furnishings.Furnishings(self._team, member.name, worktree.path)
        if worktree.setup:
            env = own_code.setup_environment(self._project, worktree.path, self._env_of(member))
            folder = folder_in(self._team, worktree.path)
            gives_up = partial(self._gives_up, member)
            run_script(f"The setup of {member.name}", worktree.setup, folder, env, self._progress, gives_up)
            placed.record("--others", "--modified")
        elif link_dependencies(self._project, worktree.path, ignored) or copied:
            placed.record("--others")  # to find modified files, git would read most of a fresh checkout again
        unfinished_marker(self._team, member.name).unlink()

    def _gives_up(self, member: Member) -> bool:
        return self._failed.is_set() or self._unwanted(member.name)

    def _register(self, member: Member, worktree: Worktree) -> None:
        discard_unfinished(self._team, member)
        marker = unfinished_marker(self._team, member.name)
        if branch_tip(self._project, worktree.branch):
            marker.touch()
            arguments = [worktree.path, worktree.branch]
        else:
            if worktree.base:  # its earlier work is unmerged again if the user undoes the merge
                record_given(self._team, worktree.base)
            worktree.base = target_tip(self._project, worktree)
            with self._team.edit_member(member.name) as recorded:
                recorded.worktree = worktree
            marker.write_text(NEW_BRANCH)
            arguments = ["--no-track", "-b", worktree.branch, worktree.path, worktree.base]
        with register_lock(self._team):
            paths.make_private(Path(worktree.path).parent)
            git(self._project, "worktree", "add", "--quiet", "--force", "--no-checkout", *arguments)


def folder_in(team: Team, checkout: str) -> str:
    """The folder of another checkout that stands for the one in which the team was started."""
    folder = Path(checkout, Path(team.config.cwd).relative_to(team.config.project))
    folder.mkdir(parents=True, exist_ok=True)
    return str(folder)
