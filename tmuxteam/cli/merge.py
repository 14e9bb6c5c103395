import click

from tmuxteam.cli import options, output
from tmuxteam.cli.lookup import find_team
from tmuxteam.team.worktrees import merge


@click.command("merge")
@click.argument("names", nargs=-1, metavar="[NAME]...", shell_complete=options.members)
@options.team
@options.json
def command(names: tuple[str, ...], team_name: str | None, as_json: bool) -> None:
    """Land the teammates' worktree branches in your checkout.

    All land, or at a conflict none does.

    \b
    Examples:
      tmuxteam merge
      tmuxteam merge alice
    """

    landed = merge(find_team(team_name, ended_too=True), list(names))
    if as_json:
        output.print_json({"merged": landed})
    else:
        output.say(f"Merged the work of {', '.join(landed)}." if landed else "Everything is merged already.")
