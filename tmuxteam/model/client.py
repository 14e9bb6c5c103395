"""A member's connection to the model. The supervisor holds the SDK and the key."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from tmuxteam.base.errors import TeamError
from tmuxteam.base.interrupts import interruptible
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
        self._connection: Connection | None = None
        self._under_way = False

    @property
    def connection(self) -> Connection:
        if self._connection is None:
            self._connection = Connection.to(self._address)
            self._under_way = self._connection.ask(Model(self._name)).yes
        return self._connection

    @property
    def under_way(self) -> bool:
        """Whether the supervisor has already sent the request that is due."""
        return bool(self.connection) and self._under_way

    def request(self, body: dict[str, Any]) -> None:
        self.connection.send(body)

    def reply(self, on_progress: Callable[[Delta | Paused], None]) -> Reply:
        self._under_way = False
        while True:
            connection = self.connection
            with interruptible():
                frame: Delta | Paused | Reply | Refused = connection.receive(Delta | Paused | Reply | Refused)
            if isinstance(frame, Reply):
                return frame
            if isinstance(frame, Refused) and frame.too_long:
                raise TooLong(frame.reason)
            if isinstance(frame, Refused):
                raise ModelError(frame.reason)
            on_progress(frame)

    def hang_up(self) -> None:
        """Cancels a call that is under way."""
        if self._connection:
            self._connection.close()
        self._connection = None
