import os
import shlex

import click

from tmuxteam.base.errors import TeamError
from tmuxteam.base.terms import Display
from tmuxteam.cli import lookup, options
from tmuxteam.cli.watch import watch
from tmuxteam.config.settings import load_settings
from tmuxteam.recovery.find_pane import find_pane
from tmuxteam.store.claude_teams import ClaudeTeam
from tmuxteam.store.team import Team
from tmuxteam.tmux import attach
from tmuxteam.tmux.attach import client_environment


@click.command("attach")
@click.argument("name", required=False, shell_complete=options.members)
@options.team
@options.display
@options.no_cc
def command(name: str | None, team_name: str | None, teammate_mode: str | None, no_cc: bool) -> None:
    """Go to a team's panes, or to one member's.

    \b
    Example:
      tmuxteam attach alice
    """

    team_name, name = lookup.team_or_member(team_name, name)
    team = lookup.find_any(team_name)
    usual = team.config.display if isinstance(team, Team) else load_settings().display
    show(team, name, Display(teammate_mode or usual or Display.TMUX), no_cc)


def show(team: Team | ClaudeTeam, name: str | None, display: Display, no_cc: bool, owns_team: bool = False) -> None:
    """Does not return if it attaches: this process becomes tmux's client."""

    if isinstance(team, Team) and (display == Display.IN_PROCESS or not team.config.socket):
        watch(team, owns_team)
        return
    argv = client_command(team, name, display, no_cc)
    if argv:
        os.execve(argv[0], argv, client_environment())


def client_command(team: Team | ClaudeTeam, name: str | None, display: Display, no_cc: bool) -> list[str] | None:
    """The tmux client to run, or None if this terminal's own client has been switched to the team."""

    tmux, pane = find_pane(team, name)
    target = pane.id if name else pane.session
    control_mode = attach.wants_control_mode(display, no_cc)
    argv = attach.attach_command(tmux, target, control_mode)
    if attach.switch(tmux, target, pane.session if pane.run else None):
        return None
    if not attach.on_terminal():
        raise TeamError(f"Attaching needs a terminal. From one, run: {shlex.join(argv)}")
    if control_mode:
        attach.check_control_mode(tmux)
    return argv
