"""Sorting a program's arguments into options and operands, from a list of the options that we know."""

import re
from collections.abc import Collection
from dataclasses import dataclass, field
from enum import Enum, auto
from functools import cache


class Takes(Enum):
    NOTHING = auto()
    VALUE = auto()  # It is attached, or else the next argument.
    ATTACHED_VALUE = auto()  # It is optional, so the next argument is never the value.


@dataclass
class Arguments:
    options: list[tuple[str, str]] = field(default_factory=list)  # Each has its value, or an empty one.
    operands: list[str] = field(default_factory=list)
    unknown: list[str] = field(default_factory=list)
    separate_values: list[str] = field(default_factory=list)  # These values were arguments of their own.

    def has(self, names: Collection[str]) -> bool:
        return any(name in names for name, _ in self.options)

    def values(self, names: Collection[str]) -> list[str]:
        return [value for name, value in self.options if name in names]


@cache
def known_options(notation: str) -> dict[str, Takes]:
    """Read a list of options.

    `-abc` is three flags. `-n=` and `--name=` take a value, and `--name[=]` takes one only if it is attached. `-NUM`
    stands for a count such as `-20`.
    """
    options = {}
    for item in notation.split():
        if item.endswith("[=]"):
            options[item.removesuffix("[=]")] = Takes.ATTACHED_VALUE
        elif item.endswith("="):
            options[item.removesuffix("=")] = Takes.VALUE
        elif item.startswith("--") or item == "-NUM":
            options[item] = Takes.NOTHING
        else:
            for letter in item[1:]:
                options[f"-{letter}"] = Takes.NOTHING
    return options


def sort_arguments(notation: str, words: list[str], options_first: bool = False) -> Arguments:
    """A long option is known only by its full name, since an abbreviation may mean another on another system.

    With `options_first`, everything after the first operand is an operand, as it is to BSD's programs.
    """
    known = known_options(notation)
    found = Arguments()
    waiting = words[::-1]
    while waiting:
        word = waiting.pop()
        if word == "--":
            break
        if word == "-" or not word.startswith("-"):
            found.operands.append(word)
            if options_first:
                break
        elif word.startswith("--"):
            _add_long(known, word, waiting, found)
        elif "-NUM" in known and re.fullmatch(r"-[0-9]+", word):
            found.options.append(("-NUM", word[1:]))
        else:
            _add_bundle(known, word, waiting, found)
    found.operands += reversed(waiting)
    return found


def _add_long(known: dict[str, Takes], word: str, waiting: list[str], found: Arguments) -> None:
    name, equals, value = word.partition("=")
    takes = known.get(name)
    if takes is None or (takes == Takes.NOTHING and equals):
        found.unknown.append(word)
    elif takes == Takes.VALUE and not equals:
        _add_with_next(name, waiting, found)
    else:
        found.options.append((name, value))


def _add_bundle(known: dict[str, Takes], word: str, waiting: list[str], found: Arguments) -> None:
    for end, letter in enumerate(word[1:], 2):
        name = f"-{letter}"
        takes = known.get(name)
        if takes == Takes.NOTHING:
            found.options.append((name, ""))
            continue
        if takes is None:
            found.unknown.append(name)
        elif takes == Takes.VALUE and end == len(word):
            _add_with_next(name, waiting, found)
        else:
            found.options.append((name, word[end:]))
        return


def _add_with_next(name: str, waiting: list[str], found: Arguments) -> None:
    if not waiting:
        found.unknown.append(name)
        return
    value = waiting.pop()
    found.options.append((name, value))
    found.separate_values.append(value)


def options_as_words(notation: str, arguments: Arguments) -> list[str]:
    """Write out again those of the options that are in this list."""
    known = known_options(notation)
    words = []
    for name, value in arguments.options:
        if name not in known:
            continue
        if name == "-NUM":
            words.append(f"-{value}")
        elif known[name] == Takes.VALUE:
            words += [name, value]
        elif value and name.startswith("--"):
            words.append(f"{name}={value}")
        else:
            words.append(name + value)
    return words
