"""Turning a word into the arguments that a program would get: variables, braces, `~` and globs, as far as known."""

import fnmatch
import itertools
import math
import os
import re

from tmuxteam.permissions.budget import Budget, TooLarge
from tmuxteam.permissions.patterns import UNKNOWN
from tmuxteam.permissions.shell.words import QUOTED, Hole, Word

MOST_WORDS = 20_000
MOST_HOLES = 50
LONGEST_VALUE = 4096
# The command inherits these from us. Any other variable counts as unknown, even if we have it too.
INHERITED = ("HOME", "PWD", "USER", "TMPDIR", "PATH", "VIRTUAL_ENV", "SHELL")
NUMBERS = ("?", "$", "!", "#")

_BRACE_LIST = re.compile(r"\{([^{}]*,[^{}]*)\}")
_BRACE_RANGE = re.compile(r"\{(0|[1-9]\d{0,3})\.\.(0|[1-9]\d{0,3})\}")
_SIMPLE_BRACKETS = re.compile(r"\[(?:[a-z]-[a-z]|[A-Z]-[A-Z]|\d-\d|[A-Za-z\d_.])+\]")


class Expander:
    def __init__(self, folder: str, script: str, budget: Budget) -> None:
        self.matches: set[str] = set()  # These arguments came from a glob.
        self._folder = folder
        self._script = script
        self._budget = budget

    def readings(self, words: list[Word]) -> list[list[str]]:
        """The arguments that the words become, once for each value that a loop gives to their variables.

        An argument that cannot be known holds UNKNOWN. Where Bash's versions differ, a glob matches too much.
        """
        choices = {}
        for word in words:
            for hole in word.holes:
                if hole.values is not None and hole.variable not in choices:
                    choices[hole.variable] = [value for each in hole.values for value in self.arguments(each)]
        self._check_size(math.prod(map(len, choices.values())))
        readings = []
        for values in itertools.product(*choices.values()):
            variables = dict(zip(choices, values, strict=True))
            readings.append([argument for word in words for argument in self._expand(word, variables)])
        return readings

    def arguments(self, word: Word) -> list[str]:
        """Everything that one word could become."""
        return [argument for reading in self.readings([word]) for argument in reading]

    def _expand(self, word: Word, variables: dict[str, str]) -> list[str]:
        filled = self._fill_holes(word, variables)
        if not filled.text and word.holes and not re.search("[\"']", word.source):
            return []  # An empty value without quotes leaves no word.
        arguments = []
        for plain in self._expand_braces(filled):
            arguments += self._expand_glob(_expand_tilde(plain))
            self._check_size(len(arguments))
        return arguments

    def _check_size(self, count: int) -> None:
        self._budget.check()
        if count > MOST_WORDS:
            raise TooLarge

    def _fill_holes(self, word: Word, variables: dict[str, str]) -> Word:
        if any(re.search(rf"{re.escape(hole.source)}\{{", word.source) for hole in word.holes[:MOST_HOLES]):
            return _unknown()  # Braces expand first, so they can change a variable's name.
        if len(word.holes) > MOST_HOLES:
            return word
        positions = [found.start() for found in re.finditer(UNKNOWN, word.bare)]
        for position, hole in reversed(list(zip(positions, word.holes, strict=False))):
            value = self._value(hole, variables)
            if value is None or len(value) > LONGEST_VALUE:
                continue
            # Without quotes, Bash would split a value at its spaces, or take it for a glob.
            if hole.quoted or not re.search(r"[\s*?\[]", value):
                word = _splice(word, position, position + 1, _quoted(value))
        return word

    def _value(self, hole: Hole, variables: dict[str, str]) -> str | None:
        if hole.variable in variables:
            return variables[hole.variable]
        if hole.variable in NUMBERS:
            return "0"
        if hole.source.startswith("<("):  # It is a pipe, and the command that fills it is judged by itself.
            return "/dev/null"
        if hole.source == "$(pwd)":
            return self._folder
        if hole.variable not in INHERITED or re.search(rf"(?<![\w${{]){hole.variable}\b", self._script):
            return None  # The second case is a script that may set the variable.
        if hole.variable == "PWD":
            return self._folder
        return os.environ.get(hole.variable)

    def _expand_braces(self, word: Word) -> list[Word]:
        done: list[Word] = []
        waiting = [word]
        while waiting:
            self._check_size(len(done) + len(waiting))
            word = waiting.pop()
            if word.has_braces:
                waiting += reversed(_expand_one_brace(word))
            else:
                done.append(word)
        return done

    def _expand_glob(self, word: Word) -> list[str]:
        if UNKNOWN in word.text or not _is_glob(word.bare):
            return [word.text]
        if _is_glob(re.sub(r"[*?]", "", _SIMPLE_BRACKETS.sub("", word.bare))):
            return [UNKNOWN]  # What such brackets match depends on the locale.
        paths = [""]
        start = 0
        for text in word.text.split("/"):
            part = Word(text=text, bare=word.bare[start : start + len(text)])
            if start:
                paths = [f"{path}/" for path in paths]
            paths = [path + name for path in paths for name in self._names(path, part)]
            self._check_size(len(paths))
            start += len(text) + 1
        paths = sorted(path for path in paths if os.path.lexists(os.path.join(self._folder, path)))
        self.matches.update(paths)
        if not paths or "[" in word.bare:  # Bash keeps a glob that matches nothing, and our brackets match more.
            paths.append(word.text)
        return paths

    def _names(self, path: str, part: Word) -> list[str]:
        if not _is_glob(part.bare):
            return [part.text]
        try:
            names = os.listdir(os.path.join(self._folder, path))
        except OSError:
            return []
        self._budget.check()
        if part.text.startswith("."):
            names += [".", ".."]  # Before version 5.2, Bash matches these too.
        else:
            names = [name for name in names if not name.startswith(".")]
        pattern = _compile(part)
        # In the C locale, `?` matches a byte rather than a character.
        return [name for name in names if pattern.match(name) or pattern.match(os.fsencode(name).decode("latin-1"))]


def _unknown() -> Word:
    return Word(text=UNKNOWN, bare=UNKNOWN)


def _quoted(text: str) -> Word:
    return Word(text=text, bare=QUOTED * len(text))


def _splice(word: Word, start: int, end: int, middle: Word) -> Word:
    text = word.text[:start] + middle.text + word.text[end:]
    bare = word.bare[:start] + middle.bare + word.bare[end:]
    return Word(word.source, text, bare)


def _expand_one_brace(word: Word) -> list[Word]:
    found = _BRACE_LIST.search(word.bare)
    if found:
        options = []
        start = found.start(1)
        for bare in found[1].split(","):
            options.append(Word(text=word.text[start : start + len(bare)], bare=bare))
            start += len(bare) + 1
    else:
        found = _BRACE_RANGE.search(word.bare)
        if not found or int(found[1]) > int(found[2]):
            return [_splice(word, word.bare.find("{"), word.bare.rfind("}") + 1, _unknown())]
        options = [_quoted(str(number)) for number in range(int(found[1]), int(found[2]) + 1)]
    words = [_splice(word, found.start(), found.end(), option) for option in options]
    return [each for each in words if each.text]


def _expand_tilde(word: Word) -> Word:
    """Bash expands it at the start of a word, and after `name=`."""
    found = re.match(r"(\w+=)?(~[^/]*)", word.bare)
    if not found:
        return word
    if found[2] != "~" or re.search("~['\"]|['\"]~", word.source):
        return _splice(word, found.start(2), found.end(2), _unknown())
    return _splice(word, found.start(2), found.end(2), _quoted(os.path.expanduser("~")))


def _is_glob(bare: str) -> bool:
    return "*" in bare or "?" in bare or 0 <= bare.find("[") < bare.rfind("]")


def _compile(part: Word) -> re.Pattern[str]:
    pattern = ""
    for character, bare in zip(part.text, part.bare, strict=True):
        if bare == QUOTED and character in "*?[":
            pattern += f"[{character}]"
        else:
            pattern += character
    if "[" in part.bare:  # In some locales a range holds letters of both cases.
        return re.compile(fnmatch.translate(pattern), re.IGNORECASE)
    return re.compile(fnmatch.translate(pattern))
