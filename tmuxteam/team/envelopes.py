"""Text on its way to a model keeps its author. Only the user's own words stand bare."""

import re
from pathlib import Path

from tmuxteam.base import paths
from tmuxteam.base.terms import SYSTEM, USER
from tmuxteam.store.board import Task
from tmuxteam.store.mailbox import Message
from tmuxteam.store.team import Team

TAG_START = re.compile(r"<(?=\s*/?\s*message\b)", re.IGNORECASE)
LONGEST_LINE = 1900  # Read shows only the start of a line that is much longer


def wrap(author: str, text: str, kind: str = "") -> str:
    """No text can close its own envelope, or open another."""
    attributes = f'from="{author}"'
    if kind:
        attributes += f' kind="{kind}"'
    return f"<message {attributes}>\n{TAG_START.sub('&lt;', text)}\n</message>"


def notice(text: str) -> str:
    """Something that tmuxteam itself tells a model."""
    return wrap(SYSTEM, text)


def render_mail(message: Message, name_the_user: bool = False) -> str:
    """Mail as a model reads it. Name the user where the text does not arrive as a user's turn."""
    if message.by_model:
        return wrap(message.sender, message.text, "written by the user's own agent")
    if message.kind == "report":
        return wrap(message.sender, message.text, "end of turn")
    if message.sender != USER:
        return wrap(message.sender, message.text)
    if name_the_user and message.kind != "brief":
        return f"From the user: {message.text}"
    return message.text


def render_task(task: Task) -> str:
    return wrap(", ".join(authors_of(task)), f"{task.subject}\n{task.description}".strip(), "task")


def authors_of(task: Task) -> list[str]:
    """Everyone who wrote a part of its subject or description."""
    return list(dict.fromkeys([task.ours.get("createdBy", "unknown"), *task.ours.get("editedBy", [])]))


def save_long_text(team: Team, reader: str, label: str, text: str) -> Path:
    """Put text that no request could hold in a file that the member may read."""
    path = paths.make_private(team.file_of(reader, "long-mail")) / f"{label}.txt"
    folded = "\n".join(map(_fold, text.split("\n")))
    if folded != text:
        folded += "\n[Long lines were broken for reading, with a backslash at each break.]"
    path.write_text(folded, "utf-8")
    return path


def _fold(line: str) -> str:
    return "\\\n".join(line[start : start + LONGEST_LINE] for start in range(0, len(line), LONGEST_LINE))


def render_within(team: Team, reader: str, message: Message, most_bytes: int, name_the_user: bool = False) -> str:
    """Mail as a model reads it, or where to read it if it is too long. It is never cut."""
    text = render_mail(message, name_the_user)
    if len(text.encode()) <= most_bytes:
        return text
    path = save_long_text(team, reader, message.id, text)
    return notice(f"A long message from {message.sender} is in {path}. Read all of it.")
