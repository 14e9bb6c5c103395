"""A stdio MCP server for the team's tools. Each call passes the same gate as the built-in agent's."""

import asyncio
import io
import os
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import anyio
from mcp import types
from mcp.server.lowlevel import Server
from mcp.server.stdio import stdio_server

from tmuxteam import __version__
from tmuxteam.base.errors import EXPECTED, Interrupted, explain
from tmuxteam.team import approvals
from tmuxteam.team.actor import Actor
from tmuxteam.tools.base import Tool, ToolCall, ToolResult, Workspace
from tmuxteam.tools.gate import Gate, permissions_of
from tmuxteam.tools.registry import POLLING_TOOLS, Toolbox
from tmuxteam.tools.teamwork import Agent

# Given whether it may start a team, returns who the client is, and notes if it did start one.
FindActor = Callable[[bool], tuple[Actor, list[str]]]


class _Stdout(io.TextIOBase):
    def __init__(self, on_flushed: Callable[[str], None]) -> None:
        self._on_flushed = on_flushed

    def write(self, text: str) -> int:
        sys.stdout.buffer.write(text.encode())
        sys.stdout.buffer.flush()
        self._on_flushed(text)
        return len(text)


class TeamServer:
    def __init__(self, tools: list[type[Tool]], find_actor: FindActor, on_listed: Callable[[], None] | None) -> None:
        """A client that has `on_listed` gets its mail and tasks from its runtime, and need not ask for them."""
        self._find_actor = find_actor
        self._on_listed = on_listed
        if not on_listed:
            tools = tools + POLLING_TOOLS
        self._toolbox = Toolbox(tools)
        self._finding = threading.Lock()  # a client may call Agent several times at once
        self._gates: dict[str, Gate] = {}  # by team, since a client can outlive one

    async def serve(self) -> None:
        server: Server[Any] = Server("tmuxteam", version=__version__, on_list_tools=self._list, on_call_tool=self._call)
        stdout = anyio.wrap_file(_Stdout(self._mark_delivered))  # type: ignore[arg-type]
        async with stdio_server(stdout=stdout) as (read, write):
            await server.run(read, write, server.create_initialization_options())

    async def _list(self, *_: object) -> types.ListToolsResult:
        if self._on_listed:
            asyncio.get_running_loop().call_later(0.25, self._on_listed)  # once the client has taken them in
        return types.ListToolsResult(tools=[types.Tool(**described) for described in self._toolbox.definitions()])

    async def _call(self, _: object, params: types.CallToolRequestParams) -> types.CallToolResult:
        call = ToolCall(f"mcp-{os.urandom(8).hex()}", params.name, params.arguments or {})
        cancelled = threading.Event()
        try:
            result = await anyio.to_thread.run_sync(self._run, call, cancelled, abandon_on_cancel=True)
        except asyncio.CancelledError:  # the client has given up on the call, or has gone
            cancelled.set()
            self._withdraw_request(call)
            raise
        return types.CallToolResult(content=[types.TextContent(type="text", text=result.text)], is_error=result.failed)

    def _run(self, call: ToolCall, cancelled: threading.Event) -> ToolResult:
        def check_still_wanted() -> None:
            if cancelled.is_set():
                raise Interrupted("The call was cancelled.")

        try:
            tool = self._toolbox.prepare(call)  # a bad call must not start a team
            gate, notes = self._find_gate(may_start=isinstance(tool, Agent))
            result = gate.call(call, on_allowed=check_still_wanted)
        except (*EXPECTED, Interrupted) as error:
            return ToolResult(explain(error), failed=True)
        return result._replace(text="\n".join([*notes, result.text]))

    def _withdraw_request(self, call: ToolCall) -> None:
        for gate in list(self._gates.values()):
            actor = gate.workspace.actor
            with suppress(*EXPECTED):  # it then stays listed, but approving it runs nothing
                if any(request.call == call.id for request in actor.team.requests.read().open):
                    approvals.withdraw(actor.team, actor.name)
                    actor.team.wake(actor.name)

    def _find_gate(self, may_start: bool) -> tuple[Gate, list[str]]:
        with self._finding:
            actor, notes = self._find_actor(may_start)
            if actor.team.name not in self._gates:
                self._gates[actor.team.name] = Gate(self._toolbox, Workspace(actor, permissions_of(actor)))
            return self._gates[actor.team.name], notes

    def _mark_delivered(self, written: str) -> None:
        """Mail counts as read once the response that holds it has been flushed, and not before."""
        for gate in list(self._gates.values()):
            actor = gate.workspace.actor
            receipts = gate.workspace.receipts
            for message_id in list(receipts):
                if message_id not in written:
                    continue
                mailbox = actor.team.mailbox(actor.name)
                with suppress(*EXPECTED), mailbox.reading():  # it then stays unread
                    mailbox.mark_read(receipts.pop(message_id, 0))
