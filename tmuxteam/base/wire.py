"""The supervisor's protocol: one JSON value a line, over its Unix socket."""

import os
import socket
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Self

import msgspec

from tmuxteam.base.errors import TeamError
from tmuxteam.base.specs import MemberSpec


class Frame(msgspec.Struct, tag=True):
    pass


class Boot(Frame):
    """A new pane asks what to become."""

    name: str
    pid: int
    terminal: str


class Model(Frame):
    """Turns the connection into a member's line to the model. Answered yes if its first call is under way."""

    name: str


class Add(Frame):
    wish: MemberSpec
    by: str
    wait: bool = True
    may_widen: bool = False  # a person, not a model, chose its permission mode
    later: bool = False  # it may wait for `StartHired`


class StartHired(Frame):
    pass


class Stop(Frame):
    name: str
    by: str


class Revive(Frame):
    names: list[str]
    env: list[bytes]


class Attended(Frame):
    """Asks whether someone is looking at the team's panes."""


class Hooked(Frame):
    """A hook of a Claude Code member has fired."""

    name: str
    purpose: str
    event: dict[str, Any] = {}


class Answer(Frame):
    notes: list[str] = []
    yes: bool = True
    error: str = ""


Ask = Boot | Model | Add | StartHired | Stop | Revive | Attended | Hooked


def pack(env: Mapping[str, str]) -> list[bytes]:
    """An environment, byte for byte: JSON strings could not hold all of them."""
    return [os.fsencode(f"{name}={value}") for name, value in env.items()]


def unpack(env: list[bytes]) -> dict[str, str]:
    return {name: value for name, _, value in (os.fsdecode(entry).partition("=") for entry in env) if name}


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

    def ask(self, question: object) -> Answer:
        self.send(question)
        return self.answer()

    def answer(self) -> Answer:
        answer: Answer = self.receive(Answer)
        if answer.error:
            raise TeamError(answer.error)
        return answer

    def close(self) -> None:
        self._reader.close()
        self.socket.close()
