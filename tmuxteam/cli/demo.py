import os
import subprocess
import uuid

import click

from tmuxteam.base.environment import environment
from tmuxteam.base.errors import TeamError
from tmuxteam.base.interrupts import end_on_signals
from tmuxteam.base.processes import await_exit
from tmuxteam.cli import options, output
from tmuxteam.cli.attach import client_command
from tmuxteam.cli.launching import Terminal
from tmuxteam.demo.script import GOAL, TEST_COMMAND
from tmuxteam.demo.setting import demo_setting, run_tests
from tmuxteam.launch.options import Flags
from tmuxteam.launch.plan import Planner
from tmuxteam.launch.start import start_supervisor
from tmuxteam.recovery.teardown import stop_team
from tmuxteam.store.team import Team
from tmuxteam.tmux.attach import client_environment, on_terminal


@click.command("demo")
@options.display
@options.no_cc
@options.server
def command(teammate_mode: str | None, no_cc: bool, socket_name: str | None, socket_path: str | None) -> None:
    """Watch a team fix a small project. Needs no key: the model is scripted.

    \b
    Example:
      tmuxteam demo
    """

    end_on_signals()
    terminal = Terminal(detach=False, wait=not on_terminal(), no_cc=no_cc, as_json=False)
    flags = Flags(
        team=f"demo-{uuid.uuid4().hex[:4]}",
        goal=GOAL,
        permission_mode="acceptEdits",
        allow=(f"Bash({TEST_COMMAND})",),
        teammate_mode=teammate_mode,
        socket_name=socket_name,
        socket_path=socket_path and os.path.abspath(socket_path),
    )
    output.note("The model in this demo is scripted, and no key is used. The panes, agents, tools and SDK are real.")
    supervisor = start_supervisor()  # with the user's environment, which a tmux server that it starts will keep
    with demo_setting(pace=0.04 if terminal.attaches else 0) as env:
        output.say(f"Tests before: {run_tests()[1]}")
        with environment(env):
            request = Planner(flags).new_team()
            team = Team(request.team)
        terminal.check(request)
        terminal.start(request, supervisor)
        try:
            if terminal.attaches and request.config.socket:
                _watch_in_tmux(team, no_cc)
            else:
                terminal.follow(team)
        finally:
            stop_team(team)
        passed, outcome = run_tests()
    output.say(f"Tests after: {outcome}")
    if not passed:
        raise TeamError("The demo ended before the team had fixed the tests.")


def _watch_in_tmux(team: Team, no_cc: bool) -> None:
    """Unlike `attach`, this stays to serve the scripted model."""
    client = client_command(team, None, team.config.display, no_cc)
    run = team.run()
    if client:
        subprocess.run(client, env=client_environment())
    elif run:  # this terminal's client has switched to the team
        await_exit(run.supervisor)
