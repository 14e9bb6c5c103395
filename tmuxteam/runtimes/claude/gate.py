"""What we hold Claude Code to: the plan gate, and a role's limits on MCP tools."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from tmuxteam.base import paths
from tmuxteam.base.terms import Mode
from tmuxteam.permissions.policy import Access, Level, Permissions
from tmuxteam.runtimes.claude.command_line import SERVER
from tmuxteam.store.roster import Member
from tmuxteam.store.team import Team
from tmuxteam.team.approvals import submit_plan


def guard(team: Team, name: str, event: dict[str, Any], last_said: Callable[[], str]) -> dict[str, Any] | None:
    """Answers PreToolUse. An allow rule lets a command run even in Claude Code's plan mode."""
    given = event.get("tool_input") or {}
    member = team.roster().get(name)
    tool = str(event.get("tool_name"))
    permissions = Permissions(team, member, team.role(name))
    if tool.startswith("mcp__"):
        if permissions.offers(tool):
            return None
        return _refusal("Your role does not have this tool.")
    if not member.plan_mode_required:
        return None
    if tool == "ExitPlanMode":
        # A role that cannot write has no plan file, so Claude Code has it give the plan in its reply.
        plan = str(given.get("plan") or last_said()).strip()
        if not plan:
            return _refusal("There is no plan to judge. Write it first.")
        approved, words = submit_plan(team, name, plan, str(event.get("tool_use_id")))
        return None if approved else _refusal(words)
    if tool == "Bash":
        # Claude Code's shell keeps its folder from one command to the next.
        here = Permissions(team, replace(member, cwd=str(event.get("cwd") or member.cwd)), team.role(name))
        if here.judge(Access("Bash", "shell", str(given.get("command"))), Mode.PLAN).level == Level.ALLOW:
            return None
    elif Path(str(given.get("file_path"))).resolve().is_relative_to(paths.claude_home() / "plans"):
        return None
    return _refusal("You are read-only until your plan is approved. Submit it with ExitPlanMode.")


def _refusal(reason: str) -> dict[str, Any]:
    decision = {"permissionDecision": "deny", "permissionDecisionReason": reason}
    return {"hookSpecificOutput": {"hookEventName": "PreToolUse", **decision}}


def let_through(team: Team, started: Member, event: dict[str, Any]) -> dict[str, Any] | None:
    """Answers PermissionRequest, but only for our own tools and for a plan that has had its verdict."""
    decision: dict[str, Any] = {"behavior": "allow"}
    member = team.roster().get(started.name)
    tool = str(event.get("tool_name"))
    if tool == "ExitPlanMode" and started.plan_mode_required and not member.plan_mode_required:
        started.plan_mode_required = False
        change = {"type": "setMode", "mode": member.mode, "destination": "session"}
        decision |= {"updatedInput": event.get("tool_input"), "updatedPermissions": [change]}
    elif not (tool.startswith(f"mcp__{SERVER}__") and event.get("permission_mode") == Mode.PLAN):
        return None
    return {"hookSpecificOutput": {"hookEventName": "PermissionRequest", "decision": decision}}
