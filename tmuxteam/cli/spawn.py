import os
from typing import Any

import click

from tmuxteam.base.errors import TeamError
from tmuxteam.base.runs import RUN_VARIABLE
from tmuxteam.cli import launch_options, options, output
from tmuxteam.cli.launching import Terminal, trust_asker
from tmuxteam.config.team_file import PRESETS
from tmuxteam.launch.options import Flags
from tmuxteam.launch.plan import Planner
from tmuxteam.launch.request import StartRequest
from tmuxteam.launch.resolve import describe
from tmuxteam.launch.start import start_supervisor
from tmuxteam.store.team import Team


@click.command("spawn")
@click.argument("goal", required=False)
@click.option(
    "-t",
    "--teammate",
    "teammates",
    multiple=True,
    metavar="NAME[:ROLE]",
    shell_complete=launch_options.names_with_roles,
    help="Start this teammate at once. Repeatable.",
)
@click.option("-f", "--file", metavar="FILE|PRESET", help="A team file, or review, debug or refactor.")
@click.option("--team", metavar="NAME", help="Default: session- and eight random characters.")
@click.option("--no-lead", is_flag=True, help="Start no lead: mail to team-lead is yours.")
@launch_options.member
@click.option(
    "--allow", multiple=True, metavar="RULE", help="Allow without asking, as in 'Bash(npm test *)'. Repeatable."
)
@click.option("--layout", type=click.Choice(["tiled", "windows"]), help="windows gives each member its own.")
@launch_options.launching
@click.option("--dry-run", is_flag=True, help="Show what would start, and start nothing.")
@click.option("--print", "print_file", is_flag=True, help="Print the preset given with -f, as a starting point.")
def command(
    teammates: tuple[str, ...],
    no_lead: bool,
    dry_run: bool,
    print_file: bool,
    trust: bool,
    detach: bool,
    wait: bool,
    no_cc: bool,
    as_json: bool,
    **given: Any,
) -> None:
    """Start a team.

    With a GOAL and no -t, the lead forms the team. With no GOAL, its pane waits for you. A GOAL of - is read from
    standard input.

    \b
    Examples:
      tmuxteam spawn "Review the last commit with three teammates"
      tmuxteam spawn "Add rate limiting" -t api -t tests --permission-mode acceptEdits
      tmuxteam spawn -f review --wait
      tmuxteam spawn --no-lead -t w1 -t w2 --command ./worker.sh
    """
    if print_file:
        _print_preset(given["file"])
        return
    if not dry_run and RUN_VARIABLE in os.environ:
        raise TeamError("This runs inside a team's member, and teams do not nest. The lead can add teammates.")
    terminal = Terminal(detach or dry_run, wait and not dry_run, no_cc, as_json)
    flags = Flags(teammates=list(map(launch_options.spec_of, teammates)), unattended=terminal.unattended, **given)
    if flags.goal:
        flags.goal = options.read_text(flags.goal)
    if no_lead:
        flags.lead = False
    planner = Planner(flags, trust_asker(trust))
    request = planner.new_team()
    if wait and request.config.has_lead:
        lead = request.members[0]
        if lead.member.traits.is_agent and not lead.brief:
            raise click.UsageError("--wait needs a GOAL for the lead to answer.")
    summary = [f"Team {request.team}: {terminal.check(request)}"]
    summary += [f"  {describe(each.member)}" for each in request.members]
    if dry_run:
        output.note(*planner.notes)
        _print_plan(request, summary, as_json)
        return
    output.note(*summary, *planner.notes)
    terminal.start(request, click.get_current_context().obj or start_supervisor())
    terminal.follow(Team(request.team))


def _print_plan(request: StartRequest, summary: list[str], as_json: bool) -> None:
    config = request.config
    if as_json:
        members = [each.member for each in request.members]
        output.print_json({"name": request.team, "launch": config, "members": members, "tasks": request.tasks})
        return
    lines = list(summary)
    if config.goal:
        lines.append(f"Goal: {config.goal}")
    lines += [f"Worktree: {each.member.name}" for each in request.members if each.worktree]
    lines += [f"Setup of {each.member.name}: {each.setup}" for each in request.members if each.worktree and each.setup]
    for task in request.tasks:
        line = f"Task {task.name}: {task.subject}"
        if task.owner:
            line += f", for {task.owner}"
        if task.after:
            line += f", after {', '.join(task.after)}"
        lines.append(line)
    lines += [f"{kind.title()}: {rule}" for kind in ("allow", "ask", "deny") for rule in getattr(config.policy, kind)]
    lines += [f"Hook {hook.event}: {hook.command}" for hook in config.policy.hooks]
    if config.budget:
        lines.append(f"Budget: ${config.budget:g}")
    output.say("\n".join(lines))


def _print_preset(name: str | None) -> None:

    if name not in PRESETS:
        raise click.UsageError(f"--print needs -f with one of {', '.join(PRESETS)}.")
    click.echo(PRESETS[name].read_text(), nl=False)
