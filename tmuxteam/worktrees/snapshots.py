"""A worktree's files as a commit. Taking one changes nothing, so `diff` and a refused `merge` leave no trace."""

import filecmp
import os
import re
import shutil
import tempfile
from contextlib import AbstractContextManager, suppress
from dataclasses import dataclass, field
from pathlib import Path

from tmuxteam.base.files import locked
from tmuxteam.base.git import GitError, git, git_paths, nul_ended
from tmuxteam.base.text import some
from tmuxteam.store.roster import Member
from tmuxteam.store.team import Team
from tmuxteam.worktrees import submodules
from tmuxteam.worktrees.checkouts import git_folder, ignored_in, operation_in, passes_link
from tmuxteam.worktrees.commits import make_commit, tree_of
from tmuxteam.worktrees.furnishings import REBUILT, Furnishings

BYTECODE = re.compile(r"(^|/)__pycache__/")  # it is never committed, even where nothing ignores it
CONFLICT_MARKER = re.compile(rb"^(<{7,}|>{7,}) ", re.MULTILINE)
LOCK_SECONDS = 60


@dataclass
class Snapshot:
    folder: str
    head: str
    commit: str  # the head, or a commit after it with what is uncommitted
    operation: str  # the git operation that the worktree is in the middle of
    unmerged: list[str]
    left_out: list[str] = field(default_factory=list)  # a sentence for each piece of work that no commit can carry

    @property
    def is_dirty(self) -> bool:
        return self.commit != self.head

    def unresolved(self) -> list[str]:
        """Editing or deleting a file resolves its conflict, with no `git add`. Not every conflict has markers."""
        began = 0
        if self.operation == "merge":
            began = (git_folder(self.folder) / "MERGE_HEAD").stat().st_mtime_ns
        found = []
        for path in self.unmerged:
            file = Path(self.folder, path)
            if file.is_file() and (file.lstat().st_mtime_ns <= began or CONFLICT_MARKER.search(file.read_bytes())):
                found.append(path)
        return found

    def keep(self) -> None:
        """Make it the worktree's last commit."""
        if self.is_dirty:
            git(self.folder, "update-ref", "-m", "commit: by tmuxteam", "HEAD", self.commit, self.head)
        if self.is_dirty or self.unmerged:
            git(self.folder, "reset", "--quiet")


def worktree_lock(team: Team, name: str) -> AbstractContextManager[None]:
    """Held while we change a member's worktree or branch."""
    return locked(team.file_of(name, "worktree.lock"), LOCK_SECONDS)


def unfinished_marker(team: Team, name: str) -> Path:
    """It exists while a worktree is being made. Half a checkout would look like a member that deleted the rest."""
    return team.file_of(name, "worktree-unfinished")


def is_made(team: Team, member: Member) -> bool:
    if not member.worktree or unfinished_marker(team, member.name).exists():
        return False
    return os.path.exists(member.worktree.path)


def take_snapshot(team: Team, member: Member, message: str = "", now: float = 0) -> Snapshot:
    """Without `now`, the commit is dated by its files, so the same files give the same commit every time."""
    assert member.worktree
    project = team.config.project
    folder = member.worktree.path
    if not os.path.isfile(f"{folder}/.git"):  # git would go on to whichever repository is in or above the folder
        raise GitError(f"{folder} is no longer a worktree of {project}: its .git file is gone.")
    own_folder = git_folder(folder)
    head = git(folder, "rev-parse", "HEAD")
    unmerged = [entry.split("\t", 1)[1] for entry in git_paths(folder, "ls-files", "--unmerged")]
    snapshot = Snapshot(folder, head, head, operation_in(own_folder), list(dict.fromkeys(unmerged)))
    parents = [head]
    if snapshot.operation == "merge":
        parents += (own_folder / "MERGE_HEAD").read_text().split()
    with tempfile.TemporaryDirectory(prefix="tmuxteam-index-") as scratch:
        env = {"GIT_INDEX_FILE": shutil.copy2(own_folder / "index", scratch)}
        _clear_flags(folder, env)
        paths = _changed_files(project, snapshot, Furnishings(team, member.name, folder), env)
        ignored = ignored_in(project, _new_files(folder, parents, paths))
        allowed = set(paths).difference(ignored)
        _stage(folder, sorted(allowed), ignored, env)
        tree = git(folder, "write-tree", env=env)
    _note_ignored(project, snapshot, ignored)
    if tree != tree_of(folder, head) or len(parents) > 1:
        seconds = now or _last_change(folder, paths)
        snapshot.commit = make_commit(folder, tree, parents, message or f"Work of {member.name}", member.name, seconds)
    return snapshot


def _clear_flags(folder: str, env: dict[str, str]) -> None:
    """Git does not look at a file that is marked as unchanged, or as outside a sparse checkout."""
    entries = [entry for entry in git_paths(folder, "ls-files", "-v", env=env) if not entry.startswith("H")]
    assumed = [entry[2:] for entry in entries if entry[0] in "hs"]
    skipped = [entry[2:] for entry in entries if entry[0] in "Ss" and os.path.lexists(f"{folder}/{entry[2:]}")]
    for option, paths in (("--no-assume-unchanged", assumed), ("--no-skip-worktree", skipped)):
        if paths:
            git(folder, "update-index", option, "-z", "--stdin", stdin=nul_ended(paths), env=env)


def _changed_files(project: str, snapshot: Snapshot, furnishings: Furnishings, env: dict[str, str]) -> list[str]:
    """The files that differ from the index. Work in other repositories is noted as left out."""
    folder = snapshot.folder
    gitlinks = submodules.listed_in(folder)
    snapshot.left_out += submodules.stranded(project, folder, gitlinks)
    files = list(snapshot.unmerged)
    for path in git_paths(folder, "ls-files", "--modified", "--others", "--exclude-standard", env=env):
        if path in furnishings or BYTECODE.search(path) or (path in gitlinks and os.path.isdir(f"{folder}/{path}")):
            continue
        if path.endswith("/"):
            snapshot.left_out.append(f"{path} is a repository of its own. To land its files, delete {path}.git.")
        else:
            files.append(path)
    return files


def _new_files(folder: str, parents: list[str], changed: list[str]) -> list[str]:
    """The files that a commit would add, whether they are staged or not."""
    staged = [set(git_paths(folder, "diff-index", "--cached", "--name-only", "--diff-filter=A", p)) for p in parents]
    untracked = set()
    if changed:
        untracked = set(changed).difference(git_paths(folder, "ls-files", "--cached"))
    return sorted(untracked | set.intersection(*staged))


def _stage(folder: str, paths: list[str], unwanted: list[str], env: dict[str, str]) -> None:
    # A file that is now a folder, or lies behind what is now a link, has to go before the rest can be added.
    gone = [path for path in paths if not _is_file(folder, path)]
    present = sorted(set(paths).difference(gone))
    if gone or unwanted:
        git(folder, "update-index", "--force-remove", "-z", "--stdin", stdin=nul_ended(gone + unwanted), env=env)
    if present:
        options = ("--add", "--remove", "--replace", "-z", "--stdin")
        git(folder, "update-index", *options, stdin=nul_ended(present), env=env)


def _is_file(folder: str, path: str) -> bool:
    full = f"{folder}/{path}"
    return (os.path.isfile(full) or os.path.islink(full)) and not passes_link(folder, path)


def _note_ignored(project: str, snapshot: Snapshot, ignored: list[str]) -> None:
    """A copy of the user's own file is no loss, and neither is a cache."""
    _, different, missing = filecmp.cmpfiles(project, snapshot.folder, ignored, shallow=False)
    lost = [path for path in different + missing if not REBUILT.search(path)]
    if lost:
        snapshot.left_out.append(f"The main checkout ignores {some(lost)}, and what it ignores is never committed.")


def _last_change(folder: str, paths: list[str]) -> float:
    latest = 0.0
    for path in paths:
        with suppress(OSError):
            latest = max(latest, os.lstat(f"{folder}/{path}").st_mtime)
    return latest
