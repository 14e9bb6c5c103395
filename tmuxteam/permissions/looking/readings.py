"""The ways in which a program in the table may read its arguments."""

from tmuxteam.permissions.looking.look import Look, quote
from tmuxteam.permissions.looking.table import PROGRAMS
from tmuxteam.permissions.shell.options import Arguments, sort_arguments


def reading(look: Look, name: str, options: str, words: list[str]) -> Arguments:
    """For a program that takes options anywhere among its arguments, on every system."""
    arguments = sort_arguments(options, words)
    for option in arguments.unknown:
        look.object(f"{quote(f'{name} {option}')} is not known to only read")
    look.takes_as_text(arguments.separate_values)
    return arguments


def readings(look: Look, name: str, words: list[str]) -> list[Arguments]:
    """GNU's programs take an option after an operand, and BSD's take it for a file. Both must be harmless."""
    options = PROGRAMS[name].options
    gnu = reading(look, name, options, words)
    bsd = sort_arguments(options, words, options_first=True)
    if bsd == gnu:
        return [gnu]
    return [gnu, bsd]
