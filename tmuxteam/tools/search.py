"""Glob and Grep, over the files that git does not ignore."""

import os
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Annotated

from msgspec import field

from tmuxteam.base.errors import TeamError
from tmuxteam.base.git import GitError, git
from tmuxteam.base.interrupts import interruptible
from tmuxteam.permissions.policy import Access
from tmuxteam.tools.base import Tool, Workspace, about

MOST_RESULTS = 200
LARGEST_FILE = 32 << 20


class Glob(Tool):
    """List the files that match a pattern such as src/**/*.{js,ts}."""

    pattern: str
    path: Annotated[str, about("The folder to search")] = "."

    def _split(self) -> tuple[str, str]:
        """A pattern can name folders too, and those are what permission is asked for."""
        found = re.match(r"([^*?\[{]*/)(.+)", self.pattern)
        if not found:
            return self.path, self.pattern
        return os.path.join(self.path, found[1]), f"/{found[2]}"

    def access(self) -> Access:
        return Access("Glob", "read", self._split()[0])

    def title(self) -> str:
        return self.pattern

    def run(self, workspace: Workspace) -> str:
        folder, pattern = self._split()
        base = workspace.path(folder)
        with interruptible():
            found = (f"{base}/{name}" for name in filter(_matcher(pattern), _files(base)))
            shown = (path for path in found if os.path.lexists(path) and not workspace.permissions.hides(path))
            return _listing(map(workspace.show, shown))


class Grep(Tool):
    """Show the lines that match a regular expression, as file:line:text."""

    pattern: str
    path: Annotated[str, about("The file or folder to search")] = "."
    glob: Annotated[str, about("Only files like this, such as *.py")] = ""
    ignore_case: bool = field(default=False, name="-i")

    def access(self) -> Access:
        return Access("Grep", "read", self.path)

    def title(self) -> str:
        return self.pattern

    def run(self, workspace: Workspace) -> str:
        try:
            pattern = re.compile(self.pattern, re.MULTILINE | (re.IGNORECASE if self.ignore_case else 0))
        except (re.error, OverflowError) as error:
            raise TeamError(f"The pattern is not a Python regular expression: {error}.") from None
        base = workspace.path(self.path)
        if not base.exists():
            raise TeamError(f"{base} does not exist.")
        with interruptible():
            return _listing(line for path in self._files_in(base) for line in _matches(workspace, pattern, path))

    def _files_in(self, base: Path) -> list[str]:
        if base.is_file():
            return [str(base)]
        names = _files(base)
        if self.glob:
            names = list(filter(_matcher(self.glob), names))
        return [f"{base}/{name}" for name in names]


def _matches(workspace: Workspace, pattern: re.Pattern[str], path: str) -> Iterator[str]:
    try:
        handle = os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK)  # a link could lead out of the project
    except OSError:
        return
    try:
        size = os.fstat(handle).st_size
        data = b""
        if size <= LARGEST_FILE:
            data = os.read(handle, size)
    except OSError:
        return
    finally:
        os.close(handle)
    if b"\0" in data:
        return
    text = data.decode(errors="replace").replace("\r\n", "\n")
    if pattern.search(text) and os.path.realpath(path) == path and not workspace.permissions.hides(path):
        for number, line in enumerate(text.split("\n"), 1):
            if pattern.search(line):
                yield f"{workspace.show(path)}:{number}:{line[:300]}"


def _files(folder: Path) -> list[str]:
    """The relative names of a folder's files. A folder that git knows nothing of, or ignores whole, is walked."""
    with suppress(GitError, FileNotFoundError):
        listed = git(folder, "ls-files", "-z", "--cached", "--others", "--exclude-standard").split("\0")[:-1]
        if listed:
            return _with_nested_repositories(folder, listed)
    names: list[str] = []
    for parent, folders, files in os.walk(folder):
        folders[:] = [name for name in folders if name != ".git"]
        names += (f"{parent}/{name}"[len(str(folder)) :].lstrip("/") for name in files)
    return sorted(names)


def _with_nested_repositories(folder: Path, listed: list[str]) -> list[str]:
    """git lists a submodule or a nested repository as one entry, which this replaces with its files."""
    has_submodules = (folder / ".gitmodules").exists()
    names: set[str] = set()
    for name in set(listed) - {"./"}:
        if name.endswith("/") or (has_submodules and os.path.exists(f"{folder}/{name}/.git")):
            names.update(os.path.join(name, inner) for inner in _files(folder / name))
        else:
            names.add(name)
    return sorted(names)


def _matcher(pattern: str) -> Callable[[str], object]:
    from pathspec import GitIgnoreSpec  # it is slow to load, and many members never search by name

    try:
        return GitIgnoreSpec.from_lines(_without_braces(pattern)).match_file
    except ValueError:
        raise TeamError(f"{pattern!r} is not a valid file pattern.") from None


def _without_braces(pattern: str) -> list[str]:
    found = re.search(r"\{([^{}]*)\}", pattern)
    if not found:
        return [pattern]
    patterns = []
    for option in found[1].split(","):
        patterns += _without_braces(pattern[: found.start()] + option + pattern[found.end() :])
    return patterns


def _listing(results: Iterator[str]) -> str:
    lines = list(islice(results, MOST_RESULTS + 1))
    if len(lines) > MOST_RESULTS:
        lines[-1] = f"[More than {MOST_RESULTS} results. Narrow the search.]"
    return "\n".join(lines) or "Nothing found."
