"""The git hooks of the user's own checkout. A teammate's edit of one never runs."""

import os
import shutil
from pathlib import Path

from tmuxteam.base.git import git, run_git
from tmuxteam.base.terms import Progress
from tmuxteam.base.text import clip

COMMIT_HOOKS = ("pre-commit", "pre-merge-commit", "prepare-commit-msg", "commit-msg", "post-commit")


class UserHooks:
    def __init__(self, project: str, changed: list[str]) -> None:
        """`changed` are the files that the merge changes."""
        self._project = project
        # Our own calls turn hooks off by a setting, so the user's value is the one before that.
        values = git(project, "config", "-z", "--type=path", "--get-all", "core.hooksPath").split("\0")[:-2]
        if values:
            self.folder = Path(os.path.normpath(Path(project, values[-1])))
        else:
            self.folder = Path(git(project, "rev-parse", "--path-format=absolute", "--git-common-dir"), "hooks")
        self._top = self.folder
        if self.folder.name == "_":  # husky's, which run the scripts one folder up
            self._top = self.folder.parent
        self._are_changed = any(f"{project}/{path}/".startswith(f"{self._top}/") for path in changed)

    def has(self, *names: str) -> bool:
        return any(os.access(self.folder / name, os.X_OK) for name in names)

    def folder_for(self, checkout: str) -> Path:
        """Hooks in the project often find it from their own place, so they run from a copy in the checkout."""
        if self._are_changed or Path(self._project) not in self._top.parents or ".git" in self._top.parts:
            return self.folder
        copy = Path(checkout, self._top.relative_to(self._project))
        if not self._top.is_dir() or copy.resolve() != copy:
            return self.folder
        shutil.rmtree(copy, ignore_errors=True)
        shutil.copytree(self._top, copy)  # a link could lead to a teammate's file, so what it leads to is copied
        return Path(checkout, self.folder.relative_to(self._project))

    def run_post_merge(self, progress: Progress) -> list[str]:
        """Returns what the user should know."""
        if not self.has("post-merge"):
            return []
        if self._are_changed:
            return ["Your post-merge hook was not run, since the merge changed your hooks."]
        progress("Running your post-merge hook.")
        settings = {"core.hooksPath": str(self.folder)}
        done = run_git(self._project, "hook", "run", "post-merge", "--", "0", settings=settings, may_prompt=True)
        if done.code:
            return [f"Your post-merge hook failed:\n{clip(done.stderr.strip(), 2000)}"]
        return []
