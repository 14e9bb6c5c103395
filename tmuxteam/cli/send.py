import click

from tmuxteam.base.errors import TeamError
from tmuxteam.base.terms import LEAD, State, TeamState, check_name, check_size
from tmuxteam.base.wire import listens
from tmuxteam.cli import lookup, options, output
from tmuxteam.store.claude_teams import ClaudeTeam
from tmuxteam.store.team import Team


@click.command("send")
@click.argument("words", nargs=-1, metavar="[TO] TEXT", shell_complete=options.members)
@click.option("--all", "to_all", is_flag=True, help="Send to every other member.")
@options.acting
@options.json
def command(words: tuple[str, ...], to_all: bool, team_name: str | None, as_name: str | None, as_json: bool) -> None:
    """Send a message. A TEXT of - is read from standard input.

    \b
    Examples:
      tmuxteam send alice "Look at auth.py first"
      git diff | tmuxteam send --all -
    """

    if len(words) != (1 if to_all else 2):
        raise click.UsageError("Give TO and TEXT, or --all and TEXT. Put TEXT in quotes.")
    team = lookup.find_any(team_name)
    text = options.read_text(words[-1])
    if isinstance(team, Team):
        actor = lookup.act(team, as_name)
        notes = actor.send_all(text) if to_all else actor.send(words[0], text)
        notes += _orphan_note(team)
    else:
        notes = _send_to_claude(team, lookup.given_name(as_name), None if to_all else words[0], text)
    output.note(*notes)
    if as_json:
        output.print_json({"team": team.name, "accepted": True, "notes": notes})


def _orphan_note(team: Team) -> list[str]:

    lead = team.roster().lead
    run = team.run()
    if (lead and lead.state == State.DEAD) or (run and not listens(run.address)):
        return [f"Team {team.name} is orphaned. The message is kept for `tmuxteam resume`."]
    return []


def _send_to_claude(team: ClaudeTeam, sender: str, to: str | None, text: str) -> list[str]:

    if check_name(sender, "sender") == LEAD:
        raise TeamError("Claude Code signs its lead's messages, so nobody else can send as team-lead.")
    names = [member.name for member in team.config().members if member.name != sender]
    if to:
        names = [to]
    for name in names:
        team.send(sender, name, check_size(text))
    state, evidence = team.judge()
    if state == TeamState.ORPHANED:
        return [f"Team {team.name} is orphaned: {evidence}."]
    return []
