import click

from tmuxteam.base.errors import TeamError
from tmuxteam.base.text import valid_unicode
from tmuxteam.cli import lookup, options, output
from tmuxteam.team.syncing import sync


@click.command("sync")
@options.teammates
@options.team
@options.json
def command(names: tuple[str, ...], team_name: str | None, as_json: bool) -> None:
    """Bring your new commits into the teammates' worktrees.

    Each teammate is told what changed. At a conflict its worktree stays as it is, and it is told to resolve that.

    \b
    Examples:
      tmuxteam sync
      tmuxteam sync alice
    """
    team = lookup.find_latest(team_name)
    results = sync(lookup.act(team, None), list(names))
    if as_json:
        teammates = [
            {"name": each.name, "state": each.state, "files": list(map(valid_unicode, each.files))} for each in results
        ]
        output.print_json({"team": team.name, "teammates": teammates})
    else:
        output.say("\n".join([f"Team {team.name}:", *(each.detail for each in results if each.succeeded)]))
    failures = [each.detail for each in results if not each.succeeded]
    if failures:
        raise TeamError("\n".join(failures))
