import click

from tmuxteam.cli import lookup, options, output
from tmuxteam.team.approvals import answer


@click.command("deny")
@click.argument("request_id", metavar="ID", shell_complete=options.requests)
@click.argument("reason", default="")
@options.acting
def command(request_id: str, reason: str, team_name: str | None, as_name: str | None) -> None:
    """Refuse a request. The member is told the REASON.

    \b
    Example:
      tmuxteam deny 3 "Use the staging database"
    """

    request = answer(lookup.find_actor(team_name, as_name), request_id, False, reason)
    output.note(f"Denied for {request.sender}: {request.title}")
