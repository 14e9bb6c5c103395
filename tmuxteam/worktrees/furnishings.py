"""The files that are put in a worktree for its member, such as the user's .env. They are not the member's work."""

import os
import re
import shutil
from pathlib import Path

from tmuxteam.base.files import load, save
from tmuxteam.base.git import git_paths
from tmuxteam.store.team import Team
from tmuxteam.worktrees import submodules
from tmuxteam.worktrees.checkouts import files_under, ignored_in

# Tools make these again, so where git ignores them they are no reason to keep a worktree.
REBUILT = re.compile(
    r"(^|/)(__pycache__|node_modules|\.venv|\.tox|\.nox|\.hypothesis|\.\w+_cache|[^/]+\.egg-info)/"
    r"|\.pyc$|(^|/)(\.DS_Store|\.coverage)$"
)
INCLUDE_FILE = ".worktreeinclude"
CLAUDE_FILES = (".claude", ":(exclude).claude/worktrees", "CLAUDE.md", "CLAUDE.local.md", ".mcp.json")
Signature = tuple[int, int]


def to_copy(project: str) -> list[str]:
    """The ignored files that .worktreeinclude lists, as in Claude Code, and Claude Code's untracked configuration."""
    listed = []
    if os.path.isfile(f"{project}/{INCLUDE_FILE}"):
        listed = git_paths(project, "ls-files", "--others", "--ignored", f"--exclude-from={INCLUDE_FILE}")
    configuration = git_paths(project, "ls-files", "--others", "--", *CLAUDE_FILES)
    in_folder = [path for path in configuration if path.startswith(".claude/") and not path.endswith("/")]
    return list(dict.fromkeys(ignored_in(project, listed + configuration) + in_folder))


def copy_files(project: str, folder: str, paths: list[str]) -> None:
    for path in paths:
        source = Path(project, path)
        copy = Path(folder, path)
        if os.path.lexists(copy) or not copy.parent.resolve().is_relative_to(folder):
            continue
        copy.parent.mkdir(parents=True, exist_ok=True)
        if source.is_symlink() and not source.resolve().is_relative_to(project):
            copy.symlink_to(source.resolve())
        elif source.is_dir() and not source.is_symlink():  # a repository of its own
            shutil.copytree(source, copy, symlinks=True)
        else:
            shutil.copy2(source, copy, follow_symlinks=False)
    _hide_claude_files(folder, [path for path in paths if path.startswith(".claude/")])


def _hide_claude_files(folder: str, paths: list[str]) -> None:
    """The user has not committed them, so a member's `git add --all` must not either."""
    ignore_file = Path(folder, ".claude", ".gitignore")
    if paths and not os.path.lexists(ignore_file) and not ignore_file.parent.is_symlink():
        names = ["/.gitignore", *(path.removeprefix(".claude") for path in paths)]
        ignore_file.write_bytes(os.fsencode("".join(re.sub(r"[\[*?\\]", r"\\\g<0>", name) + "\n" for name in names)))


def _ignored_files(folder: str) -> list[str]:
    found = []
    for path in git_paths(folder, "ls-files", "--others", "--ignored", "--exclude-standard", "--directory"):
        if not path.endswith("/"):
            found.append(path)
        elif not REBUILT.search(path):
            found += files_under(folder, path)
    for path in submodules.filled(folder):
        found += [f"{path}/{inner}" for inner in _ignored_files(f"{folder}/{path}")]
    return [path for path in dict.fromkeys(found) if not REBUILT.search(path)]


class Furnishings:
    def __init__(self, team: Team, name: str, folder: str) -> None:
        self._folder = folder
        self._file = team.file_of(name, "furnishings.json")
        self._signatures = load(self._file, dict[bytes, Signature]) or {}  # bytes, since a name need not be UTF-8

    def record(self, *kinds: str) -> None:
        """Take the ignored files, and those that these options of `git ls-files` list, for furnishings."""
        paths = git_paths(self._folder, "ls-files", *kinds, "--exclude-standard")
        self._signatures = {os.fsencode(path): self._signature(path) for path in paths + _ignored_files(self._folder)}
        save(self._file, self._signatures)

    def _signature(self, path: str) -> Signature:
        if path.endswith("/"):  # a repository of its own, whose index git rewrites at a mere look
            parts = [self._signature(each) for each in files_under(self._folder, path) if each != f"{path}.git/index"]
            return (sum(size for size, _ in parts), max((changed for _, changed in parts), default=0))
        try:
            status = os.lstat(os.path.join(self._folder, path))
        except (FileNotFoundError, NotADirectoryError):
            return (-1, -1)
        return (status.st_size, status.st_mtime_ns)

    def __contains__(self, path: str) -> bool:
        """A file that the member has changed since is its work."""
        recorded = self._signatures.get(os.fsencode(path))
        return recorded is not None and recorded == self._signature(path)

    def ignored_work(self) -> list[str]:
        """The member's own files that git ignores. They cannot land, and would be deleted with the worktree."""
        return [path for path in _ignored_files(self._folder) if path not in self]
