"""What git knows of a repository: where it is, its configuration, and the attributes of its files."""

import os
from functools import cached_property
from pathlib import Path

from tmuxteam.permissions.budget import Budget
from tmuxteam.permissions.looking.environment import plain_variables
from tmuxteam.permissions.looking.probe import ProbeOutput, probe

# Our own questions must run nothing and change nothing, whatever the configuration says.
SAFE_SETTINGS = (
    "core.fsmonitor=",
    "core.hooksPath=/dev/null",
    "diff.autoRefreshIndex=false",
    "diff.relative=false",
    "log.showSignature=false",
    "protocol.allow=never",
    "color.ui=never",
)


class GitFailed(Exception):
    """Git gave no answer to a question on which a proof depends."""


class Repository:
    def __init__(self, folder: str, budget: Budget) -> None:
        self.folder = folder
        self._budget = budget
        question = ["git", "rev-parse", "--absolute-git-dir", "--git-path", "hooks", "--show-toplevel"]
        answer = probe(question, folder, plain_variables(), budget)
        lines = answer.output.splitlines()
        self.exists = bool(lines)
        self.git_dir = ""
        self.hooks = ""
        self.top = ""  # It stays empty for a bare repository.
        if answer.succeeded and len(lines) == 3:
            self.git_dir = os.path.realpath(lines[0])
            self.hooks = os.path.join(folder, lines[1])
            self.top = os.path.realpath(lines[2])

    @property
    def is_ordinary(self) -> bool:
        """Whether git found it through the nearest `.git`, which no agent can write unasked."""
        here = Path(os.path.realpath(self.folder))
        for folder in (here, *here.parents):
            if str(folder) == self.git_dir:
                return False
            if (folder / ".git").exists():
                return str(folder) == self.top
        return False

    @cached_property
    def config(self) -> dict[str, str]:
        """The last value of each key. A key that has no value is true."""
        answer = probe(["git", "config", "--list", "-z"], self.folder, plain_variables(), self._budget)
        if not answer.succeeded:
            raise GitFailed
        config = {}
        for entry in answer.names():
            key, newline, value = entry.partition("\n")
            if newline:
                config[key] = value
            else:
                config[key] = "true"
        return config

    @cached_property
    def index(self) -> dict[str, str]:
        """The mode of each tracked file, by its name from the top."""
        entries = self.ask("-C", self.top, "ls-files", "-z", "--stage").names()
        return {entry.partition("\t")[2]: entry.partition(" ")[0] for entry in entries}

    @cached_property
    def submodules(self) -> list[str]:
        """The folders of those that are checked out."""
        folders = [os.path.join(self.top, name) for name, mode in self.index.items() if mode == "160000"]
        return [folder for folder in folders if os.path.lexists(os.path.join(folder, ".git"))]

    @cached_property
    def ever_tracked(self) -> set[str]:
        question = "log --all --reflog --root -m --format= --name-only --no-renames -z"
        names = self.ask(*question.split()).names()
        return {name.lstrip("\n") for name in names} | set(self.index)

    def attribute_values(self, attribute: str, names: list[str]) -> set[str]:
        if not names:
            return set()
        answer = self.ask("-C", self.top, "check-attr", "-z", "--stdin", attribute, given="\0".join(names))
        return set(answer.output.split("\0")[2::3])

    def ask(self, *arguments: str, given: str = "") -> ProbeOutput:
        answer = self.try_asking(*arguments, given=given)
        if not answer.succeeded:
            raise GitFailed
        return answer

    def try_asking(self, *arguments: str, given: str = "") -> ProbeOutput:
        words = ["git"]
        for setting in SAFE_SETTINGS:
            words += ["-c", setting]
        variables = plain_variables() | {"GIT_ALLOW_PROTOCOL": ""}
        return probe([*words, *arguments], self.folder, variables, self._budget, given)


class Repositories:
    """Those that one command line reads. Git is asked about each only once."""

    def __init__(self, budget: Budget) -> None:
        self.indexes: set[str] = set()
        self.refreshes_index = False
        self._budget = budget
        self._by_folder: dict[str, Repository] = {}

    def at(self, folder: str) -> Repository:
        if folder not in self._by_folder:
            self._by_folder[folder] = Repository(folder, self._budget)
        return self._by_folder[folder]
