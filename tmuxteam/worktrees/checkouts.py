"""Questions about a checkout: the user's own, or a worktree."""

import os
import shutil
import tempfile
from collections.abc import Iterable
from pathlib import Path

from tmuxteam.base.git import git, git_paths, nul_ended, run_git
from tmuxteam.store.roster import Worktree
from tmuxteam.store.team import Team
from tmuxteam.worktrees.commits import branch_tip, changed_paths

OUR_BRANCHES = "tmuxteam/"
# What git keeps in its folder while each is under way.
OPERATIONS = {
    "rebase-merge": "rebase",
    "rebase-apply": "rebase",
    "MERGE_HEAD": "merge",
    "CHERRY_PICK_HEAD": "cherry-pick",
    "REVERT_HEAD": "revert",
    "BISECT_LOG": "bisect",
}


def git_folder(folder: Path | str) -> Path:
    return Path(git(folder, "rev-parse", "--absolute-git-dir"))


def operation_in(git_folder: Path) -> str:
    """The git operation that a checkout is in the middle of, if any."""
    return next((name for marker, name in OPERATIONS.items() if (git_folder / marker).exists()), "")


def current_branch(folder: str) -> str:
    """It is "" if HEAD is detached."""
    return git(folder, "symbolic-ref", "--quiet", "HEAD", may_be_no=True).removeprefix("refs/heads/")


def merge_settings(folder: str) -> dict[str, str]:
    """No option of `git merge` undoes the options that the user has set for a branch."""
    branch = current_branch(folder)
    if not branch or "=" in branch:  # `git -c` could not tell such a name from its value
        return {}
    return {f"branch.{branch}.mergeOptions": ""}


def target_tip(project: str, worktree: Worktree) -> str:
    """The commit that a worktree's work would land on. If its target branch is gone, that is the user's HEAD."""
    tip = ""
    if worktree.target:
        tip = branch_tip(project, worktree.target)
    return tip or git(project, "rev-parse", "HEAD")


def checkouts_of(team: Team) -> list[str]:
    """The user's own, and then the worktrees."""
    return [team.config.project, *(member.worktree.path for member in team.roster().members if member.worktree)]


def has_changes(folder: Path | str) -> bool:
    options = ("--porcelain", "--untracked-files=normal", "--ignore-submodules=none", "--no-renames")
    return bool(git(folder, "status", *options, env={"GIT_OPTIONAL_LOCKS": "0"}))


def ignored_in(folder: str, paths: Iterable[str]) -> list[str]:
    """Those of the paths that a checkout ignores, whether or not they exist there."""
    # The prefix keeps a leading colon from being read as pathspec magic. Git refuses a path that passes a link.
    asked = nul_ended(f"./{path}" for path in paths if not passes_link(folder, path))
    if not asked:
        return []
    # With the index, git would search all of it for each path.
    found = git(folder, "check-ignore", "--no-index", "-z", "--stdin", stdin=asked, may_be_no=True)
    ignored = [path.removeprefix("./") for path in found.split("\0")[:-1]]
    if not ignored:
        return []
    tracked = set(git_paths(folder, "ls-files", "--cached"))
    return [path for path in ignored if path not in tracked]


def passes_link(folder: str, path: str) -> bool:
    """Whether one of the folders on the way to a file is a link."""
    parent = os.path.dirname(path)
    return bool(parent) and (os.path.islink(f"{folder}/{parent}") or passes_link(folder, parent))


def in_the_way(folder: str, old: str, new: str) -> list[str]:
    """The uncommitted, untracked and ignored files that moving a checkout from one commit to another would replace."""
    incoming = changed_paths(folder, old, new)
    deleted = set(changed_paths(folder, old, new, "D"))
    modified = {path for path in git_paths(folder, "ls-files", "--modified") if not os.path.isdir(f"{folder}/{path}")}
    staged = set(git_paths(folder, "diff-index", "--cached", "--name-only", old))
    found = [path for path in incoming if path in staged or path in modified]
    for path in changed_paths(folder, old, new, "A"):
        found += [each for each in _occupants(folder, path) if each not in deleted]
    return list(dict.fromkeys(found))


def rehearse_checkout(folder: str, old: str, new: str) -> None:
    """Raises if git would refuse the move, or would stop halfway because a filter fails, as LFS does offline."""
    with tempfile.TemporaryDirectory(prefix="tmuxteam-checkout-") as scratch:
        env = {"GIT_INDEX_FILE": shutil.copy2(git_folder(folder) / "index", scratch)}
        run_git(folder, "update-index", "-q", "--refresh", env=env)
        git(folder, "read-tree", "--dry-run", "-m", "-u", old, new, env=env)
        if git(folder, "config", "--get-regexp", r"^filter\.", may_be_no=True):
            git(folder, "read-tree", new, env=env)
            paths = nul_ended(changed_paths(folder, old, new, "AMT"))
            git(folder, "checkout-index", f"--prefix={scratch}/files/", "-z", "--stdin", stdin=paths, env=env)


def _occupants(folder: str, path: str) -> list[str]:
    """The files that are where a new one is to go: at its path, under it, or in place of one of its folders."""
    for each in reversed([Path(path), *Path(path).parents[:-1]]):
        full = Path(folder, each)
        if full.is_symlink() or full.is_file():
            return [str(each)]
    return files_under(folder, path)


def files_under(folder: str, path: str) -> list[str]:
    """The files and links in a part of a checkout, by their paths from its top."""
    found = []
    for parent, folders, files in os.walk(os.path.join(folder, path)):
        links = [name for name in folders if os.path.islink(os.path.join(parent, name))]
        found += [os.path.relpath(os.path.join(parent, name), folder) for name in files + links]
    return found
