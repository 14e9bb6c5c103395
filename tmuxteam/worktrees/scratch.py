"""A checkout away from the user's own, in which a merge is checked and the user's commits are made."""

import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from tmuxteam.base import paths
from tmuxteam.base.errors import TeamError
from tmuxteam.base.git import git, git_paths, made_up_identity, run_git, without_git_variables
from tmuxteam.base.terms import SYSTEM, Progress
from tmuxteam.base.text import clip, some
from tmuxteam.store.team import Team
from tmuxteam.worktrees import furnishings, own_code
from tmuxteam.worktrees.checkouts import checkouts_of, git_folder, ignored_in
from tmuxteam.worktrees.commits import changed_paths
from tmuxteam.worktrees.creation import check_out, folder_in
from tmuxteam.worktrees.dependencies import ignored_entries, link_dependencies
from tmuxteam.worktrees.removal import delete_scratch, register_lock, scratch_branches, scratch_folder, scratch_lock
from tmuxteam.worktrees.scripts import run_script
from tmuxteam.worktrees.user_hooks import UserHooks

IDENTITY_SETTINGS = r"^(user|author|committer|gpg)\.|^commit\.gpgsign$"


class Scratch:
    def __init__(self, team: Team, hooks: UserHooks, progress: Progress) -> None:
        self.folder = str(scratch_folder(team))
        self._team = team
        self._project = team.config.project
        self._hooks = hooks
        self._progress = progress
        self._has_files = False

    def fill(self, setup: str) -> None:
        """Without this it has only an index, which is all that a commit needs."""
        check_out(checkouts_of(self._team), self.folder, furnishings.to_copy(self._project))
        self._has_files = True
        if setup:
            env = own_code.setup_environment(self._project, self.folder, os.environ)
            run_script("The setup", setup, folder_in(self._team, self.folder), env, self._progress)
        else:
            link_dependencies(self._project, self.folder, ignored_entries(self._project))

    def check(self, commands: list[str]) -> None:
        """Run each command on the last commit."""
        for command in commands:
            git(self.folder, "read-tree", "--reset", "-u", "HEAD")
            env = own_code.environment(self._project, self.folder, os.environ)
            run_script("The check", command, folder_in(self._team, self.folder), env, self._progress)

    def commit(self, tree: str, parent: str, merged: list[str], message: str) -> str:
        """Commit as the user would: with their identity, their hooks and their signature."""
        folder = self.folder
        git(folder, "update-ref", "HEAD", parent)
        hooks = self._hooks.folder
        if self._has_files:
            git(folder, "read-tree", "--reset", "-u", tree)
            hooks = self._hooks.folder_for(folder)
        else:
            git(folder, "read-tree", tree)
        if merged:
            (git_folder(folder) / "MERGE_HEAD").write_text("".join(f"{commit}\n" for commit in merged))
            (git_folder(folder) / "MERGE_MODE").write_text("no-ff")
            self._run_as_user(hooks, "hook", "run", "--ignore-missing", "pre-merge-commit")
        options = ("--quiet", "--allow-empty", "--cleanup=whitespace", f"--message={message}")
        self._run_as_user(hooks, "commit", *options)
        commit = git(folder, "rev-parse", "HEAD")
        self._check_hooks_changes(changed_paths(folder, tree, commit))
        return commit

    def _check_hooks_changes(self, changed: list[str]) -> None:
        """A hook may format or generate files, but not take them from another checkout."""
        if not changed:
            return
        unlike_files = git_paths(self.folder, "ls-files", "--modified", "--others")
        foreign = sorted(set(changed).intersection(unlike_files))
        if foreign:
            raise TeamError(
                f"One of your git hooks staged {some(foreign)} from outside the merge's own checkout. "
                "Have it stay in the folder in which git starts it."
            )
        ignored = ignored_in(self._project, [path for path in changed if os.path.lexists(f"{self.folder}/{path}")])
        if ignored:
            raise TeamError(f"One of your git hooks added {some(ignored)}, which your checkout ignores.")

    def _run_as_user(self, hooks: Path, *arguments: str) -> None:
        # A setting can depend on the branch or the worktree, so these are read where the user works.
        entries = git(self._project, "config", "-z", "--get-regexp", IDENTITY_SETTINGS, may_be_no=True).split("\0")
        settings = {"core.hooksPath": str(hooks)}
        for entry in filter(None, entries):
            key, has_value, value = entry.partition("\n")
            settings[key] = value if has_value else "true"
        env = own_code.environment(self._project, self.folder, without_git_variables(os.environ))
        if not has_identity(self._project):
            env |= made_up_identity(SYSTEM)
        done = run_git(self.folder, *arguments, env=env, settings=settings, may_prompt=True)
        if done.code:
            output = clip((done.stdout + done.stderr).strip(), 20_000) or "It printed nothing."
            raise TeamError(f"One of your git hooks refused the commit, or it could not be signed:\n{output}")


def has_identity(project: str) -> bool:
    return all(run_git(project, "var", name).code == 0 for name in ("GIT_AUTHOR_IDENT", "GIT_COMMITTER_IDENT"))


@contextmanager
def scratch_at(team: Team, commit: str, branch: str, hooks: UserHooks, progress: Progress) -> Iterator[Scratch]:
    with ExitStack() as stack:
        try:
            stack.enter_context(scratch_lock(team))
        except TeamError:
            raise TeamError(f"Another merge of team {team.name} is under way. Wait for it to end.") from None
        folder = scratch_folder(team)
        delete_scratch(team)  # of a merge that was killed
        stack.callback(delete_scratch, team)
        # Hooks often ask for the branch, and some take a ticket's number from its name.
        options = ("--quiet", "--no-checkout", "--no-track", "-b", scratch_branches(team) + (branch or "detached"))
        with register_lock(team):
            paths.make_private(folder.parent)
            git(team.config.project, "worktree", "add", *options, str(folder), commit)
        yield Scratch(team, hooks, progress)
