"""The pattern of a Read or Edit rule. It works on plain strings, since a search may try it on every file."""

import os
import re
from collections.abc import Iterable
from functools import cache
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pathspec import GitIgnoreSpec


def is_inside(path: str, folder: str) -> bool:
    return path == folder or path.startswith(folder.rstrip("/") + "/")


class PathPattern:
    """A pattern as in .gitignore. A relative one is tried from each of the given folders."""

    def __init__(self, spec: str, folders: Iterable[str], ignore_case: bool) -> None:
        self._ignore_case = ignore_case
        self._anchored = {_anchor(self._fold(spec), self._fold(folder), self._fold(_home())) for folder in folders}
        # Every match holds the pattern's last run of plain letters, which rules out most paths at little cost.
        plain_runs = re.findall(r"\w+", re.split(r"\[", self._fold(spec))[0])
        self._needle = "".join(plain_runs[-1:])

    def matches(self, path: str) -> bool:
        folded = self._fold(path)
        if self._needle not in folded:
            return False
        for base, pattern in self._anchored:
            if not is_inside(folded, base):
                continue
            name = folded[len(base) :].lstrip("/") or "."
            if _gitignore(pattern).match_file(name):
                return True
            if _gitignore(pattern).match_file(f"{name}/") and os.path.isdir(path):
                return True
        return False

    def could_match_under(self, folder: str) -> bool:
        """False if the pattern is rooted somewhere else, so that nobody needs to list the folder."""
        folder = self._fold(folder)
        for base, pattern in self._anchored:
            root = base
            if "/" in pattern.rstrip("/"):
                literal_start = re.split(r"[*?\[\\]", pattern)[0]
                root = os.path.normpath(os.path.join(base, os.path.dirname(literal_start).lstrip("/")))
            if is_inside(root, folder) or is_inside(folder, root):
                return True
        return False

    def _fold(self, text: str) -> str:
        if self._ignore_case:
            return text.lower()
        return text


def _home() -> str:
    return os.path.realpath(os.path.expanduser("~"))


def _anchor(spec: str, folder: str, home: str) -> tuple[str, str]:
    """The folder from which a spec starts, and the pattern that is left."""
    if spec.startswith("//"):
        return "/", spec[1:]
    if spec.startswith("~/"):
        return home, spec[1:]
    if not spec.startswith(("./", "../")):
        return folder, spec
    spec = spec.removeprefix("./")
    while spec.startswith("../"):
        folder = os.path.dirname(folder)
        spec = spec.removeprefix("../")
    return folder, f"/{spec}"


@cache
def _gitignore(pattern: str) -> "GitIgnoreSpec":
    from pathspec import GitIgnoreSpec

    if pattern.startswith(("#", "!")):
        pattern = f"\\{pattern}"
    return GitIgnoreSpec.from_lines([pattern])
