from typing import Any

import click

from tmuxteam.base.errors import TeamError
from tmuxteam.base.processes import alive
from tmuxteam.base.terms import TeamState
from tmuxteam.base.wire import Revive
from tmuxteam.cli import launch_options, lookup, options, output
from tmuxteam.cli.launching import Terminal, trust_asker
from tmuxteam.launch.options import Flags
from tmuxteam.launch.plan import Planner
from tmuxteam.launch.start import start_supervisor
from tmuxteam.recovery.health import judge
from tmuxteam.team.actor import ask_supervisor


@click.command("resume")
@click.argument("name", required=False, shell_complete=options.members)
@options.team
@launch_options.launching
def command(
    name: str | None,
    team_name: str | None,
    trust: bool,
    detach: bool,
    wait: bool,
    no_cc: bool,
    as_json: bool,
    **given: Any,
) -> None:
    """Bring back a team, or one member.

    Conversations, unread mail, tasks, open requests and spending are restored. The environment is this shell's.

    \b
    Examples:
      tmuxteam resume
      tmuxteam resume alice
      tmuxteam resume --budget 10
    """

    lookup.must_be_a_person("resume")
    team_name, name = lookup.team_or_member(team_name, name)
    team = lookup.find_team(team_name, ended_too=True)
    state, evidence = judge(team)
    if state == TeamState.UNKNOWN:
        raise TeamError(
            f"Team {team.name} may still be running: {evidence}. If it is not: `tmuxteam cleanup {team.name}`."
        )
    run = team.run()
    supervised = run is not None and alive(run.supervisor)
    if supervised and any(given[option] for option in ("teammate_mode", "socket_name", "socket_path")):
        raise TeamError(f"Team {team.name} is still running, so it cannot move. Stop it first.")
    if supervised and name and not team.roster().get(name).state.gone:
        raise TeamError(f"{name} is running already.")
    terminal = Terminal(detach, wait, no_cc, as_json)
    planner = Planner(Flags(unattended=terminal.unattended, **given), trust_asker(trust))
    request = planner.old_team(team, [name] if name else [], from_scratch=not supervised)
    output.note(f"Team {team.name}: {terminal.check(request)}", *planner.notes)
    if supervised:
        if not wait and not terminal.attaches:  # another command may still be waiting for the team
            request.config.unattended = team.config.unattended
        team.save_config(request.config)
        output.note(*ask_supervisor(team, Revive(request.resume or [], request.env), output.note).notes)
    else:
        terminal.start(request, start_supervisor())
    terminal.follow(team)
