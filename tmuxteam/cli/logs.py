from itertools import islice

import click
import msgspec

from tmuxteam.cli import lookup, options, output
from tmuxteam.render.plain import log_line
from tmuxteam.store import wakeups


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

    team_name, name = lookup.team_or_member(team_name, name)
    team = lookup.find_latest(team_name)
    if not team_name:
        output.note(f"Team {team.name}:")
    who = name and team.roster().get(name).name
    offset = 0
    topics = [wakeups.EVENTS] if follow else []
    with team.listen(*topics) as listener:
        while True:
            last_round = not follow or team.ended
            entries = team.events.read(offset)
            while batch := list(islice(entries, 2000)):
                _, offset = batch[-1]
                events = [event for event, _ in batch if who in (None, event.who)]
                if as_json:
                    click.echo(msgspec.json.Encoder().encode_lines(events), nl=False)
                else:
                    click.echo("".join(map(log_line, events)), nl=False)
            if last_round:
                return
            listener.wait()
