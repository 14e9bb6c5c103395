import os

import click

from tmuxteam.cli import options, output


@click.command("doctor")
@click.option("--team", "team_name", metavar="NAME", shell_complete=options.teams, help="Check in this team's folder.")
@options.json
def command(team_name: str | None, as_json: bool) -> None:
    """Check tmux, the terminal, credentials, claude, settings and locks.

    It prints no secret, so its output can go into a bug report.

    \b
    Example:
      tmuxteam doctor
    """
    from tmuxteam.base.errors import EXPECTED, explain
    from tmuxteam.cli.lookup import find_team
    from tmuxteam.launch.doctor import CHECKS, Advice

    if team_name:
        os.chdir(find_team(team_name).config.cwd)
    rows = []
    for check in CHECKS:
        try:
            result, detail = "ok", check()
        except EXPECTED as error:
            result, detail = "note" if isinstance(error, Advice) else "failed", explain(error)
        rows.append({"check": check.__name__, "result": result, "detail": detail})
    if as_json:
        output.print_json(rows)
    else:
        output.table(("CHECK", "RESULT", ""), (list(row.values()) for row in rows))
    if any(row["result"] == "failed" for row in rows):
        raise SystemExit(1)
