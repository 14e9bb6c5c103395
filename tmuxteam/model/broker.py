"""Makes every model call of a team, so that it has one key, one budget and one back-off."""

import asyncio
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
SPREAD_SECONDS = 0.2  # between the members that go on after a back-off
DEFAULT_WINDOW = 200_000
LONGEST_REQUEST = 1 << 28

Send = Callable[[object], None]


class _Addressed(msgspec.Struct):
    model: str


class _Channel:
    def __init__(self) -> None:
        self.call: asyncio.Task[None] | None = None
        self.writer: asyncio.StreamWriter | None = None
        self.backlog = bytearray()  # what came before the member connected

    def send(self, frame: object) -> None:
        (self.writer.write if self.writer else self.backlog.extend)(msgspec.json.encode(frame) + b"\n")


class Broker:
    """Runs on its own thread's event loop. Its public methods are for other threads to call."""

    def __init__(self, spending: Spending, paused: Callable[[], str]) -> None:
        self.loop = asyncio.new_event_loop()
        self.early: dict[str, _Channel] = {}
        self._spending = spending
        self._paused = paused
        self._sdk: Sdk | None = None
        self._changed = asyncio.Event()
        self._windows: dict[str, int] = {}
        self._lines: set[asyncio.Task[None]] = set()
        self._retry_at = 0.0
        self._overload = ""
        self._next_slot = 0.0

    def head_start(self, name: str, body: dict[str, Any]) -> None:
        """Begin a call for a member that has yet to connect."""
        self.early[name] = channel = _Channel()
        self.loop.call_soon_threadsafe(self._begin, name, msgspec.json.encode(body), channel)

    def serve(self, name: str, connection: socket.socket) -> None:
        def start() -> None:
            self._lines.add(task := self.loop.create_task(self._serve(name, connection, channel)))
            task.add_done_callback(self._lines.discard)

        channel = self.early.pop(name, None) or _Channel()
        self.loop.call_soon_threadsafe(start)

    def reconsider(self) -> None:
        """The environment, the budget or the lead has changed."""
        self._sdk = None
        self.loop.call_soon_threadsafe(self._changed.set)

    def _begin(self, name: str, body: bytes, channel: _Channel) -> None:
        channel.call = self.loop.create_task(self._answer(name, body, channel.send))

    async def _serve(self, name: str, connection: socket.socket, channel: _Channel) -> None:
        reader, channel.writer = await asyncio.open_unix_connection(sock=connection, limit=LONGEST_REQUEST)
        channel.writer.write(channel.backlog)
        with suppress(ConnectionError):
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
            send(Refused(f"{type(error).__name__}: {error}"))

    async def _call(self, name: str, body: bytes, send: Send) -> Reply:
        attempt = 0
        while True:
            await self._await_turn(send, held=attempt > 0)
            attempt += 1
            try:
                return await self._attempt(name, body, send)
            except CallFailed as failure:
                if not failure.retry or attempt >= (ATTEMPTS_WHEN_OVERLOADED if failure.overloaded else ATTEMPTS):
                    raise
                pause = failure.after or min(0.25 * 2**attempt, LONGEST_PAUSE) * random.uniform(0.8, 1)
                if failure.overloaded:
                    self._retry_at, self._overload = max(self._retry_at, time.monotonic() + pause), str(failure)
                else:
                    send(Paused(f"{failure}; trying again in {pause:.1f} s"))
                    await asyncio.sleep(pause)

    async def _await_turn(self, send: Send, held: bool) -> None:
        while True:
            if reason := self._paused():
                send(Paused(reason))
                self._changed.clear()
                await self._changed.wait()
            elif (now := time.monotonic()) < self._retry_at:
                self._next_slot = max(self._retry_at, self._next_slot + SPREAD_SECONDS)
                send(Paused(f"{self._overload}; the team backs off for {self._next_slot - now:.1f} s"))
                await asyncio.sleep(self._next_slot - now)
            else:
                break
            held = True
        if held:
            send(Paused())

    async def _attempt(self, name: str, body: bytes, send: Send) -> Reply:
        sdk = self._sdk = self._sdk or Sdk()
        draft, model = Draft(), msgspec.json.decode(body, type=_Addressed).model
        try:
            content = await sdk.stream(body, draft, lambda text: send(Delta(text)))
        except BaseException:
            if draft.usage:  # a reply that was cut short is billed too
                self._bill(name, model, draft, sdk)
            raise
        if model not in self._windows:
            listed = priced({}, model, sdk.provider).context_window
            self._windows[model] = listed or await sdk.context_window(model) or DEFAULT_WINDOW
        self.loop.call_soon(self._bill, name, model, draft, sdk)  # after the reply is sent, before another call starts
        return Reply(content, draft.stop_reason, counted(draft.usage).tokens, self._windows[model])

    def _bill(self, name: str, model: str, draft: Draft, sdk: Sdk) -> None:
        usage = priced(draft.usage, model, sdk.provider)
        usage.context_window = self._windows.get(model, usage.context_window)
        self._spending.add(name, usage)
