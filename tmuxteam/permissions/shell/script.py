"""A command line, taken apart."""

from dataclasses import dataclass, field
from enum import Enum, auto

from tmuxteam.permissions.shell.words import Word


class Link(Enum):
    """How a command follows the one before it."""

    THEN = auto()  # It runs whatever became of that one.
    AND = auto()  # It runs only if that one succeeded.
    PIPE = auto()  # It reads what that one prints.
    MAYBE = auto()  # Anything else: after `||`, `&` or `!`, or in a substitution.


@dataclass
class SimpleCommand:
    """One program with its arguments. It has no words if it only assigns or redirects."""

    link: Link
    nested: bool  # This is true in a group, a loop or a substitution.
    assignments: list[Word] = field(default_factory=list)
    words: list[Word] = field(default_factory=list)
    reads: list[Word] = field(default_factory=list)  # These and the next are the files of its redirections.
    writes: list[Word] = field(default_factory=list)
    inputs: list[Word] = field(default_factory=list)  # These are its here-documents and here-strings.
    redirections: list[str] = field(default_factory=list)  # This is the text of each, such as `2>&1`.

    @property
    def source(self) -> str:
        return " ".join(word.source for word in self.assignments + self.words)


@dataclass
class Script:
    commands: list[SimpleCommand] = field(default_factory=list)  # They are in order, with those in substitutions too.
    intricate: str = ""  # This names something, such as a loop, that only a rule for all of Bash allows.
    understood: bool = True  # If this is false, the script may run more than these commands.
