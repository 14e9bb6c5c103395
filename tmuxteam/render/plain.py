"""Render an event as plain lines that can be searched."""

import time

from tmuxteam.base.text import printable
from tmuxteam.store.events import Event

FORMS = {
    "state": "is {text} {detail}",
    "heard": "hears {detail}: {text}",
    "text": "says: {text}",
    "tool": "calls {text}",
    "result": "gets {detail}: {text}",
    "edit": "changes {text}\n{detail}",
    "mail": "to {detail}: {text}",
    "task": "task #{detail} {text}",
    "request": "asks (request {detail}): {text}",
    "note": "note: {text}",
}
DIFF_COLORS = {"+": "green", "-": "red", "@": "cyan", "#": "yellow"}


def diff_color(line: str) -> str | None:
    return DIFF_COLORS.get(line[:1])


def log_line(event: Event) -> str:
    if event.kind not in FORMS:
        return ""
    words = FORMS[event.kind].format(text=event.text, detail=event.detail).replace("gets :", "gets:", 1).rstrip()
    when = time.strftime("%H:%M:%S", time.localtime(event.at))
    return printable(f"{when} {event.who} {words}").replace("\n", "\n    ") + "\n"
