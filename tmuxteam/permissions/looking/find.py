"""The arguments of `find`, which are an expression rather than options."""

from typing import NamedTuple

from tmuxteam.permissions.looking.look import Look, quote
from tmuxteam.permissions.looking.table import FIND_TESTS, FIND_TESTS_WITH_VALUE

RUNNING_ACTIONS = ("-exec", "-execdir", "-ok", "-okdir")


class Action(NamedTuple):
    name: str
    command: list[str]
    start: int  # This is its place among the words of the `find` command, and the next is where it ends.
    end: int


def find(look: Look, name: str, words: list[str]) -> None:
    waiting = words[::-1]
    if waiting and waiting[-1] in ("-E", "-P"):
        waiting.pop()
    roots = []
    while waiting and not waiting[-1].startswith(("-", "(", "!")):
        roots.append(waiting.pop())
    for root in roots or ["."]:
        look.names(root)
    look.takes_as_text(waiting)
    while waiting:
        test = waiting.pop()
        if test in FIND_TESTS_WITH_VALUE.split() and waiting:
            value = waiting.pop()
            if test == "-newer":
                look.names(value)
        elif test not in FIND_TESTS.split():
            look.object(f"{quote(f'find {test}')} is not known to only read")


def running_actions(words: list[str]) -> list[Action]:
    """The commands that `find` would run, as in `-exec wc {} +`."""
    actions = []
    start = None
    for position, word in enumerate(words):
        if start is None:
            if word in RUNNING_ACTIONS:
                start = position
        elif word == ";" or (word == "+" and words[position - 1] == "{}"):
            actions.append(Action(words[start], words[start + 1 : position], start, position + 1))
            start = None
    return actions
