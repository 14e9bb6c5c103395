"""Lists of files that one program hands to another, through `xargs` or `find -exec`.

The only way to know such a list is to make it. So the program that makes it is run, once it is proved to only look.
"""

import re

from tmuxteam.base.git import add_git_setting
from tmuxteam.permissions.budget import TooLarge
from tmuxteam.permissions.looking.environment import plain_variables
from tmuxteam.permissions.looking.find import Action
from tmuxteam.permissions.looking.look import Look
from tmuxteam.permissions.looking.probe import probe

MOST_NAMES = 50_000
# What these print depends only on the files, so it will be the same when the command runs.
LISTERS = ("find", "git", "grep", "ls", "rg")
# These only drop lines or put them in another order, so the list before them holds all that comes out.
_LINE_FILTER = re.compile(r"(head|tail)( -[0-9]+| -n ?[0-9]+)?|sort( -[nru]+)?|grep( -[EFiv]+)? [^- ][^ ]*")


def is_line_filter(words: list[str]) -> bool:
    return _LINE_FILTER.fullmatch(" ".join(words)) is not None


def printed_names(look: Look, lister: list[str], separator: str) -> list[str] | None:
    """The files that a command prints, or None if the next program could take them for anything but files."""
    variables = plain_variables()
    add_git_setting(variables, "core.fsmonitor", "")
    add_git_setting(variables, "diff.autoRefreshIndex", "false")
    output = probe(lister, look.folder, variables, look.budget).output
    names = [name for name in output.split(separator) if name]
    if len(names) > MOST_NAMES:
        raise TooLarge
    if separator != "\0" and any(re.search(r"[\s'\"\\\0]", name) for name in names):
        return None  # `xargs` would split or unquote the name.
    if any(name.startswith("-") for name in names):
        return None
    return names


def found_names(look: Look, words: list[str], action: Action) -> list[str] | None:
    """The files on which `find` would run its one action."""
    if action.name != "-exec" or action.end != len(words):
        return None
    if not {"-ls", "-print", "-print0", "-printf"}.isdisjoint(words):
        return None
    return printed_names(look, [*words[: action.start], "-print0"], "\0")
