"""One member's mail: every message that it was ever sent, and how far it has read."""

import os
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Literal

from msgspec import field

from tmuxteam.base.files import load, locked, save
from tmuxteam.base.specs import Record
from tmuxteam.base.terms import USER
from tmuxteam.store.journal import Journal

MailKind = Literal["message", "brief", "report", "notice"]


def timestamp() -> str:
    seconds, millis = divmod(time.time_ns() // 1_000_000, 1000)
    return time.strftime(f"%Y-%m-%dT%H:%M:%S.{millis:03}Z", time.gmtime(seconds))


class Message(Record):
    sender: str = field(name="from")
    to: str
    text: str
    kind: MailKind = "message"
    hops: int = 0  # how many messages led to this one with no work in between
    by_model: bool = False  # a model that acts in the user's place wrote it, and not the user
    id: str = field(default_factory=lambda: os.urandom(8).hex())
    timestamp: str = field(default_factory=timestamp)
    version: Literal[1] = 1

    @property
    def from_person(self) -> bool:
        return self.sender == USER and not self.by_model


class Mailbox:
    def __init__(self, folder: Path, owner: str) -> None:
        self.journal: Journal[Message] = Journal(folder / f"{owner}.jsonl", Message)
        self._cursor = folder / f"{owner}.cursor"

    def put(self, message: Message) -> None:
        with locked(self._cursor.with_suffix(".write-lock")):
            self.journal.pad(self.cursor)
            self.journal.append(message)

    @property
    def cursor(self) -> int:
        return load(self._cursor, int) or 0

    def unread(self) -> Iterator[tuple[Message, int]]:
        """Each unread message, with the cursor that marks it read."""
        return self.journal.read(self.cursor)

    def has_unread(self) -> bool:
        return next(self.unread(), None) is not None

    def holds(self, message_id: str) -> bool:
        """Reads the whole history, so it is for recovery after a crash."""
        return any(message.id == message_id for message, _ in self.journal.read())

    @contextmanager
    def reading(self) -> Iterator[None]:
        """Hold this from reading to marking, so that two readers never get the same message."""
        with locked(self._cursor.with_suffix(".read-lock")):
            yield

    def mark_read(self, cursor: int) -> None:
        if cursor > self.cursor:
            save(self._cursor, cursor)
