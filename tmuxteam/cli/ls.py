from contextlib import suppress

import click

from tmuxteam.base.errors import TeamError
from tmuxteam.base.terms import TeamState
from tmuxteam.base.text import one_line
from tmuxteam.cli import options, output
from tmuxteam.recovery.health import judge
from tmuxteam.store.claude_teams import ClaudeTeam
from tmuxteam.store.team import Team


@click.command("ls")
@click.option("--team", "team_name", metavar="NAME", shell_complete=options.teams, help="List only this team.")
@options.json
def command(team_name: str | None, as_json: bool) -> None:
    """List the teams, Claude Code's own included.

    \b
    Example:
      tmuxteam ls --json
    """

    rows = []
    for team in Team.all():
        rows.append({"name": team.name, "state": judge(team)[0], "kind": "tmuxteam", "project": "", "goal": ""})
        with suppress(TeamError):
            config = team.config
            rows[-1] |= {"project": config.project, "goal": one_line(config.goal, 50)}
    for theirs in ClaudeTeam.all():
        rows.append({"name": theirs.name, "state": theirs.judge()[0], "kind": "claude-code", "project": "", "goal": ""})
    rows = sorted(
        (row for row in rows if team_name in (None, row["name"])), key=lambda row: row["state"] == TeamState.ENDED
    )
    if as_json:
        output.print_json(rows)
    elif rows:
        output.table(("TEAM", "STATE", "KIND", "PROJECT", "GOAL"), (list(row.values()) for row in rows))
    else:
        output.note("No teams. Start one with `tmuxteam spawn`.")
