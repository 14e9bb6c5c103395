import click

from tmuxteam.cli import lookup, options, output
from tmuxteam.team.approvals import answer


@click.command("approve")
@click.argument("request_id", metavar="ID", shell_complete=options.requests)
@click.option("--always", is_flag=True, help="Also allow this same command or file from now on, for the whole team.")
@options.acting
def command(request_id: str, always: bool, team_name: str | None, as_name: str | None) -> None:
    """Grant a request for a permission or a plan. `status` lists them.

    \b
    Example:
      tmuxteam approve 3 --always
    """

    lookup.must_be_a_person("approve a request", as_name)
    request = answer(lookup.find_actor(team_name, as_name), request_id, True, always=always)
    output.note(f"Approved for {request.sender}: {request.title}")
