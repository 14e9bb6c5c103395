import os
from typing import TYPE_CHECKING, Any

import click

from tmuxteam.cli import options

if TYPE_CHECKING:
    from tmuxteam.launch.request import StartRequest


@click.command("spawn")
@click.argument("goal", required=False)
@click.option(
    "-t",
    "--teammate",
    "teammates",
    multiple=True,
    metavar="NAME[:ROLE]",
    shell_complete=options.names_with_roles,
    help="Start this teammate at once. Repeatable.",
)
@click.option("-f", "--file", metavar="FILE|PRESET", help="A team file, or review, debug or refactor.")
@click.option("--team", metavar="NAME", help="Default: session- and eight random characters.")
@click.option("--no-lead", is_flag=True, help="Start no lead: mail to team-lead is yours.")
@options.member
@click.option(
    "--allow", multiple=True, metavar="RULE", help="Allow without asking, as in 'Bash(npm test *)'. Repeatable."
)
@click.option("--layout", type=click.Choice(["tiled", "windows"]), help="windows gives each member its own.")
@options.launching
@click.option("--dry-run", is_flag=True, help="Show what would start, and start nothing.")
@click.option("--print", "print_file", is_flag=True, help="Print the preset given with -f, as a starting point.")
def command(
    teammates: tuple[str, ...],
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
        return _print_preset(given["file"])
    from tmuxteam.base.errors import TeamError
    from tmuxteam.base.runs import RUN_VARIABLE
    from tmuxteam.base.specs import MemberSpec
    from tmuxteam.cli import output
    from tmuxteam.cli.launching import Terminal, trust_asker
    from tmuxteam.launch.plan import Flags, Planner
    from tmuxteam.launch.resolve import describe
    from tmuxteam.launch.start import start_supervisor
    from tmuxteam.store.team import Team

    if not dry_run and RUN_VARIABLE in os.environ:
        raise TeamError("This runs inside a team's member, and teams do not nest. The lead can add teammates.")
    terminal = Terminal(detach or dry_run, wait and not dry_run, no_cc, as_json)
    given["goal"] = given["goal"] and options.read_text(given["goal"])
    flags = Flags(
        wishes=[MemberSpec(*options.name_and_role(each)) for each in teammates], unattended=terminal.unattended, **given
    )
    planner = Planner(flags, trust_asker(trust))
    order = planner.new_team()
    if wait and order.config.has_lead and not (order.hires[0].brief or order.hires[0].member.command):
        raise click.UsageError("--wait needs a GOAL for the lead to answer.")
    display = terminal.check(order)
    summary = [f"Team {order.team}: {display}", *(f"  {describe(hire.member)}" for hire in order.hires)]
    if dry_run:
        output.note(*planner.notes)
        return _print_plan(order, summary, as_json)
    output.note(*summary, *planner.notes)
    terminal.start(order, click.get_current_context().obj or start_supervisor())
    return terminal.follow(Team(order.team))


def _print_plan(order: "StartRequest", summary: list[str], as_json: bool) -> None:
    from tmuxteam.cli import output

    if as_json:
        members = [hire.member for hire in order.hires]
        return output.print_json({"name": order.team, "launch": order.config, "members": members, "tasks": order.tasks})
    policy = order.config.policy
    summary += [f"Goal: {order.config.goal}"] if order.config.goal else []
    summary += [f"Worktree: {hire.member.name}" for hire in order.hires if hire.apart]
    for task in order.tasks:
        extras = [f"for {task.owner}" if task.owner else "", f"after {', '.join(task.after)}" if task.after else ""]
        summary.append(", ".join(filter(None, [f"Task {task.name}: {task.subject}", *extras])))
    summary += [f"{kind.title()}: {rule}" for kind in ("allow", "ask", "deny") for rule in getattr(policy, kind)]
    summary += [f"Hook {hook.event}: {hook.command}" for hook in policy.hooks]
    summary += [f"Budget: ${order.config.budget:g}"] if order.config.budget else []
    return output.say("\n".join(summary))


def _print_preset(name: str | None) -> None:
    from tmuxteam.config.team_file import PRESETS

    if name not in PRESETS:
        raise click.UsageError(f"--print needs -f with one of {', '.join(PRESETS)}.")
    click.echo(PRESETS[name].read_text(), nl=False)
