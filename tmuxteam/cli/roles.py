from pathlib import Path

import click

from tmuxteam.base.paths import working_folder
from tmuxteam.base.text import one_line
from tmuxteam.cli import options, output
from tmuxteam.cli.lookup import find_team
from tmuxteam.config.roles import Roles


@click.command("roles")
@click.option("--team", "team_name", metavar="NAME", shell_complete=options.teams, help="Use this team's folder.")
@options.json
def command(team_name: str | None, as_json: bool) -> None:
    """List the roles of this project and of your own folder.

    \b
    Example:
      tmuxteam roles --json
    """

    found = Roles(Path(find_team(team_name).config.cwd) if team_name else working_folder())
    roles = sorted(found.by_name.values(), key=lambda role: role.name)
    output.note(*found.warnings)
    if as_json:
        output.print_json(
            [{key: getattr(role, key) for key in ("name", "description", "tools", "model", "path")} for role in roles]
        )
    elif roles:
        rows = (
            (
                role.name,
                role.model,
                "all" if role.tools is None else one_line(", ".join(role.tools) or "none", 40),
                one_line(role.description, 60),
            )
            for role in roles
        )
        output.table(("ROLE", "MODEL", "TOOLS", "DESCRIPTION"), rows)
    else:
        output.note("No roles. They are Markdown files in .claude/agents/ or ~/.claude/agents/.")
