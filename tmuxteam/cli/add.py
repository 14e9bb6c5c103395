import os
from pathlib import Path
from typing import Any

import click
from msgspec.structs import replace

from tmuxteam.base.errors import Interrupted, TeamError
from tmuxteam.base.specs import MemberSpec
from tmuxteam.base.terms import MODE_NAMES, Mode
from tmuxteam.cli import launch_options, lookup, options, output
from tmuxteam.cli.facts import describe_member
from tmuxteam.config.settings import load_settings
from tmuxteam.team.actor import Actor
from tmuxteam.tools.base import ToolCall, Workspace
from tmuxteam.tools.gate import Gate, permissions_of
from tmuxteam.tools.registry import LEAD_TOOLS, Toolbox


@click.command("add")
@click.argument("teammate", metavar="NAME[:ROLE]", shell_complete=launch_options.names_with_roles)
@click.argument("prompt", default="")
@launch_options.member
@options.acting
@options.json
def command(
    teammate: str,
    prompt: str,
    teammate_model: str | None,
    permission_mode: str | None,
    plan: bool | None,
    worktrees: bool | None,
    setup: str | None,
    team_name: str | None,
    as_name: str | None,
    as_json: bool,
    **given: Any,
) -> None:
    """Add a teammate to a running team.

    With no PROMPT it gets the team's goal. A PROMPT of - is read from standard input.

    \b
    Examples:
      tmuxteam add docs "Bring the README in line with the new flags"
      tmuxteam add audit:security-reviewer --model opus
    """
    actor = lookup.find_actor(team_name, as_name)
    spec = replace(launch_options.spec_of(teammate), prompt=options.read_text(prompt), **given)
    spec.model = spec.model or teammate_model
    spec.plan = bool(plan)
    spec.worktree = bool(worktrees)
    spec.setup = setup or ""
    if spec.setup:
        lookup.must_be_a_person("give a setup, which no permission mode binds", as_name)
    if permission_mode:
        config = actor.team.config
        output.note(*load_settings(Path(config.cwd), config.trusted).check_mode(permission_mode, "this teammate"))
        spec.mode = MODE_NAMES[permission_mode]
    if spec.command and actor.as_member().traits.is_agent:
        lookup.must_be_a_person("add a program, which no permission mode binds", as_name)
    if not spec.command and not actor.is_person:
        _pass_gate(actor, spec)
    output.note(*actor.add(spec, progress=output.note))
    if as_json:
        output.print_json(describe_member(actor.team.roster().get(spec.name), actor.team.ledger()))


def _pass_gate(actor: Actor, spec: MemberSpec) -> None:
    """A lead that runs this command meets the same hooks and rules as when it calls the Agent tool."""
    actor.must_lead("add a teammate")
    arguments = {"name": spec.name, "prompt": spec.prompt, "subagent_type": spec.role, "model": spec.model}
    arguments |= {"mode": spec.mode, "runtime": spec.runtime}
    if spec.plan:
        arguments["mode"] = Mode.PLAN
    if spec.worktree:
        arguments["isolation"] = "worktree"
    call = ToolCall(
        f"add-{os.getpid()}", "Agent", {key: value for key, value in arguments.items() if value is not None}
    )
    gate = Gate(Toolbox(LEAD_TOOLS), Workspace(actor, permissions_of(actor)))
    try:
        allowed = gate.authorize(gate.toolbox.prepare(call), call)
    except Interrupted as why:
        raise TeamError(str(why)) from None
    if allowed.call != call:
        raise TeamError("A PreToolUse hook rewrites this call, which `add` cannot follow. Use the Agent tool.")
