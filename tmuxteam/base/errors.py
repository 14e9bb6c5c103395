"""Failures that a user can act on."""

from collections.abc import Iterable


class TeamError(Exception):
    """Its text names the cause and the next step."""


class Damaged(TeamError):
    """A stored file cannot be read."""


class Interrupted(BaseException):
    """The user or a hook has ended a member's turn."""


# What the outside world can do to any operation. Anything else is a bug and keeps its traceback.
EXPECTED = (TeamError, OSError, UnicodeError)


def explain(error: BaseException) -> str:
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename}: {error.strerror}" if error.filename else error.strerror
    if isinstance(error, UnicodeError):
        return f"The text is not valid UTF-8 ({error})."
    return str(error)


def nearest(word: str, valid: Iterable[str]) -> str:
    """A sentence to append to an error about a misspelt word, or nothing."""
    import difflib

    by_case = {choice.lower(): choice for choice in valid}
    close = difflib.get_close_matches(word.lower(), by_case, n=1)
    return f" Did you mean {by_case[close[0]]!r}?" if close else ""
