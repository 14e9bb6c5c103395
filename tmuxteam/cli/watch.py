import click

from tmuxteam.base.errors import TeamError
from tmuxteam.base.interrupts import end_on_signals
from tmuxteam.cli import lookup, options, output
from tmuxteam.cli.lookup import find_team
from tmuxteam.recovery.teardown import stop_team
from tmuxteam.store.team import Team
from tmuxteam.tmux.attach import on_terminal


@click.command("watch")
@options.team
def command(team_name: str | None) -> None:
    """Open the dashboard: members, tasks, mail and requests.

    \b
    Example:
      tmuxteam watch
    """

    watch(find_team(team_name, ended_too=True))


def watch(team: Team, owns_team: bool = False) -> None:
    """An in-process team lives in the terminal that started it, and ends with that dashboard."""

    if not on_terminal():
        raise TeamError("The dashboard needs a terminal. `tmuxteam status` and `tmuxteam logs --follow` do not.")
    lookup.must_be_a_person("use the dashboard")
    end_on_signals()
    try:
        from tmuxteam.ui.dashboard import Dashboard  # Textual is slow to load, and `spawn` imports this file

        dashboard = Dashboard(team, owns_team)
        dashboard.run()
        if dashboard.return_code:
            raise SystemExit(dashboard.return_code)
    finally:
        if owns_team:
            output.note(*stop_team(team))
            output.note(f"Team {team.name} has ended. `tmuxteam resume` brings it back, `tmuxteam report` sums it up.")
