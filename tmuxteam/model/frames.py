"""What the supervisor sends a member while it makes a model call for it."""

from typing import Any

from tmuxteam.base.wire import Frame

Block = dict[str, Any]


class Delta(Frame):
    text: str


class Paused(Frame):
    """The call is waiting, and the text streamed so far is to be dropped. With no reason, the call goes on."""

    reason: str = ""


class Reply(Frame):
    content: list[Block]
    stop_reason: str
    context_tokens: int
    context_window: int


class Refused(Frame):
    reason: str
    too_long: bool = False
