"""Make every model call of a team, so that the team has one key, one budget and one back-off."""

import asyncio
import logging
import random
import socket
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import msgspec

from tmuxteam.model.frames import Delta, Paused, Refused, Reply
from tmuxteam.model.prices import counted, priced
from tmuxteam.model.sdk import CallFailed, Draft, Sdk
from tmuxteam.model.spending import Spending

ATTEMPTS = 6
ATTEMPTS_WHEN_OVERLOADED = 12
LONGEST_PAUSE = 60
SPREAD_SECONDS = 0.2  # after a back-off, members go on this far apart
DEFAULT_WINDOW = 200_000
LONGEST_REQUEST = 1 << 28

Send = Callable[[object], None]

log = logging.getLogger(__name__)


class _RequestHead(msgspec.Struct):
    """The one field of a request that the broker needs. The rest is never parsed."""

    model: str


class _Channel:
    """The connection to one member, and its current call."""

    def __init__(self) -> None:
        self.call: asyncio.Task[None] | None = None
        self.writer: asyncio.StreamWriter | None = None
        self.backlog = bytearray()  # the frames that were sent before the member connected

    def send(self, frame: object) -> None:
        line = msgspec.json.encode(frame) + b"\n"
        if self.writer:
            self.writer.write(line)
        else:
            self.backlog += line


class Broker:
    """Runs on its own thread's event loop. Its public methods are for other threads to call."""

    def __init__(self, spending: Spending, paused: Callable[[], str]) -> None:
        self.loop = asyncio.new_event_loop()
        self.early: dict[str, _Channel] = {}  # calls that began before their member connected
        self._spending = spending
        self._paused = paused
        self._sdk: Sdk | None = None
        self._changed = asyncio.Event()
        self._context_windows: dict[str, int] = {}
        self._connections: set[asyncio.Task[None]] = set()
        self._retry_at = 0.0
        self._overload_reason = ""
        self._next_slot = 0.0

    def head_start(self, name: str, body: dict[str, Any]) -> None:
        """Begin a call for a member that has yet to connect."""
        channel = _Channel()
        self.early[name] = channel
        self.loop.call_soon_threadsafe(self._begin, name, msgspec.json.encode(body), channel)

    def serve(self, name: str, connection: socket.socket) -> None:
        channel = self.early.pop(name, None) or _Channel()
        self.loop.call_soon_threadsafe(self._start_serving, name, connection, channel)

    def reconsider(self) -> None:
        """Have paused calls check again, because the environment, the budget or the lead has changed."""
        self._sdk = None
        self.loop.call_soon_threadsafe(self._changed.set)

    def _start_serving(self, name: str, connection: socket.socket, channel: _Channel) -> None:
        task = self.loop.create_task(self._serve(name, connection, channel))
        self._connections.add(task)  # the loop itself keeps only a weak reference
        task.add_done_callback(self._connections.discard)

    def _begin(self, name: str, body: bytes, channel: _Channel) -> None:
        channel.call = self.loop.create_task(self._answer(name, body, channel.send))

    async def _serve(self, name: str, connection: socket.socket, channel: _Channel) -> None:
        reader, channel.writer = await asyncio.open_unix_connection(sock=connection, limit=LONGEST_REQUEST)
        channel.writer.write(channel.backlog)
        with suppress(ConnectionError):  # this is how a member hangs up while its reply is on the way
            while (line := await reader.readline()).endswith(b"\n"):
                self._begin(name, line.rstrip(), channel)
        if channel.call:
            channel.call.cancel()  # the member hung up, so stop paying for its reply
        channel.writer.close()

    async def _answer(self, name: str, body: bytes, send: Send) -> None:
        try:
            send(await self._call(name, body, send))
        except CallFailed as failure:
            send(Refused(str(failure), failure.too_long))
        except Exception as error:  # noqa: BLE001  The cloud clients' credential libraries raise kinds of their own.
            log.warning("A model call for %s failed: %s: %s", name, type(error).__name__, error)
            send(Refused(f"{type(error).__name__}: {error}"))

    async def _call(self, name: str, body: bytes, send: Send) -> Reply:
        attempt = 0
        while True:
            await self._await_turn(send, was_paused=attempt > 0)
            attempt += 1
            try:
                return await self._attempt(name, body, send)
            except CallFailed as failure:
                most = ATTEMPTS_WHEN_OVERLOADED if failure.overloaded else ATTEMPTS
                if not failure.retry or attempt >= most:
                    raise
                log.warning("A model call for %s failed at attempt %d, and is tried again: %s", name, attempt, failure)
                pause = failure.after or min(0.25 * 2**attempt, LONGEST_PAUSE) * random.uniform(0.8, 1)
                if failure.overloaded:
                    self._retry_at = max(self._retry_at, time.monotonic() + pause)
                    self._overload_reason = str(failure)
                else:
                    send(Paused(f"{failure}; trying again in {pause:.1f} s"))
                    await asyncio.sleep(pause)

    async def _await_turn(self, send: Send, was_paused: bool) -> None:
        while True:
            reason = self._paused()
            now = time.monotonic()
            if reason:
                send(Paused(reason))
                self._changed.clear()
                await self._changed.wait()
            elif now < self._retry_at:
                self._next_slot = max(self._retry_at, self._next_slot + SPREAD_SECONDS)
                send(Paused(f"{self._overload_reason}; the team backs off for {self._next_slot - now:.1f} s"))
                await asyncio.sleep(self._next_slot - now)
            else:
                break
            was_paused = True
        if was_paused:
            send(Paused())

    async def _attempt(self, name: str, body: bytes, send: Send) -> Reply:
        sdk = self._sdk or Sdk()
        self._sdk = sdk
        draft = Draft()
        model = msgspec.json.decode(body, type=_RequestHead).model
        try:
            content = await sdk.stream(body, draft, lambda text: send(Delta(text)))
        except BaseException:
            if draft.usage:  # a reply that was cut short is billed too
                self._bill(name, model, draft, sdk)
            raise
        if model not in self._context_windows:
            listed = priced({}, model, sdk.provider).context_window
            self._context_windows[model] = listed or await sdk.context_window(model) or DEFAULT_WINDOW
        # Billing runs after the reply is sent, and before another call starts.
        self.loop.call_soon(self._bill, name, model, draft, sdk)
        return Reply(content, draft.stop_reason, counted(draft.usage).tokens, self._context_windows[model])

    def _bill(self, name: str, model: str, draft: Draft, sdk: Sdk) -> None:
        usage = priced(draft.usage, model, sdk.provider)
        usage.context_window = self._context_windows.get(model, usage.context_window)
        self._spending.add(name, usage)
