"""The tools of a project's MCP servers. Imported only if it has any."""

import asyncio
import os
import re
import threading
from concurrent.futures import Future
from typing import Any, TextIO

import httpx2
import msgspec
from mcp import Client, StdioServerParameters, stdio_client
from mcp.client.sse import sse_client
from mcp.client.streamable_http import streamable_http_client

from tmuxteam.base.errors import TeamError
from tmuxteam.base.interrupts import interruptible
from tmuxteam.config.context import McpServer, expand
from tmuxteam.model.frames import Block
from tmuxteam.permissions.policy import Access
from tmuxteam.tools.base import Tool, ToolCall, Workspace

START_SECONDS = 30
CALL_SECONDS = 600


class RemoteCall(Tool):
    servers: Any
    name: str
    arguments: dict[str, Any]

    def access(self) -> Access:
        return Access(self.name, "other", msgspec.json.encode(self.arguments).decode())

    def run(self, workspace: Workspace) -> str:
        return str(self.servers.call(self.name, self.arguments))


class Servers:
    """Keeps a client for each server alive on a thread of its own, since the agent loop is not async."""

    def __init__(self, servers: dict[str, McpServer], cwd: str, log: TextIO) -> None:
        self.definitions: list[Block] = []
        self.problems: list[str] = []
        self._routes: dict[str, tuple[Client, str]] = {}
        self._loop = asyncio.new_event_loop()
        threading.Thread(target=self._loop.run_forever, daemon=True).start()
        listed: dict[str, Future[list[Block]]] = {name: Future() for name in servers}
        self._clients = [
            asyncio.run_coroutine_threadsafe(self._keep(name, server, cwd, log, listed[name]), self._loop)
            for name, server in servers.items()
        ]
        for name, tools in listed.items():
            try:
                self.definitions += tools.result(START_SECONDS)
            except (TeamError, TimeoutError) as error:
                self.problems.append(f"The MCP server {name} did not start: {str(error) or 'it gave no answer'}.")

    async def _keep(self, name: str, server: McpServer, cwd: str, log: TextIO, listed: Future[list[Block]]) -> None:
        try:
            async with Client(_transport(server, cwd, log)) as client:
                page = await client.list_tools()
                tools = page.tools
                while page.next_cursor:
                    page = await client.list_tools(cursor=page.next_cursor)
                    tools += page.tools
                names = [re.sub("[^A-Za-z0-9_-]", "_", f"mcp__{name}__{tool.name}")[:128] for tool in tools]
                self._routes |= {ours: (client, tool.name) for ours, tool in zip(names, tools, strict=True)}
                listed.set_result(
                    [
                        {"name": ours, "description": tool.description or "", "input_schema": tool.input_schema}
                        for ours, tool in zip(names, tools, strict=True)
                    ]
                )
                await asyncio.Event().wait()
        except Exception as error:  # noqa: BLE001  Each transport raises its own kinds, wrapped in groups.
            if not listed.done():
                listed.set_exception(TeamError(_cause(error)))

    def prepare(self, call: ToolCall) -> RemoteCall:
        return RemoteCall(self, call.name, call.arguments)

    def call(self, name: str, arguments: dict[str, Any]) -> str:
        client, theirs = self._routes[name]
        pending = asyncio.run_coroutine_threadsafe(client.call_tool(theirs, arguments), self._loop)
        try:
            with interruptible():
                result = pending.result(CALL_SECONDS)
        except Exception as error:  # noqa: BLE001
            raise TeamError(f"The MCP call failed: {_cause(error)}") from None
        finally:
            pending.cancel()
        text = "\n".join(getattr(part, "text", f"[{part.type} content]") for part in result.content)
        if result.is_error:
            raise TeamError(text)
        return text or msgspec.json.encode(result.structured_content).decode()


def _transport(server: McpServer, cwd: str, log: TextIO) -> Any:
    headers = {name: expand(value) for name, value in server.headers.items()}
    if server.type == "sse":
        return sse_client(expand(server.url), headers)
    if server.url:
        http = httpx2.AsyncClient(headers=headers, timeout=CALL_SECONDS)
        return streamable_http_client(expand(server.url), http_client=http)
    env = os.environ | {name: expand(value) for name, value in server.env.items()}
    command = StdioServerParameters(
        command=expand(server.command), args=list(map(expand, server.args)), env=env, cwd=cwd
    )
    return stdio_client(command, log)


def _cause(error: BaseException) -> str:
    if isinstance(error, BaseExceptionGroup):
        return _cause(error.exceptions[0])
    return str(error) or type(error).__name__
