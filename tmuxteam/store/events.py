"""What happened on a team, in order. Every view is drawn from these."""

import time
from typing import Literal

from msgspec import Struct, field

# kind     text                     detail
# state    the new state            why
# heard    mail that it read        the sender
# text     what the model said
# tool     the call, in one line
# result   the outcome, in a line   "error" if it failed
# edit     the file                 the diff
# mail     what it sent             the recipient
# task     what happened            the task's id
# request  what it asks for         the request's id
# note     anything else to know
# answer   the lead's final answer
Kind = Literal["state", "heard", "text", "tool", "result", "edit", "mail", "task", "request", "note", "answer"]


class Event(Struct, gc=False):
    who: str
    kind: Kind
    text: str
    detail: str = ""
    at: float = field(default_factory=time.time)
    version: Literal[1] = 1
