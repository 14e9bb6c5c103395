"""The record of what one run of a program would read, and of anything that makes it more than a look."""

import os
import shutil
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field

from tmuxteam.base.terms import Mode
from tmuxteam.base.text import one_line
from tmuxteam.config.rules import Rule
from tmuxteam.permissions.access import ALLOWED, Access, Decision, Level
from tmuxteam.permissions.budget import Budget
from tmuxteam.permissions.looking.repository import Repositories
from tmuxteam.permissions.rulebook import Rulebook


def quote(text: str) -> str:
    """A piece of a command, short enough for a reason."""
    return "`" + one_line(text.replace("\0", "…"), 60) + "`"


@dataclass
class Look:
    rules: Rulebook
    budget: Budget
    repositories: Repositories
    folder: str
    globbed: set[str]  # These arguments came from a glob.
    piped: bool = False  # This is true if its input is a pipe.
    listed: set[str] = field(default_factory=set)  # These arguments came from another program's list of files.

    objection: str = ""  # This is the first reason found why it is more than a look inside the project.
    outside: str = ""  # This is a file outside the project whose content it would read.
    barred: list[Decision] = field(default_factory=list)

    def object(self, reason: str) -> None:
        if not self.objection:
            self.objection = reason

    def runs(self, program: str) -> None:
        if self.finds_in_project(program):
            self.object(f"PATH finds {quote(program)} inside the project")

    def finds_in_project(self, program: str) -> bool:
        """Whether the program that PATH finds is one that an agent could have written."""
        for entry in os.environ.get("PATH", os.defpath).split(":"):
            folder = os.path.join(self.folder, os.path.expanduser(entry))
            found = shutil.which(os.path.join(folder, program))
            if found:
                return self.rules.paths.is_team_writable(folder) or self.rules.paths.is_team_writable(found)
        return False

    def takes_as_text(self, arguments: Iterable[str]) -> None:
        """We do not know in which order a glob's matches come, so none may be a pattern, a script or a value."""
        for argument in arguments:
            if argument in self.globbed:
                self.object(f"a glob puts {quote(argument)} where no file belongs; quote the glob")

    def names(self, argument: str) -> None:
        """It shows a path's name, size or the like, or the names in a folder."""
        if argument not in self.globbed and argument not in self.listed:
            self.check_rules(argument)
        if not self.is_inside(argument):
            self.object(f"{quote(argument)} is outside the project")

    def reads(self, argument: str) -> None:
        """It shows something of a file's content."""
        if argument in ("-", "/dev/null"):
            return
        self.check_rules(argument)
        if self.rules.limits_reading():
            self.object("a rule or your role limits reading")
        if not self.is_inside(argument):
            self.object(f"{quote(argument)} is outside the project")
            self.outside = argument

    def searches(self, argument: str, follows_links: bool, skips: Callable[[os.DirEntry[str]], bool] | None) -> None:
        """It reads every file under a folder."""
        self.reads(argument)
        root = os.path.realpath(self.path(argument))
        rules = self.rules_under(root)
        if not rules and (not follows_links or self.objection):
            return
        seen = {root}
        waiting = [root]
        while waiting and not self.barred:
            for entry in _entries(waiting.pop()):
                self.budget.check()
                if (skips and skips(entry)) or (entry.is_symlink() and not follows_links):
                    continue
                path = entry.path
                if entry.is_symlink():
                    path = self._follow(entry.path)
                    rules = self.rules.path_rules("read")
                if not entry.is_dir():
                    self.reaches([path], rules)
                elif path not in seen and (rules or not self.outside):
                    seen.add(path)
                    waiting.append(path)

    def reaches(self, paths: Iterable[str], rules: dict[Rule, str]) -> None:
        """It could show these files, though it does not name them."""
        for path in paths:
            self.budget.check()
            for rule, spec in rules.items():
                if self.rules.paths.name_barred_by(spec, path):
                    self.barred.append(_could_show(os.path.relpath(path, self.folder), rule))
                    return

    def may_reach_anything(self, reason: str, kind: str = "read") -> None:
        for rule in self.rules.path_rules(kind):
            self.barred.append(Decision(Level.ASK, f"{reason}, so it cannot be checked against the rule {rule}"))
            return

    def rules_under(self, folder: str) -> dict[Rule, str]:
        rules = self.rules.path_rules("read")
        return {rule: spec for rule, spec in rules.items() if self.rules.paths.could_bar_under(spec, folder)}

    def check_rules(self, argument: str) -> None:
        rules = self.rules.path_rules("read")
        if rules:
            self.budget.check()
        # A glob that matches nothing yet, such as `.env*`, still asks for that file.
        for name in {argument, argument.replace("*", "")} - {""}:
            for rule, spec in rules.items():
                if not self.rules.paths.barred_by(spec, self.path(name)):
                    continue
                if argument in self.listed:
                    self.barred.append(_could_show(name, rule))
                else:
                    self.barred.append(self.rules.verdict(rule, f"reading {quote(name)}"))

    def is_inside(self, argument: str) -> bool:
        """Whether the member may read a path unasked."""
        self.budget.check()
        path = self.path(argument)
        if os.path.normpath(path).lstrip("/").startswith(("proc/", "dev/fd/")):
            return False  # These lead elsewhere for the command than for us.
        return self.rules.allowance(Access("Read", "read", path), Mode.DEFAULT) == ALLOWED

    def path(self, argument: str) -> str:
        return os.path.join(self.folder, argument)

    def _follow(self, link: str) -> str:
        target = os.path.realpath(link)
        self.reaches([link], self.rules.path_rules("read"))
        if not self.is_inside(target):
            self.outside = os.path.relpath(link, self.folder)
            self.object(f"it follows the link {quote(self.outside)} out of the project")
        return target


def _could_show(name: str, rule: Rule) -> Decision:
    return Decision(Level.ASK, f"it could reach {quote(name)}, which the rule {rule} covers; leave that file out")


def _entries(folder: str) -> list[os.DirEntry[str]]:
    try:
        with os.scandir(folder) as entries:
            return list(entries)
    except OSError:
        return []
