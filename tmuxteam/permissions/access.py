"""What a tool call wants to do, and the answer that it gets."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from enum import IntEnum
from typing import Literal, NamedTuple


class Access(NamedTuple):
    tool: str
    kind: Literal["nothing", "read", "edit", "shell", "other"]
    target: str = ""


class Level(IntEnum):
    ALLOW = 0
    UNLISTED = 1  # No rule speaks of it, so the mode decides.
    ASK = 2  # A rule says to ask, or may apply, so it asks whatever the mode.
    DENY = 3


@dataclass(frozen=True, order=True)
class Decision:
    """Decisions compare by level and cause. The reason is only wording, for a person or a model."""

    level: Level
    reason: str = field(default="", compare=False)
    cause: Literal["", "outside", "guarded"] = ""

    def because(self, reason: str) -> "Decision":
        return replace(self, reason=reason)


ALLOWED = Decision(Level.ALLOW)
UNLISTED = Decision(Level.UNLISTED)
OUTSIDE = Decision(Level.UNLISTED, "it is outside the project", "outside")
GUARDED = Decision(Level.UNLISTED, "it touches settings, .git or the team's own state", "guarded")
NOT_IN_ROLE = Decision(Level.DENY, "your role does not cover it")
PLANNING = Decision(Level.DENY, "you are read-only until your plan is approved. Submit it with ExitPlanMode")


def strictest(decisions: Iterable[Decision]) -> Decision:
    """The first of the strictest. A guard counts for more than a missing rule, because no hook can lift it."""
    return max(decisions, key=lambda decision: (decision.level, decision == GUARDED), default=ALLOWED)
