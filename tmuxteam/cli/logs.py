import click

from tmuxteam.cli import options


@click.command("logs")
@click.argument("name", required=False, shell_complete=options.members)
@click.option("-f", "--follow", is_flag=True, help="Go on printing until the team ends.")
@options.team
@click.option("--json", "as_json", is_flag=True, help="Print one JSON event a line.")
def command(name: str | None, follow: bool, team_name: str | None, as_json: bool) -> None:
    """Print what a team, or one member, has done.

    \b
    Example:
      tmuxteam logs alice --follow
    """
    from itertools import islice

    import msgspec

    from tmuxteam.cli import lookup
    from tmuxteam.render.plain import log_line
    from tmuxteam.store import wakeups

    team_name, name = lookup.team_or_member(team_name, name)
    team = lookup.find_team(team_name, ended_too=True)
    who, offset = name and team.roster().get(name).name, 0
    with team.listen(*([wakeups.EVENTS] if follow else [])) as listener:
        while True:
            last_round = not follow or team.ended
            entries = team.events.read(offset)
            while batch := list(islice(entries, 2000)):
                events, offset = [event for event, _ in batch if who in (None, event.who)], batch[-1][1]
                lines = msgspec.json.Encoder().encode_lines(events) if as_json else "".join(map(log_line, events))
                click.echo(lines, nl=False)
            if last_round:
                return
            listener.wait()
