"""A worktree's submodules. They are cloned from the user's own, which needs no network and no change of settings."""

import os
from collections.abc import Sequence
from pathlib import Path

from tmuxteam.base.git import GitError, git, run_git
from tmuxteam.worktrees.checkouts import git_folder, has_changes
from tmuxteam.worktrees.commits import find_commit

GITLINK = "160000"


def listed_in(folder: Path | str) -> dict[str, str]:
    """The commit that the index has for each submodule, by its path."""
    found = {}
    for entry in git(folder, "ls-files", "-z", "--stage").split("\0"):
        if entry.startswith(GITLINK):
            details, path = entry.split("\t", 1)
            found[path] = details.split()[1]
    return found


def declared_in(project: str, commit: str) -> list[str]:
    """The paths in a commit's .gitmodules."""
    entries = run_git(project, "config", "-z", "--blob", f"{commit}:.gitmodules", "--get-regexp", r"\.path$").stdout
    return [entry.partition("\n")[2] for entry in entries.split("\0")]


def is_filled(folder: Path) -> bool:
    return (folder / ".git").exists()


def unfilled(project: str) -> list[str]:
    if not os.path.exists(f"{project}/.gitmodules"):
        return []
    return [path for path in listed_in(project) if not is_filled(Path(project, path))]


def filled(folder: str) -> list[str]:
    if not os.path.exists(f"{folder}/.gitmodules"):
        return []
    return [path for path in listed_in(folder) if is_filled(Path(folder, path))]


def fill(sources: Sequence[Path | str], folder: Path | str) -> None:
    """Bring each submodule that the user has to its recorded commit, unless it holds a member's work.

    The first of the sources is the user's checkout. The others may have commits that it lacks.
    """
    if not os.path.exists(f"{folder}/.gitmodules"):
        return
    for path, commit in listed_in(folder).items():
        originals = [Path(source, path) for source in sources]
        copy = Path(folder, path)
        if not is_filled(originals[0]):
            continue
        if not is_filled(copy):
            if _has_files(copy):
                continue
            _clone(originals[0], copy)
        elif has_changes(copy) or _has_own_commits(originals[0], copy):
            continue
        if not find_commit(copy, commit):
            _fetch(originals, copy, commit)
        git(copy, "checkout", "--quiet", "--detach", commit)
        fill(originals, copy)


def _clone(source: Path, copy: Path) -> None:
    options = ("--quiet", "--no-checkout", "--origin=origin", "--no-reject-shallow", "--")
    git(source, "clone", *options, str(git_folder(source)), str(copy), settings={"protocol.file.allow": "always"})
    url = git(source, "config", "remote.origin.url", may_be_no=True)
    if url:  # or a push would go into the user's own copy
        git(copy, "config", "remote.origin.url", url)


def _fetch(originals: list[Path], copy: Path, commit: str) -> None:
    source = next((each for each in originals if is_filled(each) and find_commit(each, commit)), None)
    if not source:
        raise GitError(f"The submodule {originals[0]} lacks the commit {commit[:12]}. Run `git fetch` there.")
    options = ("--quiet", "--no-recurse-submodules", str(git_folder(source)), commit, "+refs/remotes/*:refs/remotes/*")
    git(copy, "fetch", *options, settings={"protocol.file.allow": "always", "protocol.version": "2"})


def _has_files(folder: Path) -> bool:
    return folder.is_dir() and any(folder.iterdir())


def is_elsewhere(source: Path, copy: Path, commit: str) -> bool:
    """Whether a submodule's commit would outlive the worktree: the user's copy has it, or a remote."""
    if is_filled(source) and find_commit(source, commit):
        return True
    if not is_filled(copy) or not find_commit(copy, commit):
        return False
    return not git(copy, "rev-list", "--max-count=1", commit, "--not", "--remotes")


def _has_own_commits(source: Path, copy: Path) -> bool:
    tips = git(copy, "for-each-ref", "--format=%(objectname)", "refs/heads", "refs/stash").split()
    tips.append(find_commit(copy, "HEAD"))
    return not all(is_elsewhere(source, copy, tip) for tip in tips if tip)


def stranded(project: str, folder: str, submodules: dict[str, str]) -> list[str]:
    """A sentence for each submodule that holds work, which no commit of the project can carry."""
    found = []
    for path, commit in submodules.items():
        copy = Path(folder, path)
        if not is_filled(copy):
            if _has_files(copy):
                found.append(f"{path} is a submodule that is not filled, so git does not see the files in it.")
        elif has_changes(copy) or _has_own_commits(Path(project, path), copy):
            found.append(
                f"{path} is a repository of its own, with work that is not pushed. "
                f"Push that, or to land it as plain files, delete {path}/.git and run `git rm --cached` on the folder."
            )
        elif find_commit(copy, "HEAD") != commit:
            found.append(f"The submodule {path} is at another commit than is recorded. `git add` it, or move it back.")
    return found
