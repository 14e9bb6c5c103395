"""The supervisor's protocol: one JSON value a line, over its Unix socket."""

import os
import socket
import threading
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Self

import msgspec

from tmuxteam.base.errors import TeamError
from tmuxteam.base.specs import MemberSpec
from tmuxteam.base.terms import Progress


class Frame(msgspec.Struct, tag=True):
    pass


class Boot(Frame):
    """A new process asks for its command and environment."""

    name: str
    pid: int
    terminal: str


class Model(Frame):
    """From now on this connection carries a member's model calls. Answered yes if the first is under way."""

    name: str


class Add(Frame):
    spec: MemberSpec
    by: str
    by_person: bool
    wait: bool = True  # until the member is seen to run
    later: bool = False  # it may wait for `StartAdded`


class StartAdded(Frame):
    pass


class Interrupt(Frame):
    name: str


class Stop(Frame):
    name: str
    by: str


class Revive(Frame):
    names: list[str]
    env: list[bytes]


class Attended(Frame):
    """Asks whether someone is looking at the team's panes."""


class Hooked(Frame):
    """A member's program reports an event to its runtime, as Claude Code's hooks do."""

    name: str
    purpose: str
    event: dict[str, Any] = {}


class Answer(Frame):
    notes: list[str] = []
    yes: bool = True
    error: str = ""
    progress: str = ""  # if it has this, the real answer is still to come


Question = Boot | Model | Add | StartAdded | Interrupt | Stop | Revive | Attended | Hooked


def pack(env: Mapping[str, str]) -> list[bytes]:
    """An environment, byte for byte: JSON strings could not hold all of them."""
    return [os.fsencode(f"{name}={value}") for name, value in env.items()]


def unpack(env: list[bytes]) -> dict[str, str]:
    entries = (os.fsdecode(entry).partition("=") for entry in env)
    return {name: value for name, _, value in entries if name}


def listens(address: Path | str) -> bool:
    """False only if it is certain that nothing is behind a socket."""
    with socket.socket(socket.AF_UNIX) as probe:
        probe.settimeout(1)
        try:
            probe.connect(str(address))
        except OSError as error:
            return not isinstance(error, FileNotFoundError | ConnectionRefusedError)
    return True


class SupervisorGone(TeamError):
    def __init__(self) -> None:
        super().__init__("The team's supervisor is not running. `tmuxteam resume` starts it again.")


class Connection:
    def __init__(self, connection: socket.socket) -> None:
        self.socket = connection
        self._reader = connection.makefile("rb")
        self._reporting = threading.Lock()

    @classmethod
    def to(cls, address: Path) -> Self:
        connection = socket.socket(socket.AF_UNIX)
        try:
            connection.connect(str(address))
        except (FileNotFoundError, ConnectionError):
            connection.close()
            raise SupervisorGone from None
        return cls(connection)

    def send(self, value: object) -> None:
        try:
            self.socket.sendall(msgspec.json.encode(value) + b"\n")
        except ConnectionError:
            raise SupervisorGone from None

    def receive(self, kind: Any) -> Any:
        try:
            data = self._reader.readline()
        except ConnectionError:
            data = b""
        if not data.endswith(b"\n"):
            raise SupervisorGone
        return msgspec.json.decode(data, type=kind)

    def ask(self, question: object, progress: Progress | None = None) -> Answer:
        self.send(question)
        return self.answer(progress)

    def report(self, progress: str) -> None:
        """Tell the asker how its request is getting on. Any thread may."""
        with self._reporting:
            self.send(Answer(progress=progress))

    def answer(self, progress: Progress | None = None) -> Answer:
        answer: Answer = self.receive(Answer)
        while answer.progress:
            if progress:
                progress(answer.progress)
            answer = self.receive(Answer)
        if answer.error:
            raise TeamError(answer.error)
        return answer

    def close(self) -> None:
        self._reader.close()
        self.socket.close()
