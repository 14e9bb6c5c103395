"""The broker as the supervisor sees it: loaded on a thread of its own, and only if a member needs it."""

import socket
import threading
from collections.abc import Callable
from concurrent.futures import Future
from typing import TYPE_CHECKING

from tmuxteam.base import startup
from tmuxteam.model.spending import Spending

if TYPE_CHECKING:
    from tmuxteam.model.broker import Broker


class ModelService:
    def __init__(self, spending: Spending, paused: Callable[[], str]) -> None:
        self._spending = spending
        self._paused = paused
        self._broker: Future[Broker] = Future()
        self._loading = threading.Lock()  # taken once, and never released

    @property
    def broker(self) -> "Broker | None":
        """None until the SDK has loaded."""
        if not self._broker.done() or self._broker.exception():
            return None
        return self._broker.result()

    def expect(self, name: str, warm_up: Callable[[], object] | None = None) -> None:
        """A new process is starting for this member. The first one has the SDK loaded, and then `warm_up` called."""
        if self._loading.acquire(blocking=False):
            threading.Thread(target=self._run, args=(warm_up,), daemon=True).start()
        elif self.broker:
            self.broker.early.pop(name, None)  # begun for an earlier process, which never connected

    def has_head_start(self, name: str) -> bool:
        return self.broker is not None and name in self.broker.early

    def serve(self, name: str, connection: socket.socket) -> None:
        self._broker.result().serve(name, connection)

    def _run(self, warm_up: Callable[[], object] | None) -> None:
        startup.begin_loading()
        try:
            from tmuxteam.model.broker import Broker

            broker = Broker(self._spending, self._paused)
        except Exception as error:  # noqa: BLE001  Whoever waits for the broker gets it.
            self._broker.set_exception(error)
            return
        finally:
            startup.end_loading()
        self._broker.set_result(broker)
        if warm_up:
            broker.loop.call_later(0.2, warm_up)  # while the first reply is awaited
        broker.loop.run_forever()
