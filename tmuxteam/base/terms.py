"""The names, limits and kinds that the whole product shares."""

import re
from collections.abc import Callable
from enum import StrEnum

from tmuxteam.base.errors import TeamError

LEAD = "team-lead"
USER = "user"
SYSTEM = "tmuxteam"  # signs the notices that no member wrote

MAX_MEMBERS = 64
MAX_TASKS = 10_000
MAX_MESSAGE_BYTES = 1024 * 1024

Progress = Callable[[str], None]  # takes a line on how long work is getting on

NAME = "[A-Za-z0-9][A-Za-z0-9_-]{0,63}"
COLORS = ("blue", "green", "yellow", "purple", "orange", "pink", "red", "cyan")
# Mid tones of the 256-colour palette, which read on light and dark backgrounds alike.
PALETTE = dict(zip(COLORS, (33, 35, 136, 135, 166, 168, 160, 37), strict=True))


class Mode(StrEnum):
    """Permission modes, narrowest first."""

    PLAN = "plan"
    DONT_ASK = "dontAsk"
    DEFAULT = "default"
    ACCEPT_EDITS = "acceptEdits"
    BYPASS = "bypassPermissions"

    def wider_than(self, other: "Mode") -> bool:
        return list(Mode).index(self) > list(Mode).index(other)


MODE_NAMES = {mode.value: mode for mode in Mode} | {"manual": Mode.DEFAULT, "auto": Mode.DEFAULT}


class Display(StrEnum):
    TMUX = "tmux"
    ITERM2 = "iterm2"
    AUTO = "auto"
    IN_PROCESS = "in-process"


class TeamState(StrEnum):
    RUNNING = "running"
    ORPHANED = "orphaned"
    ENDED = "ended"
    UNKNOWN = "unknown"


class State(StrEnum):
    STARTING = "starting"
    WORKING = "working"
    IDLE = "idle"
    WAITING = "waiting"
    FAILED = "failed"
    DEAD = "dead"
    STOPPED = "stopped"

    @property
    def gone(self) -> bool:
        return self in (State.DEAD, State.STOPPED)


def check_name(name: str, what: str) -> str:
    if not re.fullmatch(NAME, name):
        raise TeamError(
            f"{name[:80]!r} is not a valid {what} name. "
            "Use up to 64 letters, digits, '-' and '_', starting with a letter or digit."
        )
    return name


def check_size(text: str, what: str = "message") -> str:
    if len(text) > MAX_MESSAGE_BYTES or len(text.encode()) > MAX_MESSAGE_BYTES:
        raise TeamError(f"The {what} is over the limit of 1 MB. Put the text in a file and give its path.")
    return text
