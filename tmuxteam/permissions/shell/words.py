"""Reading one word of a command as Bash does: what is quoted, and what would be expanded."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from tmuxteam.permissions.patterns import UNKNOWN

QUOTED = "\1"  # In `Word.bare`, this stands for a character that has no special meaning.

_VARIABLE = re.compile(rb"\$([A-Za-z_]\w*|[0-9?$!#*@-])|\$\{([A-Za-z_]\w*)\}")
_EXPANSION = re.compile(rb"`|\$[({\[]")
_PLAIN = re.compile(rb"[^\\'\"$`<>()|&; \t\n]+")
_PLAIN_IN_QUOTES = re.compile(rb"[^\\\"$`]+")
_SINGLE_QUOTES = re.compile(rb"'([^']*)'")
_ANSI_QUOTES = re.compile(rb"\$'((?:[^'\\]|\\.)*)'", re.DOTALL)
_KNOWN_ANSI = re.compile(rb"(?:[^\\\x80-\xff]|\\[nt\\'\"]|\\x[2-7][0-9a-fA-F]|\\0[4-7][0-7]|\\1[0-7]{2})*")
_SEQUENCE = re.compile(r"\{[-+\w]+\.\.[-+\w]+(?:\.\.[-+\w]+)?\}")


class NotUnderstood(Exception):
    """Bash may read the text otherwise than we do."""


class Hole(NamedTuple):
    """A part of a word that the shell fills in."""

    source: str
    variable: str = ""
    quoted: bool = False
    values: "list[Word] | None" = None  # These are known if the command itself gives the variable its values.


class Expansion(NamedTuple):
    """A substitution whose end the grammar has found."""

    end: int
    output: str | None = None  # This is known for `$(cat <<'END' ...)`.


@dataclass
class Word:
    source: str = ""
    text: str = ""  # The quotes are gone, and each hole is one UNKNOWN.
    bare: str = ""  # This is the same, with QUOTED for each quoted character.
    holes: list[Hole] = field(default_factory=list)

    @property
    def has_braces(self) -> bool:
        """Whether braces could expand. Those of `{}` and `HEAD@{1}..HEAD@{0}` cannot."""
        start = self.bare.find("{")
        end = self.bare.rfind("}")
        if start < 0 or end < start:
            return False
        if "," in self.bare[start:end] or _SEQUENCE.search(self.bare):
            return True
        return ".." in self.bare[start:end] and "," in self.text[start:end]

    @property
    def is_known(self) -> bool:
        return not self.holes and not self.has_braces

    def add(self, text: str, quoted: bool) -> None:
        self.text += text
        if quoted:
            self.bare += QUOTED * len(text)
        else:
            self.bare += text

    def add_hole(self, hole: Hole) -> None:
        self.add(UNKNOWN, quoted=False)
        self.holes.append(hole)


class WordReader:
    """Reads words from a command's bytes. It raises NotUnderstood unless a span is exactly one word to Bash."""

    def __init__(self, source: bytes, expansions: Mapping[int, Expansion], variables: Mapping[str, list[Word]]) -> None:
        self._source = source
        self._expansions = expansions
        self._variables = variables
        self._word = Word()
        self._at = 0
        self._end = 0

    def word(self, start: int, end: int) -> Word:
        self._begin(start, end)
        if self._next_is(b"#"):
            raise NotUnderstood
        while self._at < end:
            self._read_unquoted()
        return self._word

    def here_document(self, start: int, end: int) -> Word:
        """The body of a here-document whose delimiter is not quoted."""
        self._begin(start, end)
        while self._at < end:
            if self._skip(b'"'):
                self._word.add('"', quoted=True)
            else:
                self._read_quoted()
        return self._word

    def _begin(self, start: int, end: int) -> None:
        self._word = Word(self._source[start:end].decode())
        self._at = start
        self._end = end

    def _read_unquoted(self) -> None:
        if self._read_text(_PLAIN, quoted=False) or self._skip(b"\\\n"):
            return
        if self._skip(b"\\"):
            self._read_escaped()
        elif self._next_is(b"'"):
            self._word.add(self._take(_SINGLE_QUOTES)[1].decode(), quoted=True)
        elif self._next_is(b"$'"):
            self._read_ansi_quotes()
        elif self._skip(b'"') or self._skip(b'$"'):
            while not self._skip(b'"'):
                self._read_quoted()
        elif self._next_is(b"$", b"`", b"<(", b">("):
            self._read_expansion(quoted=False)
        else:
            raise NotUnderstood

    def _read_quoted(self) -> None:
        if self._read_text(_PLAIN_IN_QUOTES, quoted=True) or self._skip(b"\\\n"):
            return
        if self._skip(b"\\"):
            if self._next_is(b"$", b"`", b'"', b"\\"):
                self._read_escaped()
            else:
                self._word.add("\\", quoted=True)
        elif self._next_is(b"$", b"`"):
            self._read_expansion(quoted=True)
        else:
            raise NotUnderstood

    def _read_escaped(self) -> None:
        if self._at == self._end:
            raise NotUnderstood
        if self._source[self._at] < 0x80:  # Any other character means nothing to Bash, and is read as plain text.
            self._word.add(chr(self._source[self._at]), quoted=True)
            self._at += 1

    def _read_ansi_quotes(self) -> None:
        found = self._take(_ANSI_QUOTES)
        if _KNOWN_ANSI.fullmatch(found[1]):
            self._word.add(found[1].decode("unicode_escape"), quoted=True)
        else:
            self._word.add_hole(Hole(found[0].decode(), quoted=True))

    def _read_expansion(self, quoted: bool) -> None:
        if _VARIABLE.match(self._source, self._at, self._end):
            found = self._take(_VARIABLE)
            name = (found[1] or found[2]).decode()
            self._word.add_hole(Hole(found[0].decode(), name, quoted, self._variables.get(name)))
        elif self._at in self._expansions:
            expansion = self._expansions[self._at]
            if quoted and expansion.output is not None:
                self._word.add(expansion.output, quoted=True)
            else:
                self._word.add_hole(Hole(self._source[self._at : expansion.end].decode(), quoted=quoted))
            self._at = expansion.end
        elif _EXPANSION.match(self._source, self._at) or self._next_is(b"$\\\n") or not self._skip(b"$"):
            raise NotUnderstood
        else:
            self._word.add("$", quoted=True)

    def _read_text(self, pattern: re.Pattern[bytes], quoted: bool) -> bool:
        found = pattern.match(self._source, self._at, self._end)
        if found:
            self._word.add(found[0].decode(), quoted)
            self._at = found.end()
        return found is not None

    def _take(self, pattern: re.Pattern[bytes]) -> re.Match[bytes]:
        found = pattern.match(self._source, self._at, self._end)
        if not found:
            raise NotUnderstood
        self._at = found.end()
        return found

    def _next_is(self, *options: bytes) -> bool:
        return self._source.startswith(options, self._at, self._end)

    def _skip(self, text: bytes) -> bool:
        if not self._next_is(text):
            return False
        self._at += len(text)
        return True
