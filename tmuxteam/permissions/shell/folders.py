"""The folders in which each command of a script could run, given that any `cd` may fail."""

import os

from tmuxteam.permissions.budget import TooLarge
from tmuxteam.permissions.shell.script import Link

MOST_FOLDERS = 64


class Folders:
    def __init__(self, start: list[str]) -> None:
        self._current = set(start)  # These hold as long as every command of an `&&` chain has succeeded.
        self._any = set(start)  # These hold if the chain broke.
        self._link = Link.THEN
        self._moved_to: set[str] = set()

    def enter(self, link: Link) -> list[str]:
        """Go on to the next command, and return where it could run."""
        if self._moved_to and link == Link.AND and self._link in (Link.THEN, Link.AND):
            self._current = self._moved_to
        elif link in (Link.AND, Link.PIPE):
            self._current = self._current | self._moved_to
        else:
            self._current = set(self._any)
        self._link = link
        self._moved_to = set()
        return sorted(self._current)

    def move(self, targets: list[str]) -> None:
        """Record that the command changes to one of these folders."""
        self._moved_to.update(targets)
        self._any.update(targets)
        if len(self._any) > MOST_FOLDERS:
            raise TooLarge


def targets_of_cd(folder: str, argument: str) -> list[str]:
    """Bash takes `link/..` by its text first and by the disk next, and looks in CDPATH before either."""
    starts = [folder]
    if argument.split("/")[0] not in ("", ".", ".."):
        for entry in os.environ.get("CDPATH", "").split(":"):
            start = os.path.join(folder, os.path.expanduser(entry))
            if entry and os.path.isdir(os.path.join(start, argument)):
                starts.append(start)
    targets = set()
    for start in starts:
        path = os.path.join(start, argument)
        targets.add(os.path.normpath(path))
        targets.add(os.path.realpath(path))
    return sorted(targets)


def starting_folders(cwd: str) -> list[str]:
    """Bash keeps an inherited PWD that leads to its folder through a link, and takes `..` from there."""
    inherited = os.environ.get("PWD", "")
    if os.path.isabs(inherited) and os.path.realpath(inherited) == os.path.realpath(cwd):
        return sorted({cwd, inherited})
    return [cwd]
