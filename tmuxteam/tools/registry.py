"""The table of tools, and the ones that one member has."""

from collections.abc import Callable, Iterable
from typing import Any

from tmuxteam.base.errors import TeamError
from tmuxteam.base.terms import LEAD, USER
from tmuxteam.tools.base import Tool, ToolCall, definition, parse
from tmuxteam.tools.bash import Bash
from tmuxteam.tools.branches import Diff, Merge, Sync
from tmuxteam.tools.files import Edit, Read, Write
from tmuxteam.tools.guidance import ExitPlanMode, Skill
from tmuxteam.tools.polling import Inbox, TaskClaim
from tmuxteam.tools.search import Glob, Grep
from tmuxteam.tools.teamwork import Agent, SendMessage, TaskCreate, TaskGet, TaskList, TaskUpdate

PROJECT_TOOLS: list[type[Tool]] = [Read, Write, Edit, Bash, Glob, Grep]  # a role can withhold these
GUIDANCE_TOOLS: list[type[Tool]] = [ExitPlanMode, Skill]
TEAM_TOOLS: list[type[Tool]] = [SendMessage, TaskCreate, TaskUpdate, TaskGet, TaskList]
LEAD_TOOLS: list[type[Tool]] = [Agent, Diff, Merge]
WORKTREE_TOOLS: list[type[Tool]] = [Sync]
POLLING_TOOLS: list[type[Tool]] = [Inbox, TaskClaim]  # for MCP clients that nothing can wake


def team_tools(name: str, has_worktree: bool = False) -> list[type[Tool]]:
    tools = list(TEAM_TOOLS)
    if name in (LEAD, USER):
        tools += LEAD_TOOLS
    if has_worktree:
        tools += WORKTREE_TOOLS
    return tools


def only_talks(name: str) -> bool:
    return any(tool.only_talks for tool in TEAM_TOOLS if tool.__name__ == name)


class Toolbox:
    def __init__(self, tools: Iterable[type[Tool]]) -> None:
        self._own = {tool.__name__: tool for tool in tools}
        self._remote: dict[str, tuple[dict[str, Any], Callable[[ToolCall], Tool]]] = {}

    def add_remote(self, described: dict[str, Any], prepare: Callable[[ToolCall], Tool]) -> None:
        """Add a tool of an MCP server, which checks its own arguments."""
        self._remote[described["name"]] = (described, prepare)

    def definitions(self) -> list[dict[str, Any]]:
        return [*map(definition, self._own.values()), *(described for described, _ in self._remote.values())]

    def prepare(self, call: ToolCall) -> Tool:
        if call.name in self._own:
            tool = self._own[call.name]
            return parse(tool, call.arguments, tool.captions)
        if call.name in self._remote:
            _, prepare = self._remote[call.name]
            return prepare(call)
        raise TeamError(f"You have no tool {call.name}. You have: {', '.join([*self._own, *self._remote])}.")
