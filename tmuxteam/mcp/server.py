"""A stdio MCP server on the team's tools."""

import asyncio
import io
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from typing import Annotated, Any

import anyio
from mcp import types
from mcp.server.lowlevel import Server
from mcp.server.stdio import stdio_server

from tmuxteam import __version__
from tmuxteam.base.errors import EXPECTED, TeamError, explain
from tmuxteam.base.terms import USER
from tmuxteam.store.mailbox import Mailbox
from tmuxteam.team import turns
from tmuxteam.team.actor import Actor
from tmuxteam.team.tasks import Tasks
from tmuxteam.tools.team import Agent, TeamTool, about, definition, parse, team_tools

LONGEST_WAIT = 600
FindActor = Callable[[bool], tuple[Actor, list[str]]]  # given whether it may start a team; with notes if it did


class TaskClaim(TeamTool):
    """Claim the next free task."""

    def run(self, actor: Actor) -> str:
        task = Tasks(actor).claim_next()
        return turns.describe_claim(actor, task) if task else "No task is free."


class Inbox(TeamTool):
    """Read your unread mail. Teammates' reports arrive here, so call it with a wait while they work."""

    wait: Annotated[float, about("Seconds to wait for mail if there is none")] = 0


class _Stdout(io.TextIOBase):
    """Marks mail read once the response that holds it has been flushed, and not before."""

    def __init__(self) -> None:
        self.receipts: dict[str, tuple[Mailbox, int]] = {}

    def write(self, text: str) -> int:
        sys.stdout.buffer.write(text.encode())
        sys.stdout.buffer.flush()
        for message_id in [each for each in list(self.receipts) if each in text]:
            mailbox, cursor = self.receipts.pop(message_id)
            with suppress(*EXPECTED), mailbox.reading():
                mailbox.mark_read(cursor)
        return len(text)


class Face:
    def __init__(self, name: str, find_actor: FindActor, on_listed: Callable[[], None] | None) -> None:
        """A client that has `on_listed` gets its mail from the supervisor."""
        self._find_actor = find_actor
        self._on_listed = on_listed
        self._starting = threading.Lock()
        self._tools = team_tools(name)
        if not on_listed:
            self._tools.update(Inbox=Inbox, TaskClaim=TaskClaim)
        self._stdout = _Stdout()
        self._told: set[str] = set()

    async def serve(self) -> None:
        server: Server[Any] = Server("tmuxteam", version=__version__, on_list_tools=self._list, on_call_tool=self._call)
        async with stdio_server(stdout=anyio.wrap_file(self._stdout)) as (read, write):  # type: ignore[arg-type]
            await server.run(read, write, server.create_initialization_options())

    async def _list(self, *_: object) -> types.ListToolsResult:
        if self._on_listed:
            asyncio.get_running_loop().call_later(0.25, self._on_listed)  # once the client has taken them in
        return types.ListToolsResult(tools=[types.Tool(**definition(tool)) for tool in self._tools.values()])

    async def _call(self, _: object, params: types.CallToolRequestParams) -> types.CallToolResult:
        try:
            text, failed = await anyio.to_thread.run_sync(self._run, params, abandon_on_cancel=True), False
        except EXPECTED as error:
            text, failed = explain(error), True
        return types.CallToolResult(content=[types.TextContent(type="text", text=text)], is_error=failed)

    def _run(self, params: types.CallToolRequestParams) -> str:
        if params.name not in self._tools:
            raise TeamError(f"There is no tool {params.name}. Tools: {', '.join(self._tools)}.")
        tool = parse(self._tools[params.name], params.arguments or {})
        with self._starting:  # a client may call Agent several times at once
            actor, notes = self._find_actor(isinstance(tool, Agent))
        if isinstance(tool, Inbox):
            return self._inbox(actor, min(tool.wait, LONGEST_WAIT))
        return "\n".join([*notes, tool.run(actor)])

    def _inbox(self, actor: Actor, seconds: float) -> str:
        mailbox = actor.team.mailbox(actor.name)
        actor.await_mail(seconds, also=lambda: bool(_requests(actor).keys() - self._told))
        with mailbox.reading():
            mail, cursor = turns.next_mail(mailbox)
        parts = [f"From the user: {each.text}" if each.sender == USER else turns.render_mail(each) for each in mail]
        if mail:
            parts.append(f"[up to message {mail[-1].id}]")
            self._stdout.receipts[mail[-1].id] = (mailbox, cursor)
        self._told |= (requests := _requests(actor)).keys()
        return "\n\n".join([*parts, *requests.values()]) or "No mail."


def _requests(actor: Actor) -> dict[str, str]:
    """A client that leads in the user's place judges the plans, and can only pass on the other questions."""
    return {
        each.id: f"{each.sender} waits for your plan_approval_response to this plan:\n{each.body}"
        if each.kind == "plan"
        else f"{each.sender} waits for the user to allow {each.title}. Tell the user: `tmuxteam approve {each.id}`."
        for each in actor.team.requests.read().open
        if actor.leads and not actor.team.config.has_lead
    }
