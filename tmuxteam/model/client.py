"""A member's line to the model. The supervisor holds the SDK and the key."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from tmuxteam.base.errors import TeamError
from tmuxteam.base.wire import Connection, Model
from tmuxteam.model.frames import Delta, Paused, Refused, Reply


class ModelError(TeamError):
    pass


class TooLong(ModelError):
    pass


class ModelClient:
    def __init__(self, address: Path, name: str) -> None:
        self._address = address
        self._name = name
        self._line: Connection | None = None
        self._under_way = False

    @property
    def line(self) -> Connection:
        if self._line is None:
            self._line = Connection.to(self._address)
            self._under_way = self._line.ask(Model(self._name)).yes
        return self._line

    @property
    def under_way(self) -> bool:
        """Whether the supervisor has already sent the request that is due."""
        return bool(self.line) and self._under_way

    def request(self, body: dict[str, Any]) -> None:
        self.line.send(body)

    def reply(self, on_progress: Callable[[Delta | Paused], None]) -> Reply:
        self._under_way = False
        while True:
            frame: Delta | Paused | Reply | Refused = self.line.receive(Delta | Paused | Reply | Refused)
            if isinstance(frame, Reply):
                return frame
            if isinstance(frame, Refused):
                raise (TooLong if frame.too_long else ModelError)(frame.reason)
            on_progress(frame)

    def hang_up(self) -> None:
        """Cancels a call that is under way."""
        if self._line:
            self._line.close()
        self._line = None
