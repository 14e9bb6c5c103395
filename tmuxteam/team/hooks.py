"""Running the user's hooks, with Claude Code's payloads and exit codes. Never call this under a lock."""

import os
import re
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import msgspec

from tmuxteam.base.runs import RUN_VARIABLE
from tmuxteam.base.terms import LEAD
from tmuxteam.store.team import Team


class Outcome(msgspec.Struct):
    blocked: str = ""  # the feedback, if a hook said no
    halt: str = ""  # the reason, if a hook said that the member must stop
    decisions: set[str] = set()  # what PreToolUse hooks said of the permission: allow or ask
    new_input: dict[str, Any] | None = None
    context: str = ""


def _matches(matcher: str, tool: str) -> bool:
    """As in Claude Code: a list of exact names, or else a regular expression that is found anywhere."""
    if re.fullmatch(r"[\w\s|,-]+", matcher):
        return tool in re.split(r"\s*[|,]\s*", matcher)
    return bool(re.search(matcher.lstrip("*"), tool))


def run_hooks(
    team: Team,
    name: str,
    event: str,
    give_up: Callable[[], bool] = bool,
    touches: Callable[[str], bool] = bool,
    **payload: Any,
) -> Outcome:
    outcome, tool = Outcome(), payload.get("tool_name")
    hooks = {
        hook.command: hook
        for hook in team.config.policy.hooks
        if hook.event == event
        and (tool is None or (_matches(hook.matcher, tool) and (not hook.only_if or touches(hook.only_if))))
    }
    if not hooks:
        return outcome
    from tmuxteam.base import shell

    member = team.roster().find(name)
    cwd = member.cwd if member else team.config.cwd
    payload |= {
        "session_id": member.session_id if member else team.name,
        "transcript_path": str(team.file_of(name, "transcript.jsonl") if member else team.events.path),
        "cwd": cwd,
        "hook_event_name": event,
    }
    if member:
        payload["permission_mode"] = member.acting_mode
    if member and name != LEAD:
        payload |= {"teammate_name": name, "team_name": team.name}
    commands = [shell.Command(["sh", "-c", hook.command], hook.timeout) for hook in hooks.values()]
    env = os.environ | {"CLAUDE_PROJECT_DIR": team.config.project, "TMUXTEAM_TEAM": team.name, "TMUXTEAM_AGENT": name}
    if RUN_VARIABLE not in os.environ:  # a member's process has them already
        from tmuxteam.config.settings import load_settings

        env |= load_settings(Path(team.config.cwd), team.config.trusted).env
    if run := team.run():  # so that whatever a hook leaves running ends with the team
        env[RUN_VARIABLE] = msgspec.structs.replace(run, slot=member.slot if member else 0).encode()
    try:
        results = shell.run(commands, cwd, msgspec.json.encode(payload), env, give_up)
    except shell.GaveUp:
        return outcome
    for command, done in zip(hooks, results, strict=True):
        if done.code == 2:
            outcome.blocked += (done.stderr.strip() or f"A {event} hook refused, and gave no reason.") + "\n"
        elif done.code == 0:
            with suppress(msgspec.DecodeError):
                _read_decision(msgspec.json.decode(done.stdout, type=dict[str, Any]), outcome)
        else:
            what = "timed out" if done.code is None else f"failed with exit code {done.code}"
            team.log(name, "note", f"The {event} hook `{command}` {what}. {done.stderr.strip()}".strip())
    outcome.blocked = outcome.blocked.strip()
    return outcome


def _read_decision(said: dict[str, Any], outcome: Outcome) -> None:
    specific = said.get("hookSpecificOutput")
    specific = specific if isinstance(specific, dict) else {}
    if said.get("decision") == "block" or specific.get("permissionDecision") == "deny":
        outcome.blocked += f"{said.get('reason') or specific.get('permissionDecisionReason') or 'A hook refused.'}\n"
    if said.get("continue") is False:
        outcome.halt = str(said.get("stopReason") or "A hook said to stop.")
    outcome.decisions.add(str(specific.get("permissionDecision")))
    if isinstance(specific.get("updatedInput"), dict):
        outcome.new_input = specific["updatedInput"]
    outcome.context += str(specific.get("additionalContext", ""))
