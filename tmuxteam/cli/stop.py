import click

from tmuxteam.base.errors import Damaged, TeamError
from tmuxteam.base.terms import LEAD, TeamState
from tmuxteam.cli import lookup, options, output
from tmuxteam.recovery.health import judge_run
from tmuxteam.recovery.teardown import stop_team
from tmuxteam.store.team import Team
from tmuxteam.worktrees.removal import kept


@click.command("stop")
@click.argument("name", required=False, shell_complete=options.members)
@options.acting
@options.json
def command(name: str | None, team_name: str | None, as_name: str | None, as_json: bool) -> None:
    """End a team, or one member, with all that it started.

    Tasks and history are kept, and `resume` brings it back.

    \b
    Examples:
      tmuxteam stop
      tmuxteam stop alice
    """

    team_name, name = lookup.team_or_member(team_name, name)
    team = lookup.find_team(team_name)
    actor = lookup.act(team, as_name)
    if name and name.lower() != LEAD:
        stopped = {"name": team.roster().get(name).name, "state": "stopped"}
        actor.stop(name)
    else:
        actor.must_lead("stop the team")
        _stop_team(team)
        stopped = {"name": team.name, "state": TeamState.ENDED}
    if as_json:
        output.print_json(stopped)
    else:
        output.note(f"{stopped['name']} has {stopped['state']}.")


def _stop_team(team: Team) -> None:
    run = team.run()
    if run:
        state, evidence = judge_run(run, None)
        if state == TeamState.UNKNOWN:
            raise TeamError(f"Team {team.name} cannot be stopped from here: {evidence}.")
    output.note(*stop_team(team))
    try:
        output.note(*kept(team, after_removal=True))
    except Damaged as error:
        output.note(str(error))
