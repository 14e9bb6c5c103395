import os
from collections.abc import Callable
from contextlib import suppress

import click

from tmuxteam.base.errors import EXPECTED, TeamError, explain
from tmuxteam.cli import options, output
from tmuxteam.cli.lookup import find_team
from tmuxteam.launch.doctor import Advice, checks


@click.command("doctor")
@click.option("--team", "team_name", metavar="NAME", shell_complete=options.teams, help="Check in this team's folder.")
@options.json
def command(team_name: str | None, as_json: bool) -> None:
    """Check tmux, the terminal, the runtimes, settings, locks and the log.

    It prints no secret, so its output can go into a bug report.

    \b
    Example:
      tmuxteam doctor
    """

    team = None
    with suppress(TeamError):
        team = find_team(None, ended_too=True)
    if team_name:
        team = find_team(team_name)
        os.chdir(team.config.cwd)
    rows = [{"check": name, **_outcome(check)} for name, check in checks(team).items()]
    if as_json:
        output.print_json(rows)
    else:
        output.table(("CHECK", "RESULT", ""), (list(row.values()) for row in rows))
    if any(row["result"] == "failed" for row in rows):
        raise SystemExit(1)


def _outcome(check: Callable[[], str]) -> dict[str, str]:
    try:
        return {"result": "ok", "detail": check()}
    except Advice as advice:
        return {"result": "note", "detail": str(advice)}
    except EXPECTED as error:
        return {"result": "failed", "detail": explain(error)}
