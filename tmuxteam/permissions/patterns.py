"""Matching a rule's tool name and wildcards. Deny, ask and allow rules all use this, so they match the same texts."""

import re
import shlex
from fnmatch import fnmatchcase
from functools import cache

from tmuxteam.config.rules import FORMER_NAMES

# This stands for text that is only known once the shell runs. No real argument can hold a NUL.
UNKNOWN = "\0"

Pattern = tuple[str, ...]  # These are the literal pieces between the wildcards.


def names_tool(name: str, tool: str) -> bool:
    """Whether a name in a rule or in a hook's matcher means this tool."""
    if name.startswith("mcp__") and tool.startswith(f"{name}__"):
        return True
    return fnmatchcase(tool, FORMER_NAMES.get(name, name))


def matches(spec: str, text: str) -> bool:
    return any(_fits(pattern, text) for pattern in _patterns(spec))


def could_match(spec: str, text: str) -> bool:
    """Whether the spec would match for some value of the unknown parts of the text."""
    # A word that is wholly unknown may be no word at all, and then the space before it goes too.
    text = re.sub(f" {UNKNOWN}+(?= |$)", UNKNOWN, text)
    pieces = tuple(text.split(UNKNOWN))
    return any(_overlap(pattern, pieces) for pattern in _patterns(spec))


def spells_out(spec: str, text: str) -> bool:
    """Whether the spec is this very text, to the letter."""
    unescaped = _unescaped(spec)
    return text in (spec, unescaped, unescaped.replace("\\*", "*"))


def _unescaped(spec: str) -> str:
    """Claude Code saves a rule with a backslash before each parenthesis and backslash."""
    return re.sub(r"\\([()\\])", r"\1", spec)


@cache
def _patterns(spec: str) -> set[Pattern]:
    """A spec is read as written and as saved, each with its quotes and without them."""
    spellings = {spec, _unescaped(spec)}
    spellings |= {_without_quotes(spelling) for spelling in spellings}
    patterns = set()
    for spelling in spellings:
        if spelling.endswith((" *", ":*")):  # `ls *` and `ls:*` cover `ls` alone too, but not `lsof`.
            stem = spelling[:-2]
            patterns.add(_split(stem))
            patterns.add(_split(f"{stem} *"))
        else:
            patterns.add(_split(spelling))
    return patterns


def _without_quotes(spec: str) -> str:
    marked = spec.replace("\\*", UNKNOWN)  # An escaped star must not turn into a wildcard.
    try:
        words = shlex.split(marked)
    except ValueError:  # A spec may stop inside a quoted argument, as in `git commit -m "fix:*`.
        words = re.sub("[\"']", "", marked).split()
    return " ".join(words).replace(UNKNOWN, "\\*")


def _split(spelling: str) -> Pattern:
    return tuple(piece.replace("\\*", "*") for piece in re.split(r"(?<!\\)\*", spelling))


def _fits(pattern: Pattern, text: str) -> bool:
    """This takes one pass over the text, where a regular expression could backtrack for minutes."""
    if len(pattern) == 1:
        return text == pattern[0]
    first, *middle, last = pattern
    if not text.startswith(first):
        return False
    position = len(first)
    for piece in middle:
        position = text.find(piece, position)
        if position < 0:
            return False
        position += len(piece)
    return text[position:].endswith(last)


def _overlap(one: Pattern, other: Pattern) -> bool:
    """Whether some text fits both. If each has a wildcard, only their two ends can disagree."""
    if len(one) == 1:
        return _fits(other, one[0])
    if len(other) == 1:
        return _fits(one, other[0])
    same_start = one[0].startswith(other[0]) or other[0].startswith(one[0])
    same_end = one[-1].endswith(other[-1]) or other[-1].endswith(one[-1])
    return same_start and same_end
