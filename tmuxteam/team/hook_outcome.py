"""What came of the hooks of one event."""

from typing import Any

import msgspec


class Outcome(msgspec.Struct):
    """What the hooks of one event said, taken together."""

    blocked: str = ""  # the feedback, if a hook refused
    halt: str = ""  # the reason, if a hook said that the member must stop
    decisions: set[str] = set()  # what PreToolUse hooks said of the permission: allow or ask
    new_input: dict[str, Any] | None = None
    context: str = ""  # text for the model to read
