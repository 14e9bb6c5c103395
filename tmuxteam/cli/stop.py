import click

from tmuxteam.cli import options, output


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
    from tmuxteam.base.errors import Damaged, TeamError
    from tmuxteam.base.terms import LEAD, TeamState
    from tmuxteam.cli import lookup
    from tmuxteam.recovery.health import judge_run
    from tmuxteam.recovery.teardown import stop_team
    from tmuxteam.team import worktrees

    team_name, name = lookup.team_or_member(team_name, name)
    team = lookup.find_team(team_name)
    actor = lookup.act(team, as_name)
    if name and name.lower() != LEAD:
        actor.stop(name)
        stopped = {"name": team.roster().get(name).name, "state": "stopped"}
    else:
        actor.must_lead("stop the team")
        if (run := team.run()) and (verdict := judge_run(run, None))[0] == TeamState.UNKNOWN:
            raise TeamError(f"Team {team.name} cannot be stopped from here: {verdict[1]}.")
        stop_team(team)
        try:
            output.note(*worktrees.kept(team))
        except Damaged as error:
            output.note(str(error))
        stopped = {"name": team.name, "state": TeamState.ENDED}
    if as_json:
        output.print_json(stopped)
    else:
        output.note(f"{stopped['name']} has {stopped['state']}.")
