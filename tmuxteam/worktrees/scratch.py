"""A checkout away from the user's own, in which a merge is checked and the user's commits are made."""

import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from tmuxteam.base import paths
from tmuxteam.base.errors import TeamError
from tmuxteam.base.git import git, made_up_identity, run_git, without_git_variables
from tmuxteam.base.terms import SYSTEM, Progress
from tmuxteam.base.text import clip
from tmuxteam.store.team import Team
from tmuxteam.worktrees import furnishings, own_code
from tmuxteam.worktrees.checkouts import git_folder
from tmuxteam.worktrees.creation import check_out, folder_in
from tmuxteam.worktrees.dependencies import link_dependencies
from tmuxteam.worktrees.removal import delete_checkout, register_lock, scratch_folder, scratch_lock
from tmuxteam.worktrees.scripts import run_script

COMMIT_HOOKS = ("pre-commit", "pre-merge-commit", "prepare-commit-msg", "commit-msg", "post-commit")
IDENTITY_SETTINGS = r"^(user|author|committer|gpg)\.|^commit\.gpgsign$"


class Scratch:
    def __init__(self, team: Team, progress: Progress) -> None:
        self.folder = str(scratch_folder(team))
        self._team = team
        self._project = team.config.project
        self._progress = progress
        self._has_files = False
        # The hooks are those of the user's own checkout, so a teammate's edit of one does not run.
        self._hooks = _hooks_folder(self._project)

    @property
    def has_hooks(self) -> bool:
        return any(os.access(self._hooks / name, os.X_OK) for name in COMMIT_HOOKS)

    def fill(self, setup: str) -> None:
        """Without this it has only an index, which is all that a commit needs."""
        check_out(self._project, self.folder, furnishings.to_copy(self._project))
        self._has_files = True
        if setup:
            env = own_code.setup_environment(self._project, self.folder, os.environ)
            run_script("The setup", setup, folder_in(self._team, self.folder), env, self._progress)
        else:
            link_dependencies(self._project, self.folder)

    def check(self, command: str) -> None:
        env = own_code.environment(self._project, self.folder, os.environ)
        run_script("The check", command, folder_in(self._team, self.folder), env, self._progress)

    def commit(self, tree: str, parent: str, merged: list[str], message: str) -> str:
        """Commit as the user would: with their identity, their hooks and their signature."""
        folder = self.folder
        git(folder, "update-ref", "--no-deref", "HEAD", parent)
        if self._has_files:
            git(folder, "read-tree", "--reset", "-u", tree)
        else:
            git(folder, "read-tree", tree)
        if merged:
            (git_folder(folder) / "MERGE_HEAD").write_text("".join(f"{commit}\n" for commit in merged))
            (git_folder(folder) / "MERGE_MODE").write_text("no-ff")
            self._run_as_user("hook", "run", "--ignore-missing", "pre-merge-commit")
        self._run_as_user("commit", "--quiet", "--allow-empty", "--cleanup=whitespace", f"--message={message}")
        return git(folder, "rev-parse", "HEAD")

    def _run_as_user(self, *arguments: str) -> None:
        # A setting can depend on the branch or the worktree, so these are read where the user works.
        entries = git(self._project, "config", "-z", "--get-regexp", IDENTITY_SETTINGS, may_be_no=True).split("\0")
        settings = dict(entry.split("\n", 1) for entry in entries if "\n" in entry)
        settings["core.hooksPath"] = str(self._hooks)
        env = own_code.environment(self._project, self.folder, without_git_variables(os.environ))
        if not has_identity(self._project):
            env |= made_up_identity(SYSTEM)
        done = run_git(self.folder, *arguments, env=env, settings=settings, may_prompt=True)
        if done.code:
            output = clip((done.stdout + done.stderr).strip(), 20_000) or "It printed nothing."
            raise TeamError(f"One of your git hooks refused the commit, or it could not be signed:\n{output}")


def _hooks_folder(project: str) -> Path:
    """Our own calls turn hooks off by a setting, so the user's value is the one before that."""
    values = git(project, "config", "-z", "--type=path", "--get-all", "core.hooksPath").split("\0")[:-2]
    if values:
        return Path(project, values[-1])
    return Path(git(project, "rev-parse", "--path-format=absolute", "--git-common-dir"), "hooks")


def has_identity(project: str) -> bool:
    return all(run_git(project, "var", name).code == 0 for name in ("GIT_AUTHOR_IDENT", "GIT_COMMITTER_IDENT"))


@contextmanager
def scratch_at(team: Team, commit: str, progress: Progress) -> Iterator[Scratch]:
    with ExitStack() as stack:
        try:
            stack.enter_context(scratch_lock(team))
        except TeamError:
            raise TeamError(f"Another merge of team {team.name} is under way. Wait for it to end.") from None
        folder = scratch_folder(team)
        delete_checkout(team, folder)  # of a merge that was killed
        stack.callback(delete_checkout, team, folder)
        with register_lock(team):
            paths.make_private(folder.parent)
            git(team.config.project, "worktree", "add", "--quiet", "--detach", "--no-checkout", str(folder), commit)
        yield Scratch(team, progress)
