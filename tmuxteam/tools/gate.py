"""The tools that one member has, and the one gate that every call passes."""

import os
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from tmuxteam.base.errors import Interrupted, TeamError
from tmuxteam.base.specs import Role
from tmuxteam.base.terms import SYSTEM, Mode
from tmuxteam.base.text import one_line
from tmuxteam.config.context import Context, mcp_servers
from tmuxteam.config.roles import GENERAL
from tmuxteam.model.frames import Block
from tmuxteam.permissions.policy import OUTSIDE, UNLISTED, Access, Decision, Level, Permissions
from tmuxteam.store.requests import Request
from tmuxteam.store.roster import Member
from tmuxteam.team.actor import Actor
from tmuxteam.team.approvals import await_verdict, file_request
from tmuxteam.team.hooks import Outcome, run_hooks
from tmuxteam.tools.base import Tool, Workspace
from tmuxteam.tools.bash import Bash
from tmuxteam.tools.files import Edit, Read, Write
from tmuxteam.tools.guidance import ExitPlanMode, Skill
from tmuxteam.tools.search import Glob, Grep
from tmuxteam.tools.team import Agent, TeamTool, definition, parse, team_tools
from tmuxteam.tools.web import web_tools

PROJECT_TOOLS: list[type[Tool]] = [Read, Write, Edit, Bash, Glob, Grep]


class Toolbox:
    def __init__(self, actor: Actor, member: Member, role: Role, context: Context) -> None:
        self.actor = actor
        self.team = actor.team
        permissions = Permissions(actor.team, member, role)
        self.workspace = Workspace(actor, permissions, context.skills() if permissions.offers("Skill") else {})
        own = [tool for tool in PROJECT_TOOLS if permissions.offers(tool.__name__)]
        own += [ExitPlanMode, Skill] if self.workspace.skills else [ExitPlanMode]
        self._tools: dict[str, type[Tool] | type[TeamTool]] = {tool.__name__: tool for tool in own}
        self._tools |= team_tools(actor.name)
        self._remote: dict[str, Block] = {}
        self._call_remote: Callable[[str, dict[str, Any]], Tool]
        if self.team.config.trusted:
            self._connect(member, context)

    def _connect(self, member: Member, context: Context) -> None:
        permissions = self.workspace.permissions
        servers = {
            name: server
            for name, server in mcp_servers(Path(self.team.config.project)).items()
            if permissions.judge(Access(f"mcp__{name}", "nothing"), Mode.DEFAULT).level != Level.DENY
        }
        if servers:
            from tmuxteam.tools.remote import RemoteCall, Servers

            running = Servers(servers, member.cwd, self.team.file_of(member.name, "mcp.log").open("a"))
            context.warnings += running.problems
            self._remote = {tool["name"]: tool for tool in running.definitions if permissions.offers(tool["name"])}
            self._call_remote = lambda name, arguments: RemoteCall(running, name, arguments)

    def definitions(self) -> list[Block]:
        return [*map(definition, self._tools.values()), *self._remote.values(), *web_tools(self.workspace.permissions)]

    def prepare(self, call: Block) -> Tool | TeamTool:
        if call["name"] in self._remote:
            return self._call_remote(call["name"], call["input"])
        if call["name"] not in self._tools:
            raise TeamError(f"You have no tool {call['name']}. You have: {', '.join([*self._tools, *self._remote])}.")
        return parse(self._tools[call["name"]], call["input"])

    def authorize(self, tool: Tool | TeamTool, call: Block) -> tuple[Tool | TeamTool, Block]:
        """Return once hooks, rules and, if need be, a person allow the call. A hook may have rewritten it."""
        hooks = self._run_hooks("PreToolUse", tool, call)
        if hooks.blocked:
            raise TeamError(f"A PreToolUse hook refused: {hooks.blocked}")
        if hooks.new_input is not None:
            tool = self.prepare(call := call | {"input": hooks.new_input})
        need = _need(tool)
        mode = Mode.DEFAULT if need.kind == "nothing" else self.team.roster().get(self.actor.name).acting_mode
        decision = self.workspace.permissions.judge(need, mode)
        if "ask" in hooks.decisions:
            decision = max(decision, Decision(Level.ASK, "a hook asks about it"))
        if decision.level == Level.DENY:
            raise TeamError(f"Permission denied: {decision.reason}.")
        if decision.level != Level.ALLOW and not ("allow" in hooks.decisions and decision in (UNLISTED, OUTSIDE)):
            self._ask(tool, call, need, decision, mode)
        return tool, call

    def _ask(self, tool: Tool | TeamTool, call: Block, need: Access, decision: Decision, mode: Mode) -> None:
        is_path = need.kind in ("read", "edit")
        target = self.workspace.path(need.target) if is_path else need.target
        grant = f"{need.kind.title() if is_path else need.tool}({target})"
        if grant in self.team.requests.read().grants:
            return
        if mode == Mode.DONT_ASK:
            raise TeamError("Permission denied: no rule allows it, and this team does not ask.")
        why = f" ({decision.reason})" if decision.reason else ""
        title = f"{need.tool} {one_line(self.workspace.show(target) if is_path else need.target, 80)}{why}"
        body = tool.preview(self.workspace) if isinstance(tool, Tool) else tool.title()
        request = Request(self.actor.name, "permission", title, body, call["id"], grant)
        verdict = await_verdict(self.team, file_request(self.team, request))
        if not verdict.approved:
            by = "" if verdict.by == SYSTEM else " by the user"
            raise TeamError(f"Permission denied{by}. {verdict.reason}".strip())
        if is_path and self.workspace.path(need.target) != target:
            raise TeamError("The path leads somewhere else than when it was approved. Try again.")

    def run(self, tool: Tool | TeamTool, call: Block) -> str:
        self.workspace.call = call["id"]
        result = tool.run(self.workspace) if isinstance(tool, Tool) else tool.run(self.actor)
        response = tool.as_response(result, self.workspace) if isinstance(tool, Tool) else result
        hooks = self._run_hooks("PostToolUse", tool, call, tool_response=response)
        feedback = "\n".join(filter(None, [hooks.blocked, hooks.context]))
        return f"{result}\n\nA PostToolUse hook says: {feedback}" if feedback else result

    def _run_hooks(self, event: str, tool: Tool | TeamTool, call: Block, **more: Any) -> Outcome:
        given = call["input"]
        if isinstance(given.get("file_path"), str):  # guards written for Claude Code expect an absolute path
            given = given | {"file_path": str(self.workspace.cwd / os.path.expanduser(given["file_path"]))}
        more |= {"tool_name": call["name"], "tool_input": given, "tool_use_id": call["id"]}
        touches = partial(self.workspace.permissions.touches, access=_need(tool))
        outcome = run_hooks(self.team, self.actor.name, event, touches=touches, **more)
        if outcome.halt:
            raise Interrupted(f"A {event} hook ended the turn: {outcome.halt}")
        return outcome


def _need(tool: Tool | TeamTool) -> Access:
    if isinstance(tool, Tool):
        return tool.need()
    return Access(type(tool).__name__, "nothing", tool.subagent_type or GENERAL if isinstance(tool, Agent) else "")
