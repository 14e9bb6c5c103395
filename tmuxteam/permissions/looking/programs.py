"""Holding a program's arguments against the table."""

import os
import re
from collections.abc import Callable

from tmuxteam.permissions.looking import find, git, scripts, searches
from tmuxteam.permissions.looking.look import Look, quote
from tmuxteam.permissions.looking.readings import readings
from tmuxteam.permissions.looking.table import PROGRAMS, Operands
from tmuxteam.permissions.shell.folders import targets_of_cd

FILE_TESTS = ("-d", "-e", "-f", "-L", "-r", "-s", "-w", "-x")


def examine(look: Look, words: list[str]) -> None:
    """Record in `look` what the command would read, and whether it would do more."""
    name = os.path.basename(words[0])
    if name not in PROGRAMS:
        look.object(f"{quote(name)} is not known to only read")
        return
    if name != words[0] or words[0] in look.globbed:
        look.object(f"{quote(words[0])} is not known to only read")
    look.runs(name)  # Behind a wrapper, even `echo` comes from PATH.
    _check_globs(look)
    if name in SPECIAL:
        SPECIAL[name](look, name, words[1:])
    else:
        _plain(look, name, words[1:])


def _check_globs(look: Look) -> None:
    for match in look.globbed:
        if match.startswith("-"):
            look.object(f"a glob matches {quote(match)}, which would be taken for an option")
    for folder in {os.path.dirname(match.rstrip("/")) for match in look.globbed}:
        if not look.is_inside(folder):
            look.object(f"a glob lists {quote(folder)}, which is outside the project")


def _plain(look: Look, name: str, words: list[str]) -> None:
    kind = PROGRAMS[name].operands
    for arguments in readings(look, name, words):
        operands = arguments.operands
        if kind == Operands.NONE and operands:
            look.object(f"{quote(name)} is not known to only read when it has operands")
        if kind == Operands.ONE_FILE and len(operands) > 1:
            look.object(f"{quote(name)} would write to {quote(operands[1])}")
        if kind in (Operands.FILES, Operands.ONE_FILE):
            for operand in operands:
                look.reads(operand)
        if kind == Operands.NAMES:
            for operand in operands or ["."]:
                look.names(operand)


def _cd(look: Look, name: str, words: list[str]) -> None:
    if len(words) != 1 or words[0].startswith("-"):
        look.object("`cd` is free only with one folder and no options")
        return
    for target in targets_of_cd(look.folder, words[0]):
        look.check_rules(target)
        if not look.is_inside(target):
            look.object(f"{quote(words[0])} leads outside the project")


def _date(look: Look, name: str, words: list[str]) -> None:
    for arguments in readings(look, name, words):
        if not all(operand.startswith("+") for operand in arguments.operands):
            look.object("`date` could set the clock")


def _echo(look: Look, name: str, words: list[str]) -> None:
    """No argument makes it do more than print."""


def _locate(look: Look, name: str, words: list[str]) -> None:
    for arguments in readings(look, name, words):
        if name == "command" and not arguments.options:
            look.object("`command` would run a program")
        for operand in arguments.operands:
            if "/" in operand:
                look.names(operand)


def _printf(look: Look, name: str, words: list[str]) -> None:
    """With `-v` or `%n`, Bash's printf sets a variable, which could be PATH."""
    if words[:1] == ["--"]:
        words = words[1:]
    look.takes_as_text(words[:1])
    if not words or words[0].startswith("-v") or "%" in re.sub(r"%[-0-9.]*[%bdfsx]", "", words[0]):
        look.object("this `printf` could set a variable")


def _test(look: Look, name: str, words: list[str]) -> None:
    words = [word for word in words if word not in ("!", "]")]
    if len(words) == 2 and words[0] in FILE_TESTS:
        look.names(words[1])
    else:
        look.object(f"{quote(name)} is free only with one test of a file")


def _tree(look: Look, name: str, words: list[str]) -> None:
    # It takes the value of `-L` from the next argument even in a bundle, so `-Lo 1 file` writes the file.
    for word in words:
        if re.match(r"-\w*[ILP].", word):
            look.object(f"`tree` may read {quote(word)} as several options")
    for arguments in readings(look, name, words):
        for operand in arguments.operands or ["."]:
            look.names(operand)


SPECIAL: dict[str, Callable[[Look, str, list[str]], None]] = {
    "[": _test,
    "awk": scripts.awk,
    "cd": _cd,
    "command": _locate,
    "date": _date,
    "diff": searches.diff,
    "echo": _echo,
    "egrep": searches.grep,
    "fgrep": searches.grep,
    "find": find.find,
    "git": git.git,
    "grep": searches.grep,
    "jq": scripts.jq,
    "printf": _printf,
    "rg": searches.rg,
    "sed": scripts.sed,
    "test": _test,
    "tree": _tree,
    "type": _locate,
    "which": _locate,
}
