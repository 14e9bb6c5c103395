"""The one gate that every tool call passes, from the built-in agent or over MCP: hooks, then rules, then asking."""

import os
import threading
from collections.abc import Callable
from typing import Any, NamedTuple

from tmuxteam.base.errors import EXPECTED, Interrupted, TeamError, explain
from tmuxteam.base.terms import SYSTEM, Mode
from tmuxteam.base.text import one_line
from tmuxteam.base.wire import SupervisorGone
from tmuxteam.permissions.policy import OUTSIDE, UNLISTED, Access, Decision, Level, Permissions
from tmuxteam.store.requests import Request, Verdict
from tmuxteam.team.actor import Actor
from tmuxteam.team.approvals import await_verdict, file_request
from tmuxteam.team.hook_outcome import Outcome
from tmuxteam.team.hooks import run_hooks
from tmuxteam.tools.base import Tool, ToolCall, ToolResult, Workspace
from tmuxteam.tools.registry import Toolbox


class Authorized(NamedTuple):
    tool: Tool
    call: ToolCall  # a hook may have rewritten it
    context: str  # what PreToolUse hooks have to tell the model


def permissions_of(actor: Actor) -> Permissions:
    return Permissions(actor.team, actor.as_member(), actor.team.role(actor.name))


class Gate:
    def __init__(self, toolbox: Toolbox, workspace: Workspace) -> None:
        self.toolbox = toolbox
        self.workspace = workspace
        self._actor = workspace.actor
        self._team = workspace.actor.team
        self._config = self._team.config
        self._asking = threading.Lock()  # an MCP client can call side by side, but a member has one open request

    @property
    def permissions(self) -> Permissions:
        """The rules as they are now: `resume` can change them under a running member."""
        config = self._team.config
        if config is not self._config:
            self.workspace.permissions = permissions_of(self._actor)
            self._config = config
        return self.workspace.permissions

    def call(
        self,
        call: ToolCall,
        on_prepared: Callable[[Tool], None] | None = None,
        on_allowed: Callable[[], None] | None = None,
    ) -> ToolResult:
        """Run a call if it may run. A refusal or a failure is a result too."""
        try:
            tool = self.toolbox.prepare(call)
            if on_prepared:
                on_prepared(tool)
            tool, call, context = self.authorize(tool, call)
            if on_allowed:
                on_allowed()
            return ToolResult(self._run(tool, call, context))
        except SupervisorGone:
            raise
        except EXPECTED as error:
            return ToolResult(explain(error), failed=True)
        except Exception as error:  # noqa: BLE001  A call that killed the member would kill it again on resume.
            return ToolResult(f"{call.name} failed: {type(error).__name__}: {error}", failed=True)

    def authorize(self, tool: Tool, call: ToolCall) -> Authorized:
        """Return once hooks, rules and, if need be, a person allow the call."""
        hooks = self._run_hooks("PreToolUse", tool, call)
        if hooks.blocked:
            raise TeamError(f"A PreToolUse hook refused: {hooks.blocked}")
        if hooks.new_input is not None:
            call = call._replace(arguments=hooks.new_input)
            tool = self.toolbox.prepare(call)
        decision = self._judge(tool.access())
        if decision.level == Level.DENY:
            raise TeamError(f"Permission denied: {decision.reason}.")
        if "ask" in hooks.decisions and decision.level < Level.ASK:
            decision = Decision(Level.ASK, "a hook asks about it")
        # A hook's approval stands in for the user's only where no rule says to ask.
        approved = "allow" in hooks.decisions and decision in (UNLISTED, OUTSIDE)
        if decision.level != Level.ALLOW and not approved:
            with self._asking:
                self._ask(tool, call, decision.reason)
        return Authorized(tool, call, hooks.context)

    def _judge(self, access: Access) -> Decision:
        if access.kind == "nothing":  # no mode bears on it, so messages need not wait for a read of the roster
            return self.permissions.judge(access, Mode.DEFAULT)
        return self.permissions.judge(access, self._actor.as_member().acting_mode)

    def _grant_for(self, access: Access) -> str:
        """What an answer of "always" would allow. For a file, that is where its links lead."""
        if access.kind in ("read", "edit"):
            return f"{access.kind.title()}({self.workspace.path(access.target)})"
        return f"{access.tool}({access.target})"

    def _ask(self, tool: Tool, call: ToolCall, reason: str) -> None:
        access = tool.access()
        grant = self._grant_for(access)
        if grant in self._team.requests.read().grants:
            return
        if self._actor.as_member().acting_mode == Mode.DONT_ASK:
            raise TeamError(f"Permission denied: {reason or 'no rule allows it'}, and this team does not ask.")
        target = access.target
        if access.kind in ("read", "edit"):
            target = self.workspace.show(self.workspace.path(target))
        title = f"{access.tool} {one_line(target, 80)}"
        if reason:
            title += f" ({reason})"
        body = tool.preview(self.workspace)
        request = Request(self._actor.name, "permission", title, body, call.id, grant, is_diff=access.kind == "edit")
        verdict = await_verdict(self._team, file_request(self._team, request), self._overruler(access))
        if verdict.by == SYSTEM:
            raise TeamError(f"Permission denied. {verdict.reason}")
        if not verdict.approved:
            raise TeamError(f"Permission denied by the user. {verdict.reason}".strip())
        if self._grant_for(access) != grant:
            raise TeamError("The path leads somewhere else than when it was approved. Try again.")

    def _overruler(self, access: Access) -> Callable[[], Verdict | None]:
        """While a call waits for an answer, new rules or a new mode may come to forbid it."""
        judged_under = (self.permissions, self._actor.as_member().acting_mode)

        def overruled() -> Verdict | None:
            mode = self._actor.as_member().acting_mode
            if (self.permissions, mode) == judged_under:
                return None
            if mode == Mode.DONT_ASK:
                return Verdict(False, SYSTEM, "While it waited, the mode changed to one that does not ask.")
            decision = self._judge(access)
            if decision.level == Level.DENY:
                return Verdict(False, SYSTEM, f"While it waited, this changed: {decision.reason}.")
            return None

        return overruled

    def _run(self, tool: Tool, call: ToolCall, context: str) -> str:
        self.workspace.call = call.id
        result = tool.run(self.workspace)
        hooks = self._run_hooks("PostToolUse", tool, call, tool_response=tool.as_response(result, self.workspace))
        if context:
            result += f"\n\nA PreToolUse hook says: {context}"
        feedback = "\n".join(filter(None, [hooks.blocked, hooks.context]))
        if feedback:
            return f"{result}\n\nA PostToolUse hook says: {feedback}"
        return result

    def _run_hooks(self, event: str, tool: Tool, call: ToolCall, **payload: Any) -> Outcome:
        given = call.arguments
        if isinstance(given.get("file_path"), str):  # guards written for Claude Code expect an absolute path
            given = given | {"file_path": str(self.workspace.cwd / os.path.expanduser(given["file_path"]))}
        payload |= {"tool_name": call.name, "tool_input": given, "tool_use_id": call.id}
        access = tool.access()
        outcome = run_hooks(
            self._team, self._actor.name, event, touches=lambda rule: self.permissions.touches(rule, access), **payload
        )
        if outcome.halt:
            raise Interrupted(f"A {event} hook ended the turn: {outcome.halt}")
        return outcome
