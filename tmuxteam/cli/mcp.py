import asyncio
from contextlib import closing, suppress
from functools import partial

import click

from tmuxteam.base.errors import TeamError
from tmuxteam.base.runs import own_mark
from tmuxteam.base.terms import USER
from tmuxteam.base.wire import Connection, Hooked
from tmuxteam.cli import lookup, options
from tmuxteam.mcp.server import TeamServer
from tmuxteam.store.team import Team
from tmuxteam.team.actor import Actor
from tmuxteam.tools.registry import team_tools


@click.command("mcp")
@options.acting
def command(team_name: str | None, as_name: str | None) -> None:
    """Serve the team's tools over MCP, on standard input and output.

    As a member, the client is that teammate. As the user it leads, and its first Agent call starts a team if this
    project has none.

    \b
    Example:
      claude mcp add team -- tmuxteam mcp
    """

    def find_actor(may_start: bool) -> tuple[Actor, list[str]]:
        notes: list[str] = []
        try:
            team = lookup.find_team(team_name)
        except lookup.NoTeam:
            if not may_start:
                raise
            team, notes = _start_team(team_name)
        return lookup.act(team, as_name, is_model=True), notes

    name = lookup.given_name(as_name)
    on_listed = None
    has_worktree = False
    if name != USER:
        actor, _ = find_actor(may_start=False)
        name = actor.name
        has_worktree = actor.as_member().worktree is not None
        if own_mark() and actor.as_member().traits.is_agent:  # its runtime has started this server for it
            on_listed = partial(_report_listed, actor)
    asyncio.run(TeamServer(team_tools(name, has_worktree), find_actor, on_listed).serve())


def _report_listed(actor: Actor) -> None:
    run = actor.team.run()
    if run:
        with suppress(TeamError), closing(Connection.to(run.address)) as connection:
            connection.send(Hooked(actor.name, "tools"))


def _start_team(name: str | None) -> tuple[Team, list[str]]:
    # Every `claude` member runs this server, and none of them starts a team, so they are spared these.
    from tmuxteam.cli.launching import Terminal
    from tmuxteam.launch.options import Flags
    from tmuxteam.launch.plan import Planner
    from tmuxteam.launch.start import start_supervisor

    planner = Planner(Flags(team=name, lead=False))
    request = planner.new_team()
    Terminal(detach=True, wait=False, no_cc=False, as_json=False).start(request, start_supervisor())
    return Team(request.team), [f"Started team {request.team}: `tmuxteam attach` shows it.", *planner.notes]
