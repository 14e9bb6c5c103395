"""Programs and variables that stand in front of another command, and programs that run text as a script."""

import os
import re
from typing import NamedTuple

from tmuxteam.permissions.patterns import UNKNOWN
from tmuxteam.permissions.shell.options import sort_arguments

# No value of these makes a program load or run anything else.
HARMLESS_VARIABLES = """
    CI NODE_ENV LANG LANGUAGE LC_ALL LC_COLLATE LC_CTYPE LC_TIME TZ TERM COLUMNS NO_COLOR FORCE_COLOR CLICOLOR
    PYTHONUNBUFFERED PYTHONDONTWRITEBYTECODE PYTHONHASHSEED RUST_BACKTRACE RUST_LOG GOOS GOARCH GO111MODULE CGO_ENABLED
"""
SHELLS = {"sh", "bash", "zsh", "dash", "ksh"}
MOST_GUESSES = 12


class Wrapper(NamedTuple):
    options: str
    operands: int = 0  # This many come before the command.
    harmless: bool = False  # If so, what holds for the command holds for the whole.


WRAPPERS = {
    "timeout": Wrapper("-v -k= -s= --kill-after= --signal= --foreground --preserve-status", 1, harmless=True),
    "time": Wrapper("-p", harmless=True),
    "nice": Wrapper("-NUM -n= --adjustment=", harmless=True),
    "nohup": Wrapper("", harmless=True),
    "stdbuf": Wrapper("-i= -o= -e=", harmless=True),
    "builtin": Wrapper(""),
    "busybox": Wrapper(""),
    "caffeinate": Wrapper("-dimsu -t= -w="),
    "command": Wrapper("-p"),
    "coproc": Wrapper(""),
    "doas": Wrapper("-n -u="),
    "env": Wrapper("-i -u= --unset= --ignore-environment"),
    "exec": Wrapper("-cl -a="),
    "flock": Wrapper("-nsux -w=", 1),
    "ionice": Wrapper("-t -c= -n="),
    "setsid": Wrapper("-cfw"),
    "sudo": Wrapper("-EHknS -g= -u="),
    "!": Wrapper(""),
}


def is_assignment(word: str) -> bool:
    return re.match(r"[A-Za-z_]\w*\+?=", word) is not None


def is_harmless_assignment(word: str) -> bool:
    name, _, value = word.partition("=")
    if name in ("PAGER", "GIT_PAGER"):
        return value in ("", "cat")
    # A value that is a path could name a file of locale or terminal data.
    return name in HARMLESS_VARIABLES.split() and re.fullmatch(r"(\w[\w.,:=+-]*(/[\w+-]+)*)?", value) is not None


def unwrapped(words: list[str]) -> list[str] | None:
    """The command behind a wrapper, or None if the wrapper has options that we do not know."""
    wrapper = WRAPPERS[os.path.basename(words[0])]
    arguments = sort_arguments(wrapper.options, words[1:], options_first=True)
    inner = arguments.operands[wrapper.operands :]
    own_words = words[: len(words) - len(inner)]
    if arguments.unknown or any(UNKNOWN in word for word in own_words):
        return None
    return inner


def guesses(words: list[str]) -> list[list[str]]:
    """What may run behind a wrapper whose options we do not know: a command could start at any word."""
    starts = range(1, min(len(words), MOST_GUESSES))
    return [words[start:] for start in starts if not words[start].startswith("-")]


def scripts_in(words: list[str], inputs: list[str]) -> list[str]:
    """The texts that a command hands to a shell. A script that comes from a pipe is UNKNOWN."""
    program = os.path.basename(words[0])
    if program == "eval":
        return [" ".join(words[1:])]
    if program == "watch":
        arguments = sort_arguments("-bcdegtx -n= --interval=", words[1:], options_first=True)
        return [" ".join(arguments.operands)]
    if program == "trap":
        return [word for word in words[1:] if not word.startswith("-")][:1]
    if program == "alias":
        return [word.partition("=")[2] for word in words[1:]]
    if program in SHELLS or program in ("source", "."):
        return _scripts_of_shell(words[1:], inputs)
    # Some runners that we do not know pass their arguments on, as in `uv run sh -c ...`.
    for start, word in enumerate(words[:MOST_GUESSES]):
        if os.path.basename(word) in (*SHELLS, "su", "flock") and "-c" in words[start + 1 : -1]:
            return [words[words.index("-c", start) + 1]]
    return []


def _scripts_of_shell(words: list[str], inputs: list[str]) -> list[str]:
    notation = "-abcefhiklmnprstuvxBCEHPT -o= -O= --login --noprofile --norc --posix --rcfile= --version --help"
    arguments = sort_arguments(notation, [re.sub(r"^\+", "-", word) for word in words], options_first=True)
    if arguments.has(["--version", "--help"]):
        return []
    if arguments.unknown:
        return [UNKNOWN]
    if arguments.has(["-c"]):
        return arguments.operands[:1]
    if not arguments.operands or arguments.has(["-s"]) or re.match(r"-$|/dev/|/proc/", arguments.operands[0]):
        return inputs or [UNKNOWN]
    if UNKNOWN in arguments.operands[0]:
        return [UNKNOWN]
    return []
