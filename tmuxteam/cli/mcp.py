from contextlib import suppress
from typing import TYPE_CHECKING

import click

from tmuxteam.cli import options

if TYPE_CHECKING:
    from tmuxteam.team.actor import Actor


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
    import asyncio
    from contextlib import closing

    from tmuxteam.base.errors import TeamError
    from tmuxteam.base.runs import own_mark
    from tmuxteam.base.terms import USER, Runtime
    from tmuxteam.base.wire import Connection, Hooked
    from tmuxteam.cli import lookup
    from tmuxteam.mcp.server import Face

    def find_actor(may_start: bool) -> "tuple[Actor, list[str]]":
        try:
            return lookup.find_actor(team_name, as_name), []
        except lookup.NoTeam:
            if not may_start:
                raise
            started, notes = _start_team(team_name)
            return lookup.find_actor(started, as_name), notes

    name, on_listed = lookup.given_name(as_name), None
    if name != USER:
        actor = lookup.find_actor(team_name, as_name)
        name, member, run = actor.name, actor.team.roster().find(actor.name), actor.team.run()
        if member and run and member.runtime == Runtime.CLAUDE and own_mark():

            def on_listed() -> None:
                with suppress(TeamError), closing(Connection.to(run.address)) as line:
                    line.send(Hooked(member.name, "tools"))

    asyncio.run(Face(name, find_actor, on_listed).serve())


def _start_team(name: str | None) -> tuple[str, list[str]]:
    from tmuxteam.cli.launching import Terminal
    from tmuxteam.launch.plan import Flags, Planner
    from tmuxteam.launch.start import start_supervisor

    order = (planner := Planner(Flags(name, no_lead=True), lambda *_: False)).new_team()
    Terminal(detach=True, wait=False, no_cc=False, as_json=False).start(order, start_supervisor())
    return order.team, [f"Started team {order.team}: `tmuxteam attach` shows it.", *planner.notes]
